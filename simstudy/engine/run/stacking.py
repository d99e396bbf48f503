"""Turns the outcomes of a block of replicates into a record."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.core.result import Reason, Result
from simstudy.engine.store.records import Column, Record
from simstudy.engine.work import Part, Status
from simstudy.errors import NotApplicable

_LONGEST_TEXT = 1000


class Failure(NamedTuple):
    """Stands in for the outcome of a replicate that raised."""

    status: Status
    message: str
    provisional: bool = False

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, NotApplicable):
            return cls(Status.NOT_APPLICABLE, str(error))
        return cls(Status.FAILED, text_of(error), isinstance(error, MemoryError | OSError | ImportError))


@dataclass(frozen=True)
class Labelled:
    """An array with named axes. It is much quicker to make than a DataArray."""

    values: NDArray[Any]
    dims: tuple[str, ...]
    #: Along those axes that have any.
    labels: dict[str, list[Any]]

    @classmethod
    def of(cls, name: str, values: NDArray[Any], axes: Mapping[str, NDArray[Any] | None]) -> "Labelled":
        return cls(values, tuple(axes), {axis: _labels(name, x) for axis, x in axes.items() if x is not None})

    def public(self) -> Any:
        import xarray as xr

        return xr.DataArray(self.values, self.labels, self.dims)


def text_of(error: BaseException) -> str:
    # netCDF holds neither NUL nor lone surrogates.
    text = f"{type(error).__name__}: {error}"[:_LONGEST_TEXT].replace("\0", " ")
    return text.encode(errors="replace").decode()


def not_a_dict(outcome: Any) -> TypeError:
    return TypeError(f"expected a dict of numbers, such as {{'estimate': 1.5}}, not {type(outcome).__name__}")


def stack(part: Part, start: int, outcomes: Sequence[Any]) -> Record:
    width = part.width
    record = Record(start, start + len(outcomes), np.zeros((len(outcomes), width or 1), np.int8))
    rows, usual = None, outcomes
    if set(map(type, outcomes)) != {dict}:
        rows = [row for row, outcome in enumerate(outcomes) if type(outcome) is not Failure]
        usual = [outcomes[row] for row in rows]
    try:
        columns = _uniform_columns(part, width, usual)
    except (TypeError, ValueError, KeyError):
        _stack_one_by_one(record, part, width, outcomes)
    else:
        record.columns = columns if rows is None else [each._replace(rows=np.array(rows)) for each in columns]
        for row in sorted(set(range(len(outcomes))).difference(rows)) if rows is not None else ():
            _read(record, row, part, width, outcomes[row])
    if part.required:
        _fail_where_missing(record, part.required)
    return record


def _uniform_columns(part: Part, width: int | None, outcomes: Sequence[Any]) -> list[Column]:
    """The usual case, at NumPy's speed: dicts with the same names, numbers and shapes. Else it raises."""
    if set(map(type, outcomes)) != {dict} or len(set(map(len, outcomes))) > 1:
        raise TypeError
    first = outcomes[0]
    if any(hasattr(value, "dims") for value in first.values()):
        raise TypeError
    return [_column(part, width, name, np.array(list(map(itemgetter(name), outcomes)))) for name in first]


def _stack_one_by_one(record: Record, part: Part, width: int | None, outcomes: Sequence[Any]) -> None:
    alike: dict[Any, list[tuple[int, Column]]] = defaultdict(list)
    for row, outcome in enumerate(outcomes):
        try:
            columns = _read(record, row, part, width, outcome)
        except (TypeError, ValueError) as error:
            columns = _read(record, row, part, width, Failure.of(error))
        for column in columns:
            alike[column.name, column.values.shape, column.axes, str(column.labels)].append((row, column))
    for group in alike.values():
        rows = None if len(group) == len(outcomes) else np.array([row for row, _ in group])
        values = np.concatenate([column.values for _, column in group])
        record.columns.append(group[0][1]._replace(values=values, rows=rows))


def _read(record: Record, row: int, part: Part, width: int | None, outcome: Any) -> list[Column]:
    """Note one outcome's status and messages in the record, and return its values."""
    count, reasons = width or 1, dict[int, Reason]()
    if isinstance(outcome, Failure):
        outcome, reasons = {}, dict.fromkeys(range(count), Reason(outcome.message, outcome.status))
    elif isinstance(outcome, Result):
        outcome, reasons = outcome.values, dict(outcome.incidents.reasons)
    if not isinstance(outcome, Mapping):
        raise not_a_dict(outcome)
    columns = [_single(part, width, name, value) for name, value in outcome.items() if value is not None]
    for index, (text, status) in reasons.items():
        record.status[row, index] = status
        if text:
            record.messages.setdefault(text, []).append(row * count + index)
    return columns


def _single(part: Part, width: int | None, name: str, value: Any) -> Column:
    if hasattr(value, "coords"):
        axes = {str(dim): value[dim].values if dim in value.coords else None for dim in value.dims}
        value = Labelled.of(name, value.values, axes)
    if not isinstance(value, Labelled):
        return _column(part, width, name, np.asarray(value)[np.newaxis])
    own = value.dims[width is not None :]
    labels = {axis: value.labels[axis] for axis in own if axis in value.labels}
    return _column(part, width, name, value.values[np.newaxis])._replace(axes=own, labels=labels)


def _labels(name: str, values: NDArray[Any]) -> list[Any]:
    labels = values.tolist() if values.dtype.kind in "biuf" else list(map(str, values))
    if len(set(labels)) < len(labels) or any(label != label for label in labels):
        raise ValueError(f"the coordinates of {name!r} must be distinct, and not NaN")
    return list(labels)


def _column(part: Part, width: int | None, name: str, values: NDArray[Any]) -> Column:
    if not isinstance(name, str):
        raise TypeError(f"{name!r} cannot be the name of a value")
    if values.dtype.kind not in "biufc":
        raise TypeError(f"{name!r} must be a number, a boolean or an array of them")
    # One type for all, so that a value never depends on what else is in its block.
    values = values.astype(complex if values.dtype.kind == "c" else float, copy=False)
    if width is None or values.ndim == 1:
        values = values[:, np.newaxis]
    elif values.shape[1] != width:
        raise ValueError(f"{name!r} has {values.shape[1]} values for {width} positions")
    named = part.axes.get(name, ())
    axes = tuple(named[i] if i < len(named) else f"{name}_dim_{i}" for i in range(values.ndim - 2))
    return Column(name, values, axes)


def _fail_where_missing(record: Record, name: str) -> None:
    missing = record.status == Status.OK
    for column in record.columns:
        if column.name == name:
            absent = np.isnan(column.values).all(axis=tuple(range(2, column.values.ndim)))
            missing[slice(None) if column.rows is None else column.rows] &= absent
    if missing.any():
        record.status[missing] = Status.FAILED
        record.messages.setdefault(f"{name} is NaN", []).extend(np.flatnonzero(missing).tolist())
