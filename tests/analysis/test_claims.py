import numpy as np
import pytest
import xarray as xr
from synthetic_results import study, with_failure

from simstudy.analysis import (
    between,
    decreasing,
    equal,
    greater,
    highest,
    increasing,
    less,
    lowest,
    mean,
    measure,
    pick,
)

BIAS = measure(study(), "bias")
LOO = BIAS.sel(procedure="loo")


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (equal(LOO, tolerance=0.05), "supported"),
        (equal(LOO, tolerance=0.001), "inconclusive"),
        (equal(BIAS, tolerance=0.05), "contradicted"),
        (equal(LOO, LOO, tolerance=1e-9), "supported"),
        (less(LOO, LOO), "contradicted"),
        (less(LOO, BIAS.sel(k=10)), "supported"),
        (less(0.2, BIAS.sel(k=2)), "supported"),
        (greater(LOO), "inconclusive"),
        (between(BIAS.sel(k=2), 0.25, 0.35), "supported"),
        (decreasing(BIAS, "procedure"), "supported"),
        (decreasing(BIAS.isel(procedure=[1, 2, 0]), "k"), "supported"),
        (increasing(BIAS, "k"), "contradicted"),
        (increasing(BIAS, "n"), "inconclusive"),
        (lowest(BIAS, procedure="loo"), "supported"),
        (highest(BIAS, procedure="loo"), "contradicted"),
        (highest(BIAS, k=2), "supported"),
        (lowest(BIAS, procedure="loo") & greater(LOO), "inconclusive"),
        (greater(LOO) & increasing(BIAS, "k"), "contradicted"),
    ],
)
def test_verdicts(claim, verdict):
    assert claim.verdict == verdict


def test_the_finding_is_the_least_favourable_cell():
    found = less(BIAS.isel(n=0, model=0), 0.2).finding
    assert (found.where, found.cells, found.count) == ("procedure=kfold[k=2]", 3, 200)
    assert found.value == BIAS.value[0, 0, 0]
    shorter = min(found.upper - found.value, found.value - found.lower)
    assert shorter == pytest.approx(3.65 * found.mcse, rel=0.005)  # t(199) at 0.001 / 6


@pytest.mark.parametrize(
    "claim",
    [
        less(BIAS.sel(n=7), 9),
        less(BIAS.sel(n=[50, 7]), -9),
        less(BIAS.sel(k=[2, 5]), 9),
        less(BIAS.sel(loss="log"), 9),
        less(BIAS, BIAS.sel(procedure="nested") + 9),
        less(measure(pick(study(), n=7), "bias"), 9),
        lowest(BIAS, procedure="nested"),
        lowest(BIAS.sel(procedure=["loo"]), procedure="loo"),
        increasing(BIAS.sel(n=[50]), "n"),
        increasing(BIAS.sel(n=50), "n"),
    ],
)
def test_absent_cells_are_inconclusive(claim):
    assert claim.verdict == "inconclusive"
    assert "no " in claim.finding.reason


def test_more_than_one_percent_of_failures_is_inconclusive():
    assert less(measure(with_failure(study(100)), "bias"), 9).verdict == "supported"
    failing = with_failure(study(99))
    assert "1%" in less(measure(failing, "bias"), 9).finding.reason
    assert less(mean(failing.estimate, where=failing.status == 0), 9).verdict == "supported"


def test_few_replicates_and_extreme_proportions_are_not_certain():
    assert less(measure(study(8), "bias"), 9).verdict == "inconclusive"
    never = mean(xr.DataArray(np.zeros(100, bool), dims="replicate"))
    assert less(never, 0.01).verdict == "inconclusive"
    assert less(100 * never, 1).verdict == "inconclusive"
    assert equal(never, never, tolerance=0.01).verdict == "inconclusive"
    assert less(never, 0.2).verdict == "supported"


def test_a_claim_is_not_a_boolean():
    with pytest.raises(TypeError, match="three verdicts"):
        bool(less(LOO))


@pytest.mark.parametrize("axis", ["size", "shift", "step", "missing", "used", "low", "margin"])
def test_any_name_may_be_an_axis(axis):
    assert less(measure(study(40).rename(n=axis), "bias", "Err"), 9).verdict == "supported"
