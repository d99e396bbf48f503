"""Each recommended interval and p-value, on a design where it should hold."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import TimeSeriesSplit

import simstudy as ss
from simstudy import dgps
from simstudy import methods as m
from simstudy.estimators import LDA, OLS, Logistic

REPLICATES = 600
#: Two models of equal Err, by symmetry.
TWINS = {"a": OLS([0]), "b": OLS([1])}
RARE_ERRORS = dgps.GaussianClasses(100, 2, separation=4)  # Err is 0.024


def run(dgp, estimators, method, loss="squared", **options):
    study = ss.Study(dgp, estimators, {"m": method}, loss=loss, replicates=REPLICATES, **options)
    return study.run(n_jobs=1, progress=False)


def assert_rate(results, measure, target, low, high):
    """The rate is compatible, at 99.9%, with one from `low` to `high`."""
    hits = np.round(ss.summarize(results, target, measures=[measure]).value.values.ravel() * REPLICATES)
    assert (stats.binom.ppf(0.001, REPLICATES, low) <= hits).all(), hits / REPLICATES
    assert (hits <= stats.binom.ppf(0.999, REPLICATES, high)).all(), hits / REPLICATES


@pytest.mark.parametrize(
    ("dgp", "method", "target"),
    [
        (dgps.Linear(400, 5), m.KFold(5), "split_error"),
        (dgps.Linear(1000, 2), m.HoldOut(0.5), "split_error"),
        (dgps.Linear(400, 5), m.LOO(), "Err_T"),
        (dgps.Linear(100, 20), m.NestedCV(10, 20), "Err_T"),
        (dgps.Linear(100, 20), m.Bootstrap(".632+"), "Err_T"),
        (dgps.Linear(300, 2), m.Bootstrap("loo", 50), "Err_T"),
        (dgps.Linear(300, 2), m.CorrectedT(), "Err"),
        (dgps.Linear(300, 2), m.FiveByTwo(), "Err"),
        (dgps.Clustered(600, 2, clusters=150), m.KFold(5, unit="group"), "split_error"),
        (dgps.Clustered(600, 2, clusters=150), m.Bootstrap("loo", 50, "group"), "Err_T"),
    ],
    ids=str,
)
def test_intervals_cover_a_squared_error(dgp, method, target):
    assert_rate(run(dgp, {"ols": OLS()}, method), "coverage", target, 0.95, 0.95)


@pytest.mark.parametrize("method", [m.BlockedKFold(5), m.RollingOrigin(0.5, 100)], ids=str)
def test_intervals_on_ordered_rows_nearly_cover(method):
    """Estimates of a long-run variance fall a little short in finite series: the manual says 93%."""
    results = run(dgps.Autocorrelated(1000, 2, input_memory=0.7, noise_memory=0.7), {"ols": OLS()}, method)
    assert_rate(results, "coverage", "Err_T", 0.93, 0.95)


@pytest.mark.parametrize(
    ("method", "target"),
    [
        (m.HoldOut(), "split_error"),
        (m.KFold(5), "split_error"),
        (m.LOO(), "Err_T"),
        (m.Bootstrap("loo", 50), "Err_T"),
        (m.Bootstrap(".632+", 50), "Err_T"),
    ],
    ids=str,
)
def test_intervals_cover_a_small_error_rate(method, target):
    results = run(RARE_ERRORS, {"lda": LDA()}, method, "zero_one")
    # With 20 test rows and Err 0.024, Wilson's interval covers if there is at most one error.
    nominal = stats.binom.cdf(1, 20, 0.024) if isinstance(method, m.HoldOut) else 0.95
    assert_rate(results, "coverage", target, nominal, nominal)
    assert ((results.lower >= 0) & (results.lower < results.upper) & (results.upper <= 1)).all()


def test_the_wald_interval_of_a_small_error_rate_is_often_a_point():
    results = run(RARE_ERRORS, {"lda": LDA()}, m.HoldOut(interval="wald"), "zero_one")
    assert_rate(results, "coverage", "split_error", 1 - 0.976**20, 1 - 0.976**20)


def test_the_standard_error_of_err1_does_not_grow_as_the_resamples_get_few():
    results = run(dgps.Linear(100, 20), {"ols": OLS()}, m.Bootstrap("loo", 50))
    assert_rate(results, "bias_eliminated_coverage", "Err", 0.95, 0.95)
    assert 0.9 < np.sqrt((results.se**2).mean()) / results.estimate.std() < 1.25


def of_twins(dgp, method, estimators=TWINS, loss="squared"):
    results = run(dgp, estimators, method, loss, comparisons={"gap": ["a", "b"]}, truths=["Err_T"])
    return results.sel(model=["gap"])


@pytest.mark.parametrize(
    "method",
    [m.KFold(), m.HoldOut(0.5), m.CorrectedT(), m.FiveByTwo(), m.FiveByTwo("f"), m.Bootstrap("loo", 50)],
    ids=str,
)
def test_tests_keep_their_size(method):
    assert_rate(of_twins(dgps.Linear(100, 2, beta=[1, 1]), method), "rejection", "Err", 0.05, 0.05)


@pytest.mark.parametrize("method", [m.ConservativeZ(5, halvings=10), m.NestedCV(5, 10)], ids=str)
def test_conservative_tests_keep_within_their_size(method):
    assert_rate(of_twins(dgps.Linear(100, 2, beta=[1, 1]), method), "rejection", "Err", 0.01, 0.05)


@pytest.mark.parametrize("method", [m.HoldOut(), m.KFold(5)], ids=str)
def test_tests_of_two_error_rates_keep_their_size(method):
    twins = {"a": Logistic(columns=[0]), "b": Logistic(columns=[1])}
    results = of_twins(dgps.Logistic(200, 2, [1, 1]), method, twins, "zero_one")
    assert_rate(results, "rejection", "Err", 0.05, 0.05)


@pytest.mark.parametrize(
    "method", [m.RollingOrigin(horizon=10), m.BlockedKFold(), m.Splits(TimeSeriesSplit(4))], ids=str
)
def test_tests_on_ordered_rows_keep_their_size(method):
    assert_rate(of_twins(dgps.Autocorrelated(200, 2, beta=[1, 1]), method), "rejection", "Err", 0.05, 0.05)


def test_the_wald_test_on_ordered_rows_rejects_half_the_time():
    results = of_twins(dgps.Autocorrelated(200, 2, beta=[1, 1]), m.RollingOrigin(horizon=10, interval="wald"))
    assert_rate(results, "rejection", "Err", 0.56, 0.56)


class SometimesWholeGroups:
    """Input 0 is the class. Input 1 is too, but in one group of ten, where it is the other."""

    n = 400

    def sample(self, rng, n):
        y, groups = rng.integers(2, size=n), np.arange(n) // 20
        return ss.Data(np.column_stack([y, y ^ (rng.random(n) < 0.1)[groups]]), y, groups=groups)


@dataclass
class Column:
    index: int

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.index]


def test_the_interval_of_a_difference_allows_for_groups_that_disagree_as_a_whole():
    options = {"comparisons": {"gap": ["b", "a"]}, "truths": []}
    models, method = {"a": Column(0), "b": Column(1)}, m.KFold(2, unit="group")
    results = run(SometimesWholeGroups(), models, method, "zero_one", **options)
    assert_rate(results.sel(model=["gap"]), "coverage", 0.1, 0.95, 1)
