"""The logistic function and matrix products, for one problem per lane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import (
    LANES,
    absolute,
    floor,
    four_from,
    if_less,
    load,
    power_of_two,
    spread,
    store,
)

Array = NDArray[Any]

REACH = 300.0
_LOG_2 = float(np.log(2))
#: Taylor's series of exp, highest power first: good to 1e-14 within log(2) / 2 of zero.
_SERIES = tuple(float(term) for term in 1 / np.cumprod([1.0, *range(1, 12)])[::-1])


@inner
def to_lanes(table: Array, chosen: Array, out: Array) -> None:
    """Put the `chosen` rows of `table`, or its only row, one into each lane of `out`."""
    if len(table) == 1:
        for i in range(len(out)):
            store(out, (i,), table[0, i])
        return
    for i in range(len(out)):
        for lane in range(LANES):
            out[i, lane] = table[np.uint64(chosen[lane]), i]


@inner
def larger(a: Any, b: Any) -> Any:
    return if_less(a, b, b, a)


@inner
def exponential(x: Any) -> Any:
    """Of x, which is first brought within 300 of zero."""
    x = if_less(x, -REACH, -REACH, if_less(REACH, x, REACH, x))
    power = floor(x * (1 / _LOG_2) + 0.5)
    x -= power * _LOG_2
    series = spread(0.0)
    for term in _SERIES:
        series = series * x + term
    return series * power_of_two(power)


@inner
def sigmoids(score: Any) -> tuple[Any, Any]:
    """The probabilities of class 0 and of class 1, each accurate even where it is tiny."""
    odds = exponential(0.0 - absolute(score))
    likely = 1.0 / (1.0 + odds)
    return if_less(score, 0.0, likely, odds * likely), if_less(score, 0.0, odds * likely, likely)


@inner
def derivatives(score: Array, ones: Array, zeros: Array, residual: Array, curvature: Array) -> None:
    """The log likelihood's slope and minus its curvature in each score, given each row's count by class."""
    for i in range(len(score)):
        p0, p1 = sigmoids(load(score, (i,)))
        one, zero = load(ones, (i,)), load(zeros, (i,))
        store(residual, (i,), one * p0 - zero * p1)
        store(curvature, (i,), (one + zero) * p0 * p1)


@inner
def multiply(A: Array, x: Array, out: Array) -> None:
    """out = A x."""
    for i in range(0, len(A), 4):
        i0, i1, i2, i3 = four_from(i, len(A) - 1)
        a = b = c = d = spread(0.0)
        for j in range(len(x)):
            value = load(x, (j,))
            a, b, c, d = (
                a + value * A[i0, j],
                b + value * A[i1, j],
                c + value * A[i2, j],
                d + value * A[i3, j],
            )
        store(out, (i0,), a)
        store(out, (i1,), b)
        store(out, (i2,), c)
        store(out, (i3,), d)


@kernel
def weighted_gram(columns: Array, weight: Array, gram: Array) -> None:
    """The lower triangle of `columns @ diag(weight) @ columns.T`, by tiles of rows that stay in cache."""
    width, n = columns.shape
    weighted = np.empty((128, LANES))
    for tile in range(0, n, 128):
        first, stop = np.uint64(tile), np.uint64(min(tile + 128, n))
        for j in range(width):
            for i in range(first, stop):
                store(weighted, (i - first,), load(weight, (i,)) * columns[j, i])
            for k in range(0, j + 1, 4):
                k0, k1, k2, k3 = four_from(k, j)
                a = b = c = d = spread(0.0)
                if first:
                    a, b = load(gram, (j, k0)), load(gram, (j, k1))
                    c, d = load(gram, (j, k2)), load(gram, (j, k3))
                for i in range(first, stop):
                    value = load(weighted, (i - first,))
                    a, b = a + value * columns[k0, i], b + value * columns[k1, i]
                    c, d = c + value * columns[k2, i], d + value * columns[k3, i]
                store(gram, (j, k0), a)
                store(gram, (j, k1), b)
                store(gram, (j, k2), c)
                store(gram, (j, k3), d)
