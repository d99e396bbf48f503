"""Any object with `estimate` or `select` as a `Method`, whose answers are checked."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.core.data import Data
from simstudy.core.method import KEPT, Method
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch
from simstudy.errors import InputError, SettingError
from simstudy.settings import describe, is_ours


def as_method(candidate: Any, key: str = "method") -> Method:
    if isinstance(candidate, type):
        raise SettingError(key, candidate, f"must be an object, not a class: write {candidate.__name__}()")
    if not (_defines(candidate, "estimate") or _defines(candidate, "select")):
        raise SettingError(
            key, candidate, "must have the method estimate(problem, rng), or select(problem, rng)"
        )
    return candidate if is_ours(type(candidate).__module__) else _Checked(candidate)


def _defines(candidate: Any, name: str) -> bool:
    return callable(getattr(candidate, name, None)) and getattr(type(candidate), name, None) is not getattr(
        Method, name
    )


class _Checked(Method):
    """A subclass of a built-in sees the splits that its base does. Any user's method may use chance."""

    def __init__(self, method: Any) -> None:
        self.method, self.holds_out_once = method, _defines(method, "split")
        self.estimand, self.gives_split_error = getattr(method, "estimand", ""), True
        self.takes_differences = getattr(method, "takes_differences", True)

    @property
    def chooses(self) -> bool:
        return _defines(self.method, "select")

    @property
    def uses_groups(self) -> bool:
        return True

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        values, models = _named(self.method.estimate(problem, rng), "estimate"), problem.models
        arrays = {
            name: np.atleast_1d(np.asarray(value, dtype=float))
            for name, value in values.items()
            if name == "estimate"
            or (value is not None and (name in problem.reporting.keep or name not in KEPT))
        }
        for name, array in arrays.items():
            if name in KEPT:
                arrays[name] = array.reshape(models, -1)
            elif array.shape == (1,) and name not in ("estimate", "se", "lower", "upper"):
                arrays[name] = np.repeat(array, models)
            elif array.shape != (models,):
                raise InputError(
                    f"a method's {name!r} must have one value for each of the {models} models; got shape "
                    f"{array.shape}. Average losses with axis=1"
                )
        return arrays

    def select(self, problem: Problem, rng: np.random.Generator) -> Values:
        values = _named(self.method.select(problem, rng), "choice")
        numbers = {name: np.asarray(value).item() for name, value in values.items() if value is not None}
        return numbers | {"choice": checks.whole("choice", numbers.get("choice"), 0, problem.models - 1)}

    def scheme(self) -> Any:
        scheme = self.method.scheme() if isinstance(self.method, Method) else None
        return describe(self.method) if scheme is None else scheme

    def check(self, n: int) -> None:
        if isinstance(self.method, Method):
            self.method.check(n)

    def split(self, data: Data, rng: np.random.Generator) -> SplitBatch:
        splits: SplitBatch = self.method.split(data, rng)
        return splits


def _named(values: Any, main: str) -> Mapping[str, Any]:
    if hasattr(values, "_asdict") or is_dataclass(values):
        values = values._asdict() if isinstance(values, tuple) else vars(values)  # type: ignore[attr-defined]
    if isinstance(values, tuple):
        raise InputError(f"a method must name its values, as in {{{main!r}: ..., 'se': ...}}; got a tuple")
    named: Mapping[str, Any] = values if isinstance(values, Mapping) else {main: values}
    if main not in named:
        raise InputError(f"a method must return a dict with the key {main!r}; got the keys {list(named)}")
    return named
