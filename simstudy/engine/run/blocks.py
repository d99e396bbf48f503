"""The loop over replicates: the hot path."""

import itertools
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from simstudy.engine.identity.provenance import Environment
from simstudy.engine.run.stacking import Failure, stack, text_of
from simstudy.engine.store.records import Record
from simstudy.engine.work import Cell, Part

# These come from imports and the garbage collector, so they would land on whichever replicate came first.
_NOT_ABOUT_A_REPLICATE = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)

#: What sets the generators for a replicate: before a part, by its index, or under None before the draw.
Rekeys = Mapping[int | None, Callable[[int], None]]

#: Whole numbers that others may read: the cell, replicate and part in hand, the count of blocks begun, the
#: milliseconds spent on compiling and importing, and 1 while compiling. The cell may be `IDLE`, and the part
#: `DRAW`.
Position = Any
CELL, REPLICATE, PART, BLOCKS, EXCUSED, COMPILING = range(6)
IDLE = DRAW = -1
FIRST_POSITION = IDLE, 0, 0, 0, 0, 0
#: How long a block may take in the calling process, which has other duties, and in a worker.
OWN_SECONDS, WORKER_SECONDS = 0.25, 1.0


class Block(NamedTuple):
    """Some parts of a cell, by index, on the replicates from `start` up to `stop`."""

    cell: int
    parts: tuple[int, ...]
    start: int
    stop: int
    #: Whether a worker has died at this very work.
    suspect: bool = False

    @property
    def size(self) -> int:
        return self.stop - self.start


class Done(NamedTuple):
    """The records of each part of a block, up to the replicate `stop` at which its time ran out."""

    stop: int
    records: list[list[Record]]
    #: Without compiling and importing, which say nothing of the replicates to come.
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    #: Where it was computed; nowhere, for the failure of a worker that died.
    environment: Environment = ()


class _Collector:
    """Collects the outcomes and warnings of one part."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.outcomes: list[Any] = []
        self.warned: dict[int, tuple[str, int]] = {}
        self.provisional: set[int] = set()

    def warn(self, caught: list[warnings.WarningMessage]) -> None:
        row = len(self.outcomes)
        text, count = self.warned.get(row) or (text_of(caught[0].message), 0)  # type: ignore[arg-type]
        self.warned[row] = text, count + len(caught)

    def failure(self, error: BaseException) -> Failure:
        failure = Failure.of(error)
        if failure.provisional:
            self.provisional.add(len(self.outcomes))
        return failure

    def records(self, start: int) -> Iterator[Record]:
        """One record, but for provisional failures, which are kept apart."""
        risky = self.provisional
        cuts = {0, len(self.outcomes)} | (risky ^ {row + 1 for row in risky})
        for first, last in itertools.pairwise(sorted(cuts)):
            record = stack(self.part, start + first, self.outcomes[first:last])
            record.warnings = [
                (row - first, *rest) for row, rest in self.warned.items() if first <= row < last
            ]
            record.provisional = first in risky
            yield record


def compute_block(cell: Cell, block: Block, seconds: float, position: Position, rekeys: Rekeys) -> Done:
    """Compute replicates until the block is done or `seconds` have passed."""
    clock, began, cpu_began = time.perf_counter, time.perf_counter(), time.process_time()
    deadline, draw, excused = began + seconds, cell.draw, position[EXCUSED]
    collectors = [_Collector(cell.parts[index]) for index in block.parts]
    rekey_draw = rekeys.get(None)
    steps = [
        (index, collector, collector.part.compute, collector.outcomes.append, rekeys.get(index))
        for index, collector in zip(block.parts, collectors, strict=True)
    ]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for category in _NOT_ABOUT_A_REPLICATE:
            warnings.simplefilter("ignore", category)
        position[BLOCKS] += 1
        position[REPLICATE], position[PART], position[CELL] = block.start, DRAW, block.cell
        for replicate in range(block.start, block.stop):
            position[PART], position[REPLICATE] = DRAW, replicate
            try:
                if rekey_draw:
                    rekey_draw(replicate)
                shared = draw(replicate)
            except (Exception, SystemExit) as error:
                for collector in collectors:
                    if caught:
                        collector.warn(caught)
                    collector.outcomes.append(collector.failure(error))
                caught.clear()
            else:
                if caught:
                    for collector in collectors:
                        collector.warn(caught)
                    caught.clear()
                for index, collector, compute, append, rekey in steps:
                    position[PART] = index
                    if rekey:
                        rekey(replicate)
                    try:
                        outcome: Any = compute(shared)
                    except (Exception, SystemExit) as error:
                        outcome = collector.failure(error)
                    if caught:
                        collector.warn(caught)
                        caught.clear()
                    append(outcome)
            if clock() > deadline:
                break
    position[CELL] = IDLE
    records = [list(collector.records(block.start)) for collector in collectors]
    worked = max(0.0, clock() - began - (position[EXCUSED] - excused) / 1000)
    return Done(replicate + 1, records, worked, time.process_time() - cpu_began)
