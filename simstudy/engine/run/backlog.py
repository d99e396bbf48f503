"""The work that is missing, handed out in blocks of about equal time."""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from simstudy.engine.run.blocks import DRAW, Block, Done
from simstudy.engine.store.spans import Span

#: A block that takes longer has a replicate that is slow in itself.
SLOW_SECONDS = 2
#: Outcomes wait as Python objects until their block ends, so their number is bounded: to stay in cache,
#: or with workers, to which every block is a message, only in memory.
_MOST_OUTCOMES = 2500, 20_000


def blocks_for(cell: int, missing: Sequence[list[Span]]) -> Iterator[Block]:
    """Blocks that cover what each part of a cell lacks, and draw no replicate twice."""
    toggles: dict[int, set[int]] = defaultdict(set)
    for part, lacking in enumerate(missing):
        for edge in itertools.chain.from_iterable(lacking):
            toggles[edge] ^= {part}
    parts: set[int] = set()
    for start, stop in itertools.pairwise(sorted(toggles)):
        parts ^= toggles[start]
        if parts:
            yield Block(cell, tuple(sorted(parts)), start, stop)


class Backlog:
    """Cells take turns, so that an unfinished run has some of each and the time left is known early."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._waiting: dict[int, deque[Block]] = defaultdict(deque)
        #: Part-replicates that are not done, by cell.
        self.left_by_cell: dict[int, int] = defaultdict(int)
        for block in blocks:
            self._waiting[block.cell].append(block)
            self.left_by_cell[block.cell] += block.size * len(block.parts)
        self._turns = deque(self._waiting)
        self.total = self.left = sum(self.left_by_cell.values())
        #: Seconds per part-replicate, by cell and for the latest block.
        self.costs: dict[int, float] = {}
        self._latest_cost = 0.0
        #: Seconds and part-replicates by cell, older blocks counting less.
        self._timings: dict[int, tuple[float, float]] = {}

    def __bool__(self) -> bool:
        return bool(self._turns)

    def take(self, seconds: float, workers: int, most: int | None) -> Block:
        """A block that should take less than `seconds`. One that runs out of time comes back."""
        cell = self._turns.popleft()
        block = self._waiting[cell].popleft()
        cost = self.costs.get(cell, self._latest_cost) * len(block.parts)
        # Blocks shrink near the end, so that the workers finish together.
        share = self.left * self._latest_cost / (6 * workers) if workers > 1 else seconds
        seconds = min(0.8 * seconds, max(0.02, share))
        room = min(_MOST_OUTCOMES[workers > 1] / len(block.parts), seconds / cost if cost else 1)
        size = min(most or block.size, max(1, int(room)))
        if size < block.size:
            self._waiting[cell].appendleft(block._replace(start=block.start + size))
            block = block._replace(stop=block.start + size)
        if self._waiting[cell]:
            self._turns.append(cell)
        return block

    def give_back(self, block: Block) -> None:
        waiting = self._waiting[block.cell]
        if not waiting:
            self._turns.append(block.cell)
        elif not block.suspect and waiting[0] == block._replace(start=block.stop, stop=waiting[0].stop):
            block = block._replace(stop=waiting.popleft().stop)
        waiting.appendleft(block)

    def finish(self, block: Block, done: Done) -> None:
        count = (done.stop - block.start) * len(block.parts)
        self.left -= count
        self.left_by_cell[block.cell] -= count
        # The very first block pays for imports and loading compiled code, unless it is slow in itself.
        if done.seconds > (SLOW_SECONDS if self.left + count == self.total else 0):
            seconds, timed = self._timings.get(block.cell, (0.0, 0.0))
            seconds, timed = self._timings[block.cell] = 0.8 * seconds + done.seconds, 0.8 * timed + count
            self.costs[block.cell] = self._latest_cost = seconds / timed
        if done.stop < block.stop:
            self.give_back(block._replace(start=done.stop))

    def single_out(self, block: Block, replicate: int, part: int) -> Block:
        """Give back all of a block but one part of one replicate, or all its parts for the `DRAW`."""
        culprit = Block(block.cell, block.parts if part == DRAW else (part,), replicate, replicate + 1)
        for rest in (
            Block(block.cell, block.parts, replicate + 1, block.stop),
            culprit._replace(parts=tuple(each for each in block.parts if each not in culprit.parts)),
            Block(block.cell, block.parts, block.start, replicate),
        ):
            if rest.size and rest.parts:
                self.give_back(rest)
        return culprit

    def seconds_left(self) -> float:
        """On one core."""
        usual = sum(self.costs.values()) / max(1, len(self.costs))
        return sum(left * self.costs.get(cell, usual) for cell, left in self.left_by_cell.items())
