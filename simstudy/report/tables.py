"""Tables of "estimate (MCSE)" in LaTeX, Markdown and CSV."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis import MEASURES, cells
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
    """

    header: list[str]
    rows: list[list[str]]
    stubs: int = 1

    def latex(self) -> str:
        """The table in LaTeX. A character that pdflatex cannot set appears as its code point.

        Returns:
            A `tabular` for the booktabs package.
        """
        header, *body = (" & ".join(map(text.latex, row)) + r" \\" for row in (self.header, *self.rows))
        columns = "l" * self.stubs + "r" * (len(self.header) - self.stubs)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def markdown(self) -> str:
        """The table in Markdown, which is also how it prints.

        Returns:
            A pipe table, with the markup in its cells escaped.
        """
        header, *body = ([text.markdown(cell) for cell in row] for row in (self.header, *self.rows))
        rule = [":--"] * self.stubs + ["--:"] * (len(self.header) - self.stubs)
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))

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
        The table. Rows and columns of estimates that have no value at all are left out.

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
    value, mcse = (data[name].transpose(*down, ..., *top).values.reshape(shape) for name in ("value", "mcse"))
    filled = ~np.isnan(value)
    across = np.flatnonzero(filled.any(0))

    def heading(value: Any, dim: str) -> str:
        return label(value, dim) if isinstance(value, str) else f"{shown.get(dim, dim)} = {label(value)}"

    headings = list(
        itertools.product(*([heading(each, dim) for each in data[dim].values.tolist()] for dim in top))
    )
    heads = [", ".join(headings[column]) for column in across]
    labels = itertools.product(*([label(each, dim) for each in data[dim].values.tolist()] for dim in down))
    body = [
        [*stub, *(text.with_mcse(value[row, column], mcse[row, column]) for column in across)]
        for row, stub in enumerate(labels)
        if filled[row].any()
    ]
    return Table([*(shown.get(dim, dim) for dim in down), *heads], body, len(down))


def _plain(cell: Any, names: Mapping[Any, str]) -> str:
    if pd.isna(cell):
        return ""
    return text.with_mcse(cell) if isinstance(cell, float) else names.get(cell, str(cell))
