"""Weighted least squares in lanes, by rotations without square roots (Gentleman 1973).

A factor T stands for the cross-products U' D U. It holds D on its diagonal and the unit triangle U above it.
Columns are the intercept, the inputs and the response, so the last entry is the residual sum of squares.
A column whose residual squares are within its `floor` is dependent: its row of T is zero.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import LANES, any_less, if_less, load, spread, store

Array = NDArray[Any]

#: A column is dependent if this share of its centred length is all that the others leave unexplained.
DEPENDENT = 1e-9
#: Differences below this share of a column's uncentred length are rounding.
RESOLUTION = 2e-15
#: Residual lengths within this share of the centred response's length are tied.
TIE = 1e-10
# A kernel is compiled anew for each literal integer that it is passed, but not for these.
_ZERO: Any = np.int64(0)
_ONE: Any = np.int64(1)


@inner
def include(T: Array, source: int, target: int, x: Array, weight: Any, first: int, floor: Array) -> None:
    """Write `T[target]`, from row `first` on, as `T[source]` with the row `x` added. Overwrites `x`."""
    last = len(x) - 1
    for i in range(first, last):
        old, lead = load(T, (source, i, i)), load(x, (i,))
        pull = weight * lead
        new, least = old + pull * lead, load(floor, (target, i))
        if source == target and not any_less(least, new):
            continue
        inverse = if_less(least, new, 1.0 / new, 0.0)
        keep, take = old * inverse, pull * inverse
        lead = if_less(least, new, lead, 0.0)
        weight = if_less(least, new, weight * keep, weight)
        store(T, (target, i, i), if_less(least, new, new, 0.0))
        for j in range(i + 1, last + 1):
            entry, value = load(T, (source, i, j)), load(x, (j,))
            store(T, (target, i, j), keep * entry + take * value)
            store(x, (j,), value - lead * entry)
    lead = load(x, (last,))
    store(T, (target, last, last), load(T, (source, last, last)) + weight * lead * lead)


@inner
def refactor(T: Array, source: int, target: int, x: Array, first: int, order: Array, floor: Array) -> None:
    """Factor the rows from `first` on again, with column `order[j]` in place j and the target's floors."""
    last = len(x) - 1
    for i in range(first, last + 1):
        for j in range(i, last + 1):
            store(T, (target, i, j), 0.0)
    for i in range(first, last + 1):
        lead = last
        for j in range(last, first - 1, -1):
            column = order[j]
            store(
                x, (j,), load(T, (source, i, column)) if column > i else spread(1.0 if column == i else 0.0)
            )
            lead = j if column >= i else lead
        include(T, target, target, x, load(T, (source, i, i)), lead, floor)


@kernel
def factorise(Z: Array, origin: Array, responses: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The factor, the floors and the centred response's squares.

    Z is a column of ones and the inputs less `origin`. `responses` and `weights` are rows by lanes.
    """
    last = Z.shape[1]
    T, x = np.zeros((2, last + 1, last + 1, LANES)), np.empty((last + 1, LANES))
    floor, total = np.full((2, last + 1, LANES), 1e-200), np.empty((1, LANES))
    order, start, raw, clean = np.arange(last + 1), _ZERO, _ONE, _ZERO
    for i in range(len(Z)):
        for j in range(last):
            store(x, (j,), Z[i, j])
        store(x, (last,), load(responses, (i,)))
        include(T, raw, raw, x, load(weights, (i,)), start, floor)
    for j in range(1, last + 1):
        squares, mean = load(T, (raw, j, j)), load(T, (raw, 0, j))
        for i in range(1, j):
            squares += load(T, (raw, i, i)) * load(T, (raw, i, j)) * load(T, (raw, i, j))
        if j < last:
            offset = load(T, (raw, 0, 0)) * (100 * mean * mean + origin[j - 1] ** 2)
            store(floor, (clean, j), DEPENDENT**2 * squares + RESOLUTION**2 * offset + 1e-200)
        store(total, (0,), squares)
    refactor(T, raw, clean, x, start, order, floor)
    return T[clean], floor[clean], total[0]


@kernel
def subset_coefficients(root: Array, floors: Array, subsets: Array) -> Array:
    """Lanes by subsets by coefficients, intercept first. Bit j of `subsets[s, lane]` stands for input j."""
    last = len(root) - 1
    T, floor = workspace(root, floors, 2)
    x, order, coef = np.empty((last + 1, LANES)), np.arange(last + 1), np.zeros((LANES, len(subsets), last))
    for s in range(len(subsets)):
        if subsets[s].max() < 0:
            continue
        for j in range(last):
            for lane in range(LANES):
                floor[1, j, lane] = 1e-200 if j == 0 or subsets[s, lane] >> (j - 1) & 1 else np.inf
        refactor(T, _ZERO, _ONE, x, _ZERO, order, floor)
        for i in range(last - 1, -1, -1):
            value = load(T, (1, i, last))
            for j in range(i + 1, last):
                value -= load(T, (1, i, j)) * load(x, (j,))
            store(x, (i,), value)
            for lane in range(LANES):
                coef[lane, s, i] = x[i, lane]
    return coef


@inner
def workspace(root: Array, floors: Array, count: int) -> tuple[Array, Array]:
    """Room for `count` factors and their floors, the first being these."""
    width = len(root)
    T, floor = np.empty((count, width, width, LANES)), np.empty((count, width, LANES))
    for i in range(width):
        store(floor, (0, i), load(floors, (i,)))
        for j in range(i, width):
            store(T, (0, i, j), load(root, (i, j)))
    return T, floor
