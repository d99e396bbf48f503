"""Any object with `n` and `sample` as a `DGP`."""

import copy
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from simstudy.core.data import Data
from simstudy.core.dgp import DGP
from simstudy.errors import InputError

_OPTIONAL = (
    "test_sample",
    "population",
    "conditional",
    "true_error",
    "expected_error",
    "true_support",
    "other_targets",
)


def as_dgp(candidate: Any) -> DGP:
    """A built-in as it is; a user's object with the defaults filled in and its samples checked."""
    return candidate if type(candidate).__module__.startswith("simstudy.dgps") else _Completed(candidate)


def offers(dgp: Any, name: str) -> bool:
    """Whether it has this optional method. A built-in's does not hold for a subclass that changes the law."""
    if getattr(type(dgp), name, None) is getattr(DGP, name) or not hasattr(dgp, name):
        return False
    overridden: set[str] = set()
    for kind in type(dgp).__mro__:
        if kind.__module__.startswith("simstudy."):
            changed = {each for each in overridden if hasattr(kind, each) and not each.startswith("__")}
            changed -= {*_OPTIONAL, "state", "stream_settings"}
            return not ("sample" in changed or (changed and name in ("true_error", "expected_error")))
        if name in vars(kind):
            break
        overridden |= {each for each, value in vars(kind).items() if callable(value)}
    return True


class _Completed(DGP):
    def __init__(self, original: Any) -> None:
        # What `sample` stores on the object must not reach the settings that key the data.
        self.original, self.n = copy.copy(original), original.n
        self.same_signal = getattr(original, "same_signal", True)
        for name in _OPTIONAL:
            if offers(original, name):
                setattr(self, name, MethodType(_checked(name), self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Completed, (self.original,)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        data: Data = _checked("sample")(self, rng, n)
        return data


def _checked(name: str) -> Callable[..., Any]:
    def call(self: _Completed, *arguments: Any) -> Any:
        result = getattr(self.original, name)(*arguments)
        if name.endswith("sample"):
            if not isinstance(result, Data):
                raise InputError(f"{name} must return simstudy.Data(X, y), not {type(result).__name__}")
            result.require_finite()
        return result

    return call
