"""Refuses results that would not fit in memory, before the work is done."""

import functools
import math

from simstudy.engine.identity.request import PartSpec, Request
from simstudy.engine.progress import amount
from simstudy.engine.store.records import Record
from simstudy.engine.store.store import Memory
from simstudy.errors import InputError
from simstudy.limits import memory_limit

#: Assembling, saving and summarising the results need copies of them.
WORKING_COPIES = 3


class TooLarge(InputError):
    """Results that do not fit in memory."""


class Footprint:
    """The size of the results, which grows as records show what they hold."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._bytes_per_replicate: dict[str, int] = {}
        for part in {(part.prefix, *part.always): part for _, part in request.parts()}.values():
            self._add(part, part.prefix + "status", 1)
            for name in part.always:
                self._add(part, name, 8)

    def include(self, part: PartSpec, record: Record) -> None:
        for column in record.columns:
            self._add(part, column.name, column.values[0, 0].nbytes)

    def include_stored(self, store: Memory) -> None:
        """Judge by the first stored record of each kind of part."""
        seen = set()
        for _, part in self._request.parts():
            if part.label not in seen and store.covered(part.key):
                seen.add(part.label)
                self.include(part, next(iter(store.records(part.key))))

    def size(self, replicates: int) -> int:
        return sum(self._bytes_per_replicate.values()) * replicates

    def check(self) -> None:
        check_fits(self.size(self._request.replicates))

    def _add(self, part: PartSpec, name: str, size: int) -> None:
        size *= math.prod(self._sizes[dim] for dim in (*self._request.grid_dims, *part.position))
        self._bytes_per_replicate[name] = max(size, self._bytes_per_replicate.get(name, 0))

    @functools.cached_property
    def _sizes(self) -> dict[object, int]:
        return dict(self._request.frame.sizes.items())


def check_fits(size: int) -> None:
    if WORKING_COPIES * size > memory_limit():
        raise TooLarge(
            f"The results would take {amount(size)}, and {WORKING_COPIES} times that to work with; "
            f"this machine allows {amount(memory_limit())}. Store the work without assembling it "
            "(run(output=..., collect=False), or shards=1 shard=0 on the command line), "
            "then summarise a cell at a time with simstudy.load_cells(output)."
        )
