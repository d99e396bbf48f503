"""Plots that show the replicates themselves."""

from typing import Any, get_args

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from simstudy.analysis import cells, correlation, mean, measure, selection, tallies
from simstudy.analysis.measures import correlatable
from simstudy.analysis.montecarlo import MonteCarlo
from simstudy.analysis.sample import Sample, Target
from simstudy.choice import Rule
from simstudy.errors import InputError
from simstudy.report import layout
from simstudy.report.style import COLOURS, GREY, Theme, styled
from simstudy.report.text import percent, with_mcse

MOST_MARKS = 2000  # more replicates than this add ink, not information
_MOST_COMPARED = 6


def zip_plot(results: xr.Dataset, target: Target = None, level: float | None = None) -> Figure:
    """Intervals around the truth, ranked by how nearly they miss it (Morris, White and Crowther).

    Args:
        results: Those of a study or a simulation.
        target: The truth, as for `summarize`.
        level: The nominal level, as for `summarize`.

    Returns:
        A figure with a panel for each cell, model and method. A panel shows at most 400 intervals, evenly
        spaced in rank, and gives the coverage of all.
    """
    sample = Sample(results, target, level)
    lower, upper = (bound - _truth(sample) for bound in sample.bounds)
    coverage = measure(results, "coverage", target, level=level)
    data = xr.Dataset({"lower": lower.where(upper.notnull()), "upper": upper, **coverage.summary()})
    with styled() as theme:
        facets = layout.Facets(data, ["replicate"], theme, sharex=True, sharey=True)
        for ax, part in facets:
            kept = part["lower"].notnull().values
            low, high = part["lower"].values[kept], part["upper"].values[kept]
            with np.errstate(all="ignore"):
                missed = (low > 0) | (high < 0)
                order = np.lexsort((abs(low + high) / (high - low), missed))
            shown = np.unique(np.linspace(0, len(order) - 1, min(len(order), 400)).round().astype(int))
            rank, rows = 100 * (shown + 0.5) / len(order), order[shown]
            for miss, label, colour in ((False, "Covers", "#9ECAE1"), (True, "Misses", COLOURS[1])):
                at = missed[rows] == miss
                width = np.clip(130 / len(rows), 0.4, 1.5)
                ax.hlines(rank[at], low[rows][at], high[rows][at], colour, label=label, linewidth=width)
            layout.reference_lines(ax, 100 * sample.nominal)
            ax.axvline(0, color="black", linewidth=0.6)
            _annotate(ax, f"Coverage {with_mcse(part['value'].item(), part['mcse'].item())}")
        return facets.finish(
            f"{percent(sample.nominal)} interval minus {_target_name(sample, theme)}",
            "Centile of the distance",
        )


def against_truth(results: xr.Dataset, target: Target = None) -> Figure:
    """Each replicate's estimate against its truth, with the line of equality and their correlation.

    Args:
        results: Those of a study or a simulation.
        target: The truth, as for `summarize`.

    Returns:
        A figure with a panel for each cell, model and method. A panel shows the first 2,000 replicates, and
        gives the correlation in all.
    """
    sample = Sample(results, target)
    estimate, truth = xr.broadcast(sample.on_scale, xr.DataArray(_truth(sample)))
    related = correlation(estimate, correlatable(sample, truth)).summary()
    data = xr.Dataset({"estimate": estimate.where(truth.notnull()), "_truth": truth, **related})
    with styled() as theme:
        facets = layout.Facets(
            data.isel(replicate=slice(MOST_MARKS)), ["replicate"], theme, sharex=True, sharey=True
        )
        for ax, part in facets:
            ((_, _, look),) = layout.series(part, None, theme)
            opacity = np.clip(150 / part.sizes["replicate"], 0.25, 0.8)
            ax.plot(part["_truth"], part["estimate"], linestyle="none", ms=2, mew=0, alpha=opacity, **look)
            centre = part["_truth"].median().item()
            ax.axline((centre, centre), slope=1, color=GREY, linewidth=0.7, linestyle="--")
            if part["value"].notnull():
                _annotate(ax, f"Correlation {with_mcse(part['value'].item(), part['mcse'].item())}")
        return facets.finish(f"True value: {_target_name(sample, theme)}", "Estimate")


def method_against_method(results: xr.Dataset, variable: str = "estimate", dim: str = "procedure") -> Figure:
    """Each method's value against each other's in the same replicates, with the line of equality.

    Args:
        results: Those of a study or a simulation. The points of several cells are pooled, so `pick` one.
        variable: The variable to show, such as "se".
        dim: What to compare: "procedure" for methods, or "model".

    Returns:
        A figure with a panel for each pair of up to 6 methods, each with at most 2,000 points.
    """
    values = cells.variable(tallies.carrying(results), variable)
    labels = values[cells.dimension(values, dim)].values.tolist()
    if not 2 <= len(labels) <= _MOST_COMPARED:
        raise InputError(
            f"this plot compares 2 to {_MOST_COMPARED} entries of {dim}, and there are {len(labels)}"
        )
    points, side = values.transpose(dim, "replicate", ...).values.reshape(len(labels), -1), len(labels) - 1
    with styled() as theme:
        figure, axes = layout.panels(side, side, 2.8 if side == 1 else 6 / side, sharex=True, sharey=True)
        for (row, column), ax in zip(np.ndindex(side, side), axes, strict=True):
            if column > row:
                ax.remove()
                continue
            x, y = points[column, :MOST_MARKS], points[row + 1, :MOST_MARKS]
            opacity = np.clip(150 / len(x), 0.25, 0.8)
            ax.plot(x, y, "o", color=COLOURS[0], ms=2, mew=0, alpha=opacity)
            ax.update_datalim(np.column_stack([y, x]))  # both axes get one range
            if (finite := x[np.isfinite(x)]).size:
                ax.axline((finite[0], finite[0]), slope=1, color=GREY, linewidth=0.7, linestyle="--")
            ax.set_xlabel(theme.label(labels[column]) if row == side - 1 else "")
            ax.set_ylabel("" if column else theme.label(labels[row + 1]))
        counts = tallies.of_cells(mean(values).summary())
        figure.suptitle(theme.title(variable) + (f" ({', '.join(counts)})" if counts else ""))
        return figure


def distributions(results: xr.Dataset, target: Target = None, variable: str = "estimate") -> Figure:
    """A box per method, or per model for a truth: quartiles, whiskers at 2.5% and 97.5%, and the mean.

    Args:
        results: Those of a study or a simulation.
        target: The truth, as for `summarize`. A dashed line marks its mean if the variable is "estimate".
        variable: The variable to show.

    Returns:
        A figure with a panel for each cell and model.
    """
    sample = Sample(results, target) if variable == "estimate" else None
    values = sample.on_scale if sample else cells.variable(tallies.carrying(results), variable).astype(float)
    if "procedure" not in values.dims and "model" in values.dims:
        values = values.drop_vars("procedure", errors="ignore").rename(model="procedure")
    elif "procedure" not in values.dims:
        values = values.expand_dims(
            "procedure" if "procedure" in values.coords else {"procedure": [variable]}
        )
    data = xr.Dataset({"_values": values, **mean(values).summary()})
    if sample and sample.target is not None:
        truth = xr.DataArray(_truth(sample))
        data["_truth"] = mean(truth).value if "replicate" in truth.dims else truth
    with styled() as theme:
        height = 0.6 + 0.2 * data.sizes["procedure"]
        facets = layout.Facets(
            data, ["replicate", "procedure"], theme, height=height, sharex=True, sharey=True
        )
        for ax, part in facets:
            for row, (method, _, look) in enumerate(layout.series(part, "procedure", theme)):
                if (finite := (given := method["_values"].values)[np.isfinite(given)]).size:
                    # Infinite values keep their rank, and are drawn at the furthest finite one.
                    ranked = np.clip(given, finite.min(), finite.max())
                    low, first, middle, third, high = np.nanquantile(ranked, [0.025, 0.25, 0.5, 0.75, 0.975])
                    ax.plot([low, high], [row, row], color=look["color"], linewidth=0.6)
                    ax.barh([row] * 2, [middle - first, third - middle], 0.6, [first, middle], fc="white",
                            ec=look["color"], linewidth=0.7, zorder=2)  # fmt: skip
                    ax.errorbar(
                        method["value"], row, xerr=layout.BAR * method["mcse"], ms=3, zorder=3, **look
                    )
            if "_truth" in part:
                layout.reference_lines(ax, np.unique(part["_truth"]), vertical=True)
            ax.use_sticky_edges = False
            labels = [theme.label(each) for each in part["procedure"].values.tolist()]
            ax.set_yticks(range(len(labels)), labels)
            ax.set_ylim(len(labels) - 0.4, -0.6)
        dashed = f" (dashed: {_target_name(sample, theme)})" if sample and "_truth" in data else ""
        return facets.finish(theme.title(variable) + dashed, "")


def cv_curve(results: xr.Dataset, replicate: int = 0, xlabel: str | None = None) -> Figure:
    """One data set's estimates along a path, with standard errors, the lowest one and the one-SE choice.

    Args:
        results: Those of a study or of `assess`.
        replicate: Which of a study's data sets to show.
        xlabel: What to call the complexity setting.

    Returns:
        A figure with a panel for each estimator, method and cell. It shows Err_T too, where that is stored.
    """
    if "replicate" in results.dims:
        results = cells.pick(results, replicate=replicate)
    on_path = cells.coordinate(results, "complexity").notnull()
    results = results.isel(model=on_path.values) if on_path.ndim and on_path.any() else results
    data = xr.Dataset({name: results[name] for name in ("estimate", "se", "Err_T") if name in results})
    data["se"] = data.get("se", data["estimate"] * np.nan)
    data = data.assign({name: results[name] for name in tallies.held(results)})
    for rule in get_args(Rule):
        data[rule] = xr.zeros_like(data["estimate"])
        if cells.can_choose(data, rule):
            data[rule] = selection(data[["estimate", "se"]], rule, per_estimator=True)["chosen"].variable
    keys = list(dict.fromkeys(results["estimator"].values.tolist()))
    owned = xr.DataArray(keys, {"_path": keys}) == results["estimator"]
    with styled() as theme:
        facets = layout.Facets(data.where(owned & on_path), ["model"], theme, sharey="loss" not in data.dims)
        for ax, part in facets:
            part = part.isel(model=part["estimate"].notnull().values).sortby("complexity")
            _path(ax, part)
            layout.numeric_axis(ax, "x", None, part["complexity"].values)
        return facets.finish(xlabel or "Complexity setting", "Estimated error")


def _path(ax: Any, part: xr.Dataset) -> None:
    x, estimate, se = (part[name].values for name in ("complexity", "estimate", "se"))
    ax.errorbar(x, estimate, se, color=COLOURS[0], marker="o", ms=2.5, elinewidth=0.6, label="Estimate ± SE")
    if "Err_T" in part:
        ax.plot(x, part["Err_T"].values, color=GREY, label=r"$\mathrm{Err}_T$")
    better = str(part["better"].item()) if "better" in part.coords else "lower"
    extreme = {"lower": "Lowest estimate", "higher": "Highest estimate"}.get(better, f"Nearest to {better}")
    for rule, label, marker, colour in (
        ("min", extreme, "s", "black"),
        ("one_se", "One-SE choice", "D", COLOURS[1]),
    ):
        at = part[rule].values == 1
        if at.any():
            ax.plot(x[at], estimate[at], marker, color=colour, ms=7, mfc="none", mew=1, label=label, zorder=3)
    best = part["min"].values == 1
    sign = {"lower": 1, "higher": -1, "unknown": np.nan}.get(better)
    if sign:
        limit = estimate[best] + sign * se[best]
    else:
        limit = float(better) + np.outer([1, -1], abs(estimate[best] - float(better)) + se[best])
    layout.reference_lines(ax, limit[np.isfinite(limit)])


def _truth(sample: Sample) -> Any:
    return sample.truth.value if isinstance(sample.truth, MonteCarlo) else sample.truth


def _target_name(sample: Sample, theme: Theme) -> str:
    return theme.title(sample.target) if isinstance(sample.target, str) else "the target"


def _annotate(ax: Any, text: str) -> None:
    """Add a line to a panel's title, where it covers no data."""
    ax.set_title("\n".join(filter(None, (ax.get_title(), text.replace("-", "\N{MINUS SIGN}")))))
