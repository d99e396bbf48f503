"""What a fit, a solver or a method returns: values, and what befell each model on the way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

#: Numbers or arrays by name. An array has one entry per model along its first axis.
Values = dict[str, Any]


class Status(IntEnum):
    OK = 0
    FAILED = 1
    NOT_APPLICABLE = 2
    NOT_RUN = 3


class Reason(NamedTuple):
    text: str
    status: Status = Status.NOT_APPLICABLE


@dataclass(frozen=True, slots=True)
class Incidents:
    """By model, why it has no value; and by name, events counted per model, such as "separated_fits"."""

    reasons: Mapping[int, Reason] = field(default_factory=dict)
    counts: Mapping[str, Any] = field(default_factory=dict)

    def __add__(self, other: "Incidents") -> "Incidents":
        """A model keeps its first reason, unless that is a mere note. Counts add up."""
        if self is NONE or other is NONE:
            return other if self is NONE else self
        counts = {
            name: self.counts.get(name, 0) + other.counts.get(name, 0)
            for name in {**self.counts, **other.counts}
        }
        grave = {model: reason for model, reason in self.reasons.items() if reason.status != Status.OK}
        return Incidents({**self.reasons, **other.reasons, **grave}, counts)

    def moved(self, places: Sequence[int], first: int, models: int) -> "Incidents":
        """Those of the models at `places`, which stand from `first` on in a list of `models`."""
        reasons = {first + at: self.reasons[x] for at, x in enumerate(places) if x in self.reasons}
        margins = first, models - first - len(places)
        return Incidents(reasons, {name: np.pad(x[list(places)], margins) for name, x in self.counts.items()})

    def uncounted(self) -> "Incidents":
        return Incidents(self.reasons) if self.reasons else NONE


NONE = Incidents()


def undefined(models: ArrayLike, text: str, status: Status = Status.NOT_APPLICABLE) -> Incidents:
    """For the models where the mask is true."""
    marked = np.flatnonzero(models).tolist()
    return Incidents(dict.fromkeys(marked, Reason(text, status))) if marked else NONE


class Result:
    """`values` is an array or `Values`. It unpacks as a pair, but is built faster than a named tuple."""

    __slots__ = ("incidents", "values")

    def __init__(self, values: Any, incidents: Incidents = NONE) -> None:
        self.values, self.incidents = values, incidents

    def __iter__(self) -> Iterator[Any]:
        return iter((self.values, self.incidents))

    def blanked(self) -> Values:
        """Named values with the counts, and NaN for every model that is undefined in any of the fits."""
        values, incidents = dict(self.values), self.incidents
        gaps = [model for model, reason in incidents.reasons.items() if reason.status != Status.OK]
        for name in values.keys() - {"undefined_splits"} if gaps else ():
            values[name] = np.array(values[name], dtype=float, ndmin=1)
            values[name][gaps] = np.nan
        return {**values, **incidents.counts}
