"""One run: find what is missing, compute it, and assemble the results."""

import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from simstudy.engine.identity.named_files import NamedFiles
from simstudy.engine.identity.provenance import contributed, provenance
from simstudy.engine.identity.request import Request
from simstudy.engine.progress import Progress, duration, say
from simstudy.engine.run.backlog import Backlog, blocks_for
from simstudy.engine.run.blocks import Block, Done
from simstudy.engine.run.checking import Check
from simstudy.engine.run.dispatch import Dispatcher, Receiver
from simstudy.engine.run.isolation import isolated
from simstudy.engine.run.ledger import Ledger
from simstudy.engine.run.options import Options
from simstudy.engine.run.packing import pack
from simstudy.engine.run.pools import LocalPool, Pool, allotted_cores
from simstudy.engine.run.signals import Signals
from simstudy.engine.run.workload import Workload
from simstudy.engine.store import folder, spans
from simstudy.engine.store.reasons import reasons, some
from simstudy.engine.store.store import EDITED, WRITTEN, Memory, Store
from simstudy.engine.work import Cell, Status
from simstudy.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


@dataclass
class Run:
    request: Request
    store: Memory
    ledger: Ledger
    backlog: Backlog
    reused: int
    began: float

    @property
    def missing(self) -> int:
        """Part-replicates of its share that it left undone."""
        return self.backlog.left

    def attrs(self) -> dict[str, Any]:
        return {
            **contributed(self.store.environments(self.request)),
            "wall_seconds": time.monotonic() - self.began,
            "cpu_seconds": self.ledger.cpu_seconds,
            "computed": self.ledger.computed,
            "reused": self.reused,
            "missing": self.missing,
        }

    def summary(self, results: "xr.Dataset | None" = None) -> str:
        computed, seconds = self.ledger.computed, duration(time.monotonic() - self.began)
        lines = [f"Computed {computed:,} and reused {self.reused:,} results in {seconds}."]
        failed = self.ledger.failed
        if results is not None:
            statuses = {part.prefix + "status" for _, part in self.request.parts()}
            failed = sum(int((results[name].values == Status.FAILED).sum()) for name in statuses)
        if failed:
            lines.append(
                f"{failed:,} failed. {self.ledger.first_failure or 'See simstudy.incidents(results).'}"
            )
        if self.missing:
            saved = " The work so far is saved: repeat the command to resume." * isinstance(self.store, Store)
            lines.append(f"Stopped with {self.missing:,} not run.{saved}")
        return "\n".join(lines)


def described(frame: "xr.Dataset", cells: Sequence[Cell], seed: int, attrs: dict[str, Any]) -> "xr.Dataset":
    """The frame with all the attributes that are known before the run."""
    dims = list(cells[0].position) if cells else []
    grid = {
        "grid_dims": json.dumps(dims),
        "grid": json.dumps({dim: frame[dim].values.tolist() for dim in dims}),
    }
    # netCDF's integers end at 64 bits.
    known = {"name": "", "seed": seed if seed < 2**63 else str(seed), "config": "{}", "command": ""}
    return frame.assign_attrs(known | frame.attrs | provenance() | attrs | grid)


def execute(frame: "xr.Dataset", replicates: int, cells: Sequence[Cell], options: Options) -> Run:
    began, named = time.monotonic(), NamedFiles()
    request, workload = (
        Request.of(frame, replicates, cells, named if options.store else None),
        Workload(cells),
    )
    shares = [spans.share(replicates, cell, options.shards, options.shard) for cell in range(len(cells))]
    store = (
        _open_store(request, shares, Store(options.store, named, options.shards > 1), options)
        if options.store
        else Memory()
    )
    pool, cores = _workers(workload, options)
    with Signals() as signals, isolated(), closing(pool):
        dispatcher = Dispatcher(workload, pool, cores, signals, began + (options.time_limit or math.inf))

        def compute(backlog: Backlog, receiver: Receiver) -> None:
            with closing(Progress(options.progress is not False)) as progress:
                dispatcher.run(backlog, receiver, progress)

        def compute_all(blocks: list[Block], accept: Callable[[Block, Done], None]) -> None:
            compute(backlog := Backlog(blocks), Receiver(accept))
            if backlog.left:
                raise _OutOfTime

        run = None
        try:
            checked = isinstance(store, Store) and _check(
                Check(request, store, shares, compute_all), request, store, options
            )
            run = _planned(request, store, shares, options, began)
            if checked and options.output and options.store:
                folder.announce(request, options.output, options.store)
            compute(run.backlog, Receiver(run.ledger.accept, run.ledger.tend, run.ledger.block_limit))
            if isinstance(store, Store) and run.ledger.computed and not run.missing and named.changed():
                store.save()
                _settle_changed_files(Check(request, store, shares, compute_all), store, named.changed())
        finally:
            signals.defer()
            if run and not run.ledger.hopeless:
                store.save()
            if run and signals.received and options.progress is not False:
                say(run.summary())
            if options.store and workload.has_run:
                request.note_side_effects(cells)
    return run


class _OutOfTime(Exception):
    pass


def _open_store(request: Request, shares: list[list[spans.Span]], store: Store, options: Options) -> Store:
    store.verify(
        {part.key: share for cell, share in zip(request.cells, shares, strict=True) for part in cell.parts}
    )
    for file in sorted(store.damaged):
        say(f"{file} is damaged; its work is recomputed.")
    store.set_damaged_aside()
    edits = store.select(request)
    for reason in reasons(request, store, edits) if options.progress is not False else ():
        say(f"Recomputing {reason}.")
    return store


def _check(check: Check, request: Request, store: Store, options: Options) -> bool:
    """False if time ran out first."""
    results = (options.output or store.folder) / folder.RESULTS
    try:
        notices = check.before_reuse(results.stat().st_mtime if results.exists() else 0)
    except _OutOfTime:  # work that was not checked is not used
        store.entries.clear()
        return False
    for notice in notices if options.progress is not False else ():
        say(notice)
    store.save()
    request.stale = {key: sorted(sources) for key, sources in store.stale.items() if sources}
    return True


def _planned(
    request: Request, store: Memory, shares: list[list[spans.Span]], options: Options, began: float
) -> Run:
    blocks: list[Block] = []
    reused = 0
    for index, (cell, share) in enumerate(zip(request.cells, shares, strict=True)):
        missing = [spans.without(share, store.covered(part.key)) for part in cell.parts]
        blocks += blocks_for(index, missing)
        reused += spans.total(share) * len(missing) - sum(map(spans.total, missing))
    stored = (
        part for _, part in request.parts() if part.prefix == request.main_prefix and store.covered(part.key)
    )
    # A small shard may hold only failures by chance.
    proven = any(stored) or options.shards > max(1, request.replicates / 20)
    return Run(
        request,
        store,
        Ledger(request, store, blocks, proven, options.collect),
        Backlog(blocks),
        reused,
        began,
    )


def _settle_changed_files(check: Check, store: Store, names: set[str]) -> None:
    """Tell a log that the replicates write from an input that was edited while they read it."""
    with suppress(_OutOfTime):
        holds = check.still_holds(names)
        store.declare(names, WRITTEN if holds else EDITED)
        if not holds:
            raise InputError(
                f"The file {some(sorted(names), ', ')} changed during the run, and the results with it. "
                "Repeat the command to compute them all from the file as it is now."
            )


def _workers(workload: Workload, options: Options) -> tuple[Pool, int]:
    """The pool, and the cores to fill if this process may compute too, else 0."""
    packed = partial(pack, workload)
    if options.backend == "dask":
        from simstudy.engine.run.dask_pool import DaskPool

        return DaskPool(packed, options.scheduler, options.client, say), 0
    cores = options.n_jobs or allotted_cores()
    # Users' code may crash its process, so it runs in workers, except in a casual call that stores nothing.
    if workload.foreign and options.n_jobs != 1 and (options.n_jobs or options.store):
        return LocalPool(packed, cores), 0
    return LocalPool(packed, 0), cores
