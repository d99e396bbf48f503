import io

import pandas as pd
import pytest
import xarray as xr
from rich.console import Console
from synthetic_results import study, with_failure

from simstudy.analysis import less, mean, measure, pick
from simstudy.errors import InputError
from simstudy.report import plot, write_report

SMALL = study(40).isel(model=[0])


def shown(report):
    report.show(Console(file=(text := io.StringIO()), width=80))
    return text.getvalue()


def script(results, page):
    bias = measure(pick(results, n=[50]), "bias")
    page.claim("Small [bold]bias</b>", less(bias, 0.5), source="=A book", note="A note")
    page.figure("../bias", plot(bias, "procedure"), "Caption")
    page.table("bias", bias)


def test_a_report_holds_its_claims_figures_and_failures(tmp_path):
    results = with_failure(SMALL, "<script>alert(1)</script>").assign_coords(
        procedure=["<i>", "[/red]", "\x1b[2J"]
    )
    report = write_report(results, tmp_path, script)
    (claim,) = pd.read_csv(tmp_path / "claims.csv").to_dict("records")
    assert (claim["verdict"], claim["source"], claim["cells"]) == ("supported", "'=A book", 3)
    assert claim["value"] == pytest.approx((SMALL.estimate - SMALL.Err_T)[0, :, 0, 0].mean())
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not any(tag in html for tag in ("<script", "<i>", "</b>", "http"))
    assert all(
        text in html for text in ("&lt;script&gt;alert", "cell=1 replicate=3", "data:image/png;base64")
    )
    assert {path.name for path in tmp_path.glob("*/*")} == {
        f"bias.{end}" for end in ("pdf", "png", "tex", "md", "csv")
    }
    assert all(text in shown(report) for text in ("[bold]bias", "[/red]", "supported"))
    assert "\x1b" not in shown(report)


def test_absent_cells_skip_and_stale_files_go(tmp_path):
    write_report(SMALL, tmp_path, script)
    (tmp_path / "figures" / "mine.png").touch()
    report = write_report(SMALL.sel(n=[100]), tmp_path, script)
    (finding,) = report.claims.values()
    assert finding.verdict == "inconclusive"
    assert "n=50" in finding.where
    assert [path.name for path in tmp_path.glob("*/*")] == ["mine.png"]
    assert "is skipped" in shown(report)


@pytest.mark.parametrize(
    "ask", [lambda r: r.sel(n=7), lambda r: r.Err_in, lambda r: r["df"], lambda r: pick(r, snr=1)]
)
def test_a_section_that_lacks_results_is_inconclusive(tmp_path, ask):
    def sections(results, page):
        with page.section("First"):
            ask(results)
        page.claim("Later", less(mean(results.estimate), 9))

    claims = write_report(SMALL, tmp_path, sections).claims
    assert [finding.verdict for finding in claims.values()] == ["inconclusive", "supported"]


@pytest.mark.parametrize(
    "bug", [lambda r: {}["Err_T"], lambda r: r.estimat, lambda r: r["estimat"], lambda r: r.n.values.df]
)
def test_bugs_in_a_script_are_raised(tmp_path, bug):
    with pytest.raises((KeyError, AttributeError)):
        write_report(SMALL, tmp_path, lambda results, page: bug(results))


def test_a_script_file(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text('"""About it."""\ndef report(results, page):\n    page.text("Hello")\n')
    write_report(SMALL, tmp_path, path)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert html.index("<p>About it.</p>") < html.index("<p>Hello</p>")
    path.write_text("x = 1")
    with pytest.raises(InputError, match="must define"):
        write_report(SMALL, tmp_path, path)


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (study(20, sizes=[50]), {"tables/performance.csv", "tables/selection.csv", "figures/bias.png"}),
        (SMALL.isel(replicate=[0]).drop_vars(["Err", "Err_T", "se", "lower", "upper"]), {"figures/mean.png"}),
        (
            study(2).isel(n=0, replicate=0, procedure=[2], drop=True).drop_vars(["Err", "Err_T", "Err_mcse"]),
            {"tables/chosen.csv", "tables/estimates.csv", "figures/paths.png"},
        ),
        (xr.Dataset({"covered": ("replicate", [True, False, True])}), {"tables/means.csv"}),
    ],
    ids=["study", "one replicate without truths", "assess", "simulate"],
)
def test_default_reports(tmp_path, results, expected):
    report = write_report(results, tmp_path)
    assert expected <= set(report.files)
    assert not report.claims
    assert max(map(len, shown(report).split("Report:")[0].splitlines())) <= 80


def test_the_default_report_says_which_model_is_better(tmp_path):
    results = study(20, sizes=[50])
    report = write_report(results, tmp_path)
    first = report.page.of("table")[0]
    printed = [float(cell.split()[0]) for cell in first.content.rows[0]]
    assert printed == pytest.approx(results.Err.values.ravel(), abs=0.01)
    assert "figures/true_error.pdf" in report.files
    assert "Coverage" in shown(report)


def replicates(**columns):
    return xr.Dataset({name: ("replicate", each) for name, each in columns.items()}, attrs={"level": 0.95})


def test_the_default_report_takes_bounds_or_p_values_alone(tmp_path):
    results = replicates(
        lower=[0.0, 0, 0, 2], upper=[3.0] * 4, truth=[1.0] * 4, p_value=[0.01, 0.07, 0.5, 0.9]
    )
    figure = write_report(results, tmp_path).page.of("figure")[0]
    assert figure.content.axes[0].get_xlabel() == "Coverage at level 95%"
    assert pd.read_csv(tmp_path / "tables/intervals.csv")["Coverage"].item().startswith("0.75 ")
    write_report(results[["p_value"]], tmp_path)
    assert pd.read_csv(tmp_path / "tables/tests.csv").iloc[0, 0].startswith("0.25 ")


def test_the_default_report_asks_for_a_missing_truth(tmp_path):
    assert '"truth"' in shown(write_report(replicates(estimate=[1.0, 2, 4]), tmp_path))


def test_an_axis_of_a_simulation_is_not_named_as_in_a_study(tmp_path):
    results = replicates(hit=[0.0, 1, 1]).expand_dims(p=[0.1, 0.5])
    (figure,) = write_report(results, tmp_path).page.of("figure")
    assert figure.content.axes[0].get_xlabel() == "$p$"


def test_display_names_reach_tables(tmp_path):
    def named(results, page):
        page.names({"a": "$K$ = 2", "b": r"$\frac12$", "c": "Third", "n": "Rows"})
        page.table("means", mean(results.estimate), columns="procedure", names={"n": "Size"})

    results = SMALL.assign_coords(procedure=["a", "b", "c"])
    (made,) = write_report(results, tmp_path, named).page.of("table")
    assert made.content.header == ["Size", "K = 2", "b", "Third"]
