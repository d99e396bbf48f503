"""Checks of single settings. Each returns the value in its plain form or raises a `SettingError`."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from simstudy.errors import SettingError, suggest

T = TypeVar("T")


def whole(key: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    """A whole number; 1e3 counts as one."""
    if not _is_number(value) or not math.isfinite(value) or value != int(value):
        raise SettingError(key, value, "must be a whole number")
    number(key, value, least=least, most=most)
    return int(value)


def level(value: Any) -> float:
    """That of intervals and tests."""
    return number("level", value, above=0, below=1)


def number(
    key: str,
    value: Any,
    *,
    least: float | None = None,
    above: float | None = None,
    most: float | None = None,
    below: float | None = None,
    infinite: bool = False,
) -> float:
    """A real number within the given bounds, finite unless `infinite`."""
    if not _is_number(value) or math.isnan(value) or (math.isinf(value) and not infinite):
        raise SettingError(key, value, "must be a number" if infinite else "must be a finite number")
    for broken, rule in (
        (least is not None and value < least, f"at least {least}"),
        (above is not None and value <= above, f"above {above}"),
        (most is not None and value > most, f"at most {most}"),
        (below is not None and value >= below, f"below {below}"),
    ):
        if broken:
            raise SettingError(key, value, f"must be {rule}")
    return float(value)


def flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise SettingError(key, value, "must be true or false")
    return bool(value)


def choice(key: str, value: Any, valid: Collection[T]) -> T:
    for option in valid:
        if isinstance(value, type(option)) and value == option:
            return option
    raise SettingError(key, value, f"is not a known choice; {suggest(value, valid)}")


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def each(key: str, values: Any, check: Callable[..., T], **bounds: Any) -> list[T]:
    """A list, not empty, whose members all pass `check`."""
    checked = [check(key, value, **bounds) for value in values] if is_list(values) else []
    if not checked:
        raise SettingError(key, values, "must be a list with at least one value")
    return checked


def path(key: str, value: Any, check: Callable[..., T], **bounds: Any) -> T | list[T]:
    """A complexity setting: one value, or a list of distinct ones."""
    if not is_list(value):
        return check(key, value, **bounds)
    values = each(key, value, check, **bounds)
    if len(set(values)) < len(values):
        raise SettingError(key, values, "must not repeat a value")
    return values


def listed(value: T | list[T]) -> list[T]:
    """The values of a checked complexity setting."""
    return value if isinstance(value, list) else [value]


def columns(key: str, value: Any) -> list[int] | None:
    """Distinct numbers of input columns, possibly none; None stands for all."""
    if value is None:
        return None
    return [] if is_list(value) and not len(value) else listed(path(key, value, whole))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
