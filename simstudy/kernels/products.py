"""Products of small matrices, for which a call to BLAS can cost more than the arithmetic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import LANES, load_run, spread, store_run

Array = NDArray[Any]


@inner
def product(A: Array, B: Array, lower: bool) -> Array:
    """A @ B, for a C-contiguous B. With `lower`, what lies above the diagonal is undefined."""
    rows, (depth, width) = len(A), B.shape
    if width < LANES or rows * depth * width > 400_000:
        return np.dot(A, B)  # type: ignore[no-any-return]
    out, last = np.empty((rows, width)), rows - 1
    # At the edges, the last row and the last run of columns stand in for missing ones.
    for i in range(0, rows, 4):
        i1, i2, i3 = np.uint64(min(i + 1, last)), np.uint64(min(i + 2, last)), np.uint64(min(i + 3, last))
        for first in range(0, min(i + 4, width) if lower else width, LANES):
            j = min(first, width - LANES)
            a = b = c = d = spread(0.0)
            for k in range(depth):
                run = load_run(B, k, j)
                a, b, c, d = a + run * A[i, k], b + run * A[i1, k], c + run * A[i2, k], d + run * A[i3, k]
            store_run(out, i, j, a)
            store_run(out, i1, j, b)
            store_run(out, i2, j, c)
            store_run(out, i3, j, d)
    return out


@kernel
def row_products(Q: Array) -> Array:
    """The lower triangle of QQ'."""
    return product(Q, Q.T.copy(), True)
