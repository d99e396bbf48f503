"""Shields replicates from the state of the process that they happen to run in."""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from simstudy.generators import handed_back

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# Thread limits, warnings and the global generator belong to the process, so its threads take turns.
_TURN = threading.RLock()


@contextmanager
def isolated() -> Iterator[None]:
    """One BLAS and OpenMP thread, NumPy's default error handling, and the caller's generator kept."""
    _keep_freed_memory()
    with handed_back(), _one_thread(), np.errstate(all="warn", under="ignore"):
        yield


@contextmanager
def exclusively() -> Iterator[None]:
    """`isolated`, for a process whose other threads may be computing too."""
    with _TURN, isolated():
        yield


@functools.cache
def _keep_freed_memory() -> None:
    """Freeing one large block stops glibc from handing smaller arrays back to the system after every use."""
    np.empty(30_000_000, dtype=np.uint8)


@contextmanager
def _one_thread() -> Iterator[None]:
    # A library that loads later, as SciPy's BLAS does under numba, reads the variables instead.
    saved = {name: os.environ.get(name) for name in _THREAD_VARIABLES}
    threads = {library.filepath: library.num_threads for library in _libraries(len(sys.modules))}
    try:
        os.environ.update(dict.fromkeys(saved, "1"))
        for library in _libraries(len(sys.modules)):
            library.set_num_threads(1)
        yield
    finally:
        for name, value in saved.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        for library in _libraries(len(sys.modules)):
            library.set_num_threads(threads.get(library.filepath, max(threads.values(), default=1)))


@functools.lru_cache(maxsize=1)
def _libraries(modules_imported: int) -> Any:
    """The search takes milliseconds, and only an import can change its answer."""
    return ThreadpoolController().lib_controllers
