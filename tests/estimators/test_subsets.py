from itertools import combinations

import numpy as np
import pytest
from refitting import data_of, fast, refitted, split_kinds
from sklearn.datasets import load_diabetes
from sparse_designs import KINDS, assert_close, centre, design

from simstudy.core.estimator import Context
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.sparse.subsets import BestSubset, ForwardStepwise


def every_subset(p, size, previous):
    return sorted(combinations(range(p), size), key=lambda subset: subset[::-1])


def one_more(p, size, previous):
    return [(*previous, j) for j in range(p) if j not in previous]


def by_brute_force(candidates):
    """The first candidate of full rank with the least residual, for each size."""

    def predict(X, y, X_new):
        p, centred, r = X.shape[1], centre(X), y - y.mean()
        length = np.maximum(np.linalg.norm(centred(X), axis=0), 1e-100)
        predictions, best = np.full((p + 1, len(X_new)), np.nan), ()
        predictions[0] = y.mean()
        for size in range(1, min(p, len(y) - 1) + 1):
            subsets = np.array(candidates(p, size, best))
            Q, R = np.linalg.qr((centred(X) / length).T[subsets].transpose(0, 2, 1))
            residual = np.linalg.norm(r - np.einsum("sik,sk->si", Q, r @ Q), axis=1)
            residual[np.abs(R.diagonal(axis1=1, axis2=2)).min(axis=1) < 1e-9] = np.inf
            if residual.min() == np.inf:
                break
            first = np.argmax(residual <= residual.min() + 1e-10 * np.linalg.norm(r))
            best = subsets[first]
            predictions[size] = y.mean() + (centred(X_new) / length)[:, best] @ np.linalg.solve(
                R[first], r @ Q[first]
            )
        return predictions

    return predict


both = pytest.mark.parametrize(
    ("selector", "candidates"), [(BestSubset, every_subset), (ForwardStepwise, one_more)]
)


@both
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_fast_path_equals_refitting(kind, seed, selector, candidates):
    rng = np.random.default_rng(seed)
    X, y = design(kind, rng, wide=(8, 9))
    predict = by_brute_force(candidates)
    assert_close(selector().fit(X, y).predict(X).T, predict(X, y, X), y, 1e-8)
    for name, pairs in split_kinds(rng, len(y)).items():
        assert_close(fast(selector(), X, y, pairs), refitted(predict, X, y, pairs), y, 1e-8, name)


@both
def test_a_deep_search_on_correlated_inputs(selector, candidates):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((40, 13)).cumsum(axis=1), rng.standard_normal(40)
    pairs = split_kinds(rng, 40)["bootstrap"]
    expected = refitted(by_brute_force(candidates), X, y, pairs)
    assert_close(fast(selector(), X, y, pairs), expected, y, 1e-8)
    assert_close(fast(selector([7, 0, 3]), X, y, pairs), expected[[7, 0, 3]], y, 1e-8)
    assert_close(fast(selector(5), X, y, pairs), expected[[5]], y, 1e-8)


@both
def test_ties_in_discrete_data_follow_the_rule(selector, candidates):
    rng = np.random.default_rng(0)
    for _ in range(25):
        X, y = rng.integers(2, size=(7, 8)).astype(float), rng.integers(2, size=7) - 0.5
        pairs = split_kinds(rng, 7)["loo"]
        assert_close(
            fast(selector(), X, y, pairs), refitted(by_brute_force(candidates), X, y, pairs), y, 1e-8
        )


@both
def test_tall_data_share_their_common_rows(selector, candidates):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 4))
    X[:, 2], X[:, 3] = X[:, 0] - X[:, 1] + 1e3, np.arange(400) == 7
    y = 0.1 * X[:, 0] + rng.standard_normal(400)
    for name, pairs in split_kinds(rng, 400).items():
        assert_close(
            fast(selector(), X, y, pairs), refitted(by_brute_force(candidates), X, y, pairs), y, 1e-8, name
        )


@both
def test_new_responses_equal_refitting(selector, candidates):
    rng = np.random.default_rng(0)
    X, y = design("duplicates", rng)
    responses = y + rng.standard_normal((19, len(y)))
    expected = np.stack([by_brute_force(candidates)(X, each, X) for each in responses], axis=1)
    assert_close(selector().solver(data_of(X, y), Context()).means_for(responses).values, expected, y, 1e-8)


@pytest.mark.parametrize(
    ("selector", "five", "rss"),
    [(BestSubset, "12368", 1287881.15540), (ForwardStepwise, "12348", 1310870.85483)],
)
def test_matches_leaps(selector, five, rss):
    """Recorded from regsubsets, exhaustive and forward, which differ at size 5."""
    X, y = load_diabetes(return_X_y=True, scaled=False)
    fit = selector().solver(data_of(X, y), Context()).full
    subsets = ["", "2", "28", "238", "2348", five, "123458", "1234578", "12345789", "123456789", "0123456789"]
    assert ["".join(map(str, np.flatnonzero(row))) for row in fit.support] == subsets
    np.testing.assert_array_equal(fit.df, np.arange(1, 12))
    np.testing.assert_allclose(
        np.square(fit.predict(X) - y).sum(axis=1)[[1, 3, 5, 7, 10]],
        [1719581.81077, 1362708.69371, rss, 1267807.81206, 1263985.78563],
        rtol=1e-10,
    )


@pytest.mark.parametrize("selector", [BestSubset, ForwardStepwise])
def test_sizes_past_the_rank_are_gaps(selector):
    X, y = design("duplicates", np.random.default_rng(0))
    solver = selector([9, 2, 4, 5]).solver(data_of(X, y), Context())
    assert {at: why.status for at, why in solver.full.incidents.reasons.items()} == {0: 2, 3: 2}
    np.testing.assert_array_equal(solver.full.df, [np.nan, 3, 5, np.nan])
    means = solver.means(SplitBatch.of(30, [([0, 1, 2, 2, 3], [5])]))
    assert sorted(means.incidents.reasons) == [0, 2, 3]
    with pytest.raises(NotApplicable, match="too few"):
        selector(5).fit(X, y)


def test_a_noiseless_response_does_not_make_the_search_visit_every_tie():
    X = np.random.default_rng(0).standard_normal((80, 40))
    support = BestSubset().solver(data_of(X, X[:, 17] - X[:, 31]), Context()).full.support
    for size in range(2, 20):
        assert np.flatnonzero(support[size]).tolist() == [*range(size - 2), 17, 31]


def test_forward_stepwise_takes_thousands_of_inputs():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, 2000))
    fit = ForwardStepwise().solver(data_of(X, 5 * X[:, 1500] + rng.standard_normal(30)), Context()).full
    assert np.flatnonzero(fit.support[1]).tolist() == [1500]
    assert np.flatnonzero(np.isfinite(fit.df)).tolist() == list(range(30))


def test_searches_past_the_limits_are_refused(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((20, 41)), rng.standard_normal(20)
    with pytest.raises(NotApplicable, match="at most 40 inputs, and there are 41"):
        BestSubset().fit(X, y)
    with pytest.raises(NotApplicable, match="20 rows give it no useful bounds for 40 inputs"):
        BestSubset().fit(X[:, :40], y)
    assert BestSubset([1, 2]).fit(X[:, :40], y).df.tolist() == [2, 3]
    monkeypatch.setattr("simstudy.estimators.sparse.subsets.MOST_SUBSETS", 10)
    with pytest.raises(NotApplicable, match="limit of 10 subsets"):
        BestSubset().fit(X[:, :15], y)


@pytest.mark.parametrize("size", [-1, 1.5, [], [2, 2], "all"])
def test_bad_sizes_are_refused(size):
    with pytest.raises(SettingError, match="size"):
        BestSubset(size)
