"""Carries blocks to supervisors: on this machine, on a Dask cluster, or through a joblib backend."""

import pickle
import queue
import sys
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from simstudy.engine.identity.ambient import Ambient
from simstudy.engine.identity.provenance import own_version
from simstudy.engine.progress import say
from simstudy.engine.run.blocks import Block
from simstudy.engine.run.options import Options
from simstudy.engine.run.packing import pack
from simstudy.engine.run.stopwatch import Step
from simstudy.engine.run.supervisor import DIED, Reply, Stopped, Supervisor
from simstudy.engine.run.workload import Workload
from simstudy.errors import InputError, SettingError

#: In a process of Dask or joblib, the supervisor of each run that it has served.
_SUPERVISORS: dict[str, Supervisor] = {}


class Pool(ABC):
    """`size` workers, and the blocks that they have in hand."""

    size = 0
    #: How many blocks to queue beyond those that keep the workers busy.
    reserve = 0

    def __init__(self, workload: Workload, options: Options) -> None:
        self._workload, self._supervisor = workload, Supervisor(options.timeout)
        self._token = uuid.uuid4().hex
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.in_hand: dict[Any, Block] = {}

    def pack(self) -> None:
        """Left until it is needed, as a study that stays in this process need not pickle."""
        if not self._supervisor.setup:
            self._supervisor.setup = pack(self._workload), sys.argv, Ambient.now()

    def submit(self, block: Block, seconds_left: float) -> None:
        self.pack()
        future = self._submit(block, seconds_left)
        self.in_hand[future] = block
        future.add_done_callback(self._ended.put)

    def collect(self, seconds: float) -> Iterator[tuple[Block, Reply]]:
        """The blocks that have ended, waiting up to `seconds` for one."""
        with suppress(queue.Empty):
            for _ in range(max(1, self._ended.qsize())):
                if (future := self._ended.get(timeout=seconds)) in self.in_hand:
                    yield self.in_hand.pop(future), self._reply(future)

    def running(self) -> list[Step]:
        return self._supervisor.running()

    @abstractmethod
    def close(self) -> None:
        """Abandon the blocks in hand, and leave no worker behind."""

    @abstractmethod
    def _submit(self, block: Block, seconds_left: float) -> Any: ...

    def _reply(self, future: Any) -> Any:
        return future.result()


class LocalPool(Pool):
    """A thread for each worker. It has none until it is resized."""

    def __init__(self, workload: Workload, options: Options) -> None:
        super().__init__(workload, options)
        self._threads = ThreadPoolExecutor(1)

    def resize(self, size: int) -> None:
        if size != self.size:
            self._threads.shutdown(wait=False)
            self.size, self._threads = size, ThreadPoolExecutor(size)

    def close(self) -> None:
        self._supervisor.close()
        self._threads.shutdown(cancel_futures=True)

    def _submit(self, block: Block, seconds_left: float) -> Any:
        return self._threads.submit(self._supervisor.compute, block, seconds_left)


class JoblibPool(Pool):
    """Drives a backend as `joblib.Parallel` does, which could not take further blocks once it is called."""

    def __init__(self, workload: Workload, options: Options) -> None:
        from joblib import Parallel

        super().__init__(workload, options)
        self._backend, n_jobs = options.joblib_backend, options.n_jobs or -1
        self.size = self._backend.configure(n_jobs, parallel=Parallel(n_jobs))
        self._backend.start_call()

    def close(self) -> None:
        self._backend.abort_everything(ensure_ready=False)
        self._backend.stop_call()
        self._backend.terminate()

    def _submit(self, block: Block, seconds_left: float) -> Any:
        future, run = Future[Any](), (own_version(), self._token, pickle.dumps(self._supervisor))
        self._backend.submit(partial(_compute, *run, block, seconds_left), callback=future.set_result)
        return future

    def _reply(self, future: Any) -> Any:
        return self._backend.retrieve_result_callback(future.result())


class DaskPool(Pool):
    """Uses Dask's own futures: joblib's Dask backend hangs on a task whose workers keep dying."""

    #: An adaptive cluster grows with the work that its scheduler can see.
    reserve = 500

    def __init__(self, workload: Workload, options: Options) -> None:
        super().__init__(workload, options)
        self._owns_client, self._client = not options.client, options.client or _connect(options.scheduler)
        self._task_options = options.joblib_backend.submit_kwargs if options.joblib_backend else {}
        self._steps: list[Step] = []
        self.size, self._threads, self._counted_at, self._asked_at = 1, -1, 0.0, time.monotonic()

    def collect(self, seconds: float) -> Iterator[tuple[Block, Reply]]:
        if time.monotonic() > self._counted_at + 2:  # workers come and go
            threads = sum(self._client.nthreads().values())
            if self._threads and not threads:
                say("Waiting for Dask workers to join.")
            self.size, self._threads, self._counted_at = max(1, threads), threads, time.monotonic()
        return super().collect(seconds)

    def running(self) -> list[Step]:
        if time.monotonic() > self._asked_at + 3:
            answers = self._client.run(_tell, self._token, Supervisor.running, on_error="ignore").values()
            self._steps, self._asked_at = [x for steps in answers for x in steps or ()], time.monotonic()
        return self._steps

    def close(self) -> None:
        if self._client.status == "running" and self._supervisor.setup:
            self._client.cancel([*self.in_hand, self._sent])
            self._client.run(_tell, self._token, Supervisor.close, on_error="ignore")
        if self._owns_client:
            self._client.close()

    @cached_property
    def _sent(self) -> Any:
        """A task, not scattered data, so that it outlives any worker."""
        return self._client.submit(bytes, pickle.dumps(self._supervisor), key=f"simstudy-{self._token}")

    def _submit(self, block: Block, seconds_left: float) -> Any:
        run = own_version(), self._token, self._sent
        return self._client.submit(_compute, *run, block, seconds_left, pure=False, **self._task_options)

    def _reply(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            return future.result(timeout=30)
        except KilledWorker:
            return Stopped(DIED)
        except TimeoutError:  # the result went down with its worker
            return None
        except CancelledError as error:
            raise ConnectionError(
                "The Dask scheduler dropped the work. Repeat the command to resume."
            ) from error


def _compute(version: str, token: str, supervisor: bytes, block: Block, seconds_left: float) -> Reply:
    if version != own_version():
        raise InputError(f"A worker has simstudy {own_version()}, and this process has {version}.")
    known = _SUPERVISORS.get(token) or _SUPERVISORS.setdefault(token, pickle.loads(supervisor))
    return known.compute(block, seconds_left)


def _tell(token: str, method: Any) -> Any:
    return method(_SUPERVISORS[token]) if token in _SUPERVISORS else None


def _connect(scheduler: str | None) -> Any:
    try:
        from distributed import Client

        return Client(scheduler, set_as_default=False)  # type: ignore[no-untyped-call]
    except ImportError:
        raise SettingError("backend", "dask", "needs Dask: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        rule = f"must be the address of a running Dask scheduler ({error})"
        raise SettingError("scheduler", scheduler, rule) from None
