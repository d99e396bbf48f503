import io

import matplotlib as mpl
import numpy as np
import pytest
from synthetic_results import study, with_failure

from simstudy import report
from simstudy.analysis import mean, measure, pick, selection
from simstudy.report.layout import skip_reason

RESULTS = with_failure(study(60))
ONE = RESULTS.isel(n=0, model=0)
PLOTS = {
    "measure": lambda results: report.measure_plot(results, "coverage", "n"),
    "lollipop": report.lollipop,
    "heat_map": lambda results: report.heat_map(results, "bias", "n"),
    "nested_loop": report.nested_loop,
    "zip": report.zip_plot,
    "against_truth": report.against_truth,
    "distributions": report.distributions,
    "cv_curve": report.cv_curve,
    "mcse": report.mcse_plot,
}


@pytest.mark.parametrize("name", PLOTS)
def test_plots_draw_any_label_and_change_no_global_state(name):
    before = dict(mpl.rcParams)
    results = RESULTS.isel(n=[1], model=[0], procedure=[0, 2]).assign_coords(
        procedure=[r"$\oops{$", "_hidden"]
    )
    figure = PLOTS[name](results)
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert any("_hidden" in text.get_text() for text in figure.findobj(mpl.text.Text))
    assert not skip_reason(figure)
    assert dict(mpl.rcParams) == before


@pytest.mark.parametrize("name", PLOTS)
def test_absent_cells_give_a_blank_figure(name):
    assert skip_reason(PLOTS[name](pick(RESULTS, n=[7])))


def test_points_bars_and_curves_are_the_estimates():
    bias = measure(RESULTS, "bias").isel(model=0)
    (ax,) = report.plot(bias, "n", curves={"twice": lambda n: 2 * n}, reference=0).axes
    line, _, (bars,) = ax.containers[2]
    loo = bias.sel(procedure="loo")
    assert line.get_xydata() == pytest.approx(np.column_stack([[50, 100], loo.value]))
    assert [np.ptp(bar[:, 1]) for bar in bars.get_segments()] == pytest.approx(
        3.92 * loo.mcse.values, rel=1e-3
    )
    assert ax.lines[-1].get_xydata()[-1] == pytest.approx([100, 200])


def test_a_method_keeps_its_look():
    means = mean(RESULTS.estimate.isel(model=0))
    whole, part = (
        report.plot(each, "n").axes[0].containers[-1][0] for each in (means, means.sel(family="LOO"))
    )
    assert (whole.get_color(), whole.get_marker()) == (part.get_color(), part.get_marker())


def test_the_zip_plot_ranks_misses_last():
    one = ONE.sel(procedure="kfold[k=10]")
    covers, misses = report.zip_plot(one).axes[0].collections
    assert len(covers.get_segments()) == ((one.lower <= one.Err_T) & (one.Err_T <= one.upper)).sum()
    assert max(bar[0, 1] for bar in covers.get_segments()) < min(bar[0, 1] for bar in misses.get_segments())


def test_the_cv_curve_marks_the_one_se_choice():
    results = RESULTS.isel(n=0, procedure=2)
    picks = selection(results, "one_se")["complexity"]
    replicate = int((picks != selection(results)["complexity"]).argmax("replicate"))
    marks = {line.get_label(): line.get_xdata() for line in report.cv_curve(results, replicate).axes[0].lines}
    assert marks["One-SE choice"] == [picks[replicate].item()] != marks["Lowest estimate"]


def test_a_pdf_saved_later_embeds_its_fonts():
    report.lollipop(ONE).savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()


def test_series_may_group_the_points_of_the_axis():
    means = mean(RESULTS.Err_T.isel(n=0)).assign_coords(estimator=("model", ["a", "b", "a"]))
    lines = [
        each[0].get_xdata().tolist()
        for each in report.plot(means, "complexity", series="estimator").axes[0].containers
    ]
    assert lines == [[1, 3], [2]]


def test_equal_series_do_not_hide_each_other():
    same = mean(RESULTS.estimate.isel(model=0, procedure=0))
    figure = report.plot({"a": same, "b": same}, "n")
    figure.draw_without_rendering()
    (ax,) = figure.axes
    a, b = (line.get_transform().transform(line.get_xydata()) for line in ax.lines)
    assert (b - a)[:, 0] == pytest.approx(3 * figure.dpi / 72)
    assert (a + b) / 2 == pytest.approx(ax.transData.transform(np.c_[same.value.n, same.value]))


def test_a_table_with_two_dimensions_across():
    estimates = mean(RESULTS.estimate).assign_coords(procedure=["a", "b", "c"])
    wide = report.table(estimates, columns=["procedure", "n"])
    single = report.table(estimates.sel(procedure="b"), columns="n")
    for column, heading in enumerate(single.header[1:], 1):
        place = wide.header.index(f"b, {heading}")
        assert [row[place] for row in wide.rows] == [row[column] for row in single.rows]
