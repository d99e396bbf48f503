import numpy as np
import pytest
from refitting import data_of, fast, refitted, split_kinds
from scipy.optimize import nnls
from sklearn.datasets import load_diabetes
from sklearn.linear_model import lasso_path
from sparse_designs import KINDS, assert_close, centre, design, weak_design

from simstudy.core.estimator import Context
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.sparse.lasso import Lasso

ALPHAS = [0.1, 5.0, 1e-3, 0.5]


def by_duality(alphas):
    """The fit is the shortest u with |X'(y - u)| <= n alpha, found by non-negative least squares."""

    def predict(X, y, X_new):
        centred, spread = centre(X), y.std()
        Z, r = centred(X), (y - y.mean()) / spread
        length = np.linalg.norm(Z, axis=0)
        copies = np.isclose(np.abs(Z.T @ Z), np.maximum.outer(length, length) ** 2, rtol=1e-14, atol=0)
        used = (length > 0) & ~np.tril(copies, -1).any(axis=1)
        A = np.hstack([Z[:, used], -Z[:, used]]) / np.tile(length[used], 2)
        predictions = []
        for alpha in alphas:
            h = r @ A - len(y) * alpha / spread / np.tile(length[used], 2)
            w = nnls(np.vstack([A, h]), np.r_[np.zeros(len(y)), 1], maxiter=10_000)[0]
            coef = np.subtract(*np.split(w, 2)) / (1 - h @ w) * spread / length[used]
            predictions.append(y.mean() + centred(X_new)[:, used] @ coef)
        return predictions

    return predict


def assert_optimal(X, y, alphas, tolerance=1e-9):
    fit = Lasso(alphas).solver(data_of(X, y), Context()).full
    Z = centre(X)(X)
    for alpha, coef, support, df in zip(alphas, fit.coef, fit.support, fit.df, strict=True):
        correlation = Z.T @ (y - y.mean() - Z @ coef) / len(y)
        violation = np.where(
            support, np.abs(correlation - alpha * np.sign(coef)), np.abs(correlation) - alpha
        )
        assert (violation <= tolerance * Z.std(axis=0) * y.std()).all()
        assert df - 1 == np.count_nonzero(coef) == support.sum() < len(y)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_fast_path_equals_refitting(kind, seed):
    rng = np.random.default_rng(seed)
    X, y = design(kind, rng)
    assert_optimal(X, y, ALPHAS)
    for name, pairs in split_kinds(rng, len(y)).items():
        assert_close(
            fast(Lasso(ALPHAS), X, y, pairs), refitted(by_duality(ALPHAS), X, y, pairs), y, 1e-7, name
        )


@pytest.mark.parametrize("shape", [(40, 2000), (20_000, 5), (150, 300), (2, 3), (1, 2)])
def test_optimal_at_any_shape(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    assert_optimal(X, X[:, 0] + rng.standard_normal(len(X)), [0.5, 0.02, 1e-5])


def test_optimal_when_discrete_data_make_events_coincide():
    rng = np.random.default_rng(0)
    for _ in range(300):
        X = rng.integers(2, size=rng.integers(2, 14, size=2) * [1, 3]).astype(float)
        assert_optimal(X, rng.integers(3, size=len(X)).astype(float), [0.25, 0.125, 0.01, 1e-6])


@pytest.mark.parametrize("kind", ["powers", "twins"])
def test_a_negligible_penalty_on_nearly_collinear_inputs(kind):
    """Cross-products alone get the second digit of these wrong."""
    rng = np.random.default_rng(0)
    X, y, alphas = weak_design(kind, rng), rng.standard_normal(40), [0.1, 1e-4, 1e-9]
    for name, pairs in split_kinds(rng, 40).items():
        expected = refitted(by_duality(alphas), X, y, pairs[:3])
        assert_close(fast(Lasso(alphas), X, y, pairs[:3]), expected, y, 1e-6, name)
    [flipped] = Lasso(alphas).solver(data_of(X, y), Context()).means_for(y[None, ::-1]).values.swapaxes(0, 1)
    assert_close(flipped, np.array(by_duality(alphas)(X, y[::-1], X)), y, 1e-6)


def test_a_model_that_is_not_found_is_a_failure(monkeypatch):
    monkeypatch.setattr("simstudy.estimators.sparse.kernels.polish._ITERATIONS", 0)
    rng = np.random.default_rng(0)
    fit = (
        Lasso([1e-9, 0.1]).solver(data_of(weak_design("twins", rng), rng.standard_normal(40)), Context()).full
    )
    assert {at: why.status for at, why in fit.incidents.reasons.items()} == {0: 1}
    assert np.isnan(fit.df).tolist() == np.isnan(fit.level).tolist() == [True, False]


def test_new_responses_equal_refitting():
    rng = np.random.default_rng(0)
    X, y = design("wide", rng)
    responses = y + rng.standard_normal((4, len(y)))
    expected = np.stack([by_duality(ALPHAS)(X, each, X) for each in responses], axis=1)
    assert_close(
        Lasso(ALPHAS).solver(data_of(X, y), Context()).means_for(responses).values, expected, y, 1e-8
    )


def test_matches_scikit_learn():
    X, y = load_diabetes(return_X_y=True)
    alphas, coef, _ = lasso_path(X, y - y.mean(), alphas=np.geomspace(3, 1e-3, 25), tol=1e-14, max_iter=10**5)
    lasso = Lasso(alphas).fit(X, y)
    assert_close(lasso.predict(X), y.mean() + X @ coef, y, 1e-8)
    np.testing.assert_array_equal(lasso.df, np.count_nonzero(coef, axis=0) + 1)


def test_matches_glmnet():
    """Recorded from glmnet and cv.glmnet with standardize = FALSE and thresh = 1e-22."""
    X, y = load_diabetes(return_X_y=True, scaled=False)
    lasso, fold = Lasso([100, 20, 5, 0.5]).fit(X, y), np.arange(len(y)) % 10
    np.testing.assert_array_equal(lasso.df, [6, 7, 8, 11])
    np.testing.assert_allclose(
        lasso.predict(X[:1])[0], [174.7056589277, 201.8992574852, 206.9459219790, 205.3530394531], rtol=1e-8
    )
    pairs = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(10)]
    errors = fast(lasso, X, y, pairs) - y[np.argsort(fold, kind="stable")]
    np.testing.assert_allclose(
        np.mean(errors**2, axis=1), [3943.24056373, 3207.90243278, 3180.16249989, 2992.97788908], rtol=1e-8
    )


def test_the_first_of_two_copies_is_used():
    X, y = design("duplicates", np.random.default_rng(0))
    support = Lasso(0.01).solver(data_of(X, y), Context()).full.support[0]
    assert support[[0, 1, 4, 5]].tolist() == [True, True, False, False]


def test_nothing_enters_at_the_largest_useful_penalty():
    X, y = design("plain", np.random.default_rng(0))
    largest = np.abs(X.T @ (y - y.mean())).max() / len(y)
    assert Lasso([largest, largest * (1 - 1e-8)]).fit(X, y).df.tolist() == [1, 2]


def test_noise_variance_needs_spare_rows():
    X, y = design("plain", np.random.default_rng(0))
    rss = np.linalg.lstsq(np.c_[np.ones(30), X], y)[1][0]
    assert Lasso().noise_variance(data_of(X, y)) == pytest.approx(rss / 23)
    with pytest.raises(NotApplicable, match="sigma2"):
        Lasso().noise_variance(data_of(X[:7], y[:7]))


@pytest.mark.parametrize("alpha", [0, -1, [], [1, 1], "1", np.nan])
def test_bad_penalties_are_refused(alpha):
    with pytest.raises(SettingError, match="alpha"):
        Lasso(alpha)
