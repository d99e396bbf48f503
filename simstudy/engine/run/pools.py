"""Worker processes on this machine."""

import os
import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from functools import cached_property
from typing import Any

from simstudy.engine.run import worker
from simstudy.engine.run.backlog import BLOCK_SECONDS
from simstudy.engine.run.blocks import Block, Done
from simstudy.engine.run.signals import user_signals_held

#: What became of a block: its records, the reason why its worker died, or None if it was not started.
Fate = Done | str | None


def allotted_cores() -> int:
    """The cores that this process may use, under affinity, container and Slurm limits."""
    import joblib

    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return int(min(joblib.cpu_count(), int(slurm)) if slurm.isdigit() and int(slurm) else joblib.cpu_count())


class Pool(ABC):
    """Computes blocks elsewhere. `pack` pickles the cells."""

    size: int

    def __init__(self, pack: Callable[[], bytes]) -> None:
        self._pack, self._token = pack, uuid.uuid4().hex

    @cached_property
    def packed(self) -> bytes:
        return self._pack()

    @abstractmethod
    def has_room(self, depth: int) -> bool:
        """Whether a worker has fewer than `depth` blocks in hand."""

    @abstractmethod
    def submit(self, block: Block) -> None: ...

    @abstractmethod
    def collect(self, timeout: float) -> Iterator[tuple[Block, Fate]]:
        """The blocks that have ended, waiting up to `timeout` seconds for the first."""

    def recall(self) -> list[Block]:
        """Take back the blocks of workers that are still starting."""
        return []

    @abstractmethod
    def close(self) -> None:
        """Abandon the blocks in hand, and leave no process behind."""


class _Lane:
    """One of joblib's workers, with an executor of its own, since a death breaks the executor."""

    def __init__(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self.executor = ProcessPoolExecutor(1, initializer=worker.attach, initargs=(os.getpid(),))
        self.in_hand: deque[tuple[Block, Any]] = deque()
        self.has_cells, self.has_answered = False, False


class LocalPool(Pool):
    """Starts up to `size` workers, as blocks come."""

    def __init__(self, pack: Callable[[], bytes], size: int) -> None:
        super().__init__(pack)
        self.size = size
        self._lanes: list[_Lane] = []

    def has_room(self, depth: int) -> bool:
        return len(self._lanes) < self.size or any(len(lane.in_hand) < depth for lane in self._lanes)

    @user_signals_held()
    def submit(self, block: Block) -> None:
        packed = self.packed
        if len(self._lanes) < self.size and all(lane.in_hand for lane in self._lanes):
            self._lanes.append(_Lane())
        lane = min(self._lanes, key=lambda lane: len(lane.in_hand))
        arguments = self._token, None if lane.has_cells else packed, os.getcwd(), block, BLOCK_SECONDS
        try:
            future = lane.executor.submit(worker.work, *arguments)
        except futures.BrokenExecutor as error:
            future = futures.Future()
            future.set_exception(error)
        lane.in_hand.append((block, future))
        lane.has_cells = True

    def collect(self, timeout: float) -> Iterator[tuple[Block, Fate]]:
        oldest = [lane.in_hand[0][1] for lane in self._lanes if lane.in_hand]
        futures.wait(oldest, timeout, futures.FIRST_COMPLETED)
        for lane in list(self._lanes):
            while lane.in_hand and lane.in_hand[0][1].done():
                block, future = lane.in_hand.popleft()
                if isinstance(future.exception(), futures.BrokenExecutor):
                    self._retire(lane)
                    yield block, "its worker process died: a crash in compiled code, or too little memory"
                    yield from ((waiting, None) for waiting, _ in lane.in_hand)
                    break
                if future.result() is None:  # joblib replaces a worker whose memory has grown
                    lane.has_cells = False
                lane.has_answered = True
                yield block, future.result()

    def recall(self) -> list[Block]:
        starting = [lane for lane in self._lanes if not lane.has_answered]
        for lane in starting:
            self._retire(lane)
        self.size -= len(starting)
        return [block for lane in starting for block, _ in lane.in_hand]

    def close(self) -> None:
        for lane in list(self._lanes):
            self._retire(lane)

    def _retire(self, lane: _Lane) -> None:
        self._lanes.remove(lane)
        lane.executor.shutdown(kill_workers=True)
