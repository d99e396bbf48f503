"""Best subsets of every size by branch and bound, for one training set per lane in a shared tree.

A node at `depth` has dropped that many columns, keeps those before place `first`, and is free to drop the
rest. Its factor gives the residual squares of each leading run of free columns. Its child j keeps the free
columns before j and drops j. No subset below a node fits better than the node, which is the bound.
A subset is a whole number with bit j set for input j; of tied subsets the smallest number wins.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.sparse.kernels.givens import TIE, include, refactor, workspace
from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import LANES, any_less, if_less, load, store

Array = NDArray[Any]


@kernel
def best_subsets(root: Array, floors: Array, total: Array, wanted: Array, nodes: int) -> tuple[Array, int]:
    """Sizes by lanes, from `factorise`; -1 for a size that is not `wanted` or exceeds the lane's rank.

    Also returns how many of the allowed `nodes` are left. With none, the search was cut short.
    """
    last = len(root) - 1
    T, floor = workspace(root, floors, last + 1)
    x, sums = np.empty((last + 1, LANES)), np.empty((last + 1, LANES))
    # Residual squares below `band[0]` beat the best subset so far, and those below `band[1]` tie with it.
    band, best = np.full((2, last, LANES), -1.0), np.full((last, LANES), -1)
    for lane in range(LANES):
        rank = 0
        for j in range(1, last):
            if root[j, j, lane] > 0:
                rank += 1
                band[0, rank, lane] = band[1, rank, lane] = np.inf if wanted[rank] else -1.0
        best[0, lane] = 0
    # By depth and place: the column's bit, the subset up to it, and infinity if that subset is dependent.
    bits, kept = np.zeros((last + 1, last + 1), np.int64), np.zeros((last + 1, last + 1), np.int64)
    void = np.zeros((last + 1, last, LANES))
    first = np.ones(last + 1, np.int64)
    child = np.zeros(last + 1, np.int64)
    for j in range(1, last):
        bits[0, j] = 1 << (j - 1)
    # Putting the important columns first saves more than it costs only near the root.
    sorted_from = max(3 * last // 4, 6)
    depth: Any = np.int64(0)
    arrived = True
    while depth >= 0 and nodes:
        start = first[depth]
        if arrived:
            if last - start >= sorted_from and _promising(T, void, band, best, bits, kept, depth, start):
                _sort(T, floor, bits, x, depth, start)
            for j in range(start, last):
                kept[depth, j] = kept[depth, j - 1] | bits[depth, j]
                store(
                    void, (depth, j), if_less(0.0, load(T, (depth, j, j)), load(void, (depth, j - 1)), np.inf)
                )
            squares = load(T, (depth, last, last))
            for j in range(last - 1, start - 1, -1):
                candidate, effect = squares + load(void, (depth, j)), load(T, (depth, j, last))
                if any_less(candidate, load(band, (1, j - depth))):
                    store(sums, (0,), candidate)
                    _record(sums, total, band, best, j - depth, kept[depth, j])
                squares += load(T, (depth, j, j)) * effect * effect
            child[depth] = last - 1
        j = child[depth] = child[depth] - 1
        arrived = j >= start and _promising(T, void, band, best, bits, kept, depth, j)
        if arrived:
            for i in range(j + 1, last + 1):
                bits[depth + 1, i] = bits[depth, i]
            _drop(T, floor, x, depth, j)
            store(void, (depth + 1, j), load(void, (depth, j - 1)))
            kept[depth + 1, j], first[depth + 1] = kept[depth, j - 1], j + 1
            depth, nodes = depth + 1, nodes - 1
        elif j < start:
            depth -= 1
    return best, nodes


@inner
def _promising(
    T: Array, void: Array, band: Array, best: Array, bits: Array, kept: Array, depth: int, j: int
) -> bool:
    """Whether keeping the columns before j, and some but not all of the rest, might improve on any size."""
    last = len(best)
    bound = load(T, (depth, last, last)) + load(void, (depth, j - 1))
    for size in range(j - depth, last - depth - 1):
        if any_less(bound, load(band, (0, size))):
            return True
        if any_less(bound, load(band, (1, size))):
            free, smallest = 0, kept[depth, j - 1]
            for i in range(j, last):
                free |= bits[depth, i]
            for _ in range(size - (j - depth - 1)):
                smallest, free = smallest | (free & -free), free & (free - 1)
            for lane in range(LANES):
                tied = T[depth, last, last, lane] + void[depth, j - 1, lane] < band[1, size, lane]
                if tied and smallest < best[size, lane]:
                    return True
    return False


@inner
def _record(squares: Array, total: Array, band: Array, best: Array, size: int, subset: int) -> None:
    for lane in range(LANES):
        if squares[0, lane] < band[0, size, lane]:
            length, tie = np.sqrt(squares[0, lane]), TIE * np.sqrt(total[lane]) + 1e-100
            band[0, size, lane], band[1, size, lane] = max(length - tie, 0.0) ** 2, (length + tie) ** 2
            best[size, lane] = subset
        elif squares[0, lane] < band[1, size, lane]:
            best[size, lane] = min(best[size, lane], subset)


@inner
def _drop(T: Array, floor: Array, x: Array, depth: int, j: int) -> None:
    """Write the factor without column j one level down."""
    for i in range(j + 1, len(x)):
        store(x, (i,), load(T, (depth, j, i)))
        store(floor, (depth + 1, i), load(floor, (depth, i)))
    include(T, depth, depth + 1, x, load(T, (depth, j, j)), j + 1, floor)


@inner
def _sort(T: Array, floor: Array, bits: Array, x: Array, depth: int, start: int) -> None:
    """Order the free columns by the harm of dropping each, summed over the lanes."""
    last = len(x) - 1
    order, harm = np.arange(last + 1), np.zeros(last)
    for j in range(start, last):
        _drop(T, floor, x, depth, j)
        for lane in range(LANES):
            harm[j] += T[depth + 1, last, last, lane]
        place = j
        while place > start and harm[order[place - 1]] < harm[j]:
            order[place], place = order[place - 1], place - 1
        order[place] = j
    for j in range(start, last):
        store(floor, (depth + 1, j), load(floor, (depth, order[j])))
        bits[depth + 1, j] = bits[depth, order[j]]
    refactor(T, depth, depth + 1, x, start, order, floor)
    for i in range(start, last + 1):
        store(floor, (depth, i), load(floor, (depth + 1, i)))
        bits[depth, i] = bits[depth + 1, i]
        for j in range(i, last + 1):
            store(T, (depth, i, j), load(T, (depth + 1, i, j)))
