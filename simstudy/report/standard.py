"""The report for results that have no script of their own."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from simstudy.analysis import (
    MEASURES,
    MonteCarlo,
    cells,
    expected_error,
    mean,
    measure,
    median,
    quantile,
    sd,
    selection,
    summarize,
)
from simstudy.analysis.measures import MeasureName
from simstudy.analysis.sample import default_target
from simstudy.names import ALL_NOTES, CONTROL, CONTROLS, EXCLUDED, SCENARIO, TERM
from simstudy.report import assessment, overviews, replicates
from simstudy.report.designs import design_plot
from simstudy.report.lines import plot
from simstudy.report.page import Page
from simstudy.report.style import styled
from simstudy.report.text import percent

_ESTIMATES: list[MeasureName] = ["mean", "bias", "empirical_se", "model_se", "rmse", "correlation"]
_INTERVALS: list[MeasureName] = ["coverage", "too_low", "too_high", "width"]
_SHORT = {"too_low": "Too low", "too_high": "Too high", "width": "Width"}  # to fit a printed page
#: A design with more rows is summarised over them.
_MOST_SCENARIOS = 16


def report(results: xr.Dataset, page: Page) -> None:
    if "replicate" not in results.dims:
        assessment.report(results, page)
    elif not cells.is_study(results):
        _simulation(results, page)
    elif "estimate" in results:
        _study(results, page)
    else:
        _models(results, page)


def _models(results: xr.Dataset, page: Page) -> None:
    """A study without methods compares its models by their truths."""
    if "Err_T" in results:
        _true_errors(results, page)
        errors = results["Err_T"]
        spread = {
            "SD": sd(errors),
            "5%": quantile(errors, 0.05),
            "Median": median(errors),
            "95%": quantile(errors, 0.95),
        }
        page.table("spread", spread, "How Err_T varies between training sets (MCSE).")
        for loss, part in _by_loss(_without_comparisons(results)):
            first = _first(part, "Err_T", "model")
            caption = f"Quartiles, central 95% and mean of the true {loss or 'error'}.{_at(part, first)}"
            with styled({"Err_T": _true_label(page, loss, "Err_T")}):
                figure = replicates.distributions(part.isel(first), variable="Err_T")
            page.figure(f"spread {loss}", figure, caption)
    # These are the same under every loss.
    fits = results.isel(loss=0, drop=True, missing_dims="ignore")
    names = [name for name in _numbers(fits) if not name.startswith(("Err_T", "Err_in", "floored"))]
    names = [name for name in names if name != "true_model" or (fits[name] > 0).any()]
    _means(fits, page, names)
    for name in (name for name in names if "Err_T" not in results and TERM not in fits[name].dims):
        page.figure(name, _by_model(mean(fits[name]), fits, page.theme.title(name)), _bars(""))


def _study(results: xr.Dataset, page: Page) -> None:
    target = default_target(results)
    compared = results["comparison"].values.astype(bool)
    if (~compared).sum() > 1 and target in ("Err_T", "Err"):
        _true_errors(results, page)
    if results["estimate"].notnull().any() or "chosen" not in results:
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
        if "chosen" in results:
            page.main_tables = len(page.of("table"))


def _true_errors(results: xr.Dataset, page: Page) -> None:
    """Which model predicts best, as opposed to how well the methods estimate it."""
    errors = expected_error(results)
    caption = "Err, the true error of each model, averaged over training sets."
    layout = (
        {"columns": "model"}
        if results.sizes["model"] <= 4
        else {"columns": "loss"}
        if "loss" in results.dims
        else {"rows": "model"}
    )
    if _is_large(results):
        page.table("overall_error", errors.mean(SCENARIO), f"{caption} {_overall(results)}", **layout)
    page.table("true_error", errors, caption, **layout)
    for loss, part in _by_loss(_without_comparisons(results)):
        better = str(part["better"].item()) if "better" in part.coords else ""
        ideal = None if better in ("lower", "higher", "unknown", "") else float(better)
        page.figure(
            f"true_error {loss}",
            _by_model(expected_error(part), part, _true_label(page, loss, "Err"), ideal),
            f"{caption} {_bars(loss)}",
        )


def _true_label(page: Page, loss: str, truth: str) -> str:
    return f"True {page.theme.label(loss.replace('_', ' ')) if loss else 'error'}, {page.theme.title(truth)}"


def _by_model(estimate: MonteCarlo, results: xr.Dataset, label: str, ideal: float | None = None) -> Figure:
    if _is_large(results):
        return design_plot(estimate, "model", ideal, label)
    x = next(iter(_factors(results)), "model")
    estimate = estimate.assign_coords(**_scenario_labels(results))
    return plot(
        estimate, x, series=None if x in ("model", "complexity") else "model", ylabel=label, reference=ideal
    )


def _without_comparisons(results: xr.Dataset) -> xr.Dataset:
    return results.isel(model=~results["comparison"].values.astype(bool))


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
    if _is_large(results):
        shown = [name for name in ("bias", "rmse", "coverage", *tested) if name in held] or held[:1]
        overall = {MEASURES[x].label: measure(results, x, target).mean(SCENARIO) for x in shown}
        page.table("overall", overall, f"Performance{against}. {_overall(results)}")
        page.main_tables = len(page.of("table"))
    for name, (measures, caption) in tables.items():
        if set(measures) & set(held):
            caption = f"{caption}, with Monte Carlo standard errors in parentheses."
            page.table(name, summary.sel(measure=measures), caption, names=_SHORT)
    if not _is_large(results):
        page.main_tables = len(page.of("table"))
    drawn: list[MeasureName] = ["bias", "rmse", "coverage"] if target else ["mean", "empirical_se"]
    for name in (name for name in (*drawn, *tested) if name in held):
        for loss, part in _by_loss(results):
            page.figure(
                f"{name} {loss}",
                _measure_figure(part, name, target),
                f"{MEASURES[name].label}{against}. {_bars(loss)}",
            )
    if "estimate" in results:
        _first_cell(results, page, target, filled.sel(measure="coverage"))


def _measure_figure(results: xr.Dataset, name: MeasureName, target: str | None) -> Figure:
    if _is_large(results):
        data, label, ideal = overviews.measured(results, name, target, {})
        return design_plot(data, reference=ideal, ylabel=label)
    factors, results = _factors(results), results.assign_coords(_scenario_labels(results))
    if len(factors) > 2:
        return overviews.nested_loop(results, name, target)
    if factors:
        return overviews.measure_plot(results, name, factors[0], target)
    return overviews.lollipop(results, name, target)


def _first_cell(results: xr.Dataset, page: Page, target: str | None, covered: xr.DataArray) -> None:
    first = _first(results, "estimate", "procedure")
    cell, where = results.isel(first), _at(results, first)
    caption = "Quartiles, central 95% and mean of the estimates"
    figure = replicates.distributions(cell, target)
    page.figure("distributions", figure, f"{caption}{'; dashed, the mean truth' if target else ''}.{where}")
    if covered.isel(first, missing_dims="ignore").any():
        figure = replicates.zip_plot(cell, target)
        page.figure("intervals", figure, f"Intervals around the truth; dashed, the nominal level.{where}")
    if not cells.is_study(results) and 2 <= results.sizes.get("procedure", 0) <= 4:
        page.figure(
            "methods", replicates.method_against_method(cell), f"The methods on the same data.{where}"
        )


def _first(results: xr.Dataset, variable: str, drawn: str) -> dict[str, int]:
    """The first cell that is not excluded, and in it the first of all but what is `drawn` of the variable."""
    dims = (*overviews.grid_dims(results), "model", "loss", TERM)
    first = {dim: 0 for dim in dims if dim in results[variable].dims and dim != drawn}
    if EXCLUDED in results.coords:
        excluded = results[EXCLUDED]
        first |= dict(zip(map(str, excluded.dims), np.argwhere(~excluded.values)[0].tolist(), strict=True))
    return first


def _at(results: xr.Dataset, position: dict[str, int]) -> str:
    return (
        f" At {cells.place(results.assign_coords(_scenario_labels(results)), position)}." if position else ""
    )


def _is_large(results: xr.Dataset) -> bool:
    return results.sizes.get(SCENARIO, 0) > _MOST_SCENARIOS and bool(cells.settings_along(results, SCENARIO))


def _overall(results: xr.Dataset) -> str:
    return f"The mean over the design's {results.sizes[SCENARIO]:,} rows, with its MCSE in parentheses."


def _scenario_labels(results: xr.Dataset) -> dict[str, list[str]]:
    """The numbered rows of a design, by their settings."""
    if SCENARIO not in results.dims or results[SCENARIO].dtype.kind not in "iu":
        return {}
    columns = [
        [f"{name}={cells.label_text(x)}" for x in results[name].values]
        for name in cells.settings_along(results, SCENARIO)
    ]
    return {SCENARIO: list(map(", ".join, zip(*columns, strict=True)))} if columns else {}


def _factors(results: xr.Dataset) -> list[str]:
    """What varies, the best choice for a horizontal axis first."""
    factors = [dim for dim in overviews.grid_dims(results) if results.sizes[dim] > 1]
    if SCENARIO in factors:
        telling = [x for x in cells.settings_along(results, SCENARIO) if results[x].to_index().is_unique]
        factors[factors.index(SCENARIO)] = next(iter(telling), SCENARIO)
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
    numbers = _numbers(results)
    estimates = "estimate" in numbers or {"lower", "upper"} <= set(numbers)
    measured = estimates or "p_value" in numbers
    if measured:
        _performance(results, page, default_target(results))
    if estimates and not default_target(results):
        page.skip("Performance against the truth", 'for bias and coverage, declare or return the "truth"')
    _means(results, page, numbers)
    for name in [] if measured else numbers[:6]:
        means, label = mean(results[name]), f"Mean of {page.theme.label(name)}"
        others = [str(dim) for dim in means.dims if results.sizes[dim] > 1]
        if _is_large(results):
            figure = design_plot(means, ylabel=label)
        elif others:
            x = next(iter(_factors(results)), others[0])
            figure = plot(means.assign_coords(**_scenario_labels(results)), x, ylabel=label)
        else:
            figure = replicates.distributions(results, variable=name)
        page.figure(name, figure, f"The mean of {name}, with 95% Monte Carlo intervals.")


def _numbers(results: xr.Dataset) -> list[str]:
    """The variables that were measured in each replicate."""
    return [
        str(name)
        for name, each in results.items()
        if "replicate" in each.dims
        and each.dtype.kind in "biuf"
        and name not in ALL_NOTES
        and not (name == CONTROLS and CONTROL in each.dims)
    ]


def _means(results: xr.Dataset, page: Page, names: list[str]) -> None:
    """A pair of tables for each set of variables with the same dimensions."""
    groups: dict[frozenset[object], list[str]] = {}
    for name in names:
        groups.setdefault(frozenset(results[name].dims), []).append(name)
    for group in groups.values():
        means = {name: mean(results[name]) for name in group}
        if _is_large(results):
            page.table("overall_means", {x: y.mean(SCENARIO) for x, y in means.items()}, _overall(results))
        page.table("means", means, "Means over the replicates (MCSE).")
        page.table("spreads", {name: sd(results[name]) for name in group}, "Standard deviations (MCSE).")
