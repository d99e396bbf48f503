"""Tells which replicate a process is computing, and for how long it has been."""

import sys
import threading
import time
from types import FrameType
from typing import NamedTuple

from simstudy.engine.run.blocks import EXCUSED, IDLE, Position, compute_block


class Step(NamedTuple):
    """One part of a replicate, or its `DRAW`, and the seconds that it has run."""

    cell: int
    replicate: int
    part: int
    seconds: float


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
        self.step = None if cell == IDLE else Step(cell, replicate, part, seconds)
        self._seen, self._read_at = position, now
        return self.step

    def excuse_preparing(self, thread: threading.Thread) -> None:
        """Call it often in the process that computes: compiling and importing count against no replicate."""
        now = time.monotonic()
        if _is_preparing(sys._current_frames().get(thread.ident or 0)):
            self.position[EXCUSED] += round(1000 * (now - self._sampled_at))
        self._sampled_at = now


def _is_preparing(frame: FrameType | None) -> bool:
    while frame and frame.f_code is not compute_block.__code__:
        module, function = str(frame.f_globals.get("__name__")), frame.f_code.co_name
        if module.startswith("numba.") and "compile" in function:
            return True
        if module.startswith("importlib.") and function in ("create_module", "exec_module"):
            return True
        frame = frame.f_back
    return False
