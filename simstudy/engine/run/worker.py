"""What runs in a worker process."""

import os
import signal
import sys
import threading
import time
from types import ModuleType

from simstudy.engine.run.blocks import Block, Done
from simstudy.engine.run.isolation import exclusively
from simstudy.engine.run.packing import installed, unpack
from simstudy.engine.run.workload import Workload

#: The latest runs that this worker served, by token.
_RUNS: dict[str, tuple[Workload, dict[str, ModuleType]]] = {}


def work(token: str, packed: bytes | None, folder: str, block: Block, seconds: float) -> Done | None:
    """Compute a block, or return None if the workload is needed and was not sent."""
    with exclusively():
        if token not in _RUNS:
            if packed is None:
                return None
            if folder not in sys.path:
                sys.path.append(folder)
            for old in list(_RUNS)[:-3]:
                del _RUNS[old]
            _RUNS[token] = unpack(packed)
        workload, modules = _RUNS[token]
        with installed(modules):
            return workload.compute(block, seconds)


def attach(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and end with it, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
