"""Stopping in good order on Ctrl-C or a scheduler's signal."""

import signal
import threading
from types import FrameType
from typing import Any, Self


class Interrupted(BaseException):
    """Unwinds the replicate in hand. It is no `Exception`, so that no one takes it for a failure."""


class Signals:
    """While entered, a signal raises `Interrupted` once. On leaving, it takes its usual course."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._deferring = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2"):
                number = getattr(signal, name, None)
                # submitit requeues a job from its handler of a user signal, which must wait for the save.
                if number and (
                    callable(old := signal.getsignal(number)) or (name == "SIGTERM" and old == signal.SIG_DFL)
                ):
                    self._previous[number] = signal.signal(number, self._handle)
        return self

    def check(self) -> None:
        """Raise again, in case a replicate swallowed the exception or turned it into a failure."""
        if self.received:
            raise Interrupted

    def defer(self) -> None:
        """From now on only note signals."""
        self._deferring = True

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if self.received:
            try:
                if callable(handler := self._previous[self.received]):
                    handler(self.received, None)
            except KeyboardInterrupt as interrupt:
                raise interrupt from None
            raise SystemExit(128 + self.received) from None

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.received = self.received or number
        if not self._deferring:
            raise Interrupted
