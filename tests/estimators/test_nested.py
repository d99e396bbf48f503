import numpy as np
import pytest
from refitting import data_of, fast, refitted, split_kinds
from sklearn.datasets import load_diabetes

from simstudy.core.estimator import Context
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.linear.nested import AR, FirstColumns


def by_lstsq(sizes, intercept=True):
    def predict(X, y, X_new):
        center, level = X.mean(axis=0) * intercept, y.mean() * intercept
        X, X_new = X - center, X_new - center
        return [level + X_new[:, :k] @ np.linalg.lstsq(X[:, :k], y - level, 1e-11)[0] for k in sizes]

    return predict


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["plain", "collinear", "offset", "leverage_one", "wide"])
def test_fast_paths_equal_refitting(kind, intercept):
    rng = np.random.default_rng(0)
    n, p = (14, 16) if kind == "wide" else (45, 6)
    X = rng.standard_normal((n, p)).cumsum(axis=1)
    y = X[:, 1] + rng.standard_normal(n)
    if kind == "collinear":
        X[:, 3] = X[:, 0] - 2 * X[:, 1]
    elif kind == "offset":
        X += 1e5 if intercept else 1e2
    elif kind == "leverage_one":
        X[:, 4] = np.arange(n) == 7
    for name, pairs in split_kinds(rng, n).items():
        for size, sizes in [(None, range(p + 1)), ([5, 0, 2], [5, 0, 2]), (3, [3]), (0, [0])]:
            np.testing.assert_allclose(
                fast(FirstColumns(size, intercept), X, y, pairs),
                refitted(by_lstsq(sizes, intercept), X, y, pairs),
                atol=1e-8,
                err_msg=name,
            )


def test_the_full_fit():
    X, y = load_diabetes(return_X_y=True)
    sizes = [4, 0, 7]
    fit = FirstColumns(sizes).train(data_of(X, y), Context())
    expected = np.array(by_lstsq(sizes)(X, y, X))
    np.testing.assert_allclose(fit.predict(X), expected)
    assert fit.support.tolist() == [[j < size for j in range(10)] for size in sizes]
    M = FirstColumns(sizes).smoother_matrix(X)
    np.testing.assert_allclose(np.einsum("ijm,j->mi", M, y), expected)
    np.testing.assert_allclose([np.trace(M), fit.df], [[5, 1, 8]] * 2)
    rss = np.sum((y - by_lstsq([10])(X, y, X)[0]) ** 2)
    assert FirstColumns(2).noise_variance(data_of(X, y)) == pytest.approx(rss / (442 - 11))


def test_autoregression_matches_r():
    # ar.ols(y, aic=FALSE, order.max=3, demean=FALSE, intercept=TRUE)
    series = load_diabetes().target
    lags = np.column_stack([series[3 - lag : -lag] for lag in (1, 2, 3)])
    fit = AR().solver(data_of(lags, series[3:], classes=0), Context()).full
    assert AR().path(3) == [0, 1, 2, 3]
    assert fit.intercept[3] == pytest.approx(149.96500646058817, rel=1e-10)
    np.testing.assert_allclose(fit.coef[3], [0.0424284034235, 0.00662908514517, -0.0335542695845], rtol=1e-9)
    assert fit.variance[3] == pytest.approx(5938.97180103292339, rel=1e-10)


def test_an_order_beyond_the_lags_is_a_gap_every_time_it_is_asked_for():
    rng = np.random.default_rng(0)
    data = data_of(rng.standard_normal((20, 2)), rng.standard_normal(20))
    solver = AR([1, 3, 2]).solver(data, Context())
    for pairs in split_kinds(rng, 20).values():
        means, incidents = solver.predict(SplitBatch.of(20, pairs), "mean")
        assert np.isnan(means).mean(axis=1).tolist() == [0, 1, 0]
        assert set(incidents.reasons) == {1}
    with pytest.raises(NotApplicable, match="needs 3 inputs"):
        AR(3).fit(data.X, data.y)
    with pytest.raises(SettingError, match="order=-1"):
        AR(-1)
