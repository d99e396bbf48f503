"""What was lost, infinite, undefined or floored is counted wherever a number rests on it."""

import numpy as np
import pytest
import xarray as xr
from rich.console import Console

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.analysis import less, mean, measure
from simstudy.report import lollipop, plot, table, with_mcse, write_report


def spoilt(rng, bad):
    return {"estimate": bad if rng.random() < 0.5 else rng.normal(), "se": 1.0, "truth": 0.0}


def study(dgp, estimator, method, loss, replicates=30, **options):
    job = ss.Study(dgp, {"e": estimator}, {"m": method}, loss=loss, replicates=replicates, **options)
    return job.run(n_jobs=1, progress=False)


def printed(report):
    with (console := Console(width=200)).capture() as capture:
        report.show(console)
    return capture.get()


def titles(figure):
    return " ".join(ax.get_title() for ax in figure.axes)


@pytest.mark.parametrize(
    ("bad", "tally", "incident"),
    [(np.nan, "lost_replicates", "missing"), (np.inf, "infinite_values", "infinite")],
)
def test_estimates_that_are_not_finite(bad, tally, incident, tmp_path):
    results = ss.simulate(spoilt, grid={"bad": [0.5]}, replicates=200, n_jobs=1).squeeze("bad", drop=True)
    results["estimate"] = results.estimate.where(results.estimate != 0.5, bad)
    count, words = int((~np.isfinite(results.estimate)).sum()), tally.replace("_", " ")
    summary = ss.summarize(results, "truth", measures=["bias", "model_se"])
    assert summary[tally].values.tolist() == [count, 0]
    assert ss.incidents(results)[["incident", "count"]].values.tolist() == [[incident, count]]
    assert f"{count} {words}" in table(summary).markdown()
    assert f"{count} {words}" in with_mcse(measure(results, "bias", "truth"))
    assert f"{count} {words}" in less(mean(results.estimate), 9).finding.incidents
    assert f"{count} {words}" in printed(write_report(results, tmp_path))


def test_a_method_that_always_fails_keeps_its_row():
    analyses = {"sound": lambda rng, x: {"estimate": x}, "broken": lambda rng, x: {"estimate": 1 / 0}}
    results = ss.simulate(lambda rng: rng.normal(), analyses, replicates=5, n_jobs=1)
    made = table(ss.summarize(results, 0, measures=["bias"]))
    assert made.header[-2:] == ["Used replicates", "Lost replicates"]
    assert [row[-2:] for row in made.rows] == [["5", "0"], ["0", "5"]]


def test_sound_results_have_no_tallies():
    results = study(dgps.Linear(30, 2), estimators.OLS(), methods.KFold(5), ["squared", "log"])
    assert set(ss.summarize(results).data_vars) == {"value", "mcse", "count"}
    assert ss.incidents(results).empty


def test_folds_without_a_calibration_slope(tmp_path):
    dgp = dgps.Logistic(200, 2, [1, 0], prevalence=0.1)
    results = study(dgp, estimators.Logistic(), methods.KFold(), "calibration_slope", test_size=500)
    count = int(results.undefined_splits.sum())
    assert count > 30
    assert ss.summarize(results, measures=["bias"]).undefined_splits.item() == count
    assert f"{count} undefined splits" in ss.incidents(results)["message"].tolist()
    assert f"{count} undefined splits" in titles(lollipop(results, "bias"))
    assert "Undefined splits" in printed(write_report(results, tmp_path))

    def script(results, page):
        page.figure("mine", plot(mean(results.estimate), "procedure"))

    (figure,) = write_report(results, tmp_path, script).page.of("figure")
    assert f"{count} undefined splits" in titles(figure.content)


def test_every_error_of_one_neighbour_is_floored_under_log_loss():
    dgp, losses = dgps.Logistic(40, 2, [1, 0]), ["zero_one", "log"]
    results = study(dgp, estimators.KNN(1), methods.LOO(), losses, test_size=100)
    errors = round(40 * results.estimate.sel(loss="zero_one").sum().item())
    summary = ss.summarize(results, measures=["mean"])
    assert summary.floored_predictions.values.ravel().tolist() == [0, errors]
    assert results.floored_test_predictions.sel(loss="log").min() > 0


def test_a_summary_shows_its_level_and_target():
    summary = ss.summarize(study(dgps.Linear(30, 2), estimators.OLS(), methods.LOO(), "squared", level=0.8))
    assert ss.tidy(summary)[["level", "target"]].drop_duplicates().values.tolist() == [[0.8, "Err_T"]]
    assert table(summary).note == "Target: Err_T. Level: 80%."


def test_a_table_of_measures_shows_their_level_and_target():
    results = study(dgps.Linear(30, 2), estimators.OLS(), methods.LOO(), "squared")
    bias, coverage = (measure(results, name, "Err").sel(model="e") for name in ("bias", "coverage"))
    assert table({"Bias": bias, "Coverage": coverage}).note == "Target: Err. Level: 95%."
    assert table({"Err": bias, "Err_T": measure(results, "bias").sel(model="e")}).note == ""


def test_infinite_bounds_are_counted_behind_coverage():
    columns = {"estimate": [1.0, 2, 3], "lower": [0.0] * 3, "upper": [np.inf, 1, 5], "status": [0] * 3}
    results = xr.Dataset({name: ("replicate", each) for name, each in columns.items()})
    assert ss.summarize(results, 2, measures=["bias", "coverage"]).infinite_values.values.tolist() == [0, 1]
    assert ss.incidents(results)["message"].tolist() == ["upper is infinite"]


def test_the_floored_predictions_behind_split_error_are_those_of_the_folds():
    results = study(dgps.Logistic(40, 2, [1, 0]), estimators.KNN(1), methods.KFold(2), "log", test_size=100)
    for target, name in (("split_error", "floored_split_predictions"), ("Err_T", "floored_test_predictions")):
        assert ss.summarize(results, target, measures="bias").floored_test_predictions == results[name].sum()
    assert results.floored_split_predictions.sum() > 1.5 * results.floored_test_predictions.sum()


@pytest.mark.parametrize("method", [methods.Cp(scale="mallows"), methods.BIC(), methods.MDL()], ids=str)
def test_a_score_that_only_ranks_has_no_bias(method):
    results = study(dgps.Linear(30, 2), estimators.OLS(), method, "squared")
    summary = ss.summarize(results, measures=["mean", "bias", "rmse"])
    assert summary.value.notnull().values.ravel().tolist() == [True, False, False]
    assert "lost_replicates" not in summary


@pytest.mark.parametrize(("replicates", "cells"), [(30, 1), (100, 1), (30, 5)])
def test_a_true_claim_about_squared_errors_is_rarely_contradicted(replicates, cells):
    squares = np.random.default_rng(0).standard_normal((100_000, replicates)) ** 2
    lower, upper = mean(xr.DataArray(squares, dims=("study", "replicate"))).bounds(1 - 0.001 / cells)
    assert cells * ((lower > 1) | (upper < 1)).mean() <= 0.003
