"""The one way in which numerical kernels are compiled."""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets loops vectorise; NaN and infinity keep their meaning. Without inlining, a kernel would
# call one copy of another when freshly compiled and a differently rounding one when loaded from the cache.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    "forceinline": True,
}


def kernel(function: F) -> F:
    """Compile on first use, and keep the machine code on disk if any cache folder is writable."""
    # The cache files go by this name, and would otherwise miss a change to a kernel called in another file.
    function.__qualname__ += _shared_kernels_version()
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(F, numba.njit(**_OPTIONS)(function))


@functools.cache
def _shared_kernels_version() -> str:
    sources = sorted(Path(__file__).parent.glob("**/kernels/*.py"))
    return f"_{zlib.crc32(b''.join(path.read_bytes() for path in sources)):08x}"
