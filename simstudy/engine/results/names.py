"""Checks that the names which parts return can live together in one Dataset."""

from simstudy.engine.identity.request import PartSpec, Request
from simstudy.engine.store.records import Column
from simstudy.errors import InputError
from simstudy.names import NOTES, OF_THE_ENGINE, TERM


class Names:
    def __init__(self, request: Request) -> None:
        prefixes = {part.prefix for _, part in request.parts()}
        notes = {prefix + note for prefix in prefixes for note in NOTES}
        self._taken = {*OF_THE_ENGINE, *notes, *map(str, request.frame.variables)}
        self._taken -= {TERM} - set(request.grid_dims)
        self._prefixes = {name: part.prefix for _, part in request.parts() for name in part.always}
        self._axes: dict[str, tuple[str, ...]] = {}
        self._passed: set[tuple[str, str, tuple[str, ...]]] = set()

    def check(self, part: PartSpec, column: Column) -> None:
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
