"""The axes of a study and their full cross."""

import inspect
import itertools
import json
import math
from collections.abc import Collection, Iterator, Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np

from simstudy import checks, limits
from simstudy.errors import SettingError, suggest
from simstudy.settings import describe, digest, named, without_noise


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
        require_free(key, self.axes, taken)
        self.key = key
        self._twins = {name: _numbered(values) for name, values in self.axes.items() if _has_twins(values)}

    def __len__(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def __iter__(self) -> Iterator[tuple[dict[str, int], dict[str, Any]]]:
        """The position and the values of every cell, last axis fastest."""
        for indices in itertools.product(*(range(len(values)) for values in self.axes.values())):
            position = dict(zip(self.axes, indices, strict=True))
            yield position, {name: self.axes[name][index] for name, index in position.items()}

    def coordinates(self) -> dict[str, list[Any]]:
        """The values of each axis as numbers or booleans where all are such, else as text."""
        return {name: coordinate(values) for name, values in self.axes.items()} | self._twins

    def twins(self, position: Mapping[str, int]) -> dict[str, str]:
        """At one cell, the labels of the values that share their description, as two lambdas do."""
        return {name: labels[position[name]] for name, labels in self._twins.items()}


def require_free(key: str, columns: Mapping[str, Any], taken: Collection[str]) -> None:
    if name := next((name for name in columns if name in taken), None):
        raise SettingError(f"{key}.{name}", columns[name], f"the results already use the name {name!r}")


def locate(axes: Mapping[str, list[Any]], wanted: Mapping[str, Any]) -> dict[str, list[int]]:
    """The indices of the wanted value, or list of values, along some of a grid's `axes`."""
    chosen = {}
    for dim, values in wanted.items():
        if dim not in axes:
            raise SettingError(dim, values, f"is no axis of the grid; {suggest(dim, axes)}")
        indices = []
        for value in checks.each(dim, values if checks.is_list(values) else [values], lambda _, value: value):
            value = without_noise(value) if isinstance(value, Real) and value not in axes[dim] else value
            label = value if isinstance(value, Real) and value in axes[dim] else _text(value)
            if label not in axes[dim]:
                raise SettingError(dim, value, f"is not on this axis; {suggest(value, axes[dim])}")
            indices.append(axes[dim].index(label))
        chosen[dim] = list(dict.fromkeys(indices))
    return chosen


def coordinate(values: list[Any]) -> list[Any]:
    return values if all(isinstance(value, Real) for value in values) else list(map(_text, values))


def identity(value: Any) -> bytes:
    """Equal for equal settings. Functions of one name are told apart."""
    return digest([describe(value), id(value) if inspect.isfunction(value) else 0])


def _axis(key: str, values: Any) -> list[Any]:
    axis = checks.each(key, values, lambda _, value: value)
    steps = np.diff(axis) if all(isinstance(value, float) for value in axis) else np.zeros(0)
    # Along even steps, as those of `arange`, the noise is of the size of the largest value's rounding.
    even = len(steps) > 1 and np.isfinite(steps).all() and np.allclose(steps, steps[0], rtol=1e-9, atol=0)
    scale = max(map(abs, axis)) if even else 0.0
    axis = [without_noise(value, scale) for value in axis]
    if len(set(map(identity, axis))) < len(axis):
        raise SettingError(key, axis, "must not repeat a value")
    return axis


def _has_twins(values: list[Any]) -> bool:
    return any(map(inspect.isfunction, values)) and len(set(map(_text, values))) < len(values)


def _numbered(values: list[Any]) -> list[str]:
    return [f"{_text(value)} {number}" for number, value in enumerate(values, 1)]


def _text(value: Any) -> str:
    described = named(value)
    return described if isinstance(described, str) else json.dumps(described)
