"""What a run tells the terminal, on standard error."""

import sys
import time
from collections.abc import Callable
from typing import Any

_QUIET_SECONDS = 1.5
_WARM_UP_SECONDS = 30


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def amount(size: float) -> str:
    for unit, length in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size >= length:
            return f"{size / length:,.1f} {unit}"
    return f"{size / 1e3:.1f} kB"


def place(part: str, cell: str, replicate: int) -> str:
    return ", ".join(filter(None, [part, cell, f"replicate {replicate}"]))


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Progress:
    """A bar in a terminal, ever rarer lines elsewhere, and nothing for a short run."""

    def __init__(self, shown: bool) -> None:
        self._began = time.monotonic()
        self._due = _QUIET_SECONDS if shown else float("inf")
        self._bar = _bar() if shown and sys.stderr.isatty() and "ipykernel" not in sys.modules else None

    def update(self, done: int, total: int, outlook: Callable[[bool], str]) -> None:
        """`outlook` is told whether enough is done to estimate the time left."""
        elapsed = time.monotonic() - self._began
        if elapsed < self._due:
            return
        left = outlook(done >= total / 50 or elapsed >= _WARM_UP_SECONDS)
        if self._bar is None:
            say(f"{done / total:.0%} done after {duration(elapsed)}, {left}")
            self._due = elapsed + min(max(5, elapsed / 4), 600)
        else:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=left)
            self._bar.start()
            self._bar.refresh()

    def close(self) -> None:
        if self._bar is not None and self._bar.live.is_started:
            self._bar.stop()


def _bar() -> Any:
    """Made before any replicate runs, as importing rich draws from Python's global generator."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
    )
    bar.add_task("")
    return bar
