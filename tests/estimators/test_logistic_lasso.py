import numpy as np
import pytest
from class_designs import KINDS, answered, centre, design, plain
from refitting import data_of, refitted, split_kinds
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

from simstudy.core.estimator import Context
from simstudy.estimators.glm.logistic_lasso import LogisticLasso

ALPHAS = [0.05, 0.3, 0.004]


def certified(alphas, standardize):
    """The plain fit, after checking that it meets the conditions that define the minimum."""

    def predict(X, y, X_new):
        if y.min() == y.max():
            return np.full((len(alphas), len(X_new)), y[0])
        fit = LogisticLasso(alphas, standardize).train(data_of(X, y), Context())
        Z = centre(X, X)[0]
        for alpha, coef, residual in zip(alphas, fit.coef, y - expit(fit.score(X)), strict=True):
            gradient, spread = residual @ Z / len(y), Z.std(axis=0)
            penalty = alpha * (spread if standardize else 1)
            violation = np.where(coef, np.abs(gradient - penalty * np.sign(coef)), np.abs(gradient) - penalty)
            assert abs(residual.mean()) < 1e-9
            assert (violation <= 1e-9 * spread).all()
        return fit.predict(X_new)

    return predict


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_fast_path_equals_certified_refits(kind, standardize):
    rng = np.random.default_rng(0)
    X, y = design(kind, rng)
    for name, pairs in split_kinds(rng, len(y)).items():
        means, counted = answered(LogisticLasso(ALPHAS, standardize), X, y, pairs[:10])
        expected = refitted(certified(ALPHAS, standardize), X, y, pairs[:10])
        np.testing.assert_allclose(means, expected, rtol=0, atol=1e-6, err_msg=name)
        assert (counted == sum(np.ptp(y[train]) == 0 for train, _ in pairs[:10])).all()


def test_a_thousand_inputs_need_no_refit(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((90, 1000))
    y = (rng.random(90) < expit(X[:, :4].sum(axis=1))).astype(float)
    pairs = split_kinds(rng, 90)["many_pairs"]
    monkeypatch.setattr("simstudy.core.estimator.Solver.fit", None)
    means, _ = answered(LogisticLasso([0.1587, 0.05], True), X, y, pairs)
    np.testing.assert_allclose(
        means, refitted(certified([0.1587, 0.05], True), X, y, pairs), rtol=0, atol=1e-6
    )


@pytest.mark.parametrize("oddity", ["twin", "outlier"])
def test_a_held_out_row_does_not_reach_the_fit(oddity):
    rng = np.random.default_rng(1)
    X, y = design("plain", rng)
    if oddity == "twin":
        X[1:, 5] = X[1:, 0]
    else:
        X[0, 0] = 1e13
    pairs = [(np.arange(1, 45), np.arange(45))]
    means, _ = answered(LogisticLasso(ALPHAS, True), X, y, pairs)
    np.testing.assert_allclose(means, refitted(certified(ALPHAS, True), X, y, pairs), rtol=0, atol=1e-6)


def test_refits_to_new_responses():
    rng = np.random.default_rng(1)
    X, y = design("wide", rng)
    responses = (rng.random((9, len(y))) < np.linspace(0, 1, 9)[:, None]).astype(float)
    means = LogisticLasso(ALPHAS, True).solver(data_of(X, y), Context()).means_for(responses).values
    expected = np.stack([certified(ALPHAS, True)(X, each, X) for each in responses], axis=1)
    np.testing.assert_allclose(means, expected, rtol=0, atol=1e-6)


def test_rows_that_agree_on_the_support_tie():
    rng = np.random.default_rng(2)
    X = rng.integers(2, size=(67, 9)).astype(float)
    y = (rng.random(67) < 0.1 + 0.8 * X[:, 0]).astype(float)
    pairs = split_kinds(rng, 67)["bootstrap"][:1]
    estimator = LogisticLasso(0.12)
    assert len(set(answered(estimator, X, y, pairs)[0][0])) == len(set(plain(estimator)(X, y, X)[0])) == 2


# From R: predict(glmnet(X, y, "binomial", lambda = c(0.1, 0.02), thresh = 1e-22), type = "response"), and df.
GLMNET = {
    True: (
        [0.6452104587, 0.6612223708, 0.6874816943, 0.5045738784, 0.7838457153],
        [0.5892599093, 0.8498743074, 0.7409298375, 0.3400564941, 0.7985066287],
        [4, 7],
    ),
    False: (
        [0.7301273186, 0.9429020936, 0.4671778643, 0.3977746436, 0.8434859873],
        [0.7181673796, 0.9787066162, 0.5092892298, 0.2907729672, 0.8822858975],
        [5, 5],
    ),
}


@pytest.mark.parametrize("standardize", [False, True])
def test_fits_match_glmnet(standardize):
    X, y = load_breast_cancer(return_X_y=True)
    *recorded, nonzero = GLMNET[standardize]
    model = LogisticLasso([0.1, 0.02], standardize).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba(X[[13, 19, 40, 99, 135]])[:, 1].T, recorded, atol=1e-6, rtol=0
    )
    assert list(model.df - 1) == nonzero


def test_fast_path_matches_scikit_learn():
    rng = np.random.default_rng(3)
    X, y = design("plain", rng)
    pairs = split_kinds(rng, len(y))["bootstrap"]

    def by_saga(X, y, X_new):
        settings = {"l1_ratio": 1, "solver": "saga", "tol": 1e-11, "max_iter": 10**5}
        return (
            LogisticRegression(C=1 / (0.03 * len(y)), random_state=0, **settings)
            .fit(X, y)
            .predict_proba(X_new)[:, 1]
        )

    np.testing.assert_allclose(
        answered(LogisticLasso(0.03), X, y, pairs)[0], refitted(by_saga, X, y, pairs), atol=1e-6
    )
