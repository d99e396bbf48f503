import numpy as np
import pytest
from refitting import fast, refitted, split_kinds
from scipy.special import softmax
from sklearn.datasets import load_diabetes, load_iris
from sklearn.neighbors import KNeighborsClassifier

from simstudy.estimators.smoothers.nadaraya_watson import NadarayaWatson

BANDWIDTHS = [1e-3, 0.04, 0.5, 100.0]


def weights(X, X_new):
    distances = np.square(X_new[:, None] - X).sum(axis=2)
    return np.array([softmax(-distances / (2 * h**2), axis=1) for h in BANDWIDTHS])


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(("n", "p", "offset"), [(40, 1, 0), (40, 3, 1e8), (300, 2, 0)])
def test_fast_paths_equal_refitting(n, p, offset, classes):
    rng = np.random.default_rng(0)
    X = offset + rng.standard_normal((n, p)).round(1)
    y = rng.integers(classes, size=n) if classes else rng.standard_normal(n)

    def predict(X, y, X_new):
        return weights(X, X_new) @ (np.eye(3)[y] if classes == 3 else y)

    for name, pairs in split_kinds(rng, n).items():
        pairs = pairs[:2] if n > 100 else pairs
        means = fast(NadarayaWatson(BANDWIDTHS), X, y, pairs, "probability" if classes else "mean")
        np.testing.assert_allclose(means, refitted(predict, X, y, pairs), atol=1e-8, err_msg=name)


def test_far_from_the_data_it_gives_the_nearest_response():
    model = NadarayaWatson([1e-100, 0.1]).fit([0.0, 1.0, 1.0], [5.5, 1.0, 2.0])
    np.testing.assert_allclose(model.predict([-1e6, 1e6]), [[5.5, 5.5], [1.5, 1.5]])


def test_smoother_matrix_and_its_trace():
    X = np.random.default_rng(1).standard_normal((300, 2)).round(1)
    model, expected = NadarayaWatson(BANDWIDTHS).fit(X, X[:, 0]), weights(X, X).transpose(1, 2, 0)
    np.testing.assert_allclose(model.smoother_matrix(X), expected, atol=1e-12)
    np.testing.assert_allclose(model.df, np.trace(expected))


def test_it_matches_r():
    # ksmooth(bmi, y, "normal", bandwidth=h/0.3706506), which drops weights beyond 4 h.
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = NadarayaWatson([8, 1.5]).fit(X[:, 2], y)
    wide, narrow = model.predict([20, 30, 40]).T
    np.testing.assert_allclose(wide, [135.4603591439, 158.5596148003, 188.1634067001], rtol=1e-10)
    np.testing.assert_allclose(narrow, [98.23747413717, 188.78472309136, 284.36080479328], rtol=1e-3)


def test_class_probabilities_match_scikit_learn():
    X, y = load_iris(return_X_y=True)
    expected = KNeighborsClassifier(150, weights=lambda d: np.exp(-2 * d**2)).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(NadarayaWatson(0.5).fit(X, y).predict_proba(X), expected, atol=1e-10)
