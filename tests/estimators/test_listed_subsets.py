from itertools import combinations

import numpy as np
import pytest
from refitting import fast, refitted, split_kinds
from sklearn.linear_model import LinearRegression

import simstudy as ss
from simstudy.estimators import OLS, Subsets, Tuned

rng = np.random.default_rng(0)
N = 41
X = rng.standard_normal((N, 4))
y = X @ [1, 0, 2, 0] + rng.standard_normal(N)
ALL = [list(each) for size in range(5) for each in combinations(range(4), size)]
DESIGNS = {
    "plain": X,
    "offsets and units": X * [1, 1e3, 1e-2, 1] + [1e5, 0, 3, -50],
    "nearly collinear": np.column_stack([X[:, :3], X[:, 0] + 1e-4 * X[:, 3]]),
    "collinear": np.column_stack([X[:, :3], X[:, 0] + X[:, 1]]),
    "constant in a fold": np.column_stack([X[:, :3], np.arange(N) == 7]),
}


def by_scikit_learn(X, y, new):
    def on(subset):
        return LinearRegression(tol=1e-12).fit(X[:, subset], y).predict(new[:, subset])

    return [on(subset) if subset else np.full(len(new), y.mean()) for subset in ALL]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kind", ["halves", "unequal_folds", "loo", "bootstrap", "rolling"])
def test_every_split_equals_a_refit(design, kind):
    pairs, inputs = split_kinds(np.random.default_rng(1), N)[kind][:18], DESIGNS[design]
    expected = refitted(by_scikit_learn, inputs, y, pairs)
    np.testing.assert_allclose(fast(Subsets(), inputs, y, pairs), expected, atol=1e-8)


def test_the_models_keep_their_order_and_equal_ols_under_every_method():
    listed = [[3, 0], [], [2]]
    chosen = {
        "cp": ss.methods.Cp(),
        "mc": ss.methods.MonteCarloCV(20),
        "cov": ss.methods.CovariancePenalty(5),
    }
    models = {"s": Subsets(listed)} | {str(each): OLS(each) for each in listed}
    results = ss.Study(ss.dgps.Linear(30, 4, beta=[0, 0, 1, 0]), models, chosen, replicates=3).run(n_jobs=1)
    for name in ("estimate", "Err_T", "true_model"):
        np.testing.assert_allclose(results[name].isel(model=[0, 1, 2]), results[name].isel(model=[3, 4, 5]))
    assert results.complexity[:3].values.tolist() == [2, 0, 1]
    assert results.complexity_rank[:3].values.tolist() == [2, 0, 1]


def test_it_can_be_tuned():
    tuned = Tuned(Subsets(), ss.methods.BIC()).fit(X, y)
    assert np.flatnonzero(tuned.coef_).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("columns", "message"),
    [([0, 1], "must be a list of inputs"), ([[0, 1], [1, 0]], "repeat"), (None, "at most 14")],
)
def test_mistakes(columns, message):
    with pytest.raises(ValueError, match=message):
        ss.Study(ss.dgps.Linear(50, 30), {"s": Subsets(columns)}, {"loo": ss.methods.LOO()})
