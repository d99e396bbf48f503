"""The loop that hands blocks to this process and to workers until none is left."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from simstudy.engine.identity.request import Request
from simstudy.engine.progress import Progress, duration, place, say
from simstudy.engine.run.backlog import SLOW_SECONDS, Backlog
from simstudy.engine.run.blocks import DRAW, FIRST_POSITION, OWN_SECONDS, WORKER_SECONDS, Block, Done
from simstudy.engine.run.ledger import Ledger
from simstudy.engine.run.options import HAS_WORKERS, Options, allotted_cores
from simstudy.engine.run.pools import DaskPool, JoblibPool, LocalPool, Pool
from simstudy.engine.run.signals import Signals
from simstudy.engine.run.stacking import Failure, stack
from simstudy.engine.run.stopwatch import Step, Stopwatch
from simstudy.engine.run.supervisor import DIED, OUT_OF_TIME, Reply, Stopped
from simstudy.engine.run.workload import Workload
from simstudy.engine.work import Status
from simstudy.errors import InputError, SettingError

#: About what it takes to start a worker. Shorter runs do without.
_START_SECONDS = 1.5
#: With more cores than this, feeding the workers is work enough for this process.
_MOST_CORES_TO_HELP = 4
#: After the time limit, the longest wait for workers that are starting or compiling.
_GRACE_SECONDS = 10
#: A step is named after so many usual replicates, but not within the first seconds, or 30 if none is done.
_LONG_FACTOR, _LONG_SECONDS, _LONG_FIRST_SECONDS = 20, 3, 30

Accept = Callable[[Block, Done], None]


class OutOfTime(Exception):
    """The time limit came before the last block."""


class Dispatcher:
    """With a pool that has no workers, this process starts alone and helps, and they join a long run."""

    def __init__(
        self, workload: Workload, request: Request, options: Options, signals: Signals, began: float
    ) -> None:
        self._workload, self._request, self._signals = workload, request, signals
        self._deadline, self._shown = began + (options.time_limit or math.inf), options.progress is not False
        self._cores, self._stopwatch = options.n_jobs or allotted_cores(), Stopwatch(list(FIRST_POSITION))
        self._pool = _pool(workload, options, self._cores)
        self._helping, self._slow, self._answered = not self._pool.size, False, False

    def run(self, backlog: Backlog, accept: Accept, ledger: Ledger | None = None) -> None:
        """Until the backlog is done or the time limit is reached."""
        self._backlog, self._accept, self._ledger = backlog, accept, ledger
        self._weighed_at, self._stopped = time.monotonic(), list[Step]()
        with self._showing_progress():
            while backlog.left and self._seconds_left() > (-_GRACE_SECONDS if self._pool.in_hand else 0):
                self._feed_workers()
                helped = self._helping and self._help()
                for block, reply in self._pool.collect(0 if helped else 0.2):
                    self._answered = True
                    self._settle(block, reply)
                self._signals.check()
                if ledger:
                    ledger.tend()
        if self._stopped and self._shown:
            say(f"At the time limit, {self._describe(max(self._stopped, key=lambda step: step.seconds))}.")

    def run_all(self, blocks: list[Block], accept: Accept) -> None:
        self.run(backlog := Backlog(blocks), accept)
        if backlog.left:
            raise OutOfTime

    def close(self) -> None:
        self._pool.close()

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _take(self, seconds: float) -> Block:
        most = self._ledger.block_limit() if self._ledger else None
        return self._backlog.take(seconds, self._pool.size + self._helping, most)

    def _feed_workers(self) -> None:
        pool = self._pool
        if self._helping and self._cores > 1 and time.monotonic() > self._weighed_at + OWN_SECONDS:
            self._weighed_at = time.monotonic()
            if isinstance(pool, LocalPool) and self._backlog.seconds_left() > _START_SECONDS:
                self._helping = self._cores <= _MOST_CORES_TO_HELP and not self._slow
                pool.resize(self._cores - self._helping)
        room = 3 * pool.size + pool.reserve if self._backlog.costs else 2 * pool.size
        while self._backlog and len(pool.in_hand) < room and self._seconds_left() > 0:
            pool.submit(self._take(WORKER_SECONDS), self._seconds_left())

    def _help(self) -> bool:
        """Compute a block here: a new one, or else one that is waiting for a worker."""
        in_hand = self._pool.in_hand
        if not self._backlog:
            waiting = next((x for x in reversed(in_hand) if x.cancel() or not self._answered), None)
            if waiting is None:
                return False
            self._backlog.give_back(in_hand.pop(waiting))
        block = self._take(OWN_SECONDS)
        self._settle(block, self._workload.compute(block, OWN_SECONDS, self._stopwatch.position))
        return True

    def _settle(self, block: Block, reply: Reply) -> None:
        self._signals.check()
        if reply is None:
            self._backlog.give_back(block)
        elif isinstance(reply, Done):
            self._accept(block, reply)
            self._backlog.finish(block, reply)
            self._slow = reply.seconds > SLOW_SECONDS
        elif reply.reason == OUT_OF_TIME and reply.step:
            self._stopped.append(reply.step)
            self._settle(block, reply.before)
        else:
            self._blame(block, reply)

    def _blame(self, block: Block, stopped: Stopped) -> None:
        """Fail the step at which a worker ended. A death may be chance, so it must happen twice."""
        step = stopped.step or Step(block.cell, block.start + block.size // 2, DRAW, 0)
        culprit = self._backlog.single_out(block, step.replicate, step.part)
        if stopped.reason == DIED and not block.suspect:
            self._backlog.give_back(culprit._replace(suspect=True))
            return
        parts, failure = self._workload.cells[block.cell].parts, Failure(Status.FAILED, stopped.reason)
        records = [stack(parts[index], culprit.start, [failure]) for index in culprit.parts]
        for record in records:
            record.provisional = True
        self._settle(culprit, Done(culprit.stop, [[record] for record in records]))

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        """From a thread, since the calling one may be stuck in a replicate."""
        backlog, caller, ended = self._backlog, threading.current_thread(), threading.Event()

        def show(progress: Progress) -> None:
            with closing(progress):
                while not ended.wait(0.1):
                    self._stopwatch.excuse_preparing(caller)
                    self._stopwatch.read()
                    progress.update(backlog.total - backlog.left, backlog.total, self._outlook)

        thread = threading.Thread(target=show, args=[Progress(self._shown)], daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def _outlook(self, settled: bool) -> str:
        steps = [step for step in (self._stopwatch.step, *self._pool.running()) if step]
        if any(step.compiling for step in steps):
            return "compiling for first use"
        if not (settled and self._backlog.costs):
            return f"starting{self._straggler(steps)}"
        seconds = self._backlog.seconds_left() / (self._pool.size + self._helping or 1)
        return f"about {duration(seconds)} left{self._straggler(steps)}"

    def _straggler(self, steps: list[Step]) -> str:
        """Names the step that has run the longest, if that is far longer than is usual in its cell."""
        backlog = self._backlog
        least = _LONG_SECONDS if backlog.left < backlog.total else _LONG_FIRST_SECONDS
        for step in sorted(steps, key=lambda step: -step.seconds):
            usual = backlog.costs.get(step.cell, 0) * len(self._request.cells[step.cell].parts)
            if step.seconds > max(least, _LONG_FACTOR * usual):
                return f"; {self._describe(step)}"
        return ""

    def _describe(self, step: Step) -> str:
        cell = self._request.cells[step.cell]
        part = "drawing the data" if step.part == DRAW else cell.parts[step.part].label
        return f"{place(part, self._request.name(cell), step.replicate)} has run for {duration(step.seconds)}"


def _pool(workload: Workload, options: Options, cores: int) -> Pool:
    """One without workers if this process is to start alone."""
    if options.backend == "dask":
        return DaskPool(workload, options)
    if options.joblib_backend and options.joblib_backend.effective_n_jobs(options.n_jobs or -1) > 1:
        return JoblibPool(workload, options)
    pool = LocalPool(workload, options)
    # Users' code may crash its process, so it runs in workers, except in a casual call that stores nothing.
    if workload.foreign and options.n_jobs != 1 and (options.n_jobs or options.store):
        pool.resize(cores)
    elif HAS_WORKERS and (options.timeout or options.time_limit):  # only a worker can be stopped in any code
        try:
            pool.pack()
            pool.resize(cores)
        except InputError as error:
            obstacle = f"the study cannot be sent to a worker process ({error.__cause__})"
            if options.timeout:
                raise SettingError("timeout", options.timeout, f"cannot be kept, as {obstacle}") from error
            say(f"time_limit will wait for the replicate in hand, as {obstacle}.")
    return pool
