import pickle

import numpy as np
import pytest
import xarray as xr

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.analysis import concat, controlled, controls_note, correlation, mean, median, rmse, sd, variance
from simstudy.planning import plan
from simstudy.report import table

KNOWN = {"x": 0.0, "square": 1.0}


def studies(count, replicates, seed=0):
    """Many small studies side by side, in which y is x^2 + x + noise."""
    x, noise = (xr.DataArray(z, dims=("study", "replicate")) for z in normals(seed, count, replicates))
    return xr.Dataset({"x": x, "square": x**2, "y": x**2 + x + noise / 2, "curved": np.exp(x / 2)})


def normals(seed, *shape):
    return np.random.default_rng(seed).standard_normal((2, *shape))


def test_it_equals_regressions_that_leave_each_replicate_out():
    results = studies(1, 30).isel(study=0)
    y, design = results["y"].values, np.column_stack([np.ones(30), results["x"], results["square"] - 1])
    slopes = [np.linalg.lstsq(np.delete(design, r, 0), np.delete(y, r))[0][1:] for r in range(30)]
    adjusted = y - (design[:, 1:] * slopes).sum(axis=1)
    found = controlled(mean(results["y"]), results, KNOWN)
    np.testing.assert_allclose([found.value, found.mcse], [adjusted.mean(), adjusted.std(ddof=1) / 30**0.5])


def test_a_mean_stays_unbiased_in_small_studies_of_skewed_values():
    results = studies(40_000, 20)
    found = controlled(mean(results["curved"]), results, KNOWN).value
    assert abs(found.mean() - np.exp(1 / 8)) < 3.3 * found.std() / 200


STATISTICS = {
    "mean": (lambda r: mean(r["y"]), 1.0),
    "sd": (lambda r: sd(r["x"] + r["y"] - r["square"]), 4.25**0.5),
    "correlation": (lambda r: correlation(r["x"], r["y"] - r["square"]), 1.25**-0.5),
    "conditional mean": (lambda r: mean(r["y"], where=r["x"] > 0), 1 + (2 / np.pi) ** 0.5),
    "proportion": (lambda r: mean(r["y"] > r["square"]), 0.5),
}


@pytest.mark.parametrize("name", STATISTICS)
def test_mcses_are_calibrated_at_100_replicates(name):
    results, (statistic, true) = studies(3000, 100), STATISTICS[name]
    plain = statistic(results)
    found = controlled(plain, results, KNOWN)
    assert 0.88 < np.sqrt((found.mcse**2).mean()) / found.value.std() < 1.12
    assert found.value.std() < plain.value.std()
    assert abs(found.value.mean() - true) < 0.25 * plain.value.std()


@pytest.mark.parametrize(
    ("statistic", "true"),
    [
        (sd, 1.0009**0.5),
        (variance, 1.0009),
        (lambda x: rmse(x, 0), 1.0009**0.5),
        (lambda x: np.exp(mean(x)), 1.0),
    ],
)
def test_a_nonlinear_measure_stays_calibrated_under_a_strong_control(statistic, true):
    results = studies(3000, 100)
    noise = 2 * (results["y"] - results["square"] - results["x"])
    found = controlled(statistic(results["x"] + 0.03 * noise), results, KNOWN)
    assert 0.88 < np.sqrt((found.mcse**2).mean()) / found.value.std() < 1.12
    assert abs(found.value.mean() - true) < 0.15 * found.value.std()


def test_a_quantile_is_left_alone():
    results = studies(3, 50)
    found = controlled(median(results["y"]) - mean(results["y"]), results, KNOWN)
    expected = median(results["y"]) - controlled(mean(results["y"]), results, KNOWN)
    xr.testing.assert_allclose(found.summary(), expected.summary())


def test_the_order_of_adjusting_and_combining_does_not_matter_and_the_note_stays():
    results = studies(3, 200).assign_coords(study=[1, 2, 3])
    plain = mean(results["y"])
    before, after = (
        controlled(plain, results, KNOWN).diff("study"),
        controlled(plain.diff("study"), results, KNOWN),
    )
    xr.testing.assert_allclose(before.summary(), after.summary())
    assert table(concat({"a": 2 * before}, "kind").summary()).note == "Controls: x, square."
    assert not table(controlled(median(results["y"]), results, KNOWN)).note
    assert pickle.loads(pickle.dumps(after)).value.equals(after.value)


@pytest.mark.parametrize(
    ("spoil", "known", "warning"),
    [
        (lambda x: x.where(x < 1.5), 0, "missing or infinite"),
        (lambda x: x.where(x < 1.5, np.inf), 0, "missing or infinite"),
    ],
)
def test_a_control_that_would_bring_bias_is_not_used(spoil, known, warning):
    results = studies(1, 500).isel(study=0)
    plain = mean(results["y"])
    with pytest.warns(UserWarning, match=f"{warning}.*: x"):
        found = controlled(plain, results.assign(x=spoil(results["x"])), {"x": known})
    xr.testing.assert_allclose(found.summary(), plain.summary())
    assert not table(found).note


def test_a_control_far_from_its_mean_is_refused_rather_than_dropped():
    """Dropping it only in the runs that miss a rare extreme would bias the mean."""
    results = studies(1, 500).isel(study=0)
    with pytest.raises(ss.InputError, match="from its stated mean: x"):
        controlled(mean(results["y"]), results, {"x": 1, "square": 1}, optional=True)


def test_an_estimate_of_some_replicates_keeps_its_meaning():
    results = studies(1, 4000).isel(study=0).assign_coords(replicate=range(4000))
    found = controlled(mean(results["x"][results["x"] > 0]), results, KNOWN)
    assert abs(found.value - (2 / np.pi) ** 0.5) < 3.3 * found.mcse


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (True, "must be a finite number"),
        (np.nan, "must be a finite number"),
        ([0, 0], "must be a finite number"),
        (xr.DataArray([0, 0], dims="stud"), "must be among"),
        (xr.DataArray([0], {"study": [1]}), "a mean for every cell"),
    ],
)
def test_a_known_mean_is_checked(known, message):
    results = studies(2, 50).assign_coords(study=[1, 2])
    with pytest.raises(ss.InputError, match=message):
        controlled(mean(results["y"]), results, {"x": known})


def test_controls_that_fail_are_listed_and_unrun_replicates_cost_no_gain():
    class Fragile(dgps.Linear):
        def controls(self, data):
            return super().controls(data) if data.y[0] < 2 else {"first": data.X[0]}

    results = ss.Study(Fragile(20, 2), {"ols": estimators.OLS()}, keep=["controls"], replicates=60).run(1)
    [row] = ss.incidents(results).to_dict("records")
    assert (row["incident"], row["count"]) == ("control failed", (results["control_status"] == 1).sum())
    assert "a dict of single numbers" in row["message"]
    unfinished = results.assign(control_status=3 * results["control_status"])
    assert "noise" in ss.summarize(unfinished, variable="Err_T", controls=True).attrs["controls"]


@pytest.fixture(scope="module")
def linear():
    chosen = {"cv10": methods.KFold(10), "loo": methods.LOO()}
    settings = {"keep": ["controls"], "truths": ["Err_T"], "grid": {"dgp": {"n": [100, 21]}}}
    return ss.Study(dgps.Linear(100, 20), {"ols": estimators.OLS()}, chosen, replicates=3000, **settings).run(
        1
    )


def test_cross_validation_needs_far_fewer_replicates_for_its_exact_mean(linear):
    plain, found = (
        ss.summarize(linear, measures="mean", controls=x).sel(n=100).squeeze() for x in (False, True)
    )
    exact = [(1 + 1 / m) * (m - 2) / (m - 22) for m in (90, 99)]
    assert (abs(found["value"] - exact) < 3.3 * found["mcse"]).all()
    assert ((plain["mcse"] / found["mcse"]) ** 2 > [8, 40]).all()
    one = controlled(mean(linear["estimate"]).sel(n=100, procedure="loo"), linear)
    np.testing.assert_allclose(one.value, found["value"].sel(procedure="loo"))


def test_a_contrast_is_the_difference_and_its_table_names_the_controls(linear):
    results = linear.sel(n=100)
    means = ss.summarize(results, measures="mean", controls=True)["value"].squeeze()
    difference = ss.contrast(results, "loo", measures="mean", controls=True)
    np.testing.assert_allclose(difference["value"].item(), means[0] - means[1])
    assert "Controls: noise, noise_by_signal, fitted_noise." in table(difference).html()


def test_optional_controls_wait_for_enough_replicates_and_the_note_says_so(linear):
    for results in (
        linear.isel(replicate=slice(8)),
        linear.isel(replicate=slice(99)),
        linear.drop_dims("control"),
    ):
        plain = mean(results["estimate"])
        assert controlled(plain, results, optional=True) is plain
        assert controls_note(plain).startswith("No control variates")
    results = linear.isel(replicate=slice(100))
    plain = mean(results["estimate"])
    found = controlled(plain, results, optional=True)
    xr.testing.assert_identical(found.summary(), controlled(plain, results).summary())
    assert controls_note(found.sel(n=100)).startswith("Control variates")


def test_a_subclass_adds_a_control_and_another_law_has_none():
    class Own(dgps.Linear):
        def controls(self, data):
            return super().controls(data) | {"first": data.X[:, 0].mean()}

    class Shifted(dgps.Linear):
        def sample(self, rng, n):
            return super().sample(rng, n).replace(y=rng.random(n))

    settings = {"estimators": {"ols": estimators.OLS()}, "keep": ["controls"], "replicates": 3}
    results = ss.Study(Own(20, 2), **settings).run(1)
    assert results["control"].values.tolist()[-1] == "first"
    with pytest.raises(ss.InputError, match="these controls need 25 replicates"):
        ss.summarize(results, variable="Err_T", controls=True)
    with pytest.warns(UserWarning, match="has no method controls"):
        ss.Study(Shifted(20, 2), **settings)


def test_a_simulation_takes_any_variable_with_its_mean():
    def square_of_mean(rng, mu):
        xbar = rng.exponential(mu, 30).mean()
        return {"estimate": xbar**2, "xbar": xbar}

    results = ss.simulate(square_of_mean, grid={"mu": [1, 2]}, replicates=400, n_jobs=1)
    plain, found = (
        ss.summarize(results, measures="mean", controls=x).squeeze() for x in (False, {"xbar": "mu"})
    )
    assert (abs(found["value"] - np.array([1, 4]) * 31 / 30) < 3.3 * found["mcse"]).all()
    assert (found["mcse"] < plain["mcse"] / 5).all()
    with pytest.raises(ss.analysis.Absent, match="hold no controls"):
        ss.summarize(results, controls=True)


def test_a_selections_means_are_those_of_controlled():
    models, cv = {"ridge": estimators.Ridge([0.1, 30])}, {"loo": methods.LOO()}
    study = ss.Study(
        dgps.Linear(30, 5), models, cv, {"dgp": {"n": [20, 30]}}, keep=["controls"], replicates=120
    )
    results = study.run(n_jobs=1)
    plain, adjusted = ss.selection(results), ss.selection(results, controls=True)
    expected = controlled(mean(plain["estimate"] - plain["truth"]), results)
    bias = adjusted[["value", "mcse"]].sel(measure="bias")
    np.testing.assert_allclose([bias["value"], bias["mcse"]], [expected.value, expected.mcse])
    assert (bias["mcse"] < 0.8 * plain["mcse"].sel(measure="bias")).all()
    assert "Controls: noise" in table(adjusted).note
    assert "Controls" not in table(plain).note
    for each in (adjusted[["value", "mcse"]], expected):
        assert ss.tidy(each)["controls"].str.startswith("noise").all()
    assert "controls" not in ss.tidy(adjusted)
    one, listed = (ss.summarize(results.sel(control=x), controls=True) for x in ("noise", ["noise"]))
    np.testing.assert_array_equal(one["value"], listed["value"])
    with pytest.raises(ss.InputError, match=r"sel\(control="):
        ss.summarize(results, controls={"noise": 0})
    assert plan(study, 10, controls=True, pilot=30, n_jobs=1).replicates == 100


def test_a_pick_without_a_complexity_is_not_lost():
    models = {"ols": estimators.OLS(), "ridge": estimators.Ridge([1, 5])}
    picks = ss.selection(ss.Study(dgps.Linear(30, 5), models, {"loo": methods.LOO()}, replicates=30).run(1))
    assert 0 < picks["count"].sel(measure="complexity").item() == (picks["choice"] != "ols").sum() < 30
    assert "lost_replicates" not in picks
