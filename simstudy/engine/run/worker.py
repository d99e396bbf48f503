"""Getting cells into other processes, and what runs there."""

import io
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

import cloudpickle

from simstudy.engine.run.blocks import Block, Done, compute_block
from simstudy.engine.run.isolation import exclusively
from simstudy.engine.work import Cell
from simstudy.errors import InputError
from simstudy.settings import global_generator

#: The cells of the latest runs that this worker served, by token.
_CELLS: dict[str, Sequence[Cell]] = {}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # A copy of the global generator would give every worker the same numbers.
        return (global_generator, ()) if value is global_generator() else super().reducer_override(value)


def pack(cells: Sequence[Cell], modules: Iterable[str]) -> bytes:
    """Pickle the cells, with the code of the user's `modules` as it is loaded.

    A worker that imported them could find them edited since, and its results would get the old fingerprint.
    """
    known = cloudpickle.list_registry_pickle_by_value()
    copied = [sys.modules[name] for name in set(modules) - known - {"__main__"} if name in sys.modules]
    for by_value in (copied, []):  # a module that holds a lock or an open file can only be imported
        stream = io.BytesIO()
        try:
            for module in by_value:
                cloudpickle.register_pickle_by_value(module)
            _Pickler(stream).dump(cells)
            return stream.getvalue()
        except (pickle.PicklingError, TypeError) as error:
            cause = error
        finally:
            for module in by_value:
                cloudpickle.unregister_pickle_by_value(module)
    raise InputError(f"The study cannot be sent to worker processes ({cause}). Run it with n_jobs=1.")


def work(token: str, packed: bytes | None, folder: str, block: Block, seconds: float) -> Done | None:
    """Compute a block, or return None if the cells are needed and were not sent."""
    with exclusively():
        if token not in _CELLS:
            if packed is None:
                return None
            if folder not in sys.path:
                sys.path.append(folder)
            for old in list(_CELLS)[:-3]:
                del _CELLS[old]
            _CELLS[token] = pickle.loads(packed)
        return compute_block(_CELLS[token][block.cell], block, seconds)


def attach(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and end with it, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
