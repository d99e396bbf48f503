import numpy as np
import pytest
from class_designs import KINDS, centre, design, plain
from refitting import data_of, fast, refitted, split_kinds
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from simstudy.core.estimator import Context
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.glm.lda import LDA


def by_distances(classes, priors=None):
    """Posteriors from Mahalanobis distances to the class means."""

    def predict(X, y, X_new):
        X, X_new = centre(X, X_new)
        present = np.unique(y).astype(int)
        means = {label: X[y == label].mean(axis=0) for label in present}
        within = X - np.array([means[label] for label in y])
        scale = np.where(within.std(axis=0) > 1e-12, within.std(axis=0), np.inf)
        whitener = np.linalg.pinv(within / scale, rcond=1e-10) * np.sqrt(len(y) - len(present))
        scores = np.full((len(X_new), classes), -np.inf)
        for label in present:
            distance = np.sum(((X_new - means[label]) / scale @ whitener) ** 2, axis=1)
            scores[:, label] = np.log(np.mean(y == label) if priors is None else priors[label]) - distance / 2
        share = softmax(scores, axis=1)
        return share[None, :, 1] if classes == 2 else share[None]

    return predict


@pytest.mark.parametrize(("classes", "priors"), [(2, None), (2, [0.8, 0.2]), (3, None), (3, [0.2, 0.3, 0.5])])
@pytest.mark.parametrize("kind", KINDS)
def test_fast_path_and_plain_fit_equal_the_definition(kind, classes, priors):
    rng = np.random.default_rng(0)
    X, y = design(kind, rng, classes)
    for name, pairs in split_kinds(rng, len(y)).items():
        expected = refitted(by_distances(classes, priors), X, y, pairs[:10])
        for means in (
            fast(LDA(priors), X, y, pairs[:10], "probability"),
            refitted(plain(LDA(priors), classes), X, y, pairs[:10]),
        ):
            np.testing.assert_allclose(means, expected, rtol=0, atol=1e-8, err_msg=name)


def test_refits_to_new_responses():
    rng = np.random.default_rng(1)
    X, y = design("binary", rng)
    responses = np.vstack([rng.random((6, len(y))) < np.linspace(0, 1, 6)[:, None], X[:, 0]])
    means = LDA().solver(data_of(X, y), Context()).means_for(responses).values
    np.testing.assert_allclose(means[0], [by_distances(2)(X, each, X)[0] for each in responses], atol=1e-8)


@pytest.mark.parametrize(("X", "y"), [([[1.0, 2.0], [3.0, 1.0]], [0, 1]), (np.ones((4, 2)), [0, 0, 1, 1])])
def test_without_variation_within_classes_the_priors_decide(X, y):
    np.testing.assert_allclose(LDA([0.3, 0.7]).fit(X, y).predict_proba(X)[:, 1], 0.7)


def test_identical_rows_get_identical_predictions():
    rng = np.random.default_rng(3)
    copy = rng.integers(30, size=67)
    X, y = rng.standard_normal((30, 9))[copy], rng.integers(2, size=67).astype(float)
    for means in (fast(LDA(), X, y, split_kinds(rng, 67)["bootstrap"][:1]), plain(LDA())(X, y, X)):
        assert len(set(means[0])) == len(set(copy))


def test_fits_match_r_and_scikit_learn():
    # From R: predict(MASS::lda(X, y, prior), X)$posterior.
    X, y = load_breast_cancer(return_X_y=True)
    recorded = [0.6852388976, 0.9622427617, 0.963489663, 0.3995718791, 0.8873716675]
    np.testing.assert_allclose(
        LDA().fit(X, y).predict_proba(X[[13, 19, 40, 99, 135]])[:, 1], recorded, atol=1e-8
    )
    np.testing.assert_array_equal(
        LDA().fit(X, y).predict(X), LinearDiscriminantAnalysis().fit(X, y).predict(X)
    )
    X, y = load_wine(return_X_y=True)
    recorded = [
        [0.7755188563, 0.2244762478, 4.895867923e-06],
        [5.931530163e-07, 0.6867898561, 0.3132095507],
        [3.014273517e-07, 0.02591019846, 0.9740895001],
    ]
    model = LDA([0.2, 0.3, 0.5]).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[[43, 96, 130]]), recorded, rtol=1e-8)
    assert model.df == 2 * 14


def test_bad_priors_are_named():
    with pytest.raises(SettingError, match="summing to 1"):
        LDA([0.5, 0.6])
    with pytest.raises(NotApplicable, match="2 priors for 3 classes"):
        LDA([0.5, 0.5]).fit(*load_wine(return_X_y=True))
