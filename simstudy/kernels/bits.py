"""Work on the bits of 64-bit words: sets of small whole numbers, and the order of floats."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from simstudy.jit import inner


@intrinsic  # type: ignore[untyped-decorator]
def ones_in(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), generate


@inner
def word_and_bit(number: Any) -> tuple[Any, Any]:
    """The word that holds a number, and the mask of its bit. One less covers the smaller numbers."""
    return np.uint64(number) >> np.uint64(6), np.uint64(1) << (np.uint64(number) & np.uint64(63))


@inner
def least(values: Any, limit: float) -> float:
    """Of `limit` and some numbers from 0 up. Their bits are in their order, and unlike them vectorise."""
    bits, lowest = values.view(np.int64), np.float64(limit).view(np.int64)
    for i in range(len(bits)):
        lowest = min(lowest, bits[i] & (2**63 - 1))  # a zero may have a sign
    return np.int64(lowest).view(np.float64)
