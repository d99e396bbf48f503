"""Each MCSE against the real spread of its statistic over many independent small studies."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from simstudy.analysis import (
    MEASURES,
    concat,
    contrast,
    correlation,
    covariance,
    equal,
    greater,
    less,
    mean,
    quantile,
    sd,
    summarize,
)

STUDIES, REPLICATES = 1000, 300
# The SD over 1,000 studies is itself uncertain by 2.2% or more: this is four such errors.
TOLERANCE = 0.1


@pytest.fixture(scope="module")
def studies():
    """Skewed estimates that share a varying truth, with an estimated Err and 5% of one method missing.

    Both tails are missed often: the MCSE of a rare event is raised on purpose, and is tested below.
    """
    rng = np.random.default_rng(1)
    shape = (STUDIES, REPLICATES, 1)
    truth = 1 + 0.3 * rng.gamma(4, 0.5, shape)
    common = rng.gamma(3, 0.1, shape) - 0.3
    estimate = truth + common + [0.05, 0.0] + [0.05, 0.1] * rng.standard_normal((STUDIES, REPLICATES, 2))
    estimate[..., 0][rng.random(shape[:2]) < 0.05] = np.nan
    se = np.where(np.isnan(estimate), np.nan, 0.1 * estimate * rng.lognormal(0, 0.2, estimate.shape))
    dims = ("study", "replicate", "procedure")
    data = {"estimate": (dims, estimate), "se": (dims, se), "Err_T": (dims[:2], truth[..., 0])}
    results = xr.Dataset(data, {"procedure": ["a", "b"], "comparison": True})
    return results.assign(
        Err=results.Err_T.mean("replicate"), Err_mcse=results.Err_T.std("replicate") / REPLICATES**0.5
    )


def miscalibration(summary):
    return abs(np.sqrt((summary["mcse"] ** 2).mean("study")) / summary["value"].std("study") - 1)


@pytest.mark.parametrize("target", ["Err_T", "Err"])
def test_every_measure(studies, target):
    names = [
        name for name, each in MEASURES.items() if each.targeted == (target == "Err") or target == "Err_T"
    ]
    names = [name for name in names if (name, target) != ("correlation", "Err")]
    errors = miscalibration(summarize(studies, target, reference="b", measures=names, null=1.5))
    assert errors.sel(procedure="a").notnull().all()
    assert errors.max() < TOLERANCE, errors.to_pandas()


def test_contrasts_between_methods(studies):
    names = ["bias", "empirical_se", "rmse", "coverage", "width"]
    errors = miscalibration(contrast(studies, "b", "Err", measures=names))
    assert (errors < TOLERANCE).all(), errors.to_pandas()


def test_functions_of_estimates_and_independent_cells(studies):
    spread = sd(studies.estimate)
    a, b = studies.estimate.sel(procedure="a"), studies.estimate.sel(procedure="b")
    other_cell = b.roll(study=1)
    for estimate in (
        np.log(spread.sel(procedure="a") / spread.sel(procedure="b")),
        correlation(a, studies.Err_T) - correlation(b, studies.Err_T),
        covariance(a, b) / mean(a) ** 2,
        mean(a) - mean(other_cell),
        mean(a.isel(replicate=slice(100)).assign_coords(replicate=range(100))) - mean(b),
        mean(b, where=studies.Err_T > 1.5) - mean(b, where=studies.Err_T <= 1.5),
    ):
        assert miscalibration(estimate.summary()) < TOLERANCE


@pytest.mark.parametrize("replicates", [30, 200, 1000])
def test_intervals_of_proportions_keep_their_level(replicates):
    """Exact binomial sums. Wald's interval misses up to 100% of the time here, and Wilson's up to 9%."""
    events = np.arange(replicates + 1)
    estimate = mean(xr.DataArray(np.arange(replicates) < events[:, None], dims=("events", "replicate")))
    value, margin = estimate.value.values, estimate.margin(0.999).values
    for p in np.geomspace(1e-4, 0.5, 60):
        assert stats.binom.pmf(events, replicates, p)[abs(value - p) > margin].sum() < 0.002


def test_a_true_claim_over_many_cells_is_not_contradicted():
    noise = mean(
        xr.DataArray(np.random.default_rng(2).standard_normal((20_000, 40)), dims=("cell", "replicate"))
    )
    assert (abs(noise.value) > noise.margin(0.999)).any()
    assert {less(noise).verdict, greater(noise).verdict, equal(noise, tolerance=1e-9).verdict} == {
        "inconclusive"
    }


@pytest.mark.parametrize("replicates", [40, 200])
@pytest.mark.parametrize("noise", [0.01, 0.1, 0.5])
@pytest.mark.parametrize("probability", [0.5, 0.9])
def test_a_difference_of_quantiles_of_similar_methods(replicates, noise, probability):
    first, other = np.random.default_rng(3).standard_normal((2, 4000, replicates))
    a, b = (
        quantile(xr.DataArray(x, dims=("study", "replicate")), probability)
        for x in (first, (first + noise * other) / np.hypot(1, noise))
    )
    assert (abs((b - a).value) > 3.29 * (b - a).mcse).mean() < 0.01
    lower, upper = (b - a).bounds(0.999)
    assert ((lower > 0) | (upper < 0)).mean() <= 0.001


def test_bounds_widen_steadily_with_the_skew():
    powers = np.linspace(0.01, 2, 400)[:, None]
    estimate = mean(
        xr.DataArray(np.exp(powers * stats.norm.ppf(np.arange(0.5, 150) / 150)), dims=("power", "replicate"))
    )
    steps = np.diff((estimate.bounds(0.999)[1] - estimate.value) / estimate.mcse)
    assert 0 < steps.min() < steps.max() < 0.1


def test_only_a_proportion_has_bounds_within_0_and_1():
    events = xr.DataArray(np.arange(50) < np.array([[1], [49]]), dims=("cell", "replicate"))
    share = mean(events)
    for each in (share, concat({"a": share}, "which"), share.isel(cell=[0]).mean("cell")):
        lower, upper = each.bounds(0.999)
        assert 0 == lower.min() < upper.max() <= 1
    assert (share - share).bounds()[0].max() < 0
    assert share.sum("cell").bounds()[1] > 1
    assert greater(mean(0 * events), -0.01).verdict == "inconclusive"
