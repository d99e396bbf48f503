"""Shields replicates from the state of the process that they happen to run in."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import get_bit_generator, set_bit_generator  # type: ignore[attr-defined]
from threadpoolctl import ThreadpoolController

from simstudy.settings import describe, digest

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# Thread limits, warnings and the global generator belong to the process, so its threads take turns.
_TURN = threading.RLock()
_GOLDEN, _MASK = 0x9E3779B97F4A7C15F39CC0605CEDC835, 2**128 - 1


@contextmanager
def isolated() -> Iterator[None]:
    """One BLAS and OpenMP thread, NumPy's default error handling, and the caller's generator kept."""
    bits, state = get_bit_generator(), np.random.get_state(legacy=False)  # noqa: NPY002
    _keep_freed_memory()
    try:
        with _one_thread(), np.errstate(all="warn", under="ignore"):
            yield
    finally:
        set_bit_generator(bits)
        np.random.set_state(state)  # noqa: NPY002


@contextmanager
def exclusively() -> Iterator[None]:
    """`isolated`, for a process whose other threads may be computing too."""
    with _TURN, isolated():
        yield


def global_keying(*identities: Mapping[str, Any]) -> Callable[[int], None]:
    """A function that sets NumPy's global generator to the stream of a replicate.

    `np.random.seed` takes longer than a cheap replicate, so this swaps in a generator with a small state.
    """
    public = [{role: value for role, value in each.items() if role[0] != "_"} for each in identities]
    key = digest(describe(public))
    base = int.from_bytes(key)
    words = {"state": 0, "inc": int.from_bytes(digest(key.hex())) | 1}
    state: Any = {"bit_generator": "PCG64DXSM", "state": words, "has_uint32": 0, "uinteger": 0}
    bits = np.random.PCG64DXSM(0)

    def rekey(replicate: int) -> None:
        words["state"] = (base + replicate * _GOLDEN) & _MASK
        bits.state = state
        set_bit_generator(bits)  # also drops the spare normal deviate that the global generator caches

    return rekey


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
