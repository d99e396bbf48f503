"""The cells of a job: a grid crossed with a table, with derived settings, less those that are excluded."""

import json
import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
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


class Layout:
    """Iterating gives the position and the settings of each cell that is not excluded, in C order.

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
    ) -> None:
        self.grid, self.read = grid, set[str]()
        self.origins = dict.fromkeys(grid.axes, grid.key)
        self._dims = {name: [name] for name in grid.axes}
        self.sizes = {name: len(values) for name, values in grid.axes.items()}
        self._rows, self._labels = ([{}], []) if design is None else _table(design)
        if design is not None:
            self.sizes[SCENARIO] = len(self._rows)
            limits.check_cells("design", math.prod(self.sizes.values()))
            for name in {name: None for row in self._rows for name in row}:
                self._add("design", name, [SCENARIO], [*taken, SCENARIO])
            require_free(grid.key, grid.axes, [SCENARIO])
        self._cells = [
            (position | ({} if design is None else {SCENARIO: index}), values | row)
            for position, values in grid
            for index, row in enumerate(self._rows)
        ]
        if not isinstance(derive, Mapping | None):
            raise SettingError("derive", derive, 'must map settings to expressions, such as {"p": "n // 2"}')
        for name, formula in (derive or {}).items():
            values, inputs = self._evaluate(f"derive.{name}", formula)
            self._add(
                "derive", name, [x for x in self.sizes if any(x in self._dims[y] for y in inputs)], taken
            )
            for (_, settings), value in zip(self._cells, values, strict=True):
                settings[name] = _plain(value)
        self._kept = [True] * len(self._cells) if where is None else self._evaluate("where", where)[0]
        if not all(isinstance(each, bool | np.bool_) for each in self._kept) or not any(self._kept):
            raise SettingError("where", where, "must be true or false in every cell, and true in some")

    def __len__(self) -> int:
        return sum(self._kept)

    def __iter__(self) -> Iterator[tuple[dict[str, int], Settings]]:
        return (cell for cell, kept in zip(self._cells, self._kept, strict=True) if kept)

    def coordinates(self) -> dict[str, Any]:
        """The dimensions, every other setting along those that it varies with, and what is excluded."""
        found: dict[str, Any] = self.grid.coordinates() | ({SCENARIO: self._labels} if self._labels else {})
        for name, dims in self._dims.items():
            if name not in found:
                values = coordinate([settings.get(name, math.nan) for _, settings in self._cells])
                corner = tuple(slice(None) if dim in dims else 0 for dim in self.sizes)
                found[name] = dims, self._shaped(values)[corner]
        if not all(self._kept):
            found[EXCLUDED] = list(self.sizes), ~self._shaped(self._kept)
        return found

    def attributes(self) -> dict[str, str]:
        """`settings` lists the coordinates that are settings but no dimensions."""
        further = [name for name in self.origins if name not in self.sizes]
        return {"settings": json.dumps(further)} if further else {}

    def _shaped(self, values: list[Any]) -> Any:
        return np.reshape(values, list(self.sizes.values()))

    def _add(self, origin: str, name: str, dims: list[str], taken: Collection[str]) -> None:
        require_free(origin, {name: "..."}, taken)
        if name in self.origins:
            raise SettingError(f"{origin}.{name}", "...", f"is given by {self.origins[name]} too")
        self.origins[name], self._dims[name] = origin, dims

    def _evaluate(self, key: str, formula: Formula) -> tuple[list[Any], set[str]]:
        """Its value in every cell, and the settings that it reads."""
        import pandas as pd

        if not callable(formula) and not isinstance(formula, str):
            raise SettingError(key, formula, 'must be an expression, such as "n // 2", or a function')
        names = parameters(formula) if callable(formula) else re.findall(r"\w+", formula)
        self.read |= (inputs := self.origins.keys() & names)
        cells = [{name: settings[name] for name in inputs if name in settings} for _, settings in self._cells]
        try:
            if callable(formula):
                return [formula(**each) for each in cells], inputs
            table = pd.DataFrame(cells, index=range(len(cells)))
            values: Any = table.eval(formula, engine="python", local_dict={}, global_dict={})
            return pd.Series(values, index=table.index).tolist(), inputs
        except Exception as error:
            known = ", ".join(self.origins) or "none"
            raise SettingError(
                key, formula, f"{type(error).__name__}: {error}. The settings are: {known}"
            ) from None


def _table(design: Any) -> tuple[list[Settings], list[Any]]:
    """Each row's settings, without those that it leaves empty, and the rows' labels."""
    import pandas as pd

    if isinstance(design, str | os.PathLike):
        design = _from_file(design)
    elif isinstance(design, Mapping) and all(map(checks.is_list, design.values())):
        if len({len(column) for column in design.values()}) > 1:
            raise SettingError("design", design, "its columns must be equally long")
        design = [dict(zip(design, row, strict=True)) for row in zip(*design.values(), strict=True)]
    if isinstance(design, pd.DataFrame):
        if not design.columns.is_unique:
            raise SettingError("design", list(design), "must not repeat a column")
        design = design.reset_index(drop=design.index.names == [None])
        rows: list[Any] = [
            {name: x for name, x in row.items() if not _is_gap(x)} for row in design.to_dict("records")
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
    labels = coordinate([row.pop(SCENARIO, index) for index, row in enumerate(rows)])
    if len(set(labels)) < len(labels):
        raise SettingError(f"design.{SCENARIO}", labels, "must not repeat a label")
    seen: dict[Any, int] = {}
    for index, row in enumerate(rows):
        if (first := seen.setdefault(frozenset((x, identity(y)) for x, y in row.items()), index)) != index:
            raise SettingError(
                "design", row, f"rows {first} and {index} are the same, and would get the same data"
            )
    return rows, labels


def _from_file(path: str | os.PathLike[str]) -> Any:
    from simstudy.datafile import read_table

    try:
        table = read_table(path)
    except SettingError as error:
        raise SettingError("design", path, error.rule) from None
    for name in table.select_dtypes("category"):
        if set(table[name].cat.categories.str.lower()) <= {"true", "false"}:
            table[name] = table[name].astype(object).map(lambda x: x.lower() == "true", na_action="ignore")
    return table


def _is_gap(value: Any) -> bool:
    import pandas as pd

    return value is pd.NA or (isinstance(value, float) and math.isnan(value))


def _plain(value: Any) -> Any:
    """A table or a division makes a float of a whole number, which could then not be a size."""
    value = without_noise(value.item() if isinstance(value, np.generic) else value)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
