"""Plots for a design of many cells, which need not be a full cross."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simstudy.analysis import cells, tallies
from simstudy.errors import InputError
from simstudy.names import SCENARIO
from simstudy.report import layout
from simstudy.report.lines import summarised
from simstudy.report.style import styled

_GROUPS = 8


def design_plot(estimates: Any, series: str = "procedure", reference: Any = None, ylabel: str = "") -> Figure:
    """Each cell of a `design` as a point against each of its settings, with the means of similar cells.

    Args:
        estimates: A `MonteCarlo` estimate or a summary, along `scenario`. Any other dimension is pooled.
        series: The dimension with a colour for each label.
        reference: The heights of one or more horizontal lines.
        ylabel: Text, which may use mathtext.

    Returns:
        A figure with a panel for each setting that varies, at most 12. A mean is over the cells with one
        value of the setting, or over an eighth of all. Its bar takes the cells to be independent.
    """
    data = summarised(estimates)
    if not (settings := cells.settings_along(data, SCENARIO)[: layout.MOST_PANELS]):
        raise InputError("design_plot needs the results of a design with settings that vary")
    columns = len(settings) if len(settings) <= 3 else 2 if len(settings) == 4 else 3
    with styled() as theme:
        figure, axes = layout.panels(math.ceil(len(settings) / columns), columns, sharey=True)
        for index, (ax, name) in enumerate(zip(axes, settings, strict=False)):
            numeric = data[name].dtype.kind in "iuf"
            codes, labels = pd.factorize(data[name].values, sort=numeric)
            spots = data[name].astype(float) if numeric else data[name].copy(data=codes.astype(float))
            lines = list(layout.series(data, series if series in data.dims else None, theme))
            for number, (part, label, look) in enumerate(lines):
                aside = 0 if numeric else 0.6 * ((number + 0.5) / len(lines) - 0.5)
                points = pd.DataFrame(
                    {key: cells.spread(each, part["value"].sizes).ravel() for key, each in
                     {"x": spots + aside, "value": part["value"], "square": part["mcse"] ** 2}.items()}
                ).dropna()  # fmt: skip
                _draw(ax, points, label, look, numeric, grouped=numeric and len(labels) > _GROUPS)
            if numeric:
                layout.numeric_axis(ax, "x", None if len(labels) <= _GROUPS else "linear", spots.values)
            else:
                layout.category_axis(ax, list(map(theme.label, labels)), columns)
            layout.reference_lines(ax, reference)
            ax.set(xlabel=theme.title(name), ylabel="" if index % columns else ylabel)
        for spare in axes[len(settings) :]:
            spare.remove()
        if words := tallies.of_cells(data):
            figure.suptitle(f"({', '.join(words)})", size="small")
        layout.legend(figure)
        return figure


def _draw(
    ax: Any, points: pd.DataFrame, label: str, look: dict[str, Any], joined: bool, grouped: bool
) -> None:
    if points.empty:
        return
    opacity = np.clip(100 / len(points), 0.12, 0.6)
    ax.plot(
        points["x"], points["value"], ".", color=look["color"], ms=2, mew=0, alpha=opacity, rasterized=True
    )
    groups = points.groupby(
        np.asarray(np.ceil(_GROUPS * points["x"].rank(pct=True)) if grouped else points["x"])
    )
    means = groups.mean()
    reach = layout.BAR * np.sqrt(means["square"] / groups.size())
    line = "-" if joined else "none"
    ax.errorbar(means["x"], means["value"], reach, label=label, linestyle=line, ms=3, zorder=3, **look)
