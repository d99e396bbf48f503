"""The cells of a file, as pandas parses them."""

import bz2
import csv
import gzip
import lzma
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from simstudy import limits
from simstudy.errors import InputError, SettingError, suggest

Column: TypeAlias = "pd.Series[Any]"

TEXT = pd.StringDtype("pyarrow")
SPACES = r"\s+"

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_OTHER_PROGRAMS = {
    ".dta": "Stata",
    ".sav": "SPSS",
    ".sas7bdat": "SAS",
    ".xpt": "SAS",
    ".rds": "R",
    ".rda": "R",
    ".rdata": "R",
}
_CELLS_AT_ONCE = 500_000


@dataclass
class Cells:
    """The rows are numbered as in the file."""

    source: str
    #: Stripped text, "" where empty. A Parquet file's typed columns stand as they are.
    table: pd.DataFrame
    #: That of a text file. The other formats write their numbers as a comma-separated file does.
    separator: str = ","
    #: A workbook's typed numbers, NaN in its other cells.
    numbers: pd.DataFrame | None = None
    #: The number of cells written in each row of a text file, if any row may be short.
    widths: "Column | None" = None
    named: bool = False
    #: The columns that only name the rows.
    row_names: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def object_to(self, column: Column, broken: Column, rule: str) -> None:
        """Note a problem at the first of the `broken` cells, if there are any."""
        if broken.any():
            row: Any = broken.idxmax()
            others = int(broken.sum()) - 1
            cell = "the cell" if pd.isna(column[row]) or column[row] == "" else repr(str(column[row])[:40])
            more = f" (and {others} more)" if others else ""
            self.problems.append(f"row {row}{more}, column {column.name!r}: {cell} {rule}")

    def error(self) -> "FileError":
        if len(self.problems) == 1:
            return FileError(f"{self.source}, {self.problems[0]}")
        return FileError("\n  ".join([f"{self.source} has {len(self.problems)} problems:", *self.problems]))


class FileError(InputError):
    """All the problems of a file. `y` is its response, if that could be read."""

    y: Any = None


def read_cells(path: Path, sheet: str | int | None, encoding: str | None) -> Cells:
    path, suffix = path.expanduser(), path.suffix.lower()
    if not path.is_file():
        raise SettingError("path", str(path), "no such file")
    if suffix in _OTHER_PROGRAMS:
        raise InputError(f"{path} is a file of {_OTHER_PROGRAMS[suffix]}; save it as CSV or Parquet there")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise SettingError("sheet", sheet, f"applies to workbooks only, and {path} is none")
    if encoding is not None and suffix in (*_WORKBOOKS, *_PARQUET):
        raise SettingError("encoding", encoding, f"applies to text files only, and {path} is none")
    try:
        limits.check_data_size(path, _unpacked_size(path, suffix))
        if suffix in _PARQUET:
            return _parquet(path)
        return _worksheet(path, sheet) if suffix in _WORKBOOKS else _delimited(path, encoding)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text; give its `encoding`, such as cp1252 or utf-16"
        ) from None
    except Exception as error:  # each reader has exceptions of its own for a damaged file
        raise InputError(f"{path} cannot be read as a table: {str(error).strip()}") from error


def matches(column: Column, pattern: str, case: bool = True) -> Column:
    """Which cells are wholly of this pattern. Before 2.3.3, pandas anchors `a|b` only within brackets."""
    return column.str.fullmatch(f"(?:{pattern})", case=case).astype(bool)


def _unpacked_size(path: Path, suffix: str) -> int:
    if suffix in _PARQUET:
        from pyarrow.parquet import read_metadata

        metadata = read_metadata(path)
        return int(max(path.stat().st_size, 8 * metadata.num_rows * metadata.num_columns))
    if suffix in _UNPACKERS:
        with _UNPACKERS[suffix](path) as file:
            return int(file.seek(int(limits.most_data_bytes()) + 1))
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    return path.stat().st_size


def _parquet(path: Path) -> Cells:
    table = pd.read_parquet(path)
    index = [str(name) for name in table.index.names if name is not None]
    table = (table.reset_index(index) if index else table).rename(columns=str)
    others = table.select_dtypes(exclude=["number", "category", "datetime", "datetimetz"]).columns
    table[others] = _stripped(table[others])
    return Cells(str(path), _numbered(table), named=True, row_names=index)


def _worksheet(path: Path, sheet: str | int | None) -> Cells:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles, not values
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    # A sheet of notes, with one row or column, cannot be the table.
    names = [name for name in sheets if sheet is not None or min(sheets[name].shape) > 1]
    if sheet is None and len(names) > 1:
        raise InputError(f"{path} has the sheets {', '.join(map(repr, names))}; choose one with `sheet`")
    known = {str(number): name for number, name in enumerate(names, 1)} | {n.casefold(): n for n in names}
    if sheet is not None and str(sheet).casefold() not in known:
        raise SettingError("sheet", sheet, f"is not a sheet of {path}; {suggest(sheet, names)}")
    grid = _numbered(sheets[known[str(sheet or 1).casefold()]] if names else pd.DataFrame())
    numbers = grid.where(grid.map(lambda cell: type(cell) in (int, float))).astype(float)
    return Cells(str(path), _stripped(grid), numbers=numbers)


def _delimited(path: Path, encoding: str | None) -> Cells:
    options: dict[str, Any] = {"encoding": encoding, "na_filter": False, "skip_blank_lines": False}
    by_line: Any = options | {"sep": "\x1f", "names": [0], "dtype": object, "quoting": csv.QUOTE_NONE}
    separator, width = _separator(path, pd.read_csv(path, nrows=200, **by_line)[0].tolist())
    options |= {"sep": separator, "names": range(width), "dtype": TEXT, "skipinitialspace": True}
    with pd.read_csv(path, chunksize=max(1000, _CELLS_AT_ONCE // width), **options) as chunks:
        cells = Cells(str(path), _numbered(pd.concat(map(_stripped, chunks))), separator)
    for _, column in cells.table.items():
        spread = column[column.str.contains("\n", regex=False)]
        for row in spread.index[
            spread.str.count(SPACES if separator == SPACES else f"[{separator}]") >= width - 1
        ]:
            raise InputError(f"{path}, row {row}: a quotation mark is not closed, and swallows further rows")
    if (cells.table[width - 1] == "").any():  # pandas fills a short row without a trace
        with pd.read_csv(path, chunksize=10_000, **by_line) as chunks:
            rows = _split((line for chunk in chunks for line in chunk[0]), separator)
            cells.widths = pd.Series(dict(enumerate(map(len, rows), 1)))
    return cells


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACES:
        lines, separator = (" ".join(line.split()) for line in lines), " "
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(path: Path, lines: list[str]) -> tuple[str, int]:
    """The one that splits the most lines alike, and the most cells that it makes of any."""
    rows = {mark: list(_split(lines, mark)) for mark in [*"\t;,|", SPACES]}
    if any(cell.endswith(tuple(",;|")) for row in rows[SPACES][-1:] for cell in row):
        del rows[SPACES]

    def alike(mark: str) -> int:
        return max(Counter(len(row) for row in rows[mark] if len(row) > 1).values(), default=0)

    # Decimal commas can tie with the separator, and so can spaces within cells: the earlier one wins.
    if not alike(separator := max(rows, key=alike)):
        raise InputError(f"{path} has no columns separated by commas, semicolons, tabs or spaces")
    return separator, max(map(len, rows[separator]))


def _stripped(grid: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: x.astype(TEXT).fillna("").str.strip() for name, x in grid.items()})


def _numbered(grid: pd.DataFrame) -> pd.DataFrame:
    return grid.set_axis(range(1, len(grid) + 1))
