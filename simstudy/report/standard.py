"""The report for results that have no script of their own."""

import xarray as xr

from simstudy.analysis import MEASURES, cells, expected_error, mean, sd, selection, summarize
from simstudy.analysis.measures import MeasureName
from simstudy.analysis.sample import default_target
from simstudy.report import assessment, overviews, replicates
from simstudy.report.lines import plot
from simstudy.report.page import Page
from simstudy.report.text import percent

_ESTIMATES: list[MeasureName] = ["mean", "bias", "empirical_se", "model_se", "rmse", "correlation"]
_INTERVALS: list[MeasureName] = ["coverage", "too_low", "too_high", "width"]
_SHORT = {"too_low": "Too low", "too_high": "Too high", "width": "Width"}  # to fit a printed page
_BOOKKEEPING = ("status", "message", "warning", "warning_count")


def report(results: xr.Dataset, page: Page) -> None:
    if "replicate" not in results.dims:
        assessment.report(results, page)
    elif "estimate" in results and cells.is_study(results):
        _study(results, page)
    else:
        _simulation(results, page)


def _study(results: xr.Dataset, page: Page) -> None:
    target = default_target(results)
    compared = results["comparison"].values.astype(bool)
    if (~compared).sum() > 1 and target in ("Err_T", "Err"):
        _true_errors(results, page)
    _performance(results, page, target)
    if compared.any():
        tests = summarize(results.isel(model=compared), measures=["true_difference", "rejection"])
        if "null" in tests.coords:
            nulls = zip(tests["procedure"].values.ravel(), tests["null"].values.ravel(), strict=True)
            tests = tests.assign_coords(procedure=[f"{m} (null: {null})" if null else m for m, null in nulls])
        caption = "Rejection rate of no difference: the size where the null holds, else the power."
        page.table("comparisons", tests, caption, rows=["model", "procedure"])
    if (~compared).sum() > 1 and target and cells.can_choose(results, "min"):
        picks = selection(results)
        caption = (
            f"Each method's pick: its {target}, its regret against the best model, and its estimate's bias."
        )
        names = {"truth": target, "regret": "Regret", "correct": "True model picked"}
        page.table("selection", picks.drop_sel(measure="complexity"), caption, names=names)


def _true_errors(results: xr.Dataset, page: Page) -> None:
    """Which model predicts best, as opposed to how well the methods estimate it."""
    errors = expected_error(results)
    caption = "Err, the true error of each model, averaged over training sets."
    layout = {"columns" if results.sizes["model"] <= 4 else "rows": "model"}
    page.table("true_error", errors, caption, **layout)
    for loss, part in _by_loss(results.isel(model=~results["comparison"].values.astype(bool))):
        x = next(iter(_factors(part)), "model")
        series = None if x in ("model", "complexity") else "model"
        figure = plot(expected_error(part), x, series=series, ylabel=f"True error {page.theme.title('Err')}")
        page.figure(f"true_error {loss}", figure, f"{caption} {_bars(loss)}")


def _performance(results: xr.Dataset, page: Page, target: str | None) -> None:
    tested: list[MeasureName] = ["power"] if "p_value" in results and not cells.is_study(results) else []
    summary = summarize(results, target, measures=[*_ESTIMATES, *_INTERVALS, *tested])
    filled = summary["value"].notnull()
    held = [name for name in summary["measure"].values.tolist() if filled.sel(measure=name).any()]
    against = f" against {target}" if target else ""
    level = summary.attrs["level"]
    tables = {
        "performance": (_ESTIMATES, f"Performance{against}"),
        "intervals": (_INTERVALS, f"Intervals{against}, at a nominal level of {percent(level)}"),
        "tests": (tested, f"Share of p-values at most {1 - level:.6g}"),
    }
    for name, (measures, caption) in tables.items():
        if set(measures) & set(held):
            caption = f"{caption}, with Monte Carlo standard errors in parentheses."
            page.table(name, summary.sel(measure=measures), caption, names=_SHORT)
    page.main_tables = len(page.of("table"))
    factors = _factors(results)
    drawn: list[MeasureName] = ["bias", "rmse", "coverage"] if target else ["mean", "empirical_se"]
    for name in (name for name in (*drawn, *tested) if name in held):
        for loss, part in _by_loss(results):
            if len(factors) > 2:
                figure = overviews.nested_loop(part, name, target)
            elif factors:
                figure = overviews.measure_plot(part, name, factors[0], target)
            else:
                figure = overviews.lollipop(part, name, target)
            page.figure(f"{name} {loss}", figure, f"{MEASURES[name].label}{against}. {_bars(loss)}")
    if "estimate" in results:
        _first_cell(results, page, target, filled.sel(measure="coverage"))


def _first_cell(results: xr.Dataset, page: Page, target: str | None, covered: xr.DataArray) -> None:
    first = {dim: 0 for dim in (*overviews.grid_dims(results), "model", "loss") if dim in results.dims}
    where = f" At {cells.place(results, first)}." if first else ""
    caption = "Quartiles, central 95% and mean of the estimates"
    figure = replicates.distributions(results.isel(first), target)
    page.figure("distributions", figure, f"{caption}{'; dashed, the mean truth' if target else ''}.{where}")
    if covered.isel(first, missing_dims="ignore").any():
        figure = replicates.zip_plot(results.isel(first), target)
        page.figure("intervals", figure, f"Intervals around the truth; dashed, the nominal level.{where}")


def _factors(results: xr.Dataset) -> list[str]:
    """What varies, the best choice for a horizontal axis first."""
    factors = [dim for dim in overviews.grid_dims(results) if results.sizes[dim] > 1]
    path = (
        "complexity" in results.coords
        and results["complexity"].notnull().all()
        and results.sizes["model"] > 2
    )
    if path and len(set(results["estimator"].values)) == 1:
        return ["complexity", *factors]
    return ["model", *factors] if results.sizes.get("model", 1) > 4 else factors


def _bars(loss: str) -> str:
    return f"{f'Loss: {loss}. ' if loss else ''}Bars and bands are 95% Monte Carlo intervals."


def _by_loss(results: xr.Dataset) -> list[tuple[str, xr.Dataset]]:
    """Losses have scales of their own, so each gets its figure."""
    if "loss" not in results.dims:
        return [("", results)]
    return [(str(loss), results.sel(loss=loss)) for loss in results["loss"].values]


def _simulation(results: xr.Dataset, page: Page) -> None:
    numbers = {
        str(name): each
        for name, each in results.items()
        if "replicate" in each.dims and each.dtype.kind in "biuf" and name not in _BOOKKEEPING
    }
    estimates = "estimate" in numbers or {"lower", "upper"} <= set(numbers)
    measured = estimates or "p_value" in numbers
    if measured:
        _performance(results, page, "truth" if "truth" in numbers else None)
    if estimates and "truth" not in numbers:
        page.skip("Performance against the truth", 'for bias and coverage, also return a number "truth"')
    means = {name: mean(each) for name, each in numbers.items()}
    groups: dict[frozenset[object], list[str]] = {}
    for name, each in numbers.items():
        groups.setdefault(frozenset(each.dims), []).append(name)
    for names in groups.values():
        page.table("means", {name: means[name] for name in names}, "Means over the replicates (MCSE).")
        page.table("spreads", {name: sd(numbers[name]) for name in names}, "Standard deviations (MCSE).")
    for name in [] if measured else list(numbers)[:6]:
        if dims := [str(dim) for dim in means[name].dims if results.sizes[dim] > 1]:
            figure = plot(means[name], dims[0], ylabel=f"Mean of {page.theme.label(name)}")
        else:
            figure = replicates.distributions(results, variable=name)
        page.figure(name, figure, f"The mean of {name}, with 95% Monte Carlo intervals.")
