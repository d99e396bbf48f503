"""One run: find what is missing, compute it, and assemble the results."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.engine.identity.fingerprint import Fingerprinter
from simstudy.engine.identity.provenance import provenance
from simstudy.engine.identity.request import Request
from simstudy.engine.progress import Progress, duration, say
from simstudy.engine.run.backlog import Backlog, blocks_for
from simstudy.engine.run.blocks import Block
from simstudy.engine.run.dispatch import Dispatcher
from simstudy.engine.run.isolation import isolated
from simstudy.engine.run.ledger import Ledger
from simstudy.engine.run.options import Options
from simstudy.engine.run.pools import LocalPool, Pool, allotted_cores
from simstudy.engine.run.signals import Interrupted, Signals
from simstudy.engine.store import folder, spans
from simstudy.engine.store.reasons import reasons
from simstudy.engine.store.store import Memory, Store
from simstudy.engine.work import Cell, Status

if TYPE_CHECKING:
    import xarray as xr


@dataclass
class Run:
    request: Request
    store: Memory
    ledger: Ledger
    reused: int
    #: Part-replicates of its share that it left undone.
    missing: int
    began: float

    def attrs(self) -> dict[str, Any]:
        return {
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
    began, prints = time.monotonic(), Fingerprinter()
    request = Request.of(frame, replicates, cells, prints if options.store else None)
    shares = [spans.share(replicates, cell, options.shards, options.shard) for cell in range(len(cells))]
    store = _open_store(request, shares, options.store, options) if options.store else Memory()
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
    proven = any(stored) or options.shards > max(1, replicates / 20)
    backlog, ledger = Backlog(blocks), Ledger(request, store, blocks, proven, options.collect)
    if options.output and options.store:
        folder.announce(request, options.output, options.store)
    run = Run(request, store, ledger, reused, backlog.left, began)
    if blocks:
        _compute(run, cells, backlog, prints, options)
    return run


def _open_store(request: Request, shares: list[list[spans.Span]], path: Path, options: Options) -> Store:
    store = Store(path)
    wanted: dict[str, list[spans.Span]] = {}
    for cell, share in zip(request.cells, shares, strict=True):
        for part in cell.parts:
            wanted[part.key] = spans.merged(wanted.get(part.key, []) + share)
    store.verify(wanted)
    for file in sorted(store.damaged):
        say(f"{file} is damaged; its work is recomputed.")
    store.set_damaged_aside()
    if options.progress is not False:
        for reason in reasons(request, store):
            say(f"Recomputing {reason}.")
    return store


def _compute(
    run: Run, cells: Sequence[Cell], backlog: Backlog, prints: Fingerprinter, options: Options
) -> None:
    pool, cores = _workers(cells, prints, options)
    progress = Progress(options.progress is not False)
    deadline = run.began + (options.time_limit or math.inf)
    with Signals() as signals, isolated():
        try:
            Dispatcher(cells, backlog, run.ledger, pool, cores, signals).run(progress, deadline)
        except Interrupted:
            pass
        finally:
            signals.defer()
            progress.close()
            try:
                if not run.ledger.hopeless:
                    run.store.save()
            finally:
                pool.close()
        run.missing = backlog.left
        if signals.received and options.progress is not False:
            say(run.summary())


def _workers(cells: Sequence[Cell], prints: Fingerprinter, options: Options) -> tuple[Pool, int]:
    """The pool, and the cores to fill if this process may compute too, else 0."""

    def pack() -> bytes:
        from simstudy.engine.run import worker

        for cell in cells:  # to learn which modules are the user's
            for identity in (cell.identity, *(part.identity for part in cell.parts)):
                prints.facets(identity)
        return worker.pack(cells, prints.modules)

    if options.backend == "dask":
        from simstudy.engine.run.dask_pool import DaskPool

        return DaskPool(pack, options.scheduler, options.client, say), 0
    cores = options.n_jobs or allotted_cores()
    # Users' code may crash its process, so it runs in workers, except in a casual call that stores nothing.
    foreign = any(cell.foreign or any(part.foreign for part in cell.parts) for cell in cells)
    if foreign and options.n_jobs != 1 and (options.n_jobs or options.store):
        return LocalPool(pack, cores), 0
    return LocalPool(pack, 0), cores
