"""Types each column as numbers, dates or categories. A column that is not plainly one of them is refused."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from simstudy.datafile.cells import SPACES, TEXT, Cells, Column, matches

_MINUS, _GAPS = "\u2212", " '\u2019\u00a0\u202f"
_THOUSANDS = {".": "," + _GAPS, ",": "." + _GAPS}
_NUMBER = {
    mark: rf"[-+{_MINUS}]?((\d+|[1-9]\d?\d?([{gaps}]\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    for mark, gaps in _THOUSANDS.items()
}
ANY_NUMBER = "|".join(_NUMBER.values())
MISSING = r"|n/?a|<na>|n\.a\.|nan|nat|null|#.*[!?]|#n/a|[.?]"
#: Among numbers, these too cannot be labels.
_NO_NUMBER = MISSING + r"|none|missing|[-\x{2013}\x{2014}]+"
_DATE = r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d.*)?"
#: With # for each number: amounts, percentages, bounds, measurements, dates and times.
_QUANTITY = r"([^\pL#]*|[A-Z]{1,3}\$ ?|[A-Z]{3}[ \x{a0}]-?)#([ \x{a0}]?[^#.=:\s][^#\s]*)?|#([-/]#[-/]|:)#.*"
_AS_LABELS = "name the column in `categories` if it holds labels, or in `drop`"


def typed_columns(
    cells: Cells, categories: Collection[str], decimal: str | None, groups: str | None = None
) -> dict[str, Column]:
    """Missing cells are NaN. What is wrong with any column is added to the cells' problems."""
    typed: dict[str, Column] = {}
    fitting: dict[str, list[str]] = {}
    for name, column in ((str(name), column) for name, column in cells.table.items()):
        if name in categories or isinstance(column.dtype, pd.CategoricalDtype):
            typed[name] = _as_written(column)
        elif name == groups:
            gaps = matches(column, MISSING, case=False) if column.dtype == TEXT else column.isna()
            typed[name] = _as_written(column[~gaps]).reindex(column.index)
        elif column.dtype != TEXT:
            typed[name] = column if column.dtype.kind in "mM" else column.astype(float)
        elif (found := _numbers(cells, column, decimal)) is not None:
            typed[name], fitting[name] = found
        else:
            typed[name] = _dates_or_labels(cells, column, decimal)
        if typed[name].dtype.kind == "f":
            cells.object_to(column, typed[name].abs() == np.inf, "is infinite. Correct it, or write NA")
    # Other columns never change a number. They only confirm its reading, or leave it in doubt.
    shown = {marks[0] for marks in fitting.values() if len(marks) == 1}
    for name, marks in fitting.items():
        if len(marks) > 1 and shown != {marks[0]}:
            column = cells.table[name]
            rule = "could have decimals or thousands; set `decimal` to '.' or ','"
            cells.object_to(
                column, column.str.contains("[.,]").astype(bool) & _typed(cells, column).isna(), rule
            )
    return typed


def _numbers(cells: Cells, column: Column, decimal: str | None) -> tuple[Column, list[str]] | None:
    """The values, and the decimal marks that fit them, the one in use first; None for other columns.

    No mark is listed where either gives the same values, or where the format settles it.
    """
    if cells.separator == "," and cells.numbers is None and decimal is None:
        with suppress(ValueError):  # the usual column, many times faster
            return column.astype("float64[pyarrow]").astype(float), []
    known = _typed(cells, column)
    text = column[known.isna() & ~matches(column, _NO_NUMBER, case=False)]
    marks = [mark for mark in decimal or ".," if matches(text, _NUMBER[mark]).all()]
    if not marks:
        return None
    if len(marks) > 1 and text.str.contains(",", regex=False).any():
        marks = [".", ","] if cells.separator == "," else [",", "."]
    elif len(marks) > 1 and (
        cells.separator in (",", SPACES) or not text.str.contains(".", regex=False).any()
    ):
        marks = []
    return known.fillna(_floats(text, marks[0] if marks else ".")).rename(str(column.name)), marks


def _typed(cells: Cells, column: Column) -> Column:
    return pd.Series(np.nan, column.index) if cells.numbers is None else cells.numbers[column.name]


def _floats(text: Column, mark: str) -> Column:
    plain = text.str.replace(f"[{_THOUSANDS[mark]}]", "", regex=True).str.replace(",", ".")
    return plain.str.replace(_MINUS, "-").astype("float64[pyarrow]").astype(float)


def _dates_or_labels(cells: Cells, column: Column, decimal: str | None) -> Column:
    text = column[~matches(column, MISSING, case=False)]
    if matches(text, _DATE).all():
        dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.tz_convert(None)
        cells.object_to(text, dates.isna(), "is not a date")
        return dates.reindex(column.index)
    shapes = text.drop_duplicates().str.replace(r"[-+]?\d+([.,]\d+)*|[.,]\d+", "#", regex=True)
    shares = shapes.value_counts(normalize=True)
    usual = shares.index[shares >= 0.5]
    if matches(pd.Series(usual, dtype=TEXT), _QUANTITY).any():
        numbers = max((matches(text, _NUMBER[mark]) for mark in decimal or ".,"), key=lambda m: m.sum())
        rule = "is not a plain number or a date such as 2024-01-31, in a column that seems to hold them"
        stray = ~numbers & ~matches(text, _NO_NUMBER, case=False)
        cells.object_to(text, stray, f"{rule}. Correct it, or {_AS_LABELS}")
        return pd.Series(0.0, column.index)
    return _labels(cells, text).reindex(column.index)


def _labels(cells: Cells, column: Column) -> Column:
    column = column.str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True)
    spellings = column.value_counts().index[::-1]
    keys = spellings.str.normalize("NFKC").str.lower().str.removesuffix(".")
    usual, folded = (
        dict(zip(keys, spellings, strict=True)),
        column.map(dict(zip(spellings, keys, strict=True))),
    )
    labels = folded.map(usual)
    # Yes and YES are one label, but short codes such as the genotypes Aa and aa may be two.
    unclear = ((labels != column) & (column.str.len() < 3) & (folded != "no")).astype(bool)
    cells.object_to(
        column,
        unclear,
        f"differs from another label in case or a full stop alone. Correct it, or {_AS_LABELS}",
    )
    return labels.astype(pd.CategoricalDtype([usual[label] for label in sorted(usual)]))


def _as_written(column: Column) -> Column:
    """Categories, in numerical order if they are all plain whole numbers. Only an empty cell is missing."""
    if column.dtype != TEXT:
        return column.astype("category").cat.remove_unused_categories()
    text = column[column != ""]
    whole = matches(text, r"0|-?[1-9]\d{0,17}").all()
    return text.astype("int64" if whole else object).astype("category").reindex(column.index)
