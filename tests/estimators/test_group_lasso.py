import numpy as np
import pytest
from refitting import data_of, fast, refitted, split_kinds
from sparse_designs import KINDS, assert_close, centre, design, weak_design

from simstudy.core.estimator import Context
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.sparse.group_lasso import GroupLasso
from simstudy.estimators.sparse.lasso import Lasso

ALPHAS = [0.1, 5.0, 1e-3, 0.5]


def labels(p):
    """Groups of unequal sizes that are not consecutive."""
    return np.array([6 * (j // 6) + [3, 0, 3, 1, 0, 0][j % 6] for j in range(p)])


def certified(alphas, groups):
    """Fits to the training rows alone, shown to be optimal by their subgradient conditions."""

    def predict(X, y, X_new):
        fit, Z = GroupLasso(alphas, groups).solver(data_of(X, y), Context()).full, centre(X)(X)
        for alpha, coef in zip(alphas, fit.coef, strict=True):
            correlation = Z.T @ (y - y.mean() - Z @ coef) / len(y)
            slack = 1e-9 * Z.std(axis=0) * y.std()
            for group in set(groups):
                inside = groups == group
                bound, length = alpha * np.sqrt(inside.sum()), np.linalg.norm(coef[inside])
                if length:
                    assert (np.abs(correlation - bound * coef / length) <= slack + 1e-15)[inside].all()
                else:
                    assert np.linalg.norm(np.maximum(np.abs(correlation) - slack, 0)[inside]) <= bound
        return y.mean() + fit.coef @ centre(X)(X_new).T

    return predict


def by_proximal_gradient(X, y, alpha, groups):
    Z, coef = X - X.mean(axis=0), np.zeros(X.shape[1])
    step, same = 1 / np.linalg.norm(Z, 2) ** 2, groups[:, None] == groups
    for _ in range(3000):
        coef += step * Z.T @ (y - Z @ coef)
        coef *= np.maximum(1 - step * len(y) * alpha * np.sqrt(same.sum(axis=1) / (same @ coef**2)), 0)
    return y.mean() + Z @ coef


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_fast_path_equals_refitting(kind, seed):
    rng = np.random.default_rng(seed)
    X, y = design(kind, rng)
    groups = labels(X.shape[1])
    for name, pairs in split_kinds(rng, len(y)).items():
        expected = refitted(certified(ALPHAS, groups), X, y, pairs[:10])
        assert_close(fast(GroupLasso(ALPHAS, groups), X, y, pairs[:10]), expected, y, 1e-7, name)


@pytest.mark.parametrize("kind", KINDS)
def test_groups_of_one_give_the_lasso(kind):
    X, y = design(kind, np.random.default_rng(0))
    grouped, plain = GroupLasso(ALPHAS, 1).fit(X, y), Lasso(ALPHAS).fit(X, y)
    assert_close(grouped.predict(X), plain.predict(X), y, 1e-7)
    np.testing.assert_allclose(grouped.df, plain.df, atol=1e-6)


@pytest.mark.parametrize("kind", ["powers", "twins", "indicators"])
def test_a_vanishing_penalty_gives_least_squares_on_nearly_collinear_inputs(kind):
    rng = np.random.default_rng(0)
    for size in (1, 1, 1, 2, 3, 4):
        X, y = weak_design(kind, rng), rng.standard_normal(40)
        Z = centre(X)(X) / X.std(axis=0)
        expected = y.mean() + Z @ np.linalg.lstsq(Z, y - y.mean(), rcond=1e-12)[0]
        alpha = 1e-9 if kind == "indicators" else 1e-16
        assert_close(GroupLasso(alpha, size).fit(X, y).predict(X), expected, y, 1e-6)


def test_matches_proximal_gradient():
    X, y = design("plain", np.random.default_rng(0))
    expected = np.column_stack([by_proximal_gradient(X, y, alpha, labels(6)) for alpha in ALPHAS])
    assert_close(
        GroupLasso(ALPHAS, [f"g{label}" for label in labels(6)]).fit(X, y).predict(X), expected, y, 1e-9
    )
    assert_close(
        GroupLasso(0.1, 4).fit(X, y).predict(X), by_proximal_gradient(X, y, 0.1, np.arange(6) // 4), y, 1e-9
    )


@pytest.mark.parametrize(("shape", "size"), [((40, 2000), 5), ((30, 120), 60), ((150, 140), 4), ((2, 3), 2)])
def test_optimal_at_any_shape(shape, size):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    predict = certified([0.3, 0.02, 1e-4], np.arange(shape[1]) // size)
    assert np.isfinite(predict(X, X[:, 0] + rng.standard_normal(len(X)), X)).all()


@pytest.mark.parametrize("kind", ["plain", "duplicates", "scaled", "wide"])
def test_df_is_the_divergence_of_the_fitted_values(kind):
    X, y = design(kind, np.random.default_rng(0))
    solver = GroupLasso(ALPHAS, labels(X.shape[1])).solver(data_of(X, y), Context())
    nudges = 1e-5 * np.eye(len(y))
    jacobian = (solver.means_for(y + nudges).values - solver.means_for(y - nudges).values) / 2e-5
    np.testing.assert_allclose(solver.full.df, np.trace(jacobian, axis1=1, axis2=2), atol=1e-4)


def test_bad_groups_are_refused():
    for groups in (0, 1.5, [], [0, 0.5], [[0, 1], [2]], "ab"):
        with pytest.raises(SettingError, match="groups"):
            GroupLasso(1, groups)
    with pytest.raises(NotApplicable, match="2 labels but there are 3 inputs"):
        GroupLasso(1, [0, 1]).fit(np.eye(3), [1.5, 2, 3])
