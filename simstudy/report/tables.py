"""Tables of "estimate (MCSE)" in LaTeX, Markdown and CSV."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from simstudy.analysis import MEASURES, cells, tallies
from simstudy.report import text
from simstudy.report.lines import KEY, summarised

_HEADINGS = {
    "procedure": "Method",
    "model": "Model",
    "loss": "Loss",
    "scenario": "Scenario",
    "measure": "Measure",
    KEY: "",
}


@dataclass(frozen=True)
class Table:
    """A table of plain text, as `table` makes it.

    Args:
        header: The headings of the columns.
        rows: The cells, row by row.
        stubs: How many of the first columns label the rows. They are set left, and the others right.
        note: A line below the table, such as its level and target. CSV leaves it out.
    """

    header: list[str]
    rows: list[list[str]]
    stubs: int = 1
    note: str = ""

    def latex(self) -> str:
        """The table in LaTeX. A character that pdflatex cannot set appears as its code point.

        Returns:
            A `tabular` for the booktabs package.
        """
        header, *body = (" & ".join(map(text.latex, row)) + r" \\" for row in (self.header, *self.rows))
        columns = "l" * self.stubs + "r" * (len(self.header) - self.stubs)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
        note = (
            [rf"\multicolumn{{{len(self.header)}}}{{l}}{{{text.latex(self.note)}}} \\"] if self.note else []
        )
        return "\n".join([*lines, r"\bottomrule", *note, r"\end{tabular}", ""])

    def markdown(self) -> str:
        """The table in Markdown, which is also how it prints.

        Returns:
            A pipe table, with the markup in its cells escaped.
        """
        header, *body = ([text.markdown(cell) for cell in row] for row in (self.header, *self.rows))
        rule = [":--"] * self.stubs + ["--:"] * (len(self.header) - self.stubs)
        note = f"\n{text.markdown(self.note)}\n" if self.note else ""
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body)) + note

    def csv(self) -> str:
        """The table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.

        Returns:
            The header and the rows, a line each.
        """
        return text.csv_text([self.header, *self.rows])

    def __str__(self) -> str:
        return self.markdown()


def table(
    estimates: Any,
    rows: str | Sequence[str] = (),
    columns: str | Sequence[str] | None = None,
    names: Mapping[Any, str] | None = None,
) -> Table:
    """A table whose cells read "estimate (MCSE)", rounded as by `with_mcse`.

    Args:
        estimates: A `MonteCarlo` estimate, an exact DataArray, a dict of them, or the result of `summarize`,
            `contrast` or `selection`. A DataFrame is shown as it is, whatever `rows` and `columns` say.
        rows: One or more dimensions that label the rows first. Any others that do not run across follow.
        columns: One or more dimensions that run across: by default the dict's keys, the measures, or the last
            dimension.
        names: Display names for labels and coordinates.

    Returns:
        The table. Rows and columns of estimates that have no value at all are left out, unless their
        replicates were lost. A tally, such as that of lost replicates, gets a column if it is the same along
        each row, and otherwise stands in brackets after each number. A summary's level and target stand
        below.

    Example:
        >>> import xarray as xr
        >>> x = xr.DataArray([[2.0, 4.0, 6.0], [1.0, 1.5, 2.0]], {"n": [20, 40]}, ("n", "replicate"))
        >>> print(table({"Mean": ss.analysis.mean(x)}), end="")
        | n | Mean |
        | :-- | --: |
        | 20 | 4.0 (1.2) |
        | 40 | 1.50 (0.29) |
    """
    shown = {**_HEADINGS, **(names or {})}

    def label(value: Any, dim: str = "") -> str:
        if dim == "measure" and value in MEASURES and value not in shown:
            return MEASURES[value].label
        return (names or {}).get(value, cells.label_text(value))

    if isinstance(estimates, pd.DataFrame):
        frame = estimates if estimates.index.names == [None] else estimates.reset_index()
        numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
        stubs = max((index + 1 for index, each in enumerate(numeric) if not each), default=0)
        body = [[_plain(cell, names or {}) for cell in row] for row in frame.itertuples(index=False)]
        return Table([shown.get(name, str(name)) for name in frame], body, stubs)
    data = summarised(estimates)
    first, top = ([dims] if isinstance(dims, str) else list(dims or ()) for dims in (rows, columns))
    for name in (*first, *top):
        data = data if name in data.dims else cells.along(data, name)
    free = [str(dim) for dim in data.dims if dim not in first]
    top = top or [dim for dim in (KEY, "measure", *free[::-1]) if dim in free][:1]
    if not top:
        data, top = data.expand_dims({"column": ["Estimate (MCSE)"]}), ["column"]
    down = first + [dim for dim in free if dim not in top and data.sizes[dim] > 1]
    shape = [math.prod(data.sizes[dim] for dim in dims) for dims in (down, top)]
    grid = {str(name): x.transpose(*down, ..., *top).values.reshape(shape) for name, x in data.items()}
    filled = (
        ~np.isnan(grid["value"]) | (grid.get("lost_replicates", 0) > 0) | (grid.get("infinite_values", 0) > 0)
    )
    across = np.flatnonzero(filled.any(0)).tolist()
    beside, within = _tallies(grid, filled)

    def heading(value: Any, dim: str) -> str:
        return label(value, dim) if isinstance(value, str) else f"{shown.get(dim, dim)} = {label(value)}"

    headings = list(
        itertools.product(*([heading(each, dim) for each in data[dim].values.tolist()] for dim in top))
    )
    heads = [", ".join(headings[column]) for column in across]
    labels = itertools.product(*([label(each, dim) for each in data[dim].values.tolist()] for dim in down))

    def cell(row: int, column: int) -> str:
        words = tallies.in_words({name: counts[row, column] for name, counts in within.items()})
        return text.with_mcse(grid["value"][row, column], grid["mcse"][row, column]) + text.bracketed(words)

    body = [
        [*stub, *(cell(row, column) for column in across), *(f"{x[row]:.0f}" for x in beside.values())]
        for row, stub in enumerate(labels)
        if filled[row].any()
    ]
    heads += [name.replace("_", " ").capitalize() for name in beside]
    return Table([*(shown.get(dim, dim) for dim in down), *heads], body, len(down), _note(estimates))


def _tallies(grid: Mapping[str, Any], filled: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that are the same along each row, by row; and the others, by cell."""

    def by_row(counts: Any) -> Any:
        most = np.max(counts, axis=1, where=filled, initial=0)
        return most if np.all(counts == most[:, None], where=filled) else None

    given = {name: np.where(filled, np.nan_to_num(grid[name]), 0) for name in tallies.TALLIES if name in grid}
    beside = {name: by_row(counts) for name, counts in given.items() if counts.any()}
    if beside.get("lost_replicates") is not None and "count" in grid:
        beside = {"used_replicates": by_row(np.nan_to_num(grid["count"]))} | beside
    beside = {name: counts for name, counts in beside.items() if counts is not None}
    return beside, {name: counts for name, counts in given.items() if name not in beside}


def _note(estimates: Any) -> str:
    """The target and the level, each if all the estimates that state one agree."""
    given = (
        estimates.values()
        if isinstance(estimates, Mapping) and not isinstance(estimates, xr.Dataset)
        else [estimates]
    )
    stated = [getattr(getattr(each, "parts", each), "attrs", {}) for each in given]
    words = []
    for name, shown in (("target", cells.label_text), ("level", text.percent)):
        if len(values := {each[name] for each in stated if name in each}) == 1:
            words.append(f"{name.capitalize()}: {shown(values.pop())}.")
    return " ".join(words)


def _plain(cell: Any, names: Mapping[Any, str]) -> str:
    if pd.isna(cell):
        return ""
    return text.with_mcse(cell) if isinstance(cell, float) else names.get(cell, str(cell))
