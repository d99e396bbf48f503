"""Shields replicates from the state of the process that they happen to run in."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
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
    "LOKY_MAX_CPU_COUNT",  # joblib's count of cores, all of which LightGBM takes by default
)


@contextmanager
def isolated() -> Iterator[None]:
    """One thread for every library, NumPy's default error handling, and the caller's generator kept."""
    _keep_freed_memory()
    # The n_jobs of a `parallel_config` is meant for the run, not for each estimator within it.
    one_job = sys.modules["joblib"].parallel_config(n_jobs=1) if "joblib" in sys.modules else nullcontext()
    with one_job, handed_back(), _one_thread(), np.errstate(all="warn", under="ignore"):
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
