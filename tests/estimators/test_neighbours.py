import numpy as np
import pytest
from class_designs import design, plain
from refitting import data_of, fast, refitted, split_kinds
from sklearn.datasets import load_diabetes, load_wine
from sklearn.neighbors import KNeighborsRegressor

from simstudy.core.estimator import Context
from simstudy.core.splits import SplitBatch
from simstudy.errors import InputError, NotApplicable
from simstudy.estimators.smoothers import knn as neighbours
from simstudy.estimators.smoothers.knn import KNN


def weights(X, X_new, k):
    squares = ((X_new[:, None] - X) ** 2).sum(axis=2)
    if k > len(X):
        return squares * np.nan
    edge = np.sort(squares, axis=1)[:, [k - 1]]
    tied = np.isclose(squares, edge, rtol=1e-10, atol=0)
    inside = (squares < edge) & ~tied
    return (inside + tied * ((k - inside.sum(axis=1)) / tied.sum(axis=1))[:, None]) / k


def by_sorting(ks, classes):
    def predict(X, y, X_new):
        targets = y[:, None] == np.arange(classes) if classes > 2 else y
        return np.array([weights(X, X_new, k) @ targets for k in ks])

    return predict


def inputs(kind, rng):
    if kind == "grid":
        return rng.integers(5, size=(60, 2)) / 10
    if kind == "trend":
        return np.arange(120.0)[:, None] / 10
    if kind == "equidistant":
        return np.eye(40)
    return np.empty((20, 0)) if kind == "no_inputs" else design(kind, rng)[0]


def held_out(estimator, X, y, classes, pairs):
    solver = estimator.solver(data_of(X, y, classes=classes), Context())
    return tuple(solver.means(SplitBatch.of(len(y), pairs)))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "kind",
    ["plain", "collinear", "scaled", "offset", "binary", "wide", "grid", "trend", "equidistant", "no_inputs"],
)
def test_fast_path_and_plain_fit_equal_sorting(kind, classes):
    rng = np.random.default_rng(0)
    X = inputs(kind, rng)
    y = rng.integers(classes, size=len(X)).astype(float) if classes else rng.standard_normal(len(X))
    kinds = split_kinds(rng, len(y))
    kinds["far"] = [(np.arange(6), np.arange(len(y)))]
    for name, pairs in kinds.items():
        for ks in ([4, 1, 2], [7, 1000, 30]):
            expected = refitted(by_sorting(ks, classes), X, y, pairs[:20])
            means, gaps = held_out(KNN(ks), X, y, classes, pairs[:20])
            np.testing.assert_allclose(means, expected, atol=1e-12, err_msg=name)
            assert set(gaps.reasons) == set(np.nonzero(np.isnan(expected))[0])
            first = refitted(plain(KNN(ks), classes), X, y, pairs[:1])
            np.testing.assert_allclose(first, expected[:, : first.shape[1]], atol=1e-12, err_msg=name)


def test_a_search_by_tree_and_in_pieces_equals_sorting(monkeypatch):
    monkeypatch.setattr(neighbours, "PLACES", 5000)
    rng = np.random.default_rng(1)
    X, y = 1e6 + rng.integers(2000, size=(1700, 1)), rng.standard_normal(1700)
    kinds = split_kinds(rng, len(y))
    for pairs in (kinds["halves"], kinds["loo"][:20], kinds["bootstrap"][:1]):
        expected = refitted(by_sorting([1, 6], 0), X, y, pairs)
        np.testing.assert_allclose(held_out(KNN([1, 6]), X, y, 0, pairs)[0], expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["plain", "grid"])
def test_smoother_matrix_and_its_trace(kind):
    X = inputs(kind, np.random.default_rng(2))
    for k in (1, 5):
        M = KNN(k).smoother_matrix(X)
        np.testing.assert_allclose(M, weights(X, X, k), atol=1e-15)
        np.testing.assert_allclose(M.sum(axis=1), 1)
        assert KNN(k).fit(X, X[:, 0] + 0.5).df == pytest.approx(np.trace(M))


def test_copies_can_make_a_training_set_large_enough():
    pairs = [([0, 0, 0, 1, 1, 2], [0])]
    assert fast(KNN(5), np.arange(3.0), np.array([0.5, 3, 9]), pairs)[0, 0] == pytest.approx(1.5)


def test_equal_shares_are_equal_to_the_last_bit():
    rng = np.random.default_rng(3)
    X, y = inputs("grid", rng), rng.integers(2, size=60).astype(float)
    means = held_out(KNN(3), X, y, 2, split_kinds(rng, 60)["bootstrap"])[0]
    assert len(np.unique(means)) == len(np.unique(means.round(9)))


def test_fits_match_r_and_scikit_learn():
    X, y = load_diabetes(return_X_y=True)
    theirs = KNeighborsRegressor(9).fit(X[:300], y[:300]).predict(X[300:])
    np.testing.assert_allclose(KNN(9).fit(X[:300], y[:300]).predict(X[300:]), theirs)
    X, y = load_wine(return_X_y=True)
    pairs = split_kinds(np.random.default_rng(0), len(y))["loo"][4::12]
    # From R: the winner's votes in class::knn.cv(X, y, k = 7, prob = TRUE).
    recorded = [4, 7, 4, 4, 7, 7, 7, 4, 5, 5, 7, 4, 4, 4, 4]
    np.testing.assert_allclose(7 * held_out(KNN(7), X, y, 3, pairs)[0][0].max(axis=1), recorded)


def test_bad_input_is_named():
    with pytest.raises(NotApplicable, match="k exceeds"):
        KNN(4).fit([1.0, 2, 3], [0.5, 1, 2])
    for value, cause in ((np.nan, "NaN"), (1e200, "too large")):
        with pytest.raises(InputError, match=cause):
            KNN(1).fit([1.0, 2, 3], [0.5, 1, 2]).predict([value])
