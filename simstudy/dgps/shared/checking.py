"""Checks of the settings that several processes share."""

from typing import Any

import numpy as np

from simstudy import checks
from simstudy.core.data import Array
from simstudy.errors import SettingError

LONGEST_HORIZON = 100_000


def correlation(key: str, value: Any) -> float:
    return checks.number(key, value, above=-1, below=1)


def horizon(value: Any) -> int | None:
    return None if value is None else checks.whole("horizon", value, 1, LONGEST_HORIZON)


def numbers(key: str, value: Any, **bounds: Any) -> list[float]:
    """A list of numbers, possibly empty; one number stands for a list of one."""
    return [checks.number(key, each, **bounds) for each in (value if checks.is_list(value) else [value])]


def padded(key: str, values: list[float], p: int) -> Array:
    """One value per input, with zeros for those that a short list leaves out."""
    if len(values) > p:
        raise SettingError(key, values, f"has {len(values)} values but there are only {p} inputs")
    return np.concatenate([values, np.zeros(p - len(values))])


def refuse_unused(component: Any, condition: str, *names: str) -> None:
    """Refuse settings that were changed although, under `condition`, they have no effect."""
    for name in names:
        if (value := getattr(component, name)) != getattr(type(component), name):
            raise SettingError(name, value, f"has no effect {condition}")
