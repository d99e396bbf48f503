"""Any Monte Carlo estimate against a coordinate."""

from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from simstudy.analysis import cells, tallies
from simstudy.analysis.montecarlo import MonteCarlo, as_estimate
from simstudy.names import SCENARIO
from simstudy.report import layout
from simstudy.report.style import DASHES, GREY, Theme, styled

Curve = Callable[[Any], Any] | xr.DataArray | MonteCarlo
Scale = Literal["linear", "log", "symlog", "asinh", "logit"]
KEY = "quantity"


def summarised(estimates: Any) -> xr.Dataset:
    """`value`, `mcse` and any tallies of an estimate, array or summary; a dict's lie along "quantity"."""
    if isinstance(estimates, xr.Dataset):
        names = ["value", "mcse", *({"count"} & set(estimates.data_vars)), *tallies.held(estimates)]
        return xr.Dataset({name: cells.variable(estimates, name) for name in names})
    if not isinstance(estimates, Mapping):
        return summarised(as_estimate(estimates).summary())
    parts = [summarised(each) for each in estimates.values()]
    labels = {
        dim: [part[dim].values.tolist() for part in parts if dim in part.dims]
        for p in parts
        for dim in p.dims
    }
    union = {dim: list(dict.fromkeys(x for each in lists for x in each)) for dim, lists in labels.items()}
    parts = [part.reindex({dim: union[dim] for dim in part.dims if dim in part.indexes}) for part in parts]
    sizes = {dim: len(each) for dim, each in union.items()}
    stacked = {
        name: (
            (*sizes, KEY),
            np.stack([cells.spread(x.get(name, xr.DataArray(0)), sizes) for x in parts], -1),
        )
        for name in ("value", "mcse", "count", *tallies.largest(parts))
    }
    coords = {name: held.variable for name, held in cells.shared_coords(parts).items()}
    return xr.Dataset(stacked, coords | {KEY: list(estimates)})


def plot(
    estimates: Any,
    x: str,
    *,
    series: str | None = None,
    facet: str | None = None,
    reference: Any = None,
    curves: Mapping[str, Curve] | None = None,
    xlabel: str | None = None,
    ylabel: str = "",
    title: str | None = None,
    xscale: Scale | None = None,
    yscale: Scale = "linear",
    connect: bool | None = None,
    sharey: bool = True,
    names: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Estimates with 95% Monte Carlo intervals against a coordinate.

    Dimensions other than those of `x` and `series` become panels, at most 12. So do the further columns of
    a design that tell apart the rows at one `x`, unless `connect` is False.

    Args:
        estimates: A `MonteCarlo` estimate, an exact DataArray, a summary with `value` and `mcse`, or a dict
            of them. A dict's keys are the coordinate "quantity".
        x: Any coordinate: a dimension, "k", "complexity", or one added with `assign_coords`.
        series: A dimension, or a grouping such as "estimator", with one line for each label. By default it is
            the dict's keys, the methods, or the first other dimension.
        facet: The dimension that runs across the panels.
        reference: The heights of one or more horizontal lines.
        curves: Lines without markers, by their legend entries. Each is a function of x, a DataArray or a
            `MonteCarlo` estimate.
        xlabel, ylabel, title: Text, which may use mathtext. By default `xlabel` is `x` in words.
        xscale, yscale: "linear", "log" or another of matplotlib's scales. By default an `x` that grows
            geometrically gets "log".
        connect: Whether to join the points of a series. By default they are joined if `x` is numeric.
        sharey: Whether the panels share their vertical axis.
        names: Display names for labels and coordinates.
        ax: A panel to draw into, such as one of `panels`. It takes only the first of several panels.

    Returns:
        The figure.

    Example:
        >>> draws = np.random.default_rng(0).normal(size=(3, 100))
        >>> errors = xr.DataArray(draws, {"n": [20, 40, 80]}, ("n", "replicate"))
        >>> plot(ss.analysis.mean(errors), "n", reference=0, ylabel="Bias").axes[0].get_xlabel()
        'Sample size $n$'
    """
    data = summarised(estimates)
    keys = {key: key for key in estimates} if isinstance(estimates, Mapping) else {}
    if not cells.coordinate(data, x).ndim:
        data = data.expand_dims(x)
    asked = list(filter(None, (series, facet)))
    for name in asked + ([] if connect is False else _further_columns(data, [x, *asked])):
        if name not in data.dims and data[x].ndim == 1 and cells.coordinate(data, name).dims == data[x].dims:
            data = _grouped(data, name)
    taken = {dim for name in (series, facet) if name in data.coords for dim in data[name].dims}
    run = next((dim for dim in reversed(data[x].dims) if dim not in taken), data[x].dims[-1])
    if series is None:
        free = [
            dim
            for dim in data.dims
            if dim != run and dim not in taken and (data.sizes[dim] > 1 or dim == KEY)
        ]
        series = next((str(dim) for dim in (KEY, "procedure", *free) if dim in free), None)
    drawn = {run, *(cells.coordinate(data, series).dims if series else ())}
    numeric = data[x].dtype.kind in "iuf"
    with styled(keys | dict(names or {})) as theme:
        facets = layout.Facets(data, drawn, theme, ax, facet, sharex=True, sharey=sharey)
        if ax is None and not numeric:
            facets.make_room(data[x].values.tolist())
        for panel, part in facets:
            marks = _points(panel, part, x, series, theme, numeric if connect is None else connect)
            if numeric and not curves and part[x].size <= 8:
                _dodge(panel, marks)
            layout.reference_lines(panel, reference)
        for panel, part in facets:
            for (label, curve), dashes in zip((curves or {}).items(), cycle(DASHES)):
                _curve(panel, part, x, series, theme, curve, label=label, linestyle=dashes)
        for panel, part in facets:
            if numeric:
                layout.numeric_axis(panel, "x", xscale, data[x].values)
            else:
                labels = [theme.label(label) for label in part[x].values.tolist()]
                layout.category_axis(panel, labels, facets.columns if ax is None else len(facets.figure.axes))
            layout.numeric_axis(panel, "y", yscale)
        return facets.finish(
            ("" if x == KEY else theme.title(x)) if xlabel is None else xlabel, ylabel, title
        )


def _further_columns(data: xr.Dataset, shown: list[str]) -> list[str]:
    """Those of a design that it takes to tell its rows apart, if the first that is `shown` is one."""
    if data[shown[0]].dims != (SCENARIO,) or SCENARIO in shown:
        return []
    given = [name for name in shown if cells.coordinate(data, name).dims == (SCENARIO,)]
    settings = cells.settings_along(data, SCENARIO)
    rows = pd.DataFrame({name: data[name].values for name in (*given, *settings)})
    further: list[str] = []
    for name in settings:
        if rows.duplicated([*given, *further, name]).sum() < rows.duplicated([*given, *further]).sum():
            further.append(name)
    return further


def _grouped(data: xr.Dataset, name: str) -> xr.Dataset:
    """A dimension for a coordinate that groups the points of the x axis, as `estimator` does the models."""
    codes, groups = pd.factorize(data[name].values, use_na_sentinel=False)
    member = codes == np.arange(len(groups))[:, None]
    return data.drop_vars(name).where(xr.DataArray(member, {name: groups.tolist()}, (name, *data[name].dims)))


def _positions(part: xr.Dataset, x: str) -> Any:
    return part[x].values if part[x].dtype.kind in "iuf" else np.arange(part[x].size)


def _points(
    ax: Axes, data: xr.Dataset, x: str, series: str | None, theme: Theme, connect: bool
) -> list[ErrorbarContainer]:
    marks = []
    lines = [line for line in layout.series(data, series, theme) if line[0]["value"].notnull().any()]
    for index, (part, label, look) in enumerate(lines):
        spots = _positions(part, x)
        if part[x].dtype.kind not in "iuf":
            spots = spots + (index - (len(lines) - 1) / 2) * min(0.15, 0.7 / len(lines))
        order = np.argsort(spots)
        order = order[part["value"].notnull().values[order]]
        value, mcse = (part[name].values[order] for name in ("value", "mcse"))
        shape: dict[str, Any] = {
            "linestyle": "-" if connect else "none",
            "markersize": 4 if len(order) < 15 else 2.5,
        }
        marks.append(
            ax.errorbar(spots[order], value, layout.BAR * mcse, label=label, elinewidth=0.8, **shape, **look)
        )
    return marks


def _dodge(ax: Axes, marks: list[ErrorbarContainer]) -> None:
    """Shift the series sideways by a few printer's points, so that none hides another's marker or bar."""
    step = min(3.0, 8 / max(len(marks) - 1, 1)) / 72
    for index, mark in enumerate(marks):
        shift = ScaledTranslation((index - (len(marks) - 1) / 2) * step, 0, ax.figure.dpi_scale_trans)
        for artist in mark.get_children():
            artist.set_transform(ax.transData + shift)


def _curve(
    ax: Axes, data: xr.Dataset, x: str, series: str | None, theme: Theme, curve: Curve, **line: Any
) -> None:
    line |= {"color": GREY, "zorder": 1.5}
    if callable(curve):
        spots = np.linspace(ax.dataLim.x0, ax.dataLim.x1, 400)
        ax.plot(spots, curve(spots), **line)
        return
    held = summarised(curve)
    fixed = {str(dim): data[dim].item() for dim in held.dims if dim in data.coords and not data[dim].ndim}
    held = cells.pick(held, **fixed)
    strands: list[tuple[xr.Dataset, dict[str, Any]]]
    if series in held.dims:
        held = cells.pick(held, **{str(series): data[series].values})
        ax.plot([], [], **line)
        strands = [
            (part, line | {"color": c["color"], "label": ""})
            for part, _, c in layout.series(held, series, theme)
        ]
    else:
        strands = [(held, line)]
    for part, look in strands:
        if data[x].dtype.kind not in "iuf" and x in part.dims:
            part = cells.pick(part, **{x: data[x].values})
        if not part["value"].ndim:
            ax.axhline(part["value"].item(), **look)
            continue
        spots = _positions(part, x)
        order = np.argsort(spots)
        value, reach = part["value"].values[order], layout.BAR * part["mcse"].values[order]
        ax.plot(spots[order], value, **look)
        if reach.any():
            ax.fill_between(
                spots[order], value - reach, value + reach, color=look["color"], alpha=0.2, linewidth=0
            )
