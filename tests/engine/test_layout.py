"""Tables of cells, derived settings and excluded cells."""

import functools

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import simstudy as ss
from simstudy import dgps, estimators
from simstudy.analysis import greater, increasing, mean, setting
from simstudy.report import table, write_report


def draw(rng, n, p=2):
    return {"estimate": n + rng.random(p).mean()}


def run(function=draw, *analyses, replicates=30, **options):
    return ss.simulate(function, *analyses, replicates=replicates, n_jobs=1, progress=False, **options)


@pytest.mark.parametrize(
    "listing",
    [
        {"design": [{"n": 8, "p": 1}, {"n": 20, "p": 10}]},
        {"design": pd.DataFrame({"p": [np.nan, 10.0], "n": [8.0, 20.0]}, index=[5, 3])},
        {"design": {"n": [8, 20]}, "derive": {"p": "n / 2"}},
        {"design": [{"tenth": 0.1 * 8}, {"tenth": 2}], "derive": {"n": "10 * tenth", "p": lambda n: n // 2}},
        {"design": "cells.csv"},
    ],
)
def test_a_cells_numbers_do_not_depend_on_how_it_was_listed(listing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cells.csv").write_text("n;p\n8;\n20;10\n")
    results, cell = run(**listing, output="out"), run(grid={"n": [20], "p": [10]})
    np.testing.assert_array_equal(results.estimate[1], cell.estimate.squeeze())
    assert (results.n.values.tolist(), results.p[1]) == ([8, 20], 10)
    xr.testing.assert_equal(ss.load("out"), results)


def test_a_study_takes_the_same_three_arguments():
    def study(**listing):
        return ss.Study(dgps.Linear(9, 1), {"ols": estimators.OLS()}, replicates=3, **listing).run(n_jobs=1)

    listed = study(
        design=[{"ratio": 10, "p": 3}, {"ratio": 20, "p": 3}], derive={"n": "ratio * p"}, where="n < 50"
    )
    crossed = study(grid={"dgp": {"n": [30], "p": [3]}})
    np.testing.assert_array_equal(listed.Err_T[0].squeeze(), crossed.Err_T.squeeze())
    assert listed.Err[0].item() == crossed.Err.item()
    assert (listed.truth_status[1] == 2).all()
    assert setting(listed, "dgp.n").values.tolist() == [30, 60]
    with pytest.raises(ValueError, match=r"design\.rh=0\.5: Linear has no such setting"):
        study(design=[{"rh": 0.5}])


def test_excluded_cells_keep_their_place_and_spoil_no_claim(tmp_path):
    results = run(grid={"n": [4, 8, 16], "p": [2, 6]}, where="p < n", output=tmp_path)
    means = mean(results.estimate)
    assert means.value.isnull().values.tolist() == [[False, True], [False, False], [False, False]]
    assert (greater(means, 1).finding.cells, greater(means, 1).verdict) == (5, "supported")
    assert increasing(means, "n").verdict == "supported"
    assert greater(means.sel(n=4, p=6), 1).verdict == greater(means.sel(n=5), 1).verdict == "inconclusive"
    np.testing.assert_allclose(means.mean("n").value, means.value.mean("n"))
    assert ss.incidents(results).empty
    assert len(list(ss.load_cells(tmp_path))) == 5
    assert not write_report(results.isel(p=[1, 0]), tmp_path).claims


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ({"design": [{"n": 3, "q": 1}]}, r"design\.q.*draw has no such argument"),
        ({"grid": {"n": [3]}, "derive": {"q": "n"}}, r"derive\.q.*no such argument"),
        ({"design": [{"n": 3}, {"n": 3.0}]}, "rows 0 and 1 are the same"),
        ({"design": [{"n": 3}, {"p": 3}]}, "missing a required argument: 'n'"),
        ({"grid": {"n": [3]}, "design": [{"n": 4}]}, "is given by grid too"),
        ({"grid": {"n": [3]}, "derive": {"p": "m + 1"}}, "name 'm' is not defined.*The settings are: n"),
        ({"grid": {"n": [3]}, "where": "n + 1"}, "true or false"),
        ({"grid": {"n": [3]}, "where": "n > 3"}, "true in some"),
        ({"grid": {"n": [3]}, "truth": "theta"}, "Valid: p, n"),
    ],
)
def test_mistakes(listing, message):
    with pytest.raises(ValueError, match=message):
        ss.Simulation(draw, **listing)


def test_analyses_get_the_settings_that_they_name():
    def generate(rng, theta, size=7):
        return rng.random()

    def fit(rng, x, size, weight, theta=0):
        return {"estimate": theta, "size": size * weight, "x": x}

    analyses = {"cell's": fit, "own": functools.partial(fit, theta=5)}
    results = run(generate, analyses, grid={"theta": [0, 1], "weight": [1, 2]}, truth="theta")
    bias = ss.summarize(results, measures="bias").value.sel(weight=1).squeeze()
    assert bias.values.tolist() == [[0, 5], [0, 4]]
    assert set(results["size"].sel(weight=2).values.ravel()) == {14}
    np.testing.assert_array_equal(results.x.sel(weight=1), results.x.sel(weight=2))


def test_lambdas_and_arange_on_an_axis():
    grid = {"f": [lambda x: x, lambda x: 2 * x], "x": np.arange(-1, 0.5, 0.1)}
    results = run(lambda rng, f, x: {"value_of_f": f(x)}, grid=grid, replicates=1)
    assert results.value_of_f.sel(x=[0, 0.3]).squeeze().values.tolist() == [[0, 0.3], [0, 0.6]]
    assert run(grid={"n": [1 / 3, 1e-20, 1.0]}, replicates=1).n.values.tolist() == [1 / 3, 1e-20, 1]


def test_a_table_names_a_designs_rows_by_their_settings():
    means = mean(run(design=[{"n": 20, "p": 1}, {"n": 10, "p": 1}, {"n": 10, "p": 3}]).estimate)
    assert [row[:2] for row in table(means).rows] == [["10", "1"], ["10", "3"], ["20", "1"]]
    across = table(means, columns="p", digits=0)
    assert (across.header, across.rows[1][2]) == (["n", "p = 1", "p = 3"], "n/a")


def test_a_large_design_is_reported_as_a_whole(tmp_path):
    design = pd.DataFrame({"n": np.arange(40) / 7, "p": 1 + np.arange(40) % 3})
    results = run(design=design, truth=lambda n: n + 0.5, replicates=5)
    report = write_report(results, tmp_path)
    overall = report.page.of("table")[0].content
    assert float(overall.rows[0][0].split()[0]) == pytest.approx(
        (results.estimate - results.truth).mean().item(), abs=1e-3
    )
    assert len(report.page.of("figure")[0].content.axes) == 2


def cells_of(**listing):
    def function(rng, n=20, sd=1.5, beta=(1, 0), flag=True, dist="t"):
        return {}

    return [settings for _, settings in ss.Simulation(function, **listing).layout]


def test_an_empty_cell_is_the_default_for_all_that_read_it():
    def generate(rng, n, sd=3):
        return sd

    def fit(rng, x, sd=1, weight=2):
        return {"estimate": sd - x, "w": weight}

    design = [{"n": 5, "sd": 2, "weight": 1}, {"n": 6}]
    results = run(generate, {"fit": fit}, design=design, where="sd * weight < 7", truth=lambda sd=0: sd)
    assert (results.estimate == 0).all()
    assert results.sd.values.tolist() == results.truth.values.tolist() == [2, 3]
    assert ss.analysis.pick(results, sd=3).w.mean() == results.weight[1] == 2
    frame = pd.DataFrame({"flag": [False, None], "beta": [[2], None]})
    assert cells_of(design=frame, derive={"n": lambda beta: len(beta)})[1] == {
        "flag": True,
        "beta": (1, 0),
        "n": 2,
    }
    with pytest.raises(ValueError, match="rows 0 and 1 are the same"):
        cells_of(design=[{"n": 20}, {"sd": 1.5}])
    with pytest.raises(ValueError, match="reads k, which has no default and is empty in row 1"):
        cells_of(design=[{"k": 1}, {"n": 5}], where="k < 2")


def test_a_study_reads_the_fixed_settings_of_its_dgp():
    def frame(**listing):
        return ss.Study(dgps.Linear(9, 4, rho=0.2), {"ols": estimators.OLS()}, **listing).frame()

    listed = frame(design=[{"k": 5, "rho": 0.5}, {"k": 6}], derive={"n": "k * p"}, where="rho < 0.9")
    assert (listed.n.values.tolist(), listed.rho.values.tolist()) == ([20, 24], [0.5, 0.2])
    assert "excluded" not in listed.coords
    with pytest.raises(ValueError, match="name 'p' is not defined"):
        frame(derive={"n": "5 * p"}, scenarios={"wide": {"dgp": {"p": 8}}})


def test_a_file_holds_lists_flags_and_a_last_row_of_defaults(tmp_path):
    path = tmp_path / "cells.csv"
    path.write_text('scenario,beta,flag,dist\na,"[1,2]",T,F\nb,"c(3, 4.5)",F,F\nc,[3],NA,\nbase,,,\n')
    assert [list(each.values()) for each in cells_of(design=path)] == [
        [[1, 2], True, "F"], [[3, 4.5], False, "F"], [[3], True, "t"], [(1, 0), True, "t"],
    ]  # fmt: skip
    path.write_text("n,dist\n3,median\n4,mean\n")
    assert cells_of(design=path)[1] == {"n": 4, "dist": "mean"}
    path.write_text("n,beta\n3,[1. 2.]\n")
    with pytest.raises(ValueError, match="must be a list such as"):
        cells_of(design=path)


@pytest.mark.parametrize(
    ("k", "expression", "value"),
    [
        (0.07, "ceil(k * 100)", 7),
        (0.29, "floor(k * 100)", 29),
        (0.9999, "ceil(1 / (1 - k))", 10_000),
        (0.3, "k // 0.1 + k % 0.1", 3),
        (0.1, "k * 3 <= 0.3 & dist in ['t', 'a|b']", True),
        (7, "round(k / 0.3) + max(k, 10) - min(k, 2 * sd, 5)", 30),
        (7, "round(k / 3, 1) * (-1) ** k", -2.3),
    ],
)
def test_expressions_do_not_act_on_rounding_noise(k, expression, value):
    assert cells_of(grid={"k": [k]}, derive={"n": expression}) == [{"k": k, "n": value}]


def test_a_caret_is_no_power():
    with pytest.raises(ValueError, match=r"write a power with \*\*"):
        cells_of(grid={"k": [2]}, derive={"n": "10 * k^2"})


def test_no_function_derives_a_setting_for_an_excluded_cell():
    derive = {"n": lambda k: 6 / k, "product": "k * p"}
    results = run(grid={"k": [0, 2], "p": [0, 1]}, derive=derive, where="product > 0")
    np.testing.assert_array_equal(results.n, [np.nan, 3])


def test_a_stored_design_gains_a_row_and_is_loaded_by_its_columns(tmp_path, capsys):
    design = [{"n": 10, "p": 1}, {"n": 20}, {"n": 10}]
    run(design=design, output=tmp_path)
    results = ss.simulate(draw, design=[{"n": 5}, *design], replicates=30, n_jobs=1, output=tmp_path)
    assert results.attrs["reused"] == 90
    assert "Recomputing" not in "".join(capsys.readouterr())
    xr.testing.assert_equal(ss.load(tmp_path, n=10), results.isel(scenario=[1, 3]))
    assert [each.scenario.item() for each in ss.load_cells(tmp_path, n=[10, 20], p=2)] == [2, 3]
    with pytest.raises(ValueError, match="No cell has"):
        ss.load(tmp_path, n=20, p=1)
