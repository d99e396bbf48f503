"""The nearest points to each query, from differences of coordinates, so that offsets cost no accuracy."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.errors import InputError
from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import LANES, any_less, four_from, if_less, load, spread, store

Array = NDArray[Any]

#: Squared distances within this proportion of each other are tied, so that rounding decides nothing.
TIED = 1e-10


class Ranking(NamedTuple):
    """Queries by places: the points in order of distance, and whether a place is known to end its tie."""

    order: Array
    closes: Array


class Points:
    def __init__(self, X: Array) -> None:
        self.X = X

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.X)

    def rank(self, queries: Array, depth: int) -> Ranking:
        count, p = self.X.shape
        depth = min(depth, count)
        if p and (depth > 512 or count > 500 * 2**p):
            # Neighbouring queries in turn find the same part of the tree in cache.
            turn = self._tree.indices if queries is self.X else np.arange(len(queries))
            squares, order = np.empty((len(queries), depth)), np.empty((len(queries), depth), dtype=np.int64)
            distances, order[turn] = self._tree.query(queries[turn], range(1, depth + 1))
            squares[turn] = distances**2
        else:
            squares, order = _scan(self.X, queries, depth)
        if not np.isfinite(squares[:, -1]).all():
            raise InputError("X has values that are missing, or too large for distances between rows")
        closes = np.empty(order.shape, dtype=bool)
        closes[:, :-1], closes[:, -1] = squares[:, 1:] > squares[:, :-1] * (1 + TIED), depth == count
        return Ranking(np.ascontiguousarray(order), closes)


@inner
def four_squares(block: Array, X: Array, rows: tuple[Any, ...]) -> tuple[Any, Any, Any, Any]:
    """The squared distances from one point in each lane of `block` to four rows of X."""
    a = b = c = d = spread(0.0)
    for j in range(len(block)):
        value = load(block, (j,))
        u0, u1, u2, u3 = (
            value - X[rows[0], j],
            value - X[rows[1], j],
            value - X[rows[2], j],
            value - X[rows[3], j],
        )
        a, b, c, d = a + u0 * u0, b + u1 * u1, c + u2 * u2, d + u3 * u3
    return a, b, c, d


@kernel
def _scan(X: Array, queries: Array, depth: int) -> tuple[Array, Array]:
    """Every point against one query per lane."""
    count, p = X.shape
    squares, order = np.empty((len(queries), depth)), np.empty((len(queries), depth), dtype=np.int64)
    block, found = np.empty((p, LANES)), np.empty((4, LANES))
    best, who = np.empty((depth + 1, LANES)), np.zeros((depth + 1, LANES))
    store(best, (0,), -1.0)
    for first in range(0, len(queries), LANES):
        for lane in range(LANES):
            query = queries[min(first + lane, len(queries) - 1)]
            for j in range(p):
                block[j, lane] = query[j]
        for place in range(depth):
            store(best, (place + 1,), np.inf)
        for i in range(0, count, 4):
            a, b, c, d = four_squares(block, X, four_from(i, count - 1))
            store(found, (0,), a)
            store(found, (1,), b)
            store(found, (2,), c)
            store(found, (3,), d)
            for point in range(i, min(i + 4, count)):
                square, place = load(found, (point - i,)), min(depth, point + 1)
                here, holder = load(best, (place,)), load(who, (place,))
                while any_less(square, here):
                    ahead, leader = load(best, (place - 1,)), load(who, (place - 1,))
                    store(best, (place,), if_less(square, ahead, ahead, if_less(square, here, square, here)))
                    store(who, (place,), if_less(square, ahead, leader, if_less(square, here, point, holder)))
                    here, holder, place = ahead, leader, place - 1
        for lane in range(min(LANES, len(queries) - first)):
            for place in range(depth):
                squares[first + lane, place] = best[place + 1, lane]
                order[first + lane, place] = int(who[place + 1, lane])
    return squares, order
