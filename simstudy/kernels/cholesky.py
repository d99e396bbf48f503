"""Cholesky factors and solves, for one matrix or for one per lane. Only lower triangles are read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import four_from, if_less, load, spread, sqrt, store

Array = NDArray[Any]


@kernel
def factor(A: Array) -> float:
    """Overwrite the lower triangle with its factor. Returns the smallest pivot, or 0 if A is singular."""
    smallest, last = np.inf, len(A) - 1
    for j in range(len(A)):
        inverse = root = 0.0
        for first in range(j, len(A), 4):
            i, i1, i2, i3 = four_from(first, last)
            a, b, c, d = A[i, j], A[i1, j], A[i2, j], A[i3, j]
            for k in range(j):
                shared = A[j, k]
                a = a - A[i, k] * shared
                b = b - A[i1, k] * shared
                c = c - A[i2, k] * shared
                d = d - A[i3, k] * shared
            if first == j:
                if not a > 0:
                    return 0.0
                smallest, root = min(smallest, a), np.sqrt(a)
                inverse = 1 / root
            A[i, j], A[i1, j], A[i2, j], A[i3, j] = a * inverse, b * inverse, c * inverse, d * inverse
        A[j, j] = root
    return float(smallest)


@inner
def solve(L: Array, b: Array) -> None:
    """Overwrite b with the solution of L L' x = b."""
    for i in range(len(b)):
        total = b[i]
        for k in range(i):
            total -= L[i, k] * b[k]
        b[i] = total / L[i, i]
    for i in range(len(b) - 1, -1, -1):
        x = b[i] = b[i] / L[i, i]
        for k in range(i):
            b[k] -= L[i, k] * x


@kernel
def invert(L: Array) -> Array:
    """The inverse of a lower triangular matrix."""
    inverse = np.zeros(L.shape)
    for i in range(len(L)):
        scale = 1 / L[i, i]
        for k in range(i):
            weight = L[i, k] * scale
            for j in range(k + 1):
                inverse[i, j] -= weight * inverse[k, j]
        inverse[i, i] = scale
    return inverse


@inner
def factor_lanes(A: Array, smallest: Array) -> None:
    """`factor` in every lane, with the diagonal stored inverted and the pivots put in `smallest[0]`."""
    least, last = spread(np.inf), len(A) - 1
    for j in range(len(A)):
        inverse = spread(0.0)
        for first in range(j, len(A), 4):
            i, i1, i2, i3 = four_from(first, last)
            a, b, c, d = load(A, (i, j)), load(A, (i1, j)), load(A, (i2, j)), load(A, (i3, j))
            for k in range(j):
                shared = load(A, (j, k))
                a, b = a - load(A, (i, k)) * shared, b - load(A, (i1, k)) * shared
                c, d = c - load(A, (i2, k)) * shared, d - load(A, (i3, k)) * shared
            if first == j:
                least, inverse = if_less(0.0, a, if_less(a, least, a, least), 0.0), 1.0 / sqrt(a)
            store(A, (i, j), a * inverse)
            store(A, (i1, j), b * inverse)
            store(A, (i2, j), c * inverse)
            store(A, (i3, j), d * inverse)
        store(A, (j, j), inverse)
    store(smallest, (0,), least)


@inner
def solve_lanes(L: Array, b: Array) -> None:
    """`solve` in every lane, from the factors of `factor_lanes`."""
    for i in range(len(b)):
        total = load(b, (i,))
        for k in range(i):
            total -= load(L, (i, k)) * load(b, (k,))
        store(b, (i,), total * load(L, (i, i)))
    for i in range(len(b) - 1, -1, -1):
        x = load(b, (i,)) * load(L, (i, i))
        store(b, (i,), x)
        for k in range(i):
            store(b, (k,), load(b, (k,)) - load(L, (i, k)) * x)
