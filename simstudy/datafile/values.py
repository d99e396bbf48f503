"""Types each column as numbers, dates or categories. A column that is not plainly one of them is refused."""

from collections.abc import Collection
from typing import Any, NoReturn

import pandas as pd

from simstudy.datafile.cells import Cells, Column, matches
from simstudy.errors import InputError

_MINUS, _GAPS = "\u2212", " '\u2019\u00a0\u202f"
_THOUSANDS = {".": "," + _GAPS, ",": "." + _GAPS}
_NUMBER = {
    mark: rf"[-+{_MINUS}]?((\d+|[1-9]\d?\d?([{gaps}]\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    for mark, gaps in _THOUSANDS.items()
}
_DATE = r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d.*)?"
#: Amounts, percentages, bounds and measurements with units, which must not pass for labels.
_NUMBER_LIKE = r"[^\pL\d]*\d.*|[A-Z]{1,3}\$ ?\d.*|[A-Z]{3}[ \x{a0}]-?\d.*"
_MISSING = r"n/?a|nan|null|#.*[!?]|#n/a|[-.?]"
_AS_LABELS = "name the column in `categories` if it holds labels, or in `drop`"


def typed_columns(cells: Cells, categories: Collection[str], decimal: str | None) -> dict[str, Column]:
    columns = {str(name): column for name, column in cells.table.items()}
    texts = {name: c for name, c in columns.items() if isinstance(c.dtype, pd.StringDtype)}
    for name, column in columns.items():
        missing = column == "" if name in texts else column.isna()
        _refuse(cells, column, missing, "is empty. Fill in or delete such rows, or name the column in `drop`")
    marks = {
        name: [mark for mark in decimal or ".," if matches(column, _NUMBER[mark]).all()]
        for name, column in texts.items()
        if name not in categories
    }
    shown = {fitting[0] for fitting in marks.values() if len(fitting) == 1}
    typed = {}
    for name, column in columns.items():
        if name in categories or isinstance(column.dtype, pd.CategoricalDtype):
            typed[name] = _as_written(column)
        elif name not in texts:
            typed[name] = column.astype(float)
        elif marks[name]:
            typed[name] = _numbers(cells, column, marks[name], shown)
        elif matches(column, _DATE).all():
            typed[name] = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce").dt.tz_convert(
                None
            )
            _refuse(cells, column, typed[name].isna(), "is not a date")
        else:
            typed[name] = _labels(cells, column, decimal)
    return typed


def _numbers(cells: Cells, column: Column, marks: list[str], shown: set[str]) -> Column:
    """`marks` are the decimal marks that fit the column, and `shown` those that other columns prove."""
    if len(marks) > 1 and len(shown) == 1:
        marks = list(shown)
    if len(marks) > 1:
        unclear = column.str.contains("," if cells.point_is_usual and not shown else "[.,]")
        _refuse(cells, column, unclear, "could have decimals or thousands; set `decimal` to '.' or ','")
    plain = column.str.replace(f"[{_THOUSANDS[marks[0]]}]", "", regex=True)
    return plain.str.replace(",", ".").str.replace(_MINUS, "-").astype("float64[pyarrow]").astype(float)


def _labels(cells: Cells, column: Column, decimal: str | None) -> Column:
    missing = matches(column, _MISSING, case=False)
    _refuse(cells, column, missing, f"marks a missing value. Fill in or delete such rows, or {_AS_LABELS}")
    if matches(column, _NUMBER_LIKE).any():
        numbers = max((matches(column, _NUMBER[mark]) for mark in decimal or ".,"), key=lambda m: m.sum())
        rule = "is not a plain number or a date such as 2024-01-31, in a column that seems to hold them"
        _refuse(cells, column, ~numbers, f"{rule}. Correct it, or {_AS_LABELS}")
    column = column.str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True)
    folded = column.str.lower()
    if folded.nunique() > max(20, len(column) / 2):
        _fail(cells, column, column.index[0], f"is one of {folded.nunique()} different texts; {_AS_LABELS}")
    spellings = column.value_counts().index[::-1]
    usual = dict(zip(spellings.str.lower(), spellings, strict=True))
    labels = folded.map(usual)
    # Yes and YES are one label, but short codes such as the genotypes Aa and aa may be two.
    unclear = (labels != column) & (column.str.len() < 3) & (folded != "no")
    _refuse(cells, column, unclear, f"differs from another label in case alone. Correct it, or {_AS_LABELS}")
    return labels.astype(pd.CategoricalDtype([usual[label] for label in sorted(usual)]))


def _as_written(column: Column) -> Column:
    """Categories, in numerical order if they are all plain whole numbers."""
    if isinstance(column.dtype, pd.StringDtype):
        whole = matches(column, r"0|-?[1-9]\d{0,17}").all()
        column = column.astype("int64" if whole else object)
    return column.astype("category").cat.remove_unused_categories()


def _refuse(cells: Cells, column: Column, broken: Column, rule: str) -> None:
    if broken.any():
        _fail(cells, column, broken.idxmax(), rule, others=int(broken.sum()) - 1)


def _fail(cells: Cells, column: Column, row: Any, rule: str, others: int = 0) -> NoReturn:
    more = f" (and {others} more)" if others else ""
    cell = "the cell" if pd.isna(column[row]) or column[row] == "" else repr(column[row][:40])
    raise InputError(f"{cells.source}, row {row}{more}, column {column.name!r}: {cell} {rule}")
