"""Each method against its definition, written out with plain refits on the splits that it chose."""

import numpy as np
import pytest
from scipy import optimize, stats

import simstudy as ss
from simstudy import losses, methods
from simstudy.estimators import KNN, OLS, BestSubset, Lasso, Ridge

N = 37
rng = np.random.default_rng(0)
X = rng.standard_normal((N, 3))
y = X @ [1, 0.5, 0] + rng.standard_normal(N)
GROUPS = rng.permutation(np.arange(N) % 13)
ROWS = np.arange(N)


def predict(train, test, response=y):
    design = np.column_stack([np.ones(N), X])
    return design[test] @ np.linalg.lstsq(design[train], response[train])[0]


def errors(train, test):
    return (y[test] - predict(train, test)) ** 2


def run(method, estimator=None, response=y, **options):
    results = ss.assess(X, response, {"e": estimator or OLS()}, {"m": method}, **options).squeeze()
    return {name: float(results[name]) for name in results.data_vars if name != "text"}


def splits_of(method, **options):
    """The training and test rows of every fit that the method asks for."""
    seen = []

    class Spy:
        def fit(self, X, y):
            self.train = X[:, 0].astype(int)

        def predict(self, X):
            seen.append((self.train, X[:, 0].astype(int)))
            return np.zeros(len(X))

    ss.assess(ROWS, y, {"e": Spy()}, {"m": method}, **options)
    return seen


def assert_interval(got, estimate, se, df=np.inf):
    half = stats.t.ppf(0.975, df) * se
    expected = [estimate, se, estimate - half, estimate + half]
    np.testing.assert_allclose(
        [got[name] for name in ("estimate", "se", "lower", "upper")], expected, rtol=1e-9
    )


@pytest.mark.parametrize("repeats", [1, 3])
def test_kfold_pools_losses_and_averages_repeats_by_row(repeats):
    method, by_row = methods.KFold(5, repeats), np.zeros(N)
    splits = splits_of(method)
    assert sorted(len(test) for _, test in splits) == sorted([7, 7, 7, 8, 8] * repeats)
    for train, test in splits:
        assert sorted([*train, *test]) == list(ROWS)
        by_row[test] += errors(train, test) / repeats
    assert_interval(run(method), by_row.mean(), stats.sem(by_row))


def test_per_split_averages_the_folds():
    method = methods.KFold(5, aggregate="per_split")
    means = [errors(*split).mean() for split in splits_of(method)]
    assert_interval(run(method), np.mean(means), stats.sem(means), 4)


def test_holdout_divides_by_the_root_of_the_test_size():
    [split] = splits_of(methods.HoldOut(0.3))
    assert len(split[1]) == 11
    assert_interval(run(methods.HoldOut(0.3)), errors(*split).mean(), stats.sem(errors(*split)))


@pytest.mark.parametrize("method", [methods.KFold(4, 2, stratify=True), methods.HoldOut(0.25, stratify=True)])
def test_strata_are_spread_evenly(method):
    high = y > np.sort(y)[-9]
    assert {high[test].sum() for _, test in splits_of(method)} == {2}


def test_standard_errors_by_cluster():
    method, by_row = methods.KFold(4, unit="group"), np.zeros(N)
    for train, test in splits_of(method, groups=GROUPS):
        by_row[test] = errors(train, test)
    totals = [np.sum(by_row[group == GROUPS] - by_row.mean()) for group in range(13)]
    assert_interval(
        run(method, groups=GROUPS), by_row.mean(), np.sqrt(13 / 12 * np.sum(np.square(totals))) / N, 12
    )


@pytest.mark.parametrize(
    "kind", ["KFold", "LOO", "HoldOut", "NestedCV", "CorrectedT", "ConservativeZ", "FiveByTwo"]
)
def test_groups_stay_on_one_side(kind):
    settings = {"k": 3, "repeats": 2} if kind == "NestedCV" else {}
    splits = splits_of(getattr(methods, kind)(unit="group", **settings), groups=GROUPS)
    assert splits
    assert all(not set(GROUPS[train]) & set(GROUPS[test]) for train, test in splits)


def test_the_cluster_bootstrap_draws_whole_groups():
    for train, _ in splits_of(methods.Bootstrap("loo", 5, "group"), groups=GROUPS):
        counts = np.bincount(train, minlength=N)
        assert all(len(set(counts[group == GROUPS])) == 1 for group in range(13))
        assert sum(counts[group == GROUPS][0] for group in range(13)) == 13


def test_blocks_and_origins_follow_time():
    time = rng.permutation(N)
    for train, test in splits_of(methods.BlockedKFold(4, gap=2), time=time):
        assert np.ptp(time[test]) == len(test) - 1
        assert set(time[train]) == {t for t in ROWS if not time[test].min() - 2 <= t <= time[test].max() + 2}
    rolling = splits_of(methods.RollingOrigin(20, horizon=5, window=12, gap=1), time=time)
    spans = [
        (time[train].min(), time[train].max(), time[test].min(), time[test].max()) for train, test in rolling
    ]
    assert spans == [(8, 19, 21, 25), (13, 24, 26, 30), (18, 29, 31, 35), (23, 34, 36, 36)]


@pytest.mark.parametrize("loss", ["squared", "zero_one"])
@pytest.mark.parametrize("seed", range(4))
def test_nested_cv(loss, seed):
    k, repeats, response = 4, 6, y if loss == "squared" else (y > 0) * 1.0

    def loss_at(held, test):
        fitted = predict(np.setdiff1d(ROWS, held), test, response)
        return (response[test] - (fitted if loss == "squared" else fitted > 0.5)) ** 2

    method = methods.NestedCV(k, repeats)
    splits = splits_of(method, seed=seed)
    assert len(splits) == repeats * k * (k + 1) // 2
    folds = [test for _, test in splits if len(test) <= 10]
    inner, outer, excess = [], [], []
    for index, fold in enumerate(folds):
        others = [other for other in folds[index // k * k :][:k] if other is not fold]
        e_in = np.concatenate([loss_at(np.r_[fold, other], other) for other in others])
        e_out = loss_at(fold, fold)
        inner, outer = [*inner, *e_in], [*outer, *e_out]
        excess.append((e_in.mean() - e_out.mean()) ** 2 - e_out.var(ddof=1) / len(fold))
    naive = np.std(inner, ddof=1) / np.sqrt(N)
    se = np.clip(np.sqrt((k - 1) / k * max(np.mean(excess), 0)), naive, np.sqrt(k) * naive)
    estimate = np.mean(inner) - (1 + (k - 2) / k) * (np.mean(inner) - np.mean(outer))
    got = run(method, response=response, loss=loss, seed=seed)
    if loss == "squared":
        assert_interval(got, estimate, se)
    else:
        angles = np.arcsin(np.sqrt(estimate)) + np.array([-1, 1]) * stats.norm.ppf(
            0.975
        ) * se / naive / np.sqrt(4 * N)
        np.testing.assert_allclose([got["lower"], got["upper"]], np.sin(angles) ** 2, rtol=1e-9)


def test_corrected_t_and_conservative_z():
    means = [errors(*split).mean() for split in splits_of(methods.CorrectedT(6, 0.2))]
    assert_interval(
        run(methods.CorrectedT(6, 0.2)), np.mean(means), np.std(means, ddof=1) * np.sqrt(1 / 6 + 7 / 30), 5
    )
    assert_interval(run(methods.CorrectedT(6, 0.2, corrected=False)), np.mean(means), stats.sem(means), 5)
    method = methods.ConservativeZ(6, 0.2, halvings=3)
    splits = splits_of(method)[6:]
    assert {(len(train), len(test)) for train, test in splits} == {(11, 7)}
    assert not set(np.concatenate(splits[0])) & set(np.concatenate(splits[6]))
    halves = np.reshape([errors(*split).mean() for split in splits], (3, 2, 6)).mean(axis=2)
    assert_interval(run(method), np.mean(means), np.sqrt(np.sum(np.diff(halves) ** 2) / 6))


def test_five_by_two():
    gaps = np.reshape(
        [
            (errors(*split) - (y[split[1]] - y[split[0]].mean()) ** 2).mean()
            for split in splits_of(methods.FiveByTwo())
        ],
        (5, 2),
    )
    variances = gaps.var(axis=1, ddof=1)
    results = ss.assess(
        X,
        y,
        {"a": OLS(), "b": OLS([])},
        {"t": methods.FiveByTwo(), "f": methods.FiveByTwo("f")},
        comparisons={"d": ["a", "b"]},
    )
    expected = (
        2 * stats.t.sf(abs(gaps[0, 0]) / np.sqrt(variances.mean()), 5),
        stats.f.sf(np.sum(gaps**2) / 2 / variances.sum(), 10, 5),
    )
    np.testing.assert_allclose(results["p_value"].sel(model="d"), expected, rtol=1e-9)


@pytest.mark.parametrize("loss", ["squared", "absolute", lambda y, fitted: np.abs(y - fitted) ** 3])
@pytest.mark.parametrize("response", [y, rng.permutation(y)])
def test_the_five_bootstraps(loss, response):
    power = {"squared": 2, "absolute": 1}.get(loss, 3)
    drawn = np.random.default_rng(1).integers(N, size=(30, N))
    table = np.array([np.abs(response - predict(rows, ROWS, response)) ** power for rows in drawn])
    omitted = np.array([~np.isin(ROWS, rows) for rows in drawn])
    fitted = predict(ROWS, ROWS, response)
    err, gamma = (
        np.mean(np.abs(response - fitted) ** power),
        np.mean(np.abs(response[:, None] - fitted) ** power),
    )
    err1 = np.mean((table * omitted).sum(axis=0) / omitted.sum(axis=0))
    rate = (min(err1, gamma) - err) / (gamma - err) if min(err1, gamma) > err else 0
    expected = {
        "naive": table.mean(),
        "optimism": err + table.mean() - np.take_along_axis(table, drawn, axis=1).mean(),
        "loo": err1,
        ".632": 0.368 * err + 0.632 * err1,
    }
    expected[".632+"] = expected[".632"] + (min(err1, gamma) - err) * 0.368 * 0.632 * rate / (
        1 - 0.368 * rate
    )
    for kind, value in expected.items():
        assert run(methods.Bootstrap(kind, drawn), response=response, loss=loss)["estimate"] == pytest.approx(
            value
        )


def test_penalties_by_degrees_of_freedom():
    ridge = Ridge(8.0)
    hat = ridge.smoother_matrix(X)
    err, df, s2 = np.mean((y - hat @ y) ** 2), np.trace(hat), errors(ROWS, ROWS).sum() / (N - 4)
    for method, expected in [
        (methods.Cp(), err + 2 * df * s2 / N),
        (methods.Cp(2.0), err + 4 * df / N),
        (methods.Cp(ridge), err + 2 * df * err / (N - df)),
        (methods.AIC(), err + 2 * df * s2 / N),
        (methods.AICc(), err + 2 * df * s2 / (N - df - 1)),
        (methods.BIC(), err + np.log(N) * df * s2 / N),
        (methods.GCV(), err / (1 - df / N) ** 2),
    ]:
        assert run(method, ridge)["estimate"] == pytest.approx(expected), method
    aicc = run(methods.AIC(), loss="log")["estimate"] + 5 * 6 / (N - 6) / N
    assert run(methods.AICc(), loss="log")["estimate"] == pytest.approx(aicc)


def test_sure_uses_the_divergence_of_the_lasso():
    fitted = Lasso(0.3).fit(X, y).predict(X)
    divergence = sum(
        (Lasso(0.3).fit(X, y + 1e-5 * (i == ROWS)).predict(X)[i] - fitted[i]) / 1e-5 for i in ROWS
    )
    expected = np.mean((y - fitted) ** 2) + 2 * divergence / N
    assert run(methods.SURE(1.0), Lasso(0.3))["estimate"] == pytest.approx(expected, rel=1e-5)
    assert run(methods.SURE(1.0), BestSubset(2))["status"] == 2


def test_mdl_is_the_best_g_prior_code():
    basis = np.linalg.qr(np.column_stack([np.ones(N), X]), mode="complete")[0][:, 1:]
    projection = np.diag(np.arange(N - 1) < 3)

    def length(logs):
        variance, g = np.exp(logs)
        return -stats.multivariate_normal.logpdf(y @ basis, cov=variance * (np.eye(N - 1) + g * projection))

    shortest = optimize.minimize(length, [0.0, 2.0]).fun + np.log(N) / 2
    assert run(methods.MDL(), loss="log")["estimate"] == pytest.approx(shortest / (N - 1), rel=1e-7)


def test_the_covariance_penalty_finds_the_trace_of_a_smoother():
    resamples = 4000
    # The simulated trace of a kNN smoother has a variance of at most 2 trace(M) per resample.
    assert run(methods.CovariancePenalty(resamples), KNN(5))["df"] == pytest.approx(
        N / 5, abs=4 * np.sqrt(2 * N / 5 / resamples)
    )


def test_cp_asks_for_sigma2_without_residual_degrees_of_freedom():
    results = ss.assess(rng.standard_normal((10, 30)), y[:10], {"ridge": Ridge(1e-3)}, {"cp": methods.Cp()})
    assert results["status"] == 2
    assert "set sigma2" in results["text"].values[-1]


@pytest.mark.parametrize("loss", [losses.SQUARED, losses.ZERO_ONE, losses.LOG])
def test_built_in_losses_are_those_of_their_q(loss):
    classes, fitted = np.array([0.0, 0, 1, 1]), np.array([[0.2, 0.9, 0.3, 0.6]])
    given = np.round(fitted) if loss is losses.ZERO_ONE else fitted
    np.testing.assert_allclose(loss(classes, given), ss.QLoss(loss.q, loss.dq)(classes, fitted), atol=1e-14)


def test_bootstrap_statistic():
    result = ss.bootstrap_statistic(np.mean, y, resamples=20_000)
    assert result["variance"] == pytest.approx(y.var() / N, rel=4 * np.sqrt(2 / 20_000))
    rows = ss.bootstrap_statistic(lambda X, y: np.mean(y + 0 * X[:, 0]), X, y, resamples=200)
    assert rows == pytest.approx(ss.bootstrap_statistic(np.mean, y, resamples=200))


def test_the_standard_error_of_err1_is_that_of_efron_and_tibshirani():
    drawn = np.random.default_rng(1).integers(N, size=(40_000, N))
    counts = (drawn[:, :, None] == ROWS).sum(axis=1)
    table = (y - y[drawn].mean(axis=1, keepdims=True)) ** 2 * (counts == 0)
    by_row, omitted = table.sum(axis=0) / (counts == 0).sum(axis=0), (counts == 0).sum(axis=0)
    covariances = (counts - counts.mean(axis=0)).T @ table.mean(axis=1) / omitted
    se = np.linalg.norm((2 + 1 / (N - 1)) * (by_row - by_row.mean()) / N + covariances)
    err1, plus = (run(methods.Bootstrap(kind, drawn), OLS([])) for kind in ("loo", ".632+"))
    assert err1["se"] == pytest.approx(se, rel=0.02)  # their form has a Monte Carlo error of about 0.6%
    assert plus["se"] == pytest.approx(err1["se"] * plus["estimate"] / err1["estimate"])


@pytest.mark.parametrize("threshold", [0, 2, 99])
def test_an_error_rate_has_the_interval_of_wilson(threshold):
    classes = (y > threshold) * 1.0
    got = run(methods.LOO(), response=classes, loss="zero_one", level=0.9)
    wilson = stats.binomtest(round(N * got["estimate"]), N).proportion_ci(0.9, "wilson")
    assert (got["lower"], got["upper"]) == pytest.approx(wilson)


def test_two_error_rates_have_the_interval_of_bonett_and_price():
    models, options = {"a": OLS(), "b": OLS([])}, {"loss": "zero_one", "keep": ["losses"]}
    results = ss.assess(X, y > 0, models, {"m": methods.LOO()}, comparisons={"d": ["a", "b"]}, **options)
    gap = results.sel(model="d").squeeze()
    worse, better = (((gap.losses == sign).sum().item() + 1) / (N + 2) for sign in (1, -1))
    half = stats.norm.ppf(0.975) * np.sqrt((worse + better - (worse - better) ** 2) / (N + 2))
    assert (gap.lower, gap.upper) == pytest.approx((worse - better - half, worse - better + half))
