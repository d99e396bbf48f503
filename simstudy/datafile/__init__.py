"""Tables from text, Parquet and Excel files. What could be misread is refused, with its place."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from simstudy import checks, limits
from simstudy.datafile.cells import Cells, Column, read_cells
from simstudy.datafile.layout import UNNAMED, tabulated
from simstudy.datafile.values import typed_columns
from simstudy.errors import InputError, SettingError, suggest

#: What becomes of a row with a missing input.
Missing = Literal["impute", "drop", "refuse"]

#: Fewer rows than this may count 1, 2, 3, or have one value, by chance.
_FEW_ROWS = 10


class Columns(NamedTuple):
    """A table split by role. The `groups` and `time` columns are not among the inputs `X`.

    `X.attrs["read"]` has the `file`, the reason for each of the `columns_left_out`, and by reason the
    number of `rows_left_out`.
    """

    X: pd.DataFrame
    y: Any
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
    encoding: str | None = None,
) -> pd.DataFrame:
    """The file's table: columns of floats, dates or categories, with NaN in missing cells.

    `sheet` is a name, or a number from 1. `drop` and `categories` name columns, in any letter case.
    `decimal` ("." or ",") and `header` (the row of the column names, from 1; 0 for none) settle an ambiguous
    file. `encoding` goes to pandas.
    """
    cells = tabulated(read_cells(Path(path), sheet, encoding), header)
    unwanted = _find_all(cells, "drop", drop) + [name for name in cells.row_names if name == UNNAMED]
    table = _typed(cells, unwanted, _find_all(cells, "categories", categories), decimal)
    if cells.problems:
        raise cells.error()
    return table.reset_index(drop=True)


def read_columns(
    path: str | os.PathLike[str],
    target: str,
    *,
    groups: str | None = None,
    time: str | None = None,
    event: str | None = None,
    sheet: str | int | None = None,
    drop: Sequence[str] = (),
    inputs: Sequence[str] | None = None,
    categories: Sequence[str] = (),
    decimal: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    missing: Missing = "impute",
) -> Columns:
    """The table of `read_table`, split by column name, without the rows that lack the `target`.

    The inputs are those listed. By default they are the columns without a role, but for row names, row
    counters, and text that differs in most rows. With `missing="impute"` their missing cells stay NaN, for
    `assess` to impute; "drop" leaves out those rows, and "refuse" makes any missing cell an error.
    With `event`, the target is a survival time, and `y` is records of the event and that time.
    """
    checks.choice("missing", missing, get_args(Missing))
    cells = tabulated(read_cells(Path(path), sheet, encoding), header)
    labels, dropped = _find_all(cells, "categories", categories), _find_all(cells, "drop", drop)
    listed = _find_all(cells, "inputs", inputs or ())
    roles: dict[str, str] = {}
    for key, name in {"target": target, "groups": groups, "time": time, "event": event}.items():
        if name is not None or key == "target":
            if (column := _find(cells, key, name)) in (*dropped, *listed, *roles.values()):
                raise SettingError(key, name, "this column is dropped, or has another role already")
            roles[key] = column
    left_out = dict.fromkeys(dropped, "dropped")
    free = [name for name in cells.table.columns if name not in (*roles.values(), *dropped, *listed)]
    left_out |= {name: "not listed" for name in free if inputs is not None}
    left_out |= {name: "row names" for name in free if name in cells.row_names and name not in labels}
    table = _typed(cells, list(left_out), labels, decimal, roles.get("groups"))
    ticks = [
        name
        for name in table
        if (name == roles.get("event") or name not in roles.values())
        and _is_tick(table[name], cells.table[name])
    ]
    table = table.assign(**{str(name): table[name].notna().astype(float) for name in ticks})
    open_columns = [name for name in free if name not in (*left_out, *labels)]
    useless = {name: reason for name in open_columns if (reason := _why_no_input(table[name]))}
    if len(useless) == table.shape[1] - len(roles):  # a lone column 1, 2, 3, ... is the input
        useless = {name: reason for name, reason in useless.items() if table[name].dtype.kind != "f"}
    table = table.drop(columns=list(useless))
    _check_roles(cells, table, roles, missing)
    if cells.problems:
        error = cells.error()
        error.y = table[roles["target"]].dropna() if event is None else None
        raise error
    answers = [roles.pop(key) for key in ("event", "target") if key in roles]
    unanswered = table[answers].isna().any(axis=1)
    incomplete = table.isna().any(axis=1) & ~unanswered & (missing == "drop")
    if unanswered.any() or incomplete.any():
        table = table[~(unanswered | incomplete)]
    table = table.reset_index(drop=True)
    X = table.drop(columns=[*answers, *roles.values()])
    rows = {"no response": int(unanswered.sum()), "missing cells": int(incomplete.sum())}
    X.attrs["read"] = {
        "file": cells.source + ("" if cells.named else ", which has no row of names"),
        "ticked": ticks,
        "columns_left_out": left_out | useless,
        "rows_left_out": {reason: count for reason, count in rows.items() if count},
    }
    y = table[answers[0]] if event is None else table[answers].to_records(index=False)
    return Columns(X, y, **{key: table[name] for key, name in roles.items()})


def _typed(
    cells: Cells, drop: list[str], categories: list[str], decimal: str | None, groups: str | None = None
) -> pd.DataFrame:
    if decimal is not None:
        checks.choice("decimal", decimal, (".", ","))
    kept = replace(cells, table=cells.table.drop(columns=drop))
    table = pd.DataFrame(typed_columns(kept, categories, decimal, groups), copy=False)
    numbers = table.select_dtypes(float)
    last = numbers.iloc[-1]
    telling = len(numbers) > 5 and len(last) > 1 and last.abs().min() > 0
    if telling and np.allclose(numbers.sum() - last, last, rtol=1e-6, atol=0):
        cells.problems.append(f"row {last.name}: it is the sum of the rows above; delete it")
    return table


def _is_tick(column: Column, written: Column) -> bool:
    """One value and blanks, as in a box that is ticked or not. Imputing would make it constant."""
    gaps = column.isna()
    return bool(
        len(column) >= _FEW_ROWS and gaps.any() and column.nunique() == 1 and (written[gaps] == "").all()
    )


def _why_no_input(column: Column) -> str:
    if column.isna().all():
        return "empty"
    if column.dtype.kind == "f" and len(column) >= _FEW_ROWS:
        return "counts the rows" if column.iloc[0] in (0, 1) and (np.diff(column) == 1).all() else ""
    if _mostly_distinct(column):
        return f"{len(column.cat.categories)} different texts; see `groups` and `categories`"
    return ""


def _mostly_distinct(column: Column) -> bool:
    return column.dtype == "category" and len(column.cat.categories) > max(20, len(column) / 2)


def _check_roles(cells: Cells, table: pd.DataFrame, roles: dict[str, str], missing: Missing) -> None:
    for name, column in ((str(name), column) for name, column in table.items()):
        if column.dtype.kind in "mM" and name != roles.get("time"):
            cells.problems.append(f"column {name!r} holds dates or durations; name it as `time` or in `drop`")
        guides_splits = name in (roles.get("groups"), roles.get("time"))
        if missing == "refuse" or (guides_splits and missing == "impute"):
            others = "'drop'" if guides_splits else "'impute' or 'drop'"
            rule = f"is missing. Fill in or delete such rows, or set `missing` to {others}"
            cells.object_to(cells.table[name], column.isna(), rule)
    if "time" in roles and table[roles["time"]].dtype == "category":
        cells.problems.append(
            f"column {roles['time']!r} must hold numbers, or dates such as 2024-01-31, to be `time`"
        )
    if "event" in roles and table[roles["target"]].dtype.kind != "f":
        cells.problems.append(f"column {roles['target']!r} must hold numbers, to be the time to an event")
    if _mostly_distinct(y := table[roles["target"]]):
        cells.problems.append(f"column {y.name!r} has {y.nunique()} different texts, too many to be classes")
    if table.shape[1] == len(roles):
        cells.problems.append("no column is left as an input")
    coded = table.drop(columns=roles.get("groups", [])).select_dtypes("category")
    try:
        limits.check_levels({name: len(coded[name].cat.categories) for name in coded.columns}, len(table))
    except InputError as error:
        cells.problems.append(str(error))


def _find_all(cells: Cells, key: str, names: Iterable[str] | str) -> list[str]:
    return [_find(cells, key, name) for name in (names if checks.is_list(names) else [names])]


def _find(cells: Cells, key: str, name: object) -> str:
    columns = list(cells.table.columns)
    wanted = " ".join(str(name).split())
    matches = [wanted] if wanted in columns else [c for c in columns if c.casefold() == wanted.casefold()]
    if len(matches) != 1:
        numbered = "" if cells.named else " (its first row is taken as data; `header=1` makes it the names)"
        raise SettingError(
            key, name, f"is not a column of {cells.source}{numbered}; {suggest(name, columns)}"
        )
    return matches[0]
