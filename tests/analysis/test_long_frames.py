"""Results from another tool, wild values, other variables and quantiles."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import simstudy as ss
from simstudy.analysis import from_frame, quantile
from simstudy.report import table

rng = np.random.default_rng(0)
FRAME = pd.merge(
    pd.DataFrame({"n": [20] * 50 + [10] * 30, "rep": range(80)}),
    pd.DataFrame({"method": ["b", "a"]}),
    "cross",
).assign(estimate=rng.normal(size=160), se=rng.uniform(0.5, 1, 160), theta=0.1)


@pytest.mark.parametrize("replicate", ["rep", None])
def test_a_frame_gives_the_measures_of_its_groups(replicate):
    rows = FRAME.sample(frac=1, random_state=0)
    summary = ss.summarize(
        rows, "theta", by=["n", "method"], replicate=replicate, measures=["bias", "coverage"]
    )
    covers = abs(FRAME.estimate - 0.1) < stats.norm.ppf(0.975) * FRAME.se
    groups = FRAME.assign(bias=FRAME.estimate - 0.1, coverage=covers).groupby(["n", "method"])
    got = summary.sortby("procedure")
    np.testing.assert_allclose(got.value.values.reshape(4, 2), groups[["bias", "coverage"]].mean())
    np.testing.assert_allclose(got.mcse.sel(measure="bias").values.ravel(), groups["bias"].sem())
    assert "lost_replicates" not in summary


def test_a_row_that_one_method_lacks_is_lost_and_the_rest_stay_paired():
    results = from_frame(FRAME.drop(index=2), "n", "rep")
    assert ss.summarize(results, measures="mean").lost_replicates.sum() == 1
    pairs = FRAME.drop(index=2).query("n == 20").pivot(index="rep", columns="method", values="estimate")
    gap = ss.contrast(results, "a", measures="mean").sel(n=20)
    assert gap.mcse.item() == pytest.approx((pairs.b - pairs.a).sem())


def test_sampled_factors_become_one_dimension():
    rows = pd.DataFrame(
        {"x": np.repeat(np.arange(9), 2), "y": np.repeat(np.arange(9) / 3, 2), "b": range(18)}
    )
    summary = ss.summarize(rows, by=["x", "y"], variable="b", measures="mean")
    assert (summary.value.dims, summary.value[4].item(), summary.x[4]) == (("scenario", "measure"), 8.5, 4)


def test_a_forgotten_factor_is_noticed():
    with pytest.raises(ValueError, match="list in `by` every column"):
        ss.summarize(FRAME.assign(replicate=FRAME.rep % 50), by="method")


def test_wild_values_are_flagged_and_can_be_left_out():
    rows = FRAME.query("n == 20 and method == 'a'").reset_index(drop=True)
    rows.loc[0, "estimate"], rows.loc[1, "se"] = 25, 1e4
    kept, dropped = (ss.summarize(rows, 0, measures="bias", drop_wild=each) for each in (False, True))
    assert (kept.wild_values.item(), kept.value.item()) == (2, pytest.approx(rows.estimate.mean()))
    assert (dropped.wild_values.item(), dropped.value.item()) == (2, pytest.approx(rows.estimate[2:].mean()))
    assert "over 10, or an SE over 100, interquartile ranges" in table(dropped).note
    assert ss.summarize(rows, 0, measures="bias", drop_wild=100)["count"] == 49
    assert ss.incidents(from_frame(rows))[["incident", "count"]].values.tolist() == [["wild", 2]]


def test_any_variable_is_summarised_with_its_own_status():
    models = {"ols": ss.estimators.OLS(), "ridge": ss.estimators.Ridge(5)}
    results = ss.Study(ss.dgps.Linear(20, 3), models, {"cv": ss.methods.KFold(3)}, replicates=9).run(n_jobs=1)
    results["status"][0] = 1
    summary = ss.summarize(results, variable="Err_T")
    np.testing.assert_allclose(summary.value.sel(measure="mean"), results.Err_T.mean("replicate"))
    gap = ss.contrast(results, "ols", dim="model", variable="Err_T", measures="mean")
    assert gap.mcse.item() == pytest.approx(stats.sem(results.Err_T.diff("model").squeeze()))


def test_a_quantile_and_its_mcse():
    draws = xr.DataArray(np.random.default_rng(1).exponential(size=(2000, 400)), dims=("study", "replicate"))
    found = quantile(draws, 0.9)
    np.testing.assert_allclose(found.value, np.quantile(draws, 0.9, axis=1))
    assert 0.88 < np.sqrt((found.mcse**2).mean()) / found.value.std() < 1.12
    assert quantile(draws[0, :100], 0.999).mcse.isnull()


@pytest.mark.filterwarnings("error")
def test_pooled_factors_are_named():
    rows = FRAME.assign(covered=abs(FRAME.estimate) < 1.5)
    ss.summarize(rows, "theta", by="n", measures="bias")
    with pytest.warns(UserWarning, match=r"columns \['n'\] are pooled"):
        ss.summarize(rows, "theta", measures="bias")
    with pytest.warns(UserWarning, match=r"columns \['Method'\] are pooled"):
        from_frame(rows.rename(columns={"method": "Method"}), "n")
    assert from_frame(rows.rename(columns={"method": "term"}), "n").sizes["term"] == 2
