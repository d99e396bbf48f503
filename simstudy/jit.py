"""The one way in which numerical kernels are compiled."""

import functools
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets loops vectorise; NaN and infinity keep their meaning. Without inlining, a kernel would
# call one copy of another when freshly compiled and a differently rounding one when loaded from the cache.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    "forceinline": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: F) -> F:
    """Compile on first use, and keep the machine code on disk if a cache folder can take it."""
    name = function.__qualname__
    function.__qualname__ += _cache_suffix(inspect.getfile(function))
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable
        dispatcher = numba.njit(**_OPTIONS)(function)
    # The cache has taken its file names. Stored work goes by this name too, which must not depend on the CPU.
    function.__qualname__ = dispatcher.__qualname__ = name
    if not numba.config.DISABLE_JIT:
        dispatcher.compile = functools.partial(_compile, dispatcher.compile)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """A part of a kernel that Python never calls, and that so needs no wrapper or cache file."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def cpu_features() -> str:
    """Those that kernels are compiled for."""
    chosen = numba.config.CPU_FEATURES
    return str(llvm.get_host_cpu_features().flatten() if chosen is None else chosen)


def _compile(compile_and_save: Callable[[Any], Any], signature: Any) -> Any:
    try:
        return compile_and_save(signature)
    except OSError:  # numba keeps the code before it saves it, so a second call finds it and saves nothing
        return compile_and_save(signature)


@functools.cache
def _cache_suffix(file: str) -> str:
    """Gives each version of the machine code cache files of its own, which go by the function's name.

    numba writes an index and its code one after the other, so a race between two types of CPU, or a full
    disk, can leave the index pointing at other code. It also misses a change to a kernel in another file.
    """
    source = Path(file).read_bytes() if Path(file).is_file() else b""
    return f"_{zlib.crc32(source, _shared_checksum()):08x}"


@functools.cache
def _shared_checksum() -> int:
    name = numba.config.CPU_NAME or llvm.get_host_cpu_name()
    target = numba.__version__, name, cpu_features(), numba.config.ENABLE_AVX
    sources = sorted(Path(__file__).parent.glob("**/kernels/*.py"))
    return zlib.crc32(repr(target).encode() + b"".join(path.read_bytes() for path in sources))
