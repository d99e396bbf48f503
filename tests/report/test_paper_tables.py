import numpy as np
import pytest
import xarray as xr
from synthetic_results import study

import simstudy as ss
from simstudy.report import method_against_method, table, write_report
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
    assert made.rows[0] == ["a<b>", "-0.01 (0.00)", "0.50 (0.00)", "95.12% (0.40%)", "100.00% (0.40%)"]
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
