"""Tables of "estimate (MCSE)" in LaTeX, Markdown and CSV."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import xarray as xr

from simstudy import checks
from simstudy.analysis import MEASURES, cells, tallies
from simstudy.names import SCENARIO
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


@dataclass(frozen=True, repr=False)
class Table:
    """A table of plain text, as `table` makes it.

    Args:
        header: The headings of the columns.
        rows: The cells, row by row.
        stubs: How many of the first columns label the rows. They are set left, and the others right.
        note: A line below the table, such as its level and target. CSV leaves it out.
        levels: For headings of several parts, each column's parts from the top down. LaTeX and HTML span a
            part over the columns that share it, and the other formats join the parts as in `header`.
    """

    header: list[str]
    rows: list[list[str]]
    stubs: int = 1
    note: str = ""
    levels: Sequence[Sequence[str]] = ()

    @property
    def head(self) -> list[list[tuple[str, int]]]:
        """The rows of headings, each with the number of columns that it spans."""
        depth = max(map(len, self.levels), default=1)
        columns = [("",) * (depth - len(parts)) + tuple(parts) for parts in self.levels or zip(self.header)]
        spans = [
            [(key[-1], len(list(run))) for key, run in itertools.groupby(x[: row + 1] for x in columns)]
            for row in range(depth - 1)
        ]
        return [*spans, [(parts[-1], 1) for parts in columns]]

    def latex(self) -> str:
        """The table in LaTeX. A character that pdflatex cannot set appears as its code point.

        Returns:
            A `tabular` for the booktabs package.
        """
        *spanning, last = self.head
        header, *body = (
            " & ".join(map(text.latex, row)) + r" \\" for row in ([x for x, _ in last], *self.rows)
        )
        columns = "l" * self.stubs + "r" * (len(self.header) - self.stubs)
        lines = [
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *map(_spanning, spanning),
            header,
            r"\midrule",
            *body,
        ]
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

    def html(self, most_rows: int = 300) -> str:
        """The table in HTML, which is how a notebook shows it.

        Args:
            most_rows: Further rows are left out, and counted below the table.

        Returns:
            A `table` element, with its note.
        """
        return template("table.html").render(table=self, limit=most_rows)

    def __repr__(self) -> str:
        return self.markdown()

    def _repr_html_(self) -> str:
        return self.html()


def template(name: str) -> jinja2.Template:
    source = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)


def _spanning(row: list[tuple[str, int]]) -> str:
    ends = list(itertools.accumulate(width for _, width in row))
    cells = [rf"\multicolumn{{{width}}}{{c}}{{{text.latex(name)}}}" for name, width in row]
    rules = [
        rf"\cmidrule(lr){{{end - width + 1}-{end}}}"
        for (name, width), end in zip(row, ends, strict=True)
        if name
    ]
    return " & ".join(cells) + " \\\\\n" + "".join(rules)


def table(
    estimates: Any,
    rows: str | Sequence[str] = (),
    columns: str | Sequence[str] | None = None,
    names: Mapping[Any, str] | None = None,
    *,
    percent: bool | Collection[str] = False,
    digits: int | Mapping[str, int] | None = None,
) -> Table:
    """A table whose cells read "estimate (MCSE)", rounded as by `with_mcse`.

    Args:
        estimates: A `MonteCarlo` estimate, an exact DataArray, a dict of them, or the result of `summarize`,
            `contrast` or `selection`. A DataFrame is shown as it is, whatever `rows` and `columns` say.
        rows: One or more coordinates that label the rows first. Whatever else tells them apart follows.
        columns: One or more coordinates that run across, the first spanning the others: by default the dict's
            keys, the measures, or the last dimension.
        names: Display names for labels and coordinates.
        percent: The measures, keys of the dict or columns of the frame to show as percentages. True is every
            measure that is a share or a relative one, or without measures, all but a frame's integers.
        digits: The number of decimals, or that for some of these; by default two digits of the MCSE.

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
        labelling = max((index + 1 for index, each in enumerate(numeric) if not each), default=0)
        # True and a single number apply to the columns of floats, not to labels and counts.
        numbers = [name for name, each in zip(frame, numeric, strict=True) if each]
        floats = [name for name, column in frame.items() if column.dtype.kind == "f"]
        options = _options(numbers, floats, floats, percent, digits)
        body = [
            [_plain(cell, names or {}, options.get(name, {})) for name, cell in zip(frame, row, strict=True)]
            for row in frame.itertuples(index=False)
        ]
        return Table([shown.get(name, str(name)) for name in frame], body, labelling)
    data = summarised(estimates)
    data = data.drop_vars(tallies.COORDINATES, errors="ignore")
    first, top = ([dims] if isinstance(dims, str) else list(dims or ()) for dims in (rows, columns))
    # Every coordinate by cell, in the order of the cells.
    flat = {str(x): cells.spread(y, data.sizes).ravel() for x, y in data.items()}
    filled = (
        ~np.isnan(flat["value"]) | (flat.get("lost_replicates", 0) > 0) | (flat.get("infinite_values", 0) > 0)
    )
    down, top = _arranged(data, first, top, filled)
    (row, stubs), (column, heads) = (_positions(data, side, filled) for side in (down, top))
    grid = {name: np.full((len(stubs), len(heads)), np.nan) for name in (*flat, "cell")}
    for name, values in (flat | {"cell": np.arange(len(filled))}).items():
        grid[name][row, column] = values[filled]
    beside, within = _tallies(grid, ~np.isnan(grid["cell"]))
    formats = _formats(data, percent, digits)

    def cell(at: tuple[int, int]) -> str:
        if np.isnan(grid["cell"][at]):
            return "n/a"
        words = tallies.in_words({name: counts[at] for name, counts in within.items()})
        return text.with_mcse(
            grid["value"][at], grid["mcse"][at], **formats[int(grid["cell"][at])]
        ) + text.bracketed(words)

    def heading(value: Any, name: str) -> str:
        return label(value, name) if isinstance(value, str) else f"{shown.get(name, name)} = {label(value)}"

    body = [
        [
            *map(label, stub, down),
            *(cell((i, j)) for j in range(len(heads))),
            *(f"{x[i]:.0f}" for x in beside.values()),
        ]
        for i, stub in enumerate(stubs)
    ]
    levels = [
        *([shown.get(name, name)] for name in down),
        *(list(map(heading, each, top)) or ["Estimate (MCSE)"] for each in heads),
        *([name.replace("_", " ").capitalize()] for name in beside),
    ]
    return Table([", ".join(each) for each in levels], body, len(down), _note(estimates), levels)


def _arranged(data: xr.Dataset, first: list[str], top: list[str], filled: Any) -> tuple[list[str], list[str]]:
    """The coordinates down and across: those asked for, and as many more as tell the cells apart."""
    asked = [cells.coordinate(data, name) for name in (*first, *top)]
    free = [str(dim) for dim in data.dims if not any(each.dims == (dim,) for each in asked)]
    # A design's rows are known by their settings, unless they have names.
    numbered = SCENARIO in data.dims and data[SCENARIO].dtype.kind in "iu"
    across = [
        dim for dim in (KEY, "measure", *free[::-1]) if dim in free and not (numbered and dim == SCENARIO)
    ]
    top, down = top or across[:1], list(first)
    for dim in (str(dim) for dim in data.dims if dim not in (*first, *top) and data.sizes[dim] > 1):
        settings = cells.settings_along(data, dim) if numbered and dim == SCENARIO else []
        for name in (*settings, dim):
            if name not in (*down, *top) and not _tell_apart(data, dim, [*down, *top], filled):
                down.append(name)
    return down, top


def _tell_apart(data: xr.Dataset, dim: str, names: list[str], filled: Any) -> bool:
    """Whether these coordinates differ between any two entries of a dimension that have values."""
    along = [name for name in names if data[name].dims == (dim,)]
    used = filled.reshape(list(data.sizes.values())).any(
        tuple(i for i, x in enumerate(data.sizes) if x != dim)
    )
    return (
        bool(along) and not pd.DataFrame({name: data[name].values[used] for name in along}).duplicated().any()
    )


def _positions(data: xr.Dataset, names: list[str], filled: Any) -> tuple[Any, list[list[Any]]]:
    """For each cell with a value its row, or its column, and the labels of those."""
    codes, labels = [np.zeros(filled.sum(), dtype=int)], []
    for name in names:
        held = data[name]
        rising = name not in data.dims and held.dtype.kind in "iuf"
        code, values = pd.factorize(held.values.ravel(), sort=rising, use_na_sentinel=False)
        codes.append(cells.spread(held.copy(data=code.reshape(held.shape)), data.sizes).ravel()[filled])
        labels.append(values.tolist())
    distinct, position = np.unique(np.column_stack(codes), axis=0, return_inverse=True)
    return position.ravel(), [
        [each[at] for each, at in zip(labels, row[1:], strict=True)] for row in distinct
    ]


def _formats(
    data: xr.Dataset, percent: bool | Collection[str], digits: int | Mapping[str, int] | None
) -> Any:
    """For each cell, the options of `with_mcse`."""
    kind = next((name for name in (KEY, "measure") if name in data.coords), None)
    labels = xr.DataArray("") if kind is None else data[kind]
    known = labels.values.ravel().tolist()
    shares = [x for x in known if kind != "measure" or x not in MEASURES or MEASURES[x].share]
    options = _options(known, shares, known, percent, digits)
    by_label = np.array([options.get(x, {}) for x in known]).reshape(labels.shape)
    return cells.spread(labels.copy(data=by_label), data.sizes).ravel()


def _options(
    known: list[Any],
    shares: list[Any],
    rounded: list[Any],
    percent: bool | Collection[str],
    digits: int | Mapping[str, int] | None,
) -> dict[Any, dict[str, Any]]:
    """Those of `with_mcse`, by label. `percent=True` stands for `shares`, and one `digits` for `rounded`."""
    if isinstance(percent, bool):
        percent = shares if percent else []
    if not isinstance(digits, Mapping):
        digits = {} if digits is None else dict.fromkeys(rounded, digits)
    options: dict[Any, dict[str, Any]] = {}
    for label in [percent] if isinstance(percent, str) else percent:
        options[checks.choice("percent", label, known)] = {"percent": True}
    for label, places in digits.items():
        options.setdefault(checks.choice("digits", label, known), {})["digits"] = checks.whole(
            "digits", places
        )
    return options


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
    """The target, the level and the like, each if all the estimates that state one agree."""
    given = (
        estimates.values()
        if isinstance(estimates, Mapping) and not isinstance(estimates, xr.Dataset)
        else [estimates]
    )
    stated = [getattr(getattr(each, "parts", each), "attrs", {}) for each in given]
    words = []
    for name, shown in (
        ("variable", str),
        ("target", cells.label_text),
        ("level", text.percent),
        ("wild", str),
        ("controls", str),
    ):
        if len(values := {each[name] for each in stated if name in each}) == 1:
            words.append(f"{name.capitalize()}: {shown(values.pop())}.")
    return " ".join(words)


def _plain(cell: Any, names: Mapping[Any, str], options: Mapping[str, Any]) -> str:
    if pd.isna(cell):
        return ""
    if options or isinstance(cell, float):
        return text.with_mcse(float(cell), **options)
    return names.get(cell, str(cell))
