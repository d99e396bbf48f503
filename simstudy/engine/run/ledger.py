"""Receives the records of a run: checks them, counts them and hands them to the store."""

import time
from typing import Any

from simstudy.engine.identity.request import CellSpec, PartSpec, Request
from simstudy.engine.progress import place
from simstudy.engine.results.memory import Footprint
from simstudy.engine.results.names import Names
from simstudy.engine.run.backlog import Backlog
from simstudy.engine.run.blocks import Block, Done
from simstudy.engine.store.records import Record
from simstudy.engine.store.store import Memory
from simstudy.engine.work import Status
from simstudy.errors import InputError

#: A run stops when its first replicates of every cell all fail; fewer are enough once it has taken a while.
_TRIAL_REPLICATES, _SLOW_TRIAL_REPLICATES, _TRIAL_SECONDS = 100, 20, 5.0


class EverythingFailed(InputError):
    """No replicate succeeded."""


class Ledger:
    """`proven` says that something has succeeded before, so that failures are no reason to stop."""

    def __init__(
        self, request: Request, store: Memory, backlog: Backlog, proven: bool, collect: bool
    ) -> None:
        self.request, self.store, self.backlog, self.proven = request, store, backlog, proven
        self.computed, self.failed, self.cpu_seconds = 0, 0, 0.0
        self.first_failure = self._main_failure = ""
        self.footprint = Footprint(request)
        self._collect, self._began = collect, time.monotonic()
        self._names = Names(request)
        self._shapes: set[tuple[Any, ...]] = set()
        self._asked = dict(backlog.left_by_cell)
        if collect:
            self.footprint.include_stored(store)
            self.footprint.check()

    @property
    def hopeless(self) -> bool:
        """Whether there are failures and nothing else. They are not saved: the cause may be the machine."""
        return bool(self._main_failure) and not self.proven

    def block_limit(self) -> int | None:
        return _TRIAL_REPLICATES if self.hopeless or not self.computed else None

    def accept(self, block: Block, done: Done) -> None:
        cell = self.request.cells[block.cell]
        for index, records in zip(block.parts, done.records, strict=True):
            for record in records:
                self._accept(cell, cell.parts[index], record)
                self.store.add(cell.parts[index].key, record, done.environment)
        self.cpu_seconds += done.cpu_seconds
        self.computed += (done.stop - block.start) * len(block.parts)

    def tend(self) -> None:
        """Save what is due, or stop a run in which everything fails."""
        if not self.hopeless:
            self.store.save(only_if_due=True)
            return
        is_slow = time.monotonic() - self._began > _TRIAL_SECONDS
        enough = _SLOW_TRIAL_REPLICATES if is_slow else _TRIAL_REPLICATES
        if all(
            not left or self._asked[cell] - left >= enough * len(self.request.cells[cell].parts)
            for cell, left in self.backlog.left_by_cell.items()
        ):
            raise EverythingFailed(f"Every replicate failed, so the run stopped. {self._main_failure}")

    def _accept(self, cell: CellSpec, part: PartSpec, record: Record) -> None:
        for column in record.columns:
            self._names.check(cell, part, column)
            shape = column.name, part.prefix, column.axes, column.values.shape[2:]
            if shape not in self._shapes:
                self._shapes.add(shape)
                self.footprint.include(part, record)
                if self._collect:
                    self.footprint.check()
        main = part.prefix == self.request.main_prefix
        if record.messages and (failed := record.failed):
            self.failed += failed
            if not self.first_failure or (main and not self._main_failure):
                self.first_failure = describe_failure(self.request, cell, part, record)
                self._main_failure = self.first_failure if main else ""
        self.proven = self.proven or (main and bool((record.status == Status.OK).any()))


def describe_failure(request: Request, cell: CellSpec, part: PartSpec, record: Record) -> str:
    """A record's first failure, and how to see its traceback."""
    failed = (record.status == Status.FAILED).ravel()
    texts = ((index, text) for text, indices in record.messages.items() for index in indices if failed[index])
    index, text = min(texts, default=(int(failed.argmax()), "no message"))
    number, replicate = request.number(cell), record.start + index // record.status.shape[1]
    command = request.frame.attrs.get("command")
    replay = (
        f"{command} action=replay cell={number} replicate={replicate}"
        if command
        else f".replay({number}, {replicate})"
    )
    where = place(part.label, request.name(cell), replicate)
    # An assessment has no job to replay.
    hint = "" if "read" in request.frame.attrs else f"\nFor its traceback: {replay}"
    return f"The first failure ({where}):\n  {text}{hint}"
