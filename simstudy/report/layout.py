"""Panels, axes and legends that all plots share."""

import itertools
import math
import textwrap
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from scipy.special import ndtri

from simstudy.analysis import cells, tallies
from simstudy.errors import InputError
from simstudy.report.style import COLUMN, GREY, PAGE, PaperFigure, Theme, styled

BAR = float(ndtri(0.975))  # error bars are 95% Monte Carlo intervals
MOST_PANELS = 12
_BLANK = "this run has no results for its cells"


def panels(
    rows: int = 1, columns: int = 1, height: float | None = None, **options: Any
) -> tuple[Figure, list[Axes]]:
    """An empty figure in the house style: a journal's column wide for one column, else a page wide.

    Args:
        rows, columns: The layout of the panels.
        height: That of a row, in inches.
        **options: Those of matplotlib's `Figure.subplots`, such as `sharex`.

    Returns:
        The figure, and a list of its axes row by row.

    Example:
        >>> figure, (left, right) = panels(1, 2, sharey=True)
    """
    with styled():
        size = (COLUMN if columns == 1 else PAGE, 0.45 + rows * (height or (2.3 if columns < 3 else 1.9)))
        figure = PaperFigure(figsize=size)
        return figure, list(figure.subplots(rows, columns, squeeze=False, **options).ravel())


def skip_reason(figure: Figure) -> str:
    """Why a figure has nothing to show, or "" if it has."""
    marks = [ax.get_gid() or "" for ax in figure.axes if ax.axison or ax.get_gid()]
    return marks[0] if marks and all(mark.startswith(_BLANK) for mark in marks) else ""


class Facets:
    """One panel for each combination of the dimensions that a plot does not draw itself."""

    def __init__(
        self,
        data: xr.Dataset,
        drawn: Collection[Hashable],
        theme: Theme,
        ax: Axes | None = None,
        facet: str | None = None,
        height: float | None = None,
        **sharing: Any,
    ) -> None:
        self.theme, self.own = theme, ax is None
        across = [cells.dimension(data, facet)] if facet and facet in data.coords and data[facet].ndim else []
        dims = [str(dim) for dim in data.dims if dim not in drawn and dim not in across] + across
        self.data = data.squeeze([dim for dim in dims if data.sizes[dim] == 1 and dim not in across])
        self.dims = [dim for dim in dims if dim in self.data.dims]
        lead = self.data[next(iter(data.data_vars))].notnull()
        shown = lead.any([dim for dim in lead.dims if dim not in self.dims])
        filled = cells.spread(shown, {dim: data.sizes[dim] for dim in self.dims})
        positions = [at for at in itertools.product(*map(range, filled.shape)) if filled[at]]
        self.positions = positions[: MOST_PANELS if ax is None else 1]
        count = max(len(self.positions), 1)
        whole_rows = len(self.dims) > 1 and filled.all() and 1 < filled.shape[-1] <= 4
        columns = filled.shape[-1] if whole_rows else count if count <= 4 else 3 if count in (5, 6, 9) else 4
        self.columns = columns
        if ax is None:
            self.figure, self.axes = panels(math.ceil(count / columns), columns, height, **sharing)
        else:
            self.figure, self.axes = _figure_of(ax), [ax]
        for spare in self.axes[count:]:
            spare.remove()
        self.axes = self.axes[:count]
        self.note = f"first {count} of {len(positions)} panels" if len(positions) > count else ""
        if not positions:
            self.axes[0].set_gid(_BLANK)
            self.axes[0].set_axis_off()
            self.axes[0].text(
                0.5, 0.5, "No results", ha="center", color=GREY, transform=self.axes[0].transAxes
            )

    def __iter__(self) -> Iterator[tuple[Axes, xr.Dataset]]:
        for ax, position in zip(self.axes, self.positions, strict=False):
            part = self.data.isel(dict(zip(self.dims, position, strict=True)))
            settings = [self.theme.setting(dim, part[dim].item()) for dim in self.dims]
            crowded = len(", ".join(settings)) > 100 / max(self.columns, 2)
            ax.set_title((",\n" if crowded else ", ").join(settings))
            yield ax, part

    def make_room(self, labels: Sequence[Any]) -> None:
        """For many categories along the horizontal axis, whose slanted names must not squeeze the panels."""
        if len(labels) > 8:
            longest = max(len(self.theme.label(label)) for label in labels)
            self.figure.set_size_inches(PAGE, self.figure.get_figheight() + 0.035 * longest)

    def finish(self, xlabel: str, ylabel: str, title: str | None = None) -> Figure:
        for index, ax in enumerate(self.axes):
            if index + self.columns >= len(self.axes):
                ax.set_xlabel(xlabel)
                ax.tick_params(labelbottom=True)
            if index % self.columns == 0:
                ax.set_ylabel(ylabel)
        if len(self.axes) == 1:
            self.axes[0].set_title(", ".join(filter(None, (title, self.axes[0].get_title(), self.note))))
        elif title or self.note:
            self.figure.suptitle(", ".join(filter(None, (title, self.note))))
        for ax, position in zip(self.axes, self.positions, strict=False):
            if words := tallies.of_cells(self.data.isel(dict(zip(self.dims, position, strict=True)))):
                counts = textwrap.wrap(
                    f"({', '.join(words)})".replace(" ", "\xa0").replace(",\xa0", ", "),
                    48,
                    break_long_words=False,
                )
                ax.set_title(
                    "\n".join(filter(None, (ax.get_title(), *counts))).replace("\xa0", " "), size="small"
                )
        if not self.positions and (words := tallies.of_cells(self.data)):
            self.axes[0].set_gid(f"{_BLANK} ({', '.join(words)})")
            self.axes[0].set_title(", ".join(words))
        legend(self.figure)
        return self.figure


def legend(figure: Figure) -> None:
    """One legend for all panels, below them, where it covers no data."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        found = zip(*ax.get_legend_handles_labels(), strict=True)
        # Matplotlib lists error bars last, but the estimates should come before the curves.
        entries |= {
            label: mark for mark, label in sorted(found, key=lambda e: not isinstance(e[0], Container))
        }
    figure.legends.clear()
    if entries:
        longest = max(len(label) - 4 * label.count("\\") - label.count("$") for label in entries)
        fitting = max(1, int(figure.get_figwidth() / (0.45 + 0.05 * longest)))
        rows = math.ceil(len(entries) / fitting)
        figure.legend(
            list(entries.values()),
            list(entries),
            loc="outside lower center",
            ncols=math.ceil(len(entries) / rows),
        )


def series(
    data: xr.Dataset, name: str | None, theme: Theme
) -> Iterator[tuple[xr.Dataset, str, dict[str, Any]]]:
    """Each series' data, legend entry and look."""
    if name is None or not data[name].ndim:
        known = name is None and "procedure" in data.coords and not data["procedure"].ndim
        yield (
            data,
            "",
            theme.looks([data["procedure"].item()])[0] if known else {"color": "#0072B2", "marker": "o"},
        )
        return
    dim, labels = cells.dimension(data, name), data[name].values.tolist()
    if len(set(labels)) < len(labels):
        raise InputError(f"several entries of {dim} share a value of {name}; use series={dim!r}")
    for index, (label, look) in enumerate(zip(labels, theme.looks(labels), strict=True)):
        yield data.isel({dim: index}), theme.setting(name, label), look


def reference_lines(ax: Axes, values: Any, vertical: bool = False) -> None:
    for value in () if values is None else np.ravel(values):
        (ax.axvline if vertical else ax.axhline)(
            value, color=GREY, linewidth=0.7, linestyle=(0, (4, 2)), zorder=1
        )


def numeric_axis(ax: Axes, which: str, scale: str | None, values: Any = ()) -> None:
    """Set a scale with plain numbers, and tick the design's own values if they are few and well apart."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    values = np.unique(np.asarray(values, dtype=float))
    values = values[np.isfinite(values)]
    if scale is None:
        geometric = len(values) > 2 and values[0] > 0 and values[-1] >= 8 * values[0]
        scale = "log" if geometric and np.diff(values)[-1] > 3 * np.diff(values)[0] else "linear"
    ax.set(**{f"{which}scale": scale})
    if scale == "log":
        low, high = axis.get_data_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if 0 < high < 300 * low else (1,)))
        if 0 < high < 4 * low:
            axis.set_major_locator(MaxNLocator(5))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(NullLocator())
    spots = np.log(values[values > 0]) if scale == "log" else values
    if 0 < len(spots) <= 8 and (len(spots) == 1 or np.diff(spots).min() > 0.08 * np.ptp(spots)):
        axis.set_ticks(values, [f"{value:.3g}" if value % 1 else f"{value:.0f}" for value in values])
    elif len(values) and scale == "linear" and not (values % 1).any():
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def category_axis(ax: Axes, labels: Sequence[str], columns: int) -> None:
    """Name the positions 0, 1, ... on the horizontal axis, slanted if they would touch."""
    every = math.ceil(len(labels) / (50 / max(columns, 2)))
    crowded = len(labels) * (max(map(len, labels)) + 1) > 105 / max(columns, 2)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(0, len(labels), every), labels[::every], **slant)
    ax.set_xlim(-0.5, len(labels) - 0.5)


def _figure_of(ax: Axes) -> Figure:
    figure = ax.figure
    while not isinstance(figure, Figure):
        figure = figure.figure
    return figure
