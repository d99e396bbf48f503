"""Checking and completing what a method returns."""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from simstudy.core.fit import Gap, Note
from simstudy.core.problem import KEPT, Problem, Values
from simstudy.errors import InputError


class Checked:
    """A user's method, whose answer must have one value per model."""

    def __init__(self, method: Any) -> None:
        self.method = method
        self.takes_differences = getattr(method, "takes_differences", True)

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        return _per_model(self.method.estimate(problem, rng), problem.models, problem.request.keep)


def _per_model(values: Any, models: int, keep: Sequence[str]) -> Values:
    """Check what a user's method returned, and give every value the models as its first axis."""
    if hasattr(values, "_asdict") or is_dataclass(values):
        values = values._asdict() if isinstance(values, tuple) else vars(values)  # type: ignore[attr-defined]
    if isinstance(values, tuple):
        raise InputError("a method must name its values, as in {'estimate': ..., 'se': ...}; got a tuple")
    if not isinstance(values, Mapping):
        values = {"estimate": values}
    if "estimate" not in values:
        raise InputError(f"a method must return a dict with the key 'estimate'; got the keys {list(values)}")
    arrays = {
        name: np.atleast_1d(np.asarray(value, dtype=float))
        for name, value in values.items()
        if name == "estimate" or (value is not None and (name in keep or name not in KEPT))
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


def without_gaps(values: Values, notes: Sequence[Note]) -> Values:
    """Blank every value of a model that is undefined in any of the fits."""
    gaps = [note.model for note in notes if isinstance(note, Gap)]
    if not gaps:
        return values
    blanked = {name: np.array(value, dtype=float, ndmin=1) for name, value in values.items()}
    for value in blanked.values():
        value[gaps] = np.nan
    return blanked
