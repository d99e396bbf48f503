"""Tables from CSV, TSV, Parquet and Excel files. What could be misread is refused, with its place."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from simstudy import checks, limits
from simstudy.datafile.cells import Cells, read_cells
from simstudy.datafile.values import typed_columns
from simstudy.errors import InputError, SettingError, suggest


class Columns(NamedTuple):
    """A table split by role. The `groups` and `time` columns are not among the inputs `X`."""

    X: pd.DataFrame
    y: "pd.Series[Any]"
    groups: "pd.Series[Any] | None" = None
    time: "pd.Series[Any] | None" = None


def read_table(
    path: str | os.PathLike[str],
    sheet: str | int | None = None,
    *,
    drop: Sequence[str] = (),
    categories: Sequence[str] = (),
    decimal: str | None = None,
    header: int | None = None,
) -> pd.DataFrame:
    """The file's table with no missing cell: columns of floats, dates or categories.

    `sheet` is a name, or a number from 1. `drop` and `categories` name columns, in any letter case.
    `decimal` ("." or ",") and `header` (the row of the column names, from 1) settle an ambiguous file.
    """
    return _typed(read_cells(Path(path), sheet, header), drop, categories, decimal)


def read_columns(
    path: str | os.PathLike[str],
    target: str,
    *,
    groups: str | None = None,
    time: str | None = None,
    sheet: str | int | None = None,
    drop: Sequence[str] = (),
    categories: Sequence[str] = (),
    decimal: str | None = None,
    header: int | None = None,
) -> Columns:
    """The table of `read_table`, split by column name. Every column without a role is an input."""
    cells = read_cells(Path(path), sheet, header)
    dropped = _find_all(cells, "drop", drop)
    roles: dict[str, str] = {}
    for key, name in {"target": target, "groups": groups, "time": time}.items():
        if name is not None or key == "target":
            column = _find(cells, key, name)
            if column in dropped or column in roles.values():
                raise SettingError(key, name, "this column is dropped, or has another role already")
            roles[key] = column
    labels = _find_all(cells, "categories", categories) + ([roles["groups"]] if "groups" in roles else [])
    table = _typed(cells, dropped, labels, decimal)
    for dated in table.select_dtypes(["datetime", "datetimetz"]):
        if dated != roles.get("time"):
            raise InputError(f"{cells.source}: column {dated!r} holds dates; name it as `time` or in `drop`")
    if "time" in roles and isinstance(table[roles["time"]].dtype, pd.CategoricalDtype):
        raise SettingError("time", time, "must be a column of numbers, or of dates such as 2024-01-31")
    inputs = table.drop(columns=list(roles.values()))
    if inputs.columns.empty:
        raise InputError(f"{cells.source}: no column is left as an input")
    coded = table.drop(columns=roles.get("groups", [])).select_dtypes("category")
    try:
        limits.check_levels({name: len(coded[name].cat.categories) for name in coded.columns}, len(table))
    except InputError as error:
        raise InputError(f"{cells.source}: {error}") from None
    return Columns(inputs, table[roles.pop("target")], **{key: table[name] for key, name in roles.items()})


def _typed(cells: Cells, drop: Sequence[str], categories: Sequence[str], decimal: str | None) -> pd.DataFrame:
    if decimal is not None:
        checks.choice("decimal", decimal, (".", ","))
    labels = _find_all(cells, "categories", categories)
    kept = cells._replace(table=cells.table.drop(columns=_find_all(cells, "drop", drop)))
    return pd.DataFrame(typed_columns(kept, labels, decimal)).reset_index(drop=True)


def _find_all(cells: Cells, key: str, names: Iterable[str] | str) -> list[str]:
    return [_find(cells, key, name) for name in (names if checks.is_list(names) else [names])]


def _find(cells: Cells, key: str, name: object) -> str:
    columns = list(cells.table.columns)
    wanted = " ".join(str(name).split())
    matches = [wanted] if wanted in columns else [c for c in columns if c.casefold() == wanted.casefold()]
    if len(matches) != 1:
        raise SettingError(key, name, f"is not a column of {cells.source}; {suggest(name, columns)}")
    return matches[0]
