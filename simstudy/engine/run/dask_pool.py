"""The workers of a Dask cluster."""

import os
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from simstudy.engine.identity.provenance import own_version
from simstudy.engine.run import worker
from simstudy.engine.run.backlog import BLOCK_SECONDS
from simstudy.engine.run.blocks import Block, Done
from simstudy.engine.run.pools import Fate, Pool
from simstudy.errors import InputError, SettingError


class DaskPool(Pool):
    """Uses Dask's own futures: joblib's Dask backend hangs on a task that keeps killing its worker."""

    def __init__(
        self, pack: Callable[[], bytes], scheduler: str | None, client: Any, say: Callable[[str], None]
    ) -> None:
        super().__init__(pack)
        self._owns_client, self._say = client is None, say
        self._client = client or _connect(scheduler)
        self._in_hand: dict[Any, Block] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._cells: Any = None
        self._suspects: list[Block] = []
        self._alone: Block | None = None
        self.size, self._workers, self._counted_at = 1, -1, -float("inf")

    def has_room(self, depth: int) -> bool:
        if time.monotonic() - self._counted_at > 2:  # workers come and go
            workers = len(self._client.nthreads())
            if self._workers and not workers:
                self._say("Waiting for Dask workers to join.")
            self.size, self._workers, self._counted_at = max(1, workers), workers, time.monotonic()
        return len(self._in_hand) < 2 * self.size and not self._suspects and self._alone is None

    def submit(self, block: Block) -> None:
        if self._cells is None:  # a task, not scattered data, so that it outlives any worker
            self._cells = self._client.submit(bytes, self.packed, key=f"simstudy-cells-{self._token}")
        arguments = self._token, self._cells, os.getcwd(), tuple(block), 4 * BLOCK_SECONDS
        future = self._client.submit(_work, own_version(), *arguments, pure=False)
        self._in_hand[future] = block
        future.add_done_callback(self._ended.put)

    def collect(self, timeout: float) -> Iterator[tuple[Block, Fate]]:
        if self._suspects and not self._in_hand:
            self._alone = self._suspects.pop()
            self.submit(self._alone)
        try:
            future = self._ended.get(timeout=timeout)
        except queue.Empty:
            return
        fate, block = _fate(future), self._in_hand.pop(future)
        # Dask blames every task that a dead worker held, so the last try of a replicate is made alone.
        if isinstance(fate, str) and block.is_culprit_if_it_dies and block is not self._alone:
            self._suspects.append(block)
        else:
            self._alone = None
            yield block, fate

    def close(self) -> None:
        if self._owns_client:
            self._client.close()
        elif self._client.status == "running":
            self._client.cancel([*self._in_hand, *([self._cells] if self._cells else [])])


def _fate(future: Any) -> Fate:
    from distributed import KilledWorker

    try:
        done: Done = future.result(timeout=30)
    except KilledWorker:
        return "its Dask worker died: a crash in compiled code, or too little memory"
    except TimeoutError:  # the result went down with its worker
        return None
    except CancelledError as error:
        raise ConnectionError("The Dask scheduler dropped the work. Repeat the command to resume.") from error
    return done


def _work(
    version: str, token: str, packed: bytes, folder: str, block: tuple[Any, ...], seconds: float
) -> Done | None:
    if version != own_version():
        raise InputError(f"A Dask worker has simstudy {own_version()}, and this process has {version}.")
    return worker.work(token, packed, folder, Block(*block), seconds)


def _connect(scheduler: str | None) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise SettingError("backend", "dask", "needs Dask: pip install 'dask[distributed]'") from None
    try:
        return Client(scheduler, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SettingError(
            "scheduler", scheduler, f"must be the address of a running Dask scheduler ({error})"
        ) from None
