"""Checks that the values which parts return can live together in one Dataset."""

import numpy as np

from simstudy.engine.identity.request import CellSpec, PartSpec, Request
from simstudy.engine.store.records import Column
from simstudy.errors import InputError
from simstudy.names import NOTES, OF_THE_ENGINE, OUTPUTS, TERM


class Names:
    def __init__(self, request: Request) -> None:
        prefixes = {part.prefix for _, part in request.parts()}
        notes = {prefix + note for prefix in prefixes for note in NOTES}
        self._taken = {*OF_THE_ENGINE, *notes, *map(str, request.frame.variables)}
        self._taken -= {TERM} - set(request.grid_dims)
        self._prefixes = {name: part.prefix for _, part in request.parts() for name in part.always}
        self._axes: dict[str, tuple[str, ...]] = {}
        self._passed: set[tuple[str, str, tuple[str, ...]]] = set()
        #: By name, the first part to return an array (True), and the first to return a number.
        self._kinds: dict[str, dict[bool, str]] = {}
        truth = request.frame.get("truth")
        unnamed = truth is not None and TERM in truth.dims and TERM not in truth.indexes
        #: Where a truth without names has values, and the names that its entries have been matched with.
        self._true = truth.notnull().values if truth is not None and unnamed else None
        self._terms: list[object] = []

    def check(self, cell: CellSpec, part: PartSpec, column: Column) -> None:
        self._check_name(part, column)
        self._check_kind(part, column)
        if self._true is not None and column.labels and TERM in column.labels:
            terms, true = list(column.labels[TERM]), self._true[tuple(cell.position.values())]
            self._terms += terms[len(self._terms) :]
            too_few = column.name in OUTPUTS and true[len(terms) :].any()
            if too_few or len(terms) > len(true) or terms != self._terms[: len(terms)]:
                raise InputError(
                    f"truth has no names, and cannot be matched by position to the terms {terms} of "
                    f"{part.label}. Give truth as a dict or a Series by term."
                )

    def _check_kind(self, part: PartSpec, column: Column) -> None:
        """A lone NaN in place of an array means "no value"."""
        kinds, is_array = self._kinds.setdefault(column.name, {}), bool(column.axes)
        if is_array not in kinds and (is_array or not np.isnan(column.values).all()):
            kinds[is_array] = part.label
        if len(kinds) > 1:
            raise InputError(
                f"{column.name!r} is an array in a replicate of {kinds[True]} and a number in one of "
                f"{kinds[False]}. Beside named terms, return a single one as {{'name': value}}."
            )

    def _check_name(self, part: PartSpec, column: Column) -> None:
        name, axes = column.name, column.axes
        if (name, part.prefix, axes) in self._passed:
            return
        if axes and self._axes.setdefault(name, axes) != axes:
            raise InputError(f"{name!r} has the dimensions {axes} here and {self._axes[name]} elsewhere.")
        clashes = self._taken & ({name, *axes} - set(part.axes.get(name, ())) | {TERM} & {*axes})
        if self._prefixes.setdefault(name, part.prefix) != part.prefix:
            clashes.add(name)
        clashes |= self._prefixes.keys() & set().union(*self._axes.values())
        if clashes:
            raise InputError(
                f"{part.label} returns the name {min(clashes)!r}, which the results already use."
            )
        for each in (name, *axes):
            if "/" in each or each in ("", ".") or not each.isprintable():
                raise InputError(f"{part.label} returns the name {each!r}, which netCDF cannot hold.")
        self._passed.add((name, part.prefix, axes))
