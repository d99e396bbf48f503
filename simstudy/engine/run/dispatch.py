"""The loop that hands blocks to this process and to workers until none is left."""

import time
from collections.abc import Callable
from typing import NamedTuple

from simstudy.engine.progress import Progress
from simstudy.engine.run.backlog import BLOCK_SECONDS, Backlog
from simstudy.engine.run.blocks import Block, Done
from simstudy.engine.run.pools import Fate, Pool
from simstudy.engine.run.signals import Signals
from simstudy.engine.run.stacking import Failure, stack
from simstudy.engine.run.workload import Workload
from simstudy.engine.work import Status

#: About what it takes to start a worker. Shorter runs do without.
_START_SECONDS = 1.5
#: With more cores than this, feeding the workers is work enough for this process.
_MOST_CORES_TO_HELP = 4


class Receiver(NamedTuple):
    """What takes the finished blocks, is called now and then, and may limit the size of the next block."""

    accept: Callable[[Block, Done], None]
    tend: Callable[[], None] = lambda: None
    block_limit: Callable[[], int | None] = lambda: None


class Dispatcher:
    """With `cores`, this process starts alone and `pool` grows if the run is long. Else `pool` does all."""

    def __init__(self, workload: Workload, pool: Pool, cores: int, signals: Signals, deadline: float) -> None:
        self._workload, self._pool, self._cores = workload, pool, cores
        self._signals, self._deadline = signals, deadline
        self._helping, self._slow = cores > 0, False

    def run(self, backlog: Backlog, receiver: Receiver, progress: Progress) -> None:
        """Until the backlog is done or the deadline has passed."""
        self._backlog, self._receiver, self._weighed_at = backlog, receiver, time.monotonic()
        while backlog.left and time.monotonic() < self._deadline:
            self._feed_workers()
            helped = self._helping and self._help()
            if self._pool.size:
                for block, fate in self._pool.collect(0 if helped else 0.2):
                    self._settle(block, fate)
            self._signals.check()
            receiver.tend()
            progress.update(backlog.total - backlog.left, backlog.total, self._seconds_left)
            if self._helping and self._cores > 1 and time.monotonic() > self._weighed_at + BLOCK_SECONDS:
                self._weigh_workers()

    def _take(self) -> Block:
        return self._backlog.take(self._pool.size + self._helping, self._receiver.block_limit())

    def _feed_workers(self) -> None:
        # Blocks wait at a worker to keep it busy, unless they are so slow that another could idle meanwhile.
        depth = 1 if self._slow or self._backlog.left == self._backlog.total else 3 if self._helping else 2
        while self._backlog and self._pool.has_room(depth):
            self._pool.submit(self._take())

    def _help(self) -> bool:
        if not self._backlog:  # rather than wait for a worker that is still starting
            for block in self._pool.recall():
                self._backlog.give_back(block)
        if not self._backlog:
            return False
        block = self._take()
        self._settle(block, self._workload.compute(block, BLOCK_SECONDS))
        return True

    def _settle(self, block: Block, fate: Fate) -> None:
        self._signals.check()
        if fate is None:
            self._backlog.give_back(block)
            return
        if isinstance(fate, str):
            if self._backlog.narrow_down(block):
                return
            part = self._workload.cells[block.cell].parts[block.parts[0]]
            record = stack(part, block.start, [Failure(Status.FAILED, fate)])
            record.provisional = True
            fate = Done(block.stop, [[record]])
        self._receiver.accept(block, fate)
        self._backlog.finish(block, fate)
        self._slow = fate.seconds > 8 * BLOCK_SECONDS

    def _weigh_workers(self) -> None:
        self._weighed_at = time.monotonic()
        if self._backlog.seconds_left() > _START_SECONDS:
            self._helping = self._cores <= _MOST_CORES_TO_HELP and not self._slow
            self._pool.size = self._cores - self._helping

    def _seconds_left(self) -> float:
        return self._backlog.seconds_left() / max(1, self._pool.size + self._helping)
