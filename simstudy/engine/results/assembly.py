"""Puts records in their places in the results."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from simstudy.engine.identity.request import CellSpec, PartSpec, Request
from simstudy.engine.results.names import Names
from simstudy.engine.store.records import Column, Record
from simstudy.engine.work import Status
from simstudy.errors import InputError
from simstudy.names import NOTES, TERM

if TYPE_CHECKING:
    import xarray as xr


def assemble(request: Request, records: Callable[[str], Iterable[Record]]) -> "xr.Dataset":
    """The results, from the records of each key. These come in order and may overlap."""
    assembly = _Assembly(request)
    for cell, part in request.parts():
        assembly.reserve(cell, part)
        for record in records(part.key):
            assembly.enter(cell, part, record)
    return assembly.dataset()


class _Variable:
    """An array over (grid, replicate, a part's dimensions, further axes) whose further axes can grow."""

    def __init__(
        self, dims: tuple[str, ...], shape: list[int], axes: tuple[str, ...], fill: Any, dtype: Any
    ) -> None:
        self.dims, self.axes, self.fill = dims, axes, fill
        self.values: NDArray[Any] = np.full(shape + [0] * len(axes), fill, dtype)

    def grow(self, sizes: Iterable[int]) -> None:
        lacking = [
            max(0, new - old) for new, old in zip(sizes, self.values.shape[len(self.dims) :], strict=True)
        ]
        if any(lacking):
            padding = [(0, 0)] * len(self.dims) + [(0, each) for each in lacking]
            self.values = np.pad(self.values, padding, constant_values=self.fill)

    def put(
        self, cell: CellSpec, part: PartSpec, rows: Any, values: Any, along: tuple[Any, ...] = ()
    ) -> None:
        """Write values shaped (row, position, further axes)."""
        within = self.values[tuple(cell.position.values())]
        where = [part.position[dim] for dim in self.dims[len(cell.position) + 1 :]]
        listed = next((axis for axis, at in enumerate(where) if isinstance(at, list)), None)
        if listed is None:
            view, positions = within[:, *where, np.newaxis], [0]
        else:
            positions, where[listed] = where[listed], slice(None)
            view = within[:, *where]
        if isinstance(rows, slice) and all(isinstance(each, slice) for each in along):
            view[rows, positions if listed is not None else slice(None), *along] = values
        else:
            indices = [
                np.arange(x.start or 0, x.stop) if isinstance(x, slice) else x
                for x in (rows, positions, *along)
            ]
            view[np.ix_(*indices)] = values


class _Assembly:
    def __init__(self, request: Request) -> None:
        self.request, self.names = request, Names(request)
        self.sizes = {str(dim): size for dim, size in request.frame.sizes.items()} | {
            "replicate": request.replicates
        }
        self.variables: dict[str, _Variable] = {}
        self.labels: dict[str, dict[Any, int]] = {}
        if TERM in request.frame.indexes and TERM not in request.grid_dims:
            self.labels[TERM] = {label: at for at, label in enumerate(request.frame[TERM].values.tolist())}
        #: The axes along which some values have no labels, and those whose labels vary in their order.
        self.by_position = {TERM} & (request.frame.sizes.keys() - request.frame.indexes.keys())
        self.reordered: set[str] = set()
        self.texts = {"": 0}

    def reserve(self, cell: CellSpec, part: PartSpec) -> None:
        for name in part.always:
            if name not in self.variables:
                self._variable(name, part, tuple(part.axes.get(name, ())))
        status = self._variable(part.prefix + "status", part, (), Status.NOT_APPLICABLE, np.int8)
        status.put(cell, part, slice(0, self.request.replicates), Status.NOT_RUN)

    def enter(self, cell: CellSpec, part: PartSpec, record: Record) -> None:
        count = min(record.stop, self.request.replicates) - record.start
        if count <= 0:
            return
        rows = slice(record.start, record.start + count)
        self.variables[part.prefix + "status"].put(cell, part, rows, record.status[:count])
        for column in record.columns:
            if column.rows is None:
                self._enter_column(cell, part, column, rows, column.values[:count])
            elif (wanted := column.rows < count).any():
                self._enter_column(
                    cell, part, column, record.start + column.rows[wanted], column.values[wanted]
                )
        notes: dict[str, Any] = {}
        if record.messages:
            notes["message"] = codes = np.zeros_like(record.status, np.int32)
            for text, indices in record.messages.items():
                if min(indices) < record.status[:count].size:
                    codes.flat[indices] = self.texts.setdefault(text, len(self.texts))
        if record.warnings:
            notes["warning"], notes["warning_count"] = np.zeros((2, count, 1), np.int32)
            for row, text, number in record.warnings:
                if row < count:
                    notes["warning"][row] = self.texts.setdefault(text, len(self.texts))
                    notes["warning_count"][row] = number
        for name, codes in notes.items():
            if codes[:count].any():
                self._variable(part.prefix + name, part, (), 0, np.int32).put(cell, part, rows, codes[:count])

    def dataset(self) -> "xr.Dataset":
        import pandas as pd

        for variable in self.variables.values():
            variable.grow(self.sizes.setdefault(axis, 0) for axis in variable.axes)
        prefixes = {part.prefix for _, part in self.request.parts()}
        # Sorted, so that neither codes nor order depend on how the work was cut into records.
        texts = sorted(self.texts)
        recode = np.argsort([self.texts[text] for text in texts]).astype(np.int32)
        for name in {
            prefix + note for prefix in prefixes for note in ("message", "warning")
        } & self.variables.keys():
            self.variables[name].values = recode[self.variables[name].values]
        notes = {prefix + note for prefix in prefixes for note in NOTES} & self.variables.keys()
        order = [name for name in self.variables if name not in notes] + sorted(notes)
        content: dict[str, Any] = {
            name: ((v := self.variables[name]).dims + v.axes, v.values) for name in order
        }
        if len(texts) > 1:
            content["text"] = "text_code", np.array(texts, dtype=object)
        for axis, labels in self.labels.items():
            if len(labels) != self.sizes[axis] or axis in self.by_position & self.reordered:
                raise InputError(
                    f"The dimension {axis!r} has coordinates in some arrays but not in others, "
                    "which cannot be matched to them. Give names to all."
                )
            mixed = len({isinstance(label, str) for label in labels}) > 1
            content[axis] = axis, list(map(str, labels)) if mixed else list(labels)
        content["replicate"] = pd.RangeIndex(self.request.replicates, name="replicate")
        frame = self.request.frame
        if TERM in frame.dims and TERM not in self.request.grid_dims:
            frame = frame.drop_vars(TERM, errors="ignore")
            frame = (
                frame.pad({TERM: (0, self.sizes[TERM] - frame.sizes[TERM])}) if TERM in frame.dims else frame
            )
        return frame.assign(content)

    def _enter_column(
        self, cell: CellSpec, part: PartSpec, column: Column, rows: Any, values: NDArray[Any]
    ) -> None:
        self.names.check(cell, part, column)
        known = self.variables.get(column.name)
        if known is not None and known.axes != column.axes:
            if not column.axes:  # `names` lets only NaN stand in place of an array
                return
            del self.variables[column.name]
        variable = self._variable(column.name, part, column.axes)
        if values.dtype.kind == "c":
            variable.values = variable.values.astype(complex, copy=False)
        along = tuple(
            self._along(axis, size, column) for axis, size in zip(column.axes, values.shape[2:], strict=True)
        )
        if along:
            variable.grow(self.sizes[axis] for axis in column.axes)
        variable.put(cell, part, rows, values, along)

    def _along(self, axis: str, size: int, column: Column) -> Any:
        """Where values go along a further axis: by label if they have labels, else from the start."""
        where: Any = slice(0, size)
        if column.labels and axis in column.labels:
            known = self.labels.setdefault(axis, {})
            where = [known.setdefault(label, len(known)) for label in column.labels[axis]]
            self.reordered |= {axis} if where != list(range(size)) else set()
            size = len(known)
        elif size:
            self.by_position.add(axis)
        self.sizes[axis] = max(size, self.sizes.get(axis, 0))
        return where

    def _variable(
        self, name: str, part: PartSpec, axes: tuple[str, ...], fill: Any = np.nan, dtype: Any = float
    ) -> _Variable:
        if name not in self.variables:
            dims = (*self.request.grid_dims, "replicate", *part.position)
            self.variables[name] = _Variable(dims, [self.sizes[dim] for dim in dims], axes, fill, dtype)
        return self.variables[name]
