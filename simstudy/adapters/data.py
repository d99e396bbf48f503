"""Settles what a user's response is, from what the data and the study's components declare."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.adapters.survival import observed, unpacked
from simstudy.core.data import Array, Data, require_present
from simstudy.core.estimator import Estimator
from simstudy.core.response import Response
from simstudy.core.table import require_text
from simstudy.errors import InputError
from simstudy.losses import Loss
from simstudy.responses import BINARY, COMPLEX, COUNTS, NUMERIC, Classes, Survival


class Readers(NamedTuple):
    """What the estimators and losses of a cell would make of a response of whole numbers."""

    #: Something needs classes; something regresses on the numbers; something could do either.
    classes: bool = False
    numbers: bool = False
    either: bool = False
    #: Something models counts; and under log loss, something else would take them for normal numbers.
    counts: bool = False
    normal: bool = False

    @classmethod
    def of(cls, estimators: Sequence[Estimator], losses: Sequence[Loss]) -> "Readers":
        logarithmic = any(loss.takes_density for loss in losses)
        regressions = [
            each for each in estimators if "probability" not in each.offers and not each.classifier
        ]
        return cls(
            any(each.classifier for each in estimators)
            or any(x.on_classes and not x.takes_density for x in losses),
            bool(regressions) and any(loss.takes_density or not loss.on_classes for loss in losses),
            logarithmic and any("probability" in x.offers and not x.classifier for x in estimators),
            any("counts" in each.responses for each in estimators),
            logarithmic and any(x.offers & {"density", "class density"} == {"density"} for x in estimators),
        )


def read(data: Data, response: Response) -> Data:
    """The data with their response checked and coded."""
    data = unpacked(data)
    require_present("y", data.y)
    y, columns = response.coded(data.y), dict(data.columns)
    if isinstance(response, Survival) and "event" not in columns:
        raise InputError("y is declared survival, which needs event: true or 1 where a time is not censored")
    if "event" in columns and not isinstance(response, Survival):
        raise InputError(f"event belongs to a survival response, and y is declared {response.name}")
    if "event" in columns:
        columns["event"] = observed(columns["event"]).view()
        columns["event"].setflags(write=False)
    y.setflags(write=False)
    return data.changed(y=y, response=response, declared=response, columns=columns)


def response_of(data: Data, readers: Readers, values: Callable[[], Array] | None = None) -> Response:
    """`values` gives the distinct values of y in the whole cell, of which these data may be one sample."""
    data = unpacked(data)
    declared, y = data.declared, data.y
    if declared is None and "event" in data.columns:
        require_present("y", y)
        return Survival.following(y if values is None else values())
    if isinstance(declared, Response | list):
        return declared if isinstance(declared, Response) else Classes(declared)
    if y.dtype.kind == "c":
        return COMPLEX
    if declared in ("numeric", "counts"):
        return NUMERIC if declared == "numeric" else COUNTS
    undecided = declared is None and y.dtype.kind == "f"
    if (
        undecided
        and readers.counts
        and not readers.classes
        and _are_counts(y if values is None else values())
    ):
        if readers.normal:
            raise InputError(
                "y holds counts, whose log loss could be Poisson's or that of normal noise. "
                'Say which: response="counts" or response="numeric"'
            )
        return COUNTS
    if undecided and not (readers.classes or readers.either or _is_binary(y)):
        return NUMERIC
    require_present("y", y)
    labels = np.unique(y) if values is None else values()
    if isinstance(declared, tuple):
        seen = labels.tolist()
        return Classes(
            [x for x in declared if x in seen or len(seen) < 2] + [x for x in seen if x not in declared]
        )
    if labels.dtype.kind != "f":
        if declared is None and len(labels) > 2:
            require_text("y", labels)
        return Classes(labels)
    if _is_binary(labels):
        return BINARY
    whole = bool((labels == np.round(labels)).all())
    if undecided and not ((whole or len(labels) == 2) and (readers.classes or readers.either)):
        return NUMERIC
    if undecided and (readers.numbers or not readers.classes):
        shown = ", ".join(f"{each:g}" for each in labels[:4]) + (", ..." if len(labels) > 4 else "")
        raise InputError(
            f"y holds {shown}, which these estimators and losses could read as classes or as numbers. "
            'Say which: response="classes" or response="numeric"'
        )
    return Classes(labels.astype(np.int64) if whole else labels, ordered=False)


def distinct_values(samples: Iterable[Data]) -> Array:
    """Of y, in as many samples as it takes to show that they are no labels. Survival times keep repeats."""
    found: Any = None
    for sample in map(unpacked, samples):
        require_present("y", sample.y)
        found = sample.y if found is None else np.concatenate([found, sample.y])
        if "event" in sample.columns:
            continue
        found = np.unique(found)
        if found.dtype.kind == "f" and len(found) > 2 and (found != np.round(found)).any():
            break
    return np.asarray(found)


def _is_binary(y: Array) -> bool:
    return bool(((y == 0) | (y == 1)).all())


def _are_counts(y: Array) -> bool:
    return bool(((y >= 0) & (y == np.round(y))).all())
