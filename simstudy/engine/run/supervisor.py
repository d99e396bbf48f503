"""Computes blocks in worker processes that it can kill one at a time.

joblib and Dask only carry blocks to a supervisor, for neither can stop a single task. joblib gives up all its
workers when one dies, and leaves them running if their parent is killed. A Dask task is a thread, which
nothing can end, and its crash takes the Dask worker with it. `multiprocessing` would run the user's script
again, and starts no process from a Dask worker.
"""

import math
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from simstudy.engine.run.blocks import FIRST_POSITION, Block, Done
from simstudy.engine.run.stopwatch import Step, Stopwatch
from simstudy.engine.run.worker import shared_position

DIED = "its worker process died: a crash in compiled code, or too little memory"
OUT_OF_TIME = "the time limit was reached"
_PROGRAM = "import sys; sys.path[:] = {}; from simstudy.engine.run.worker import serve; serve(*{})"
#: After the time limit, a replicate may run for so many seconds.
_LAST_SECONDS = 1


class Stopped(NamedTuple):
    """A block whose worker ended, at a step that is not always known."""

    reason: str
    step: Step | None = None
    #: The replicates before that step, where there will be no time to hand them out again.
    before: Done | None = None


#: What comes back for a block: None if it was not begun.
Reply = Done | Stopped | None


class Worker:
    """A process in a session of its own, which leaves Ctrl-C to the calling one."""

    def __init__(self, folder: str) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        # Inherited from this thread: a scheduler warns a whole job with these, and the run must outlive them.
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGUSR1, signal.SIGUSR2))
        with theirs, tempfile.TemporaryFile(buffering=0) as file:
            file.write(array("q", FIRST_POSITION))
            self.stopwatch = Stopwatch(shared_position(file.fileno()))
            files = theirs.fileno(), file.fileno()
            program = _PROGRAM.format([*map(str, sys.path), folder], files)
            command = [sys.executable, "-u", "-X", "faulthandler", "-c", program]
            self.process = subprocess.Popen(command, pass_fds=files, start_new_session=True)

    def kill(self) -> None:
        """With any program that a replicate started."""
        with suppress(OSError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@dataclass
class Supervisor:
    """Serves one run, with a worker for each thread that calls `compute`."""

    timeout: float | None
    #: The first message to a worker: the packed workload, `sys.argv` and the `Ambient` settings.
    setup: tuple[Any, ...] = ()
    folder: str = field(default_factory=os.getcwd)
    _workers: dict[int, Worker] = field(default_factory=dict)
    _deadline: float = math.inf
    _closed: bool = False

    def compute(self, block: Block, seconds_left: float) -> Reply:
        # Machines share no clock, and a block may have waited, so the earliest deadline is the truest.
        self._deadline = min(self._deadline, time.monotonic() + seconds_left)
        if self._closed or time.monotonic() > self._deadline:
            return None
        # A new worker finds the user's generators by a trial without their keys, so that is kept short.
        reply = self._attempt(block if self._worker() else block._replace(stop=block.start + 1))
        match reply:
            case Stopped(reason, Step(replicate=stop)) if reason == OUT_OF_TIME and stop > block.start:
                if isinstance(before := self._attempt(block._replace(stop=stop)), Done):
                    return reply._replace(before=before)
        return reply

    def running(self) -> list[Step]:
        return [step for worker in list(self._workers.values()) if (step := worker.stopwatch.step)]

    def close(self) -> None:
        workers, self._workers, self.setup, self._closed = self._workers, {}, (), True
        for worker in list(workers.values()):
            worker.kill()

    def _worker(self) -> Worker | None:
        worker = self._workers.get(threading.get_ident())
        return worker if worker and worker.process.poll() is None else None

    def _attempt(self, block: Block) -> Done | Stopped:
        worker, setup = self._worker(), self.setup
        if worker is None:
            worker = self._workers[threading.get_ident()] = Worker(self.folder)
            with suppress(OSError):  # its death shows below
                worker.connection.send(setup)
        try:
            worker.connection.send(block)
            while not worker.connection.poll(0.05):
                step = worker.stopwatch.read()
                if reason := self._reason_to_stop(worker, step.seconds if step else 0):
                    worker.kill()
                    return Stopped(reason, step)
            reply: Done | Exception = worker.connection.recv()
        except (EOFError, OSError):
            worker.kill()
            return Stopped(DIED, worker.stopwatch.read())
        finally:
            worker.stopwatch.step = None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _reason_to_stop(self, worker: Worker, seconds: float) -> str | None:
        if self.timeout and seconds > self.timeout:
            return f"it ran for longer than timeout={self.timeout:g} seconds"
        if self._closed or (seconds > _LAST_SECONDS and time.monotonic() > self._deadline):
            return OUT_OF_TIME
        return None if worker.process.poll() is None else DIED
