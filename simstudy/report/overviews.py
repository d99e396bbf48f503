"""Plots of one performance measure across a study."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from simstudy.analysis import MEASURES, cells, summarize
from simstudy.analysis.measures import MeasureName
from simstudy.analysis.sample import Target, outputs
from simstudy.report import layout, text
from simstudy.report.lines import plot
from simstudy.report.style import GREY, PAGE, styled
from simstudy.report.text import with_mcse

_SUMMARY_OPTIONS = ("level", "reference", "complete", "null", "variable", "drop_wild", "controls")


def measure_plot(
    results: xr.Dataset, measure: MeasureName, x: str, target: Target = None, **options: Any
) -> Figure:
    """A performance measure against a factor, with a line at its ideal value if it has one.

    Args:
        results: Those of a study or a simulation.
        measure: A name in `MEASURES`, such as "bias".
        x: The factor: any coordinate, such as "n".
        target: The truth, as for `summarize`.
        **options: `level`, `reference`, `complete` and `null`, as for `summarize`, and the other options of
            `plot`.

    Returns:
        A figure with a line for each method, and the other factors as panels.
    """
    asked = {name: options.pop(name) for name in _SUMMARY_OPTIONS if name in options}
    data, label, ideal = measured(results, measure, target, asked)
    options.setdefault("ylabel", label)
    return plot(data, x, reference=ideal, **options)


def lollipop(
    results: xr.Dataset, measure: MeasureName = "bias", target: Target = None, **options: Any
) -> Figure:
    """Each method's distance from the ideal value of a performance measure, or from 0 if it has none.

    Args:
        results: Those of a study or a simulation.
        measure: A name in `MEASURES`, such as "bias".
        target: The truth, as for `summarize`.
        **options: `level`, `reference`, `complete` and `null`, as for `summarize`.

    Returns:
        A figure with a panel for each cell and model.
    """
    data, label, ideal = measured(results, measure, target, options)
    data, name = _with_methods(data)
    with styled() as theme:
        height = 0.55 + 0.17 * data.sizes[name]
        facets = layout.Facets(data, [name], theme, height=height, sharex=True, sharey=True)
        for ax, part in facets:
            for row, (point, _, look) in enumerate(layout.series(part, name, theme)):
                value, mcse = point["value"].item(), point["mcse"].item()
                ax.plot([ideal or 0.0, value], [row, row], color=look["color"], linewidth=0.5)
                ax.errorbar(value, row, xerr=layout.BAR * mcse, capsize=2, **look)
            ax.set_yticks(range(part.sizes[name]), [theme.label(each) for each in part[name].values.tolist()])
            ax.set_ylim(part.sizes[name] - 0.5, -0.5)
            layout.reference_lines(ax, ideal, vertical=True)
        return facets.finish(label, "")


def heat_map(
    results: xr.Dataset,
    measure: MeasureName,
    x: str,
    y: str = "procedure",
    target: Target = None,
    **options: Any,
) -> Figure:
    """A performance measure over two factors, as colour and, where there is room, as "estimate (MCSE)".

    Args:
        results: Those of a study or a simulation.
        measure: A name in `MEASURES`, such as "bias".
        x, y: The coordinates that run across and down.
        target: The truth, as for `summarize`.
        **options: `level`, `reference`, `complete` and `null`, as for `summarize`.

    Returns:
        A figure with the other factors as panels.
    """
    data, label, ideal = measured(results, measure, target, options)
    data = cells.along(cells.along(data, x), y)
    finite = data["value"].values[np.isfinite(data["value"].values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    if ideal is not None:
        reach = max(high - ideal, ideal - low) or 1.0
        low, high = ideal - reach, ideal + reach
    with styled() as theme:
        facets = layout.Facets(data, [x, y], theme, height=min(0.7 + 0.3 * data.sizes[y], 5), sharey=True)
        for ax, part in facets:
            value, mcse = (part[name].transpose(y, x).values for name in ("value", "mcse"))
            colours = "cividis" if ideal is None else "RdBu_r"
            image = ax.imshow(value, colours, vmin=low, vmax=high, aspect="auto", interpolation="none")
            layout.category_axis(ax, [theme.label(each) for each in part[x].values.tolist()], facets.columns)
            ax.set_yticks(range(len(value)), [theme.label(each) for each in part[y].values.tolist()])
            roomy = value.shape[1] * max(facets.columns, 2) <= 12 and len(value) <= 14
            for row, column in np.argwhere(np.isfinite(value) & roomy):
                dark = sum(image.to_rgba(value[row, column])[:3]) < 1.5
                number = with_mcse(value[row, column], mcse[row, column]).replace(" ", "\n")
                ax.text(
                    column,
                    row,
                    number,
                    ha="center",
                    va="center",
                    size=6.5,
                    color="white" if dark else "black",
                )
        if facets.positions:
            facets.figure.colorbar(facets.axes[0].images[0], ax=facets.axes, label=label)
        return facets.finish(theme.title(x), theme.title(y))


def nested_loop(
    results: xr.Dataset, measure: MeasureName = "bias", target: Target = None, **options: Any
) -> Figure:
    """A performance measure in all cells of a large grid, in one row and in the order of nested loops.

    Args:
        results: Those of a study or a simulation.
        measure: A name in `MEASURES`, such as "bias".
        target: The truth, as for `summarize`.
        **options: `level`, `reference`, `complete` and `null`, as for `summarize`.

    Returns:
        A figure with a line for each method, above the steps of the factors.
    """
    data, label, ideal = measured(results, measure, target, options)
    data, name = _with_methods(data)
    factors = [str(dim) for dim in data.dims if dim != name and data.sizes[dim] > 1]
    shape = [data.sizes[dim] for dim in factors]
    edges = np.arange(np.prod(shape, dtype=int) + 1)
    with styled() as theme:
        key_height = 0.1 + 0.42 * len(factors)
        figure, (ax, key) = layout.panels(2, 1, sharex=True, height_ratios=[2.3, key_height])
        figure.set_size_inches(PAGE, 2.8 + key_height)
        facets = layout.Facets(data, list(data.dims), theme, ax)
        for part, entry, look in layout.series(data, name, theme) if facets.positions else ():
            value, mcse = (part[each].transpose(*factors, ...).values.ravel() for each in ("value", "mcse"))
            low, high = value - layout.BAR * mcse, value + layout.BAR * mcse
            ax.stairs(value, edges, baseline=None, color=look["color"])
            ax.fill_between(
                edges,
                np.append(low, low[-1]),
                np.append(high, high[-1]),
                step="post",
                alpha=0.2,
                lw=0,
                fc=look["color"],
            )
            ax.plot(
                edges[1:] - 0.5,
                value,
                linestyle="none",
                markevery=1 + len(value) // 30,
                ms=3,
                label=entry,
                **look,
            )
        layout.reference_lines(ax, ideal)
        for row, (dim, index) in enumerate(zip(factors, np.indices(shape), strict=True)):
            key.stairs(0.33 * index.ravel() / index.max() - row, edges, baseline=None, color=GREY)
            values = [theme.label(each) for each in data[dim].values.tolist()]
            shown = values if len(values) <= 8 else [*values[:3], "…", values[-1]]
            key.text(0, 0.48 - row, f"{theme.title(dim)}: {', '.join(shown)}", size=8)
        key.set(ylim=(0.9 - max(len(factors), 1), 0.9), xlim=(0, edges[-1]))
        key.set_axis_off()
        ax.tick_params(bottom=False)
        facets.finish("", label)
        ax.tick_params(labelbottom=False)
        return figure


def mcse_plot(
    results: xr.Dataset, measure: MeasureName = "bias", target: Target = None, **options: Any
) -> Figure:
    """The MCSE of a measure from the first R replicates, against R. It should fall as 1 / sqrt(R).

    Args:
        results: Those of a study or a simulation.
        measure: A name in `MEASURES`, such as "bias".
        target: The truth, as for `summarize`.
        **options: `level`, `reference`, `complete` and `null`, as for `summarize`.

    Returns:
        A figure on log axes.
    """
    outputs(results)
    total = results.sizes["replicate"]
    counts = np.unique(np.geomspace(min(10, total), total, 7).round().astype(int))
    steps = [measured(results.isel(replicate=slice(count)), measure, target, options) for count in counts]
    errors = xr.concat(
        [data["mcse"] for data, _, _ in steps], "replicates", coords="minimal", compat="override"
    )
    errors = errors.assign_coords(replicates=counts).where(errors > 0)
    return plot(errors, "replicates", ylabel=f"MCSE: {steps[0][1]}", xscale="log", yscale="log")


def grid_dims(results: xr.Dataset) -> list[str]:
    """The dimensions that the study's grid and scenarios made."""
    listed = [*json.loads(results.attrs.get("grid_dims", "[]")), "scenario"]
    return [dim for dim in dict.fromkeys(listed) if dim in results.dims]


def measured(
    results: xr.Dataset, name: MeasureName, target: Target, options: Any
) -> tuple[xr.Dataset, str, float | None]:
    summary = summarize(results, target, measures=[name], **options)
    label, about = MEASURES[name].label, summary.attrs.get("target")
    if MEASURES[name].at_level:
        label = f"{label} at level {text.percent(summary.attrs['level'])}"
    if isinstance(about, str) and about not in ("truth", "as given") and MEASURES[name].targeted:
        with styled() as theme:
            label = f"{label}, target {theme.title(about)}"
    return summary.isel(measure=0, drop=True), label, MEASURES[name].ideal(summary.attrs["level"])


def _with_methods(data: xr.Dataset) -> tuple[xr.Dataset, str]:
    if "procedure" not in data.dims:
        data = data.expand_dims("procedure" if "procedure" in data.coords else {"procedure": ["estimate"]})
    return data, "procedure"
