import numpy as np
import pandas as pd
import pytest
import xarray as xr
from synthetic_results import study

import simstudy as ss
from simstudy.report import method_against_method, plot, table, write_report
from simstudy.report.style import Theme

SUMMARY = xr.Dataset(
    {
        "value": (("n", "measure"), [[-0.01234, 0.9512], [0.5, 1.0]]),
        "mcse": (("n", "measure"), [[0.002, 0.004]] * 2),
    },
    {"n": [20, 40], "measure": ["bias", "coverage"]},
).expand_dims(procedure=["a<b>", "c"])


def test_spanning_headers_percentages_and_digits():
    made = table(SUMMARY, columns=["measure", "n"], percent=True, digits={"bias": 2})
    assert made.rows[0] == ["a<b>", "-0.01 (0.002)", "0.50 (0.002)", "95.12% (0.40%)", "100.00% (0.40%)"]
    assert r"\multicolumn{2}{c}{Bias} & \multicolumn{2}{c}{Coverage}" in made.latex()
    assert r"\cmidrule(lr){2-3}\cmidrule(lr){4-5}" in made.latex()
    assert r"95.12\% (0.40\%)" in made.latex()
    assert '<th colspan="2"' in made._repr_html_()
    assert "<b>" not in made.html()
    assert made.header[1] == "Bias, n = 20"
    assert "'" not in table(SUMMARY, percent=["bias"]).csv()
    with pytest.raises(ValueError, match="did you mean 'bias'"):
        table(SUMMARY, digits={"bais": 1})


def test_a_report_and_a_study_display_themselves(tmp_path):
    report = write_report(study(5), tmp_path, lambda results, page: page.text('"<i>'))
    assert "&amp;lt;i&amp;gt;" in report._repr_html_()
    job = ss.Study(ss.dgps.Linear(30, 2), {"<i>": ss.estimators.OLS()})
    assert "Linear[n=30,p=2]" in repr(job)
    assert "&lt;i&gt;" in job._repr_html_()


def test_each_pair_of_methods_gets_a_panel():
    results = study(30).isel(n=0, model=0)
    axes = method_against_method(results).axes
    assert len(axes) == 3
    np.testing.assert_array_equal(
        axes[2].lines[0].get_xydata(), results.estimate.transpose("replicate", ...)[:, 1:]
    )


def test_series_never_share_a_look_and_usual_methods_keep_theirs():
    theme, models = Theme(), [f"model {index}" for index in range(16)]
    for labels in (models, ["loo", "cv10"], [*models[:9], "loo", "cv10"]):
        assert len({tuple(look.values()) for look in theme.looks(labels)}) == len(labels)
    assert theme.looks(["loo"]) == Theme().looks(["loo"])


def test_a_frame_takes_percentages_and_digits():
    frame = pd.DataFrame({"n": [20], "a": [0.12345], "b": [0.5]})
    assert table(frame, percent=True, digits=1).rows == [["20", "12.3%", "50.0%"]]
    assert table(frame, percent=["b"], digits={"a": 2}).rows == [["20", "0.12", "50%"]]


def test_a_line_joins_only_rows_of_a_design_that_are_otherwise_alike():
    rows = [{"n": n, "dist": x, "paired": y} for n in (1, 2) for x in "ab" for y in (False, True)]
    results = ss.simulate(
        lambda rng, n, dist, paired, p: {"estimate": n + 10 * paired},
        design=rows[:-1], derive={"p": "2 * n"}, replicates=2, n_jobs=1,
    )  # fmt: skip
    figure = plot(ss.analysis.mean(results.estimate), "n", series="dist")
    lines = {ax.get_title(): [list(x[0].get_ydata()) for x in ax.containers] for ax in figure.axes}
    assert lines == {"Paired = False": [[1, 2], [1, 2]], "Paired = True": [[11, 12], [11]]}


def test_the_spread_of_true_errors_names_its_loss_and_no_term(tmp_path):
    results = ss.Study(
        ss.dgps.Linear(20, 3, active=1), {"all": ss.estimators.Lasso(1e-9)}, loss=["squared", "absolute"],
        truths=["Err_T"], keep=["coefficients"], replicates=5,
    ).run(n_jobs=1)  # fmt: skip
    assert (results.true_model == 0).all()
    page = write_report(results, tmp_path).page
    spreads = [each for each in page.of("figure") if each.name.startswith("spread")]
    assert [each.content.axes[0].get_xlabel().split()[1] for each in spreads] == ["squared,", "absolute,"]
    assert not any("term" in each.text for each in spreads)
    assert not any("true_model" in each.content.header for each in page.of("table"))
