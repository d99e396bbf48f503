"""Tells which replicate a process is computing, and for how long it has been."""

import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

from simstudy.engine.run.blocks import COMPILING, EXCUSED, IDLE, Position, compute_block


class Step(NamedTuple):
    """One part of a replicate, or its `DRAW`, and the seconds that it has run."""

    cell: int
    replicate: int
    part: int
    seconds: float
    compiling: bool = False


class Stopwatch:
    """Times a step by looking at a position now and then, so that the replicates need no clock."""

    def __init__(self, position: Position) -> None:
        self.position, self._seen = position, list(position)
        self.step: Step | None = None
        self._read_at = self._sampled_at = time.monotonic()

    def read(self) -> Step | None:
        position, now, seconds = list(self.position), time.monotonic(), 0.0
        if self.step and position[:EXCUSED] == self._seen[:EXCUSED]:
            passed = now - self._read_at - (position[EXCUSED] - self._seen[EXCUSED]) / 1000
            seconds = self.step.seconds + min(passed, 1)  # a longer gap is a suspended job
        cell, replicate, part, *_ = position
        self.step = None if cell == IDLE else Step(cell, replicate, part, seconds, bool(position[COMPILING]))
        self._seen, self._read_at = position, now
        return self.step

    def excuse_preparing(self, thread: threading.Thread) -> None:
        """Call it often in the process that computes: compiling and importing count against no replicate."""
        now, calls = time.monotonic(), set(_calls(sys._current_frames().get(thread.ident or 0)))
        if any(_is_preparing(*call) for call in calls):
            self.position[EXCUSED] += round(1000 * (now - self._sampled_at))
        # Loading from numba's cache never reaches its compiler.
        self.position[COMPILING] = int(any(module == "numba.core.compiler" for module, _ in calls))
        self._sampled_at = now


def _calls(frame: FrameType | None) -> Iterator[tuple[str, str]]:
    """The module and the function of each call within a block."""
    while frame and frame.f_code is not compute_block.__code__:
        yield str(frame.f_globals.get("__name__")), frame.f_code.co_name
        frame = frame.f_back


def _is_preparing(module: str, function: str) -> bool:
    if module.startswith("numba."):
        return "compile" in function
    return module.startswith("importlib.") and function in ("create_module", "exec_module")
