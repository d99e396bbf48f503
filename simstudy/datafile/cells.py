"""Finds the table in a file: its column names and its cells, not yet typed."""

import csv
import itertools
import warnings
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from simstudy import checks, limits
from simstudy.errors import InputError, SettingError, suggest

Column: TypeAlias = "pd.Series[Any]"

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TEXT = pd.StringDtype("pyarrow")


class Cells(NamedTuple):
    source: str
    #: Stripped text ("" where empty), or numbers from a typed format. The index is the row in the file.
    table: pd.DataFrame
    #: Whether the format makes 1.234 a decimal number when nothing else in the file tells.
    point_is_usual: bool


def read_cells(path: Path, sheet: str | int | None, header: int | None) -> Cells:
    path, suffix = path.expanduser(), path.suffix.lower()
    if not path.is_file():
        raise SettingError("path", str(path), "no such file")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise SettingError("sheet", sheet, f"applies to workbooks only, and {path} is none")
    try:
        limits.check_data_size(path, _unpacked_size(path, suffix))
        if suffix in _PARQUET:
            return Cells(str(path), _parquet(path), True)
        grid, separator = (_worksheet(path, sheet), ",") if suffix in _WORKBOOKS else _delimited(path)
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it with the encoding UTF-8") from None
    except Exception as error:  # each reader has exceptions of its own for a damaged file
        raise InputError(f"{path} cannot be read as a table: {str(error).strip()}") from error
    return Cells(str(path), _below_header(str(path), _stripped(grid), header), separator == ",")


def matches(column: Column, pattern: str, case: bool = True) -> Column:
    """Which cells are wholly of this pattern. Before 2.3.3, pandas anchors `a|b` only within brackets."""
    return column.str.fullmatch(f"(?:{pattern})", case=case)


def _unpacked_size(path: Path, suffix: str) -> int:
    if suffix in _PARQUET:
        from pyarrow.parquet import read_metadata

        metadata = read_metadata(path)
        return int(max(path.stat().st_size, 8 * metadata.num_rows * metadata.num_columns))
    if suffix in _WORKBOOKS and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    return path.stat().st_size


def _parquet(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    table = table.reset_index(drop=table.index.names == [None]).rename(columns=str)
    others = table.select_dtypes(exclude=["number", "category"]).columns
    table[others] = _stripped(table[others])
    return table.set_axis(range(1, len(table) + 1))


def _worksheet(path: Path, sheet: str | int | None) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles, not values
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    # A sheet of notes, with one row or column, cannot be the table.
    names = [name for name in sheets if sheet is not None or min(sheets[name].shape) > 1]
    if sheet is None:
        if len(names) > 1:
            raise InputError(f"{path} has the sheets {', '.join(map(repr, names))}; choose one with `sheet`")
        return sheets[names[0]] if names else pd.DataFrame()
    known = {str(number): name for number, name in enumerate(names, 1)} | {n.casefold(): n for n in names}
    if str(sheet).casefold() not in known:
        raise SettingError("sheet", sheet, f"is not a sheet of {path}; {suggest(sheet, names)}")
    return sheets[known[str(sheet).casefold()]]


def _delimited(path: Path) -> tuple[pd.DataFrame, str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(itertools.islice(file, 200))
    widths = {
        separator: [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
        for separator in "\t;,|"
    }
    # The separator splits the most rows alike. Decimal commas can tie with it, so the comma comes late.
    separator = max(widths, key=lambda s: max(Counter(w for w in widths[s] if w > 1).values(), default=0))
    if max(widths[separator], default=0) < 2:
        raise InputError(f"{path} has no columns separated by commas, semicolons or tabs")
    grid = pd.read_csv(
        path,
        sep=separator,
        names=range(max(widths[separator])),
        dtype=_TEXT,
        encoding="utf-8-sig",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    for _, column in grid.items():
        spread = column[column.str.contains("\n", regex=False)]
        for row in spread.index[spread.str.count(f"[{separator}]") >= grid.shape[1] - 1]:
            raise InputError(
                f"{path}, row {row + 1}: a quotation mark is not closed, and swallows further rows"
            )
    return grid, separator


def _stripped(grid: pd.DataFrame) -> pd.DataFrame:
    text = grid.astype(_TEXT).fillna("")
    return pd.DataFrame({name: column.str.strip() for name, column in text.items()})


def _below_header(source: str, grid: pd.DataFrame, header: int | None) -> pd.DataFrame:
    grid = grid.set_axis(range(1, len(grid) + 1))
    if header is not None:
        grid = grid.loc[checks.whole("header", header, least=1) :]
    filled = grid != ""
    counts = filled.sum(axis=1)
    if header is None and counts.any() and counts.median() > 2:
        grid = grid.loc[(counts > 1).idxmax() :]  # a lone cell above a wider table is its title
        filled = filled.loc[grid.index]
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(grid) < 2:
        raise InputError(f"{source} has no rows of data below a row of column names")
    names, table = [" ".join(name.split()) for name in grid.iloc[0]], grid.iloc[1:]
    if not names[0] and _numbers_the_rows(table.iloc[:, 0].tolist()):
        names, table = names[1:], table.iloc[:, 1:]
    _check_names(f"{source}, row {grid.index[0]}", names, sure=header is not None)
    last = matches(table.iloc[-1], r"(grand )?(totals?|sum|mean|average):?", case=False)
    for _, column in table.loc[:, last].items():
        if (column == column.iloc[-1]).sum() == 1:
            raise InputError(f"{source}, row {table.index[-1]}: {column.iloc[-1]!r} is a summary; delete it")
    return table.set_axis(names, axis=1)


def _numbers_the_rows(cells: list[str]) -> bool:
    """R and pandas save their row numbers as a first column without a name."""
    return any(cells == [str(row + start) for row in range(len(cells))] for start in (0, 1))


def _check_names(place: str, names: list[str], sure: bool) -> None:
    elsewhere = "If the column names are in another row, give its number as `header`"
    if "" in names:
        raise InputError(f"{place}: column {names.index('') + 1} of the table has no name. {elsewhere}")
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {name!r}. {elsewhere}")
    if not sure and any(set(name) <= set("0123456789+-.,") for name in names):
        raise InputError(
            f"{place} has numbers where column names should be. Add a row of names, "
            "or if these are the names, give the row's number as `header`"
        )
