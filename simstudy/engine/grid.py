"""The axes of a study and their full cross."""

import itertools
import json
import math
from collections.abc import Collection, Iterator, Mapping, Sized
from numbers import Real
from typing import Any

from simstudy import checks, limits
from simstudy.errors import SettingError, suggest
from simstudy.settings import describe, digest, named


class Grid:
    """Named axes of values. `key` says where they stand in the config; `taken` names are refused."""

    def __init__(
        self, axes: Mapping[str, Any] | None, key: str = "grid", taken: Collection[str] = ()
    ) -> None:
        if not isinstance(axes, Mapping | None):
            raise SettingError(key, axes, "must map each setting to a list of values")
        lists = [values for values in (axes or {}).values() if checks.is_list(values)]
        limits.check_cells(key, math.prod(len(values) for values in lists if isinstance(values, Sized)))
        self.axes = {name: _axis(f"{key}.{name}", values) for name, values in (axes or {}).items()}
        for name in self.axes:
            if name in taken:
                raise SettingError(
                    f"{key}.{name}", self.axes[name], f"the results already use the name {name!r}"
                )

    def __len__(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def __iter__(self) -> Iterator[tuple[dict[str, int], dict[str, Any]]]:
        """The position and the values of every cell, last axis fastest."""
        for indices in itertools.product(*(range(len(values)) for values in self.axes.values())):
            position = dict(zip(self.axes, indices, strict=True))
            yield position, {name: self.axes[name][index] for name, index in position.items()}

    def coordinates(self) -> dict[str, list[Any]]:
        """The values of each axis as numbers or booleans where all are such, else as text."""
        return {name: _coordinate(values) for name, values in self.axes.items()}


def locate(axes: Mapping[str, list[Any]], wanted: Mapping[str, Any]) -> dict[str, list[int]]:
    """The indices of the wanted value, or list of values, along some of a grid's `axes`."""
    chosen = {}
    for dim, values in wanted.items():
        if dim not in axes:
            raise SettingError(dim, values, f"is no axis of the grid; {suggest(dim, axes)}")
        indices = []
        for value in checks.each(dim, values if checks.is_list(values) else [values], lambda _, value: value):
            label = value if isinstance(value, Real) and value in axes[dim] else _text(value)
            if label not in axes[dim]:
                raise SettingError(dim, value, f"is not on this axis; {suggest(value, axes[dim])}")
            indices.append(axes[dim].index(label))
        chosen[dim] = list(dict.fromkeys(indices))
    return chosen


def _axis(key: str, values: Any) -> list[Any]:
    axis = checks.each(key, values, lambda _, value: value)
    if len({digest(describe(value)) for value in axis}) < len(axis):
        raise SettingError(key, axis, "must not repeat a value")
    return axis


def _coordinate(values: list[Any]) -> list[Any]:
    if all(isinstance(value, Real) for value in values):
        return values
    return [_text(value) for value in values]


def _text(value: Any) -> str:
    described = named(value)
    return described if isinstance(described, str) else json.dumps(described)
