"""The cells of a job: a grid crossed with a table, with derived settings, less those that are excluded."""

import ast
import inspect
import json
import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from numbers import Real
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from simstudy import checks, limits
from simstudy.engine.grid import Grid, coordinate, identity, require_free
from simstudy.errors import SettingError
from simstudy.names import EXCLUDED, SCENARIO
from simstudy.settings import parameters, without_noise

#: An expression for pandas' `eval`, or a function whose arguments name settings.
Formula = str | Callable[..., Any]
Settings = dict[str, Any]
#: As Python and R write one into a file.
_LIST = r"\[.*\]|c\(.*\)|\(.*,.*\)"


class Layout:
    """Iterating gives the position and the settings of each cell that is not excluded, in C order.

    `defaults` has the settings that hold unless a cell gives another value. They fill the design's empty
    cells, and formulas can read them.

    Attributes:
        origins: For each setting, the argument that gave it.
        read: The settings that `derive` or `where` reads.
    """

    def __init__(
        self,
        grid: Grid,
        design: Any = None,
        derive: Mapping[str, Formula] | None = None,
        where: Formula | None = None,
        taken: Collection[str] = (),
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        self.grid, self.read = grid, set[str]()
        self.origins = dict.fromkeys(grid.axes, grid.key)
        self._dims = {name: [name] for name in grid.axes}
        self.sizes = {name: len(values) for name, values in grid.axes.items()}
        self._defaults = dict(defaults or {})
        rows, self._labels = ([{}], []) if design is None else _table(design, self._defaults)
        columns = list({name: None for row in rows for name in row})
        self._gaps = [{name for name in columns if _is_gap(row.get(name, math.nan))} for row in rows]
        rows = [
            {
                x: (self._defaults if x in gaps else row)[x]
                for x in columns
                if x not in gaps or x in self._defaults
            }
            for row, gaps in zip(rows, self._gaps, strict=True)
        ]
        if design is not None:
            _require_distinct(rows)
            self.sizes[SCENARIO] = len(rows)
            limits.check_cells("design", math.prod(self.sizes.values()))
            for name in columns:
                self._add("design", name, [SCENARIO], [*taken, SCENARIO])
            require_free(grid.key, grid.axes, [SCENARIO])
        self._cells = [
            (position | ({} if design is None else {SCENARIO: index}), values | row)
            for position, values in grid
            for index, row in enumerate(rows)
        ]
        if not isinstance(derive, Mapping | None):
            raise SettingError("derive", derive, 'must map settings to expressions, such as {"p": "n // 2"}')
        derive = dict(derive or {})
        self._defaults = {name: x for name, x in self._defaults.items() if name not in derive}
        self._kept = [True] * len(self._cells)
        # What `where` rests on comes first, so that no other function runs in a cell that it excludes.
        needed = set() if where is None else _names("where", where)
        for name in reversed(derive):
            needed |= _names(f"derive.{name}", derive[name]) if name in needed else set()
        self._derive({name: x for name, x in derive.items() if name in needed}, taken)
        if where is not None:
            self._kept = list(self._evaluate("where", where)[0].values())
        if not all(isinstance(each, bool | np.bool_) for each in self._kept) or not any(self._kept):
            raise SettingError("where", where, "must be true or false in every cell, and true in some")
        self._derive({name: x for name, x in derive.items() if name not in needed}, taken)

    def __len__(self) -> int:
        return sum(self._kept)

    def __iter__(self) -> Iterator[tuple[dict[str, int], Settings]]:
        return (cell for cell, kept in zip(self._cells, self._kept, strict=True) if kept)

    def left_empty(self, position: Mapping[str, int]) -> set[str]:
        """The columns that the design leaves to their defaults in this cell."""
        return self._gaps[position[SCENARIO] if self._labels else 0]

    def coordinates(self) -> dict[str, Any]:
        """The dimensions, every other setting along those that it varies with, and what is excluded."""
        found: dict[str, Any] = self.grid.coordinates() | ({SCENARIO: self._labels} if self._labels else {})
        for name, dims in self._dims.items():
            if name not in found:
                held = {tuple(at[dim] for dim in dims): x[name] for at, x in self._cells if name in x}
                shape = [self.sizes[dim] for dim in dims]
                values = [held.get(at) for at in np.ndindex(*shape)]
                if all(isinstance(x, Real | None) for x in values):
                    values = [math.nan if x is None else x for x in values]
                found[name] = dims, np.reshape(coordinate(values), shape)
        if not all(self._kept):
            found[EXCLUDED] = list(self.sizes), ~np.reshape(self._kept, list(self.sizes.values()))
        return found

    def attributes(self) -> dict[str, str]:
        """`settings` lists the coordinates that are settings but no dimensions."""
        further = [name for name in self.origins if name not in self.sizes]
        return {"settings": json.dumps(further)} if further else {}

    def _add(self, origin: str, name: str, dims: list[str], taken: Collection[str]) -> None:
        require_free(origin, {name: "..."}, taken)
        if name in self.origins:
            raise SettingError(f"{origin}.{name}", "...", f"is given by {self.origins[name]} too")
        self.origins[name], self._dims[name] = origin, dims

    def _derive(self, formulas: Mapping[str, Formula], taken: Collection[str]) -> None:
        for name, formula in formulas.items():
            values, inputs = self._evaluate(f"derive.{name}", formula)
            dims = [dim for dim in self.sizes if any(dim in self._dims[each] for each in inputs)]
            self._add("derive", name, dims, taken)
            for index, value in values.items():
                self._cells[index][1][name] = _plain(value)

    def _evaluate(self, key: str, formula: Formula) -> tuple[dict[int, Any], set[str]]:
        """Its value by the cell's index, and the cells' settings that it reads.

        An expression also labels the excluded cells, where it can.
        """
        from simstudy.engine.expressions import evaluate

        names = _names(key, formula)
        self.read |= (inputs := self.origins.keys() & names)
        own = parameters(formula) if callable(formula) else {}
        optional = {name for name, default in own.items() if default is not inspect.Parameter.empty}
        fixed = {name: self._defaults[name] for name in self._defaults.keys() & names - optional}
        cells = {}
        for index, ((position, settings), kept) in enumerate(zip(self._cells, self._kept, strict=True)):
            lacking = inputs - settings.keys() - optional
            if kept and lacking:
                rule = f"reads {min(lacking)}, which has no default and is empty in row {position[SCENARIO]}"
                raise SettingError(key, formula, f"{rule} of the design")
            if kept or not (lacking or callable(formula)):
                cells[index] = fixed | {name: settings[name] for name in inputs & settings.keys()}
        try:
            given = list(cells.values())
            values = [formula(**each) for each in given] if callable(formula) else evaluate(formula, given)
            return dict(zip(cells, values, strict=True)), inputs
        except Exception as error:
            known = ", ".join(self.origins | self._defaults) or "none"
            raise SettingError(
                key, formula, f"{type(error).__name__}: {error}. The settings are: {known}"
            ) from None


def _names(key: str, formula: Formula) -> set[str]:
    from simstudy.engine.expressions import names_in

    if callable(formula):
        return set(parameters(formula))
    with suppress(SyntaxError, TokenError):
        if isinstance(formula, str):
            return names_in(formula)
    raise SettingError(key, formula, 'must be an expression, such as "n // 2", or a function')


def _table(design: Any, defaults: Settings) -> tuple[list[Settings], list[Any]]:
    """Each row's settings, with NaN in a frame's empty cells, and the rows' labels."""
    import pandas as pd

    if isinstance(design, str | os.PathLike):
        design = _from_file(design, defaults)
    elif isinstance(design, Mapping) and all(map(checks.is_list, design.values())):
        if len({len(column) for column in design.values()}) > 1:
            raise SettingError("design", design, "its columns must be equally long")
        design = [dict(zip(design, row, strict=True)) for row in zip(*design.values(), strict=True)]
    if isinstance(design, pd.DataFrame):
        if not design.columns.is_unique:
            raise SettingError("design", list(design), "must not repeat a column")
        design = design.reset_index(drop=design.index.names == [None])
        rows: list[Any] = [
            {name: math.nan if x is None else x for name, x in row.items()}
            for row in design.to_dict("records")
        ]
    else:
        rows = list(design) if checks.is_list(design) else [None]
    if not all(isinstance(row, Mapping) for row in rows):
        raise SettingError(
            "design", design, "must be a data frame, a list of dicts or a file, with a cell a row"
        )
    if not rows:
        raise SettingError("design", design, "must have at least one row")
    rows = [{str(name): _plain(value) for name, value in row.items()} for row in rows]
    labels = coordinate([at if _is_gap(x := row.pop(SCENARIO, at)) else x for at, row in enumerate(rows)])
    if len(set(labels)) < len(labels):
        raise SettingError(f"design.{SCENARIO}", labels, "must not repeat a label")
    return rows, labels


def _require_distinct(rows: list[Settings]) -> None:
    seen: dict[Any, int] = {}
    for index, row in enumerate(rows):
        if (first := seen.setdefault(frozenset((x, identity(y)) for x, y in row.items()), index)) != index:
            raise SettingError(
                "design", row, f"rows {first} and {index} are the same, and would get the same data"
            )


def _from_file(path: str | os.PathLike[str], defaults: Settings) -> Any:
    """Unlike a table of data, a design may hold lists, and any last row is a row like the others."""
    import pandas as pd

    from simstudy.datafile.cells import TEXT, matches, read_cells
    from simstudy.datafile.layout import UNNAMED, tabulated
    from simstudy.datafile.values import MISSING, typed_columns

    try:
        cells = tabulated(read_cells(Path(path), None, None), None, footers=False)
    except SettingError as error:
        raise SettingError("design", path, error.rule) from None
    cells.table = cells.table.drop(columns=UNNAMED, errors="ignore")
    texts = {str(x): y for x, y in cells.table.items() if y.dtype == TEXT and x != SCENARIO}
    # A setting whose default is text stays text: "F" may name a distribution.
    texts = {
        x: y[~matches(y, MISSING, case=False)]
        for x, y in texts.items()
        if not isinstance(defaults.get(x), str)
    }
    lists = [name for name, column in texts.items() if matches(column, _LIST).any()]
    table = pd.DataFrame(typed_columns(cells, lists, None))
    if cells.problems:
        raise cells.error()
    for name, column in texts.items():
        if name in lists:
            table[name] = pd.Series({at: _listed(name, x) for at, x in column.items()}, dtype=object)
        elif matches(column, "T|F|(?i:true|false)").all():
            table[name] = column.str.match("[Tt]").astype(object)
    return table.reset_index(drop=True)


def _listed(name: str, text: str) -> Any:
    """A cell in a column of lists. A word, such as the name of a pattern, stays text."""
    try:
        return ast.literal_eval(re.sub(r"^c\((.*)\)$", r"[\1]", text))
    except (ValueError, SyntaxError):
        if re.fullmatch(_LIST, text):
            raise SettingError(
                f"design.{name}", text, "must be a list such as [1, 2] or ['a', 'b']"
            ) from None
        return text


def _is_gap(value: Any) -> bool:
    import pandas as pd

    return value is pd.NA or (isinstance(value, float) and math.isnan(value))


def _plain(value: Any) -> Any:
    """A table or a division makes a float of a whole number, which could then not be a size."""
    value = without_noise(value.item() if isinstance(value, np.generic) else value)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
