"""One run: find what is missing, compute it, and assemble the results."""

import json
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from simstudy.engine.identity.named_files import NamedFiles
from simstudy.engine.identity.provenance import contributed, provenance
from simstudy.engine.identity.request import Request
from simstudy.engine.progress import duration, say
from simstudy.engine.run.backlog import Backlog, blocks_for
from simstudy.engine.run.blocks import Block
from simstudy.engine.run.checking import Check
from simstudy.engine.run.dispatch import Dispatcher, OutOfTime
from simstudy.engine.run.isolation import isolated
from simstudy.engine.run.ledger import Ledger
from simstudy.engine.run.options import Options
from simstudy.engine.run.signals import Signals
from simstudy.engine.run.workload import Workload
from simstudy.engine.store import folder, spans
from simstudy.engine.store.reasons import reasons, some
from simstudy.engine.store.store import EDITED, WRITTEN, Memory, Store
from simstudy.engine.work import Cell, Status
from simstudy.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

#: For each cell, the replicates that this run answers for.
Shares = list[list[spans.Span]]


@dataclass
class Run:
    request: Request
    store: Memory
    ledger: Ledger
    reused: int
    began: float

    @property
    def missing(self) -> int:
        """Part-replicates of its share that it left undone."""
        return self.ledger.backlog.left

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
            details = self.ledger.first_failure or "See simstudy.incidents(results)."
            lines.append(f"{failed:,} failed. {details}")
        if self.missing:
            lines.append(f"Stopped with {self.missing:,} not run.")
            if isinstance(self.store, Store):
                lines[-1] += " The work so far is saved: repeat the command to resume."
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
    request = Request.of(frame, replicates, cells, named if options.store else None)
    shares = [spans.share(replicates, cell, options.shards, options.shard) for cell in range(len(cells))]
    store = Store(options.store, named, options.shards > 1) if options.store else Memory()
    if isinstance(store, Store):
        _open(store, request, shares, options)
    workload, signals, run = Workload(cells), Signals(), None
    dispatcher = Dispatcher(workload, request, options, signals, began)
    with signals, isolated(), closing(dispatcher):
        try:
            if isinstance(store, Store):
                _check(Check(request, store, shares, dispatcher.run_all), request, store, options)
            run = _planned(request, store, shares, options, began)
            dispatcher.run(run.ledger.backlog, run.ledger.accept, run.ledger)
            finished = run.ledger.computed and not run.missing
            if isinstance(store, Store) and finished and (changed := named.changed()):
                store.save()
                _settle_changed_files(Check(request, store, shares, dispatcher.run_all), store, changed)
        finally:
            signals.defer()
            if run and not run.ledger.hopeless:
                store.save()
            if run and signals.received and options.progress is not False:
                say(run.summary())
            if options.store and workload.has_run:
                request.note_side_effects(cells)
    return run


def _open(store: Store, request: Request, shares: Shares, options: Options) -> None:
    store.verify(
        {part.key: share for cell, share in zip(request.cells, shares, strict=True) for part in cell.parts}
    )
    for file in sorted(store.damaged):
        say(f"{file} is damaged; its work is recomputed.")
    store.set_damaged_aside()
    edits = store.select(request)
    for reason in reasons(request, store, edits) if options.progress is not False else ():
        say(f"Recomputing {reason}.")


def _check(check: Check, request: Request, store: Store, options: Options) -> None:
    results = (options.output or store.folder) / folder.RESULTS
    try:
        notices = check.before_reuse(results.stat().st_mtime if results.exists() else 0)
    except OutOfTime:  # work that was not checked is not used
        store.entries.clear()
        return
    for notice in notices if options.progress is not False else ():
        say(notice)
    store.save()
    request.stale = {key: sorted(sources) for key, sources in store.stale.items() if sources}
    if options.output:
        folder.announce(request, options.output, store.folder)


def _planned(request: Request, store: Memory, shares: Shares, options: Options, began: float) -> Run:
    blocks: list[Block] = []
    reused = 0
    for index, (cell, share) in enumerate(zip(request.cells, shares, strict=True)):
        missing = [spans.without(share, store.covered(part.key)) for part in cell.parts]
        blocks += blocks_for(index, missing)
        reused += spans.total(share) * len(missing) - sum(map(spans.total, missing))
    stored = any(store.covered(part.key) for _, part in request.parts() if part.prefix == request.main_prefix)
    # A small shard may hold only failures by chance.
    proven = stored or options.shards > max(1, request.replicates / 20)
    ledger = Ledger(request, store, Backlog(blocks), proven, options.collect)
    return Run(request, store, ledger, reused, began)


def _settle_changed_files(check: Check, store: Store, names: set[str]) -> None:
    """Tell a log that the replicates write from an input that was edited while they read it."""
    with suppress(OutOfTime):
        holds = check.still_holds(names)
        store.declare(names, WRITTEN if holds else EDITED)
        if not holds:
            raise InputError(
                f"The file {some(sorted(names), ', ')} changed during the run, and the results with it. "
                "Repeat the command to compute them all from the file as it is now."
            )
