"""Products of small matrices, for which a call to BLAS can cost more than the arithmetic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import LANES, four_from, load_run, spread, store_run

Array = NDArray[Any]


@inner
def product(A: Array, B: Array, lower: bool) -> Array:
    """A' B, for C-contiguous matrices. With `lower`, what lies above the diagonal is undefined."""
    (depth, rows), width = A.shape, B.shape[1]
    out, last = np.empty((rows, width)), rows - 1
    if width < LANES or rows * depth * width > 400_000:
        return np.dot(A.T, B, out)
    # At the edges, the last row and the last run of columns stand in for missing ones.
    for i in range(0, rows, 4):
        i0, i1, i2, i3 = four_from(i, last)
        for first in range(0, min(i + 4, width) if lower else width, LANES):
            j = min(first, width - LANES)
            a = b = c = d = spread(0.0)
            for k in range(depth):
                run = load_run(B, k, j)
                a, b, c, d = a + run * A[k, i0], b + run * A[k, i1], c + run * A[k, i2], d + run * A[k, i3]
            store_run(out, i0, j, a)
            store_run(out, i1, j, b)
            store_run(out, i2, j, c)
            store_run(out, i3, j, d)
    return out


@inner
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner
def transposed(A: Array) -> Array:
    out = np.empty((A.shape[1], len(A)))
    for i in range(len(A)):
        for j in range(A.shape[1]):
            out[j, i] = A[i, j]
    return out


@kernel
def row_products(Q: Array) -> Array:
    """QQ'."""
    columns = transposed(Q)
    products = product(columns, columns, True)
    for i in range(len(Q)):
        for j in range(i):
            products[j, i] = products[i, j]
    return products
