"""Means over the k nearest training rows, where each split standardises the inputs for itself.

A split's squared distances are at least `least` times those under the standardisation of all rows, for the
least squared ratio of their factors. So one ranking usually proves that it holds a split's neighbours.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.smoothers.kernels.knn import Room, average, pool
from simstudy.estimators.smoothers.kernels.nearest import TIED
from simstudy.jit import inner, kernel
from simstudy.kernels.scaling import scaled_squares

Array = NDArray[Any]

#: Squared distances up to this multiple of the last neighbour's are kept, which covers its ties and rounding.
_MARGIN = 1.001


@kernel
def standardised_vote(
    order: Array,
    query: Array,
    starts: Array,
    held: Array,
    counts: Array,
    y: Array,
    point: Array,
    ks: Array,
    models: Array,
    means: Array,
    room: Room,
    X: Array,
    whole: Array,
    factors: Array,
) -> None:
    """As `vote`, with `counts` and `factors` for each split.

    `X` is points by inputs, in their own units. `order` ranks the points under the factors `whole`.
    """
    points, most, columns = len(X), ks[-1], np.ascontiguousarray(X.T)
    everyone, squares = np.arange(points), np.empty(points)
    who, near, closes = np.empty(points, np.int64), np.empty(points), np.empty(points, np.bool_)
    for split in range(len(starts) - 1):
        factor, least = factors[split], np.inf
        for j in range(len(whole)):
            if whole[j]:
                least = min(least, (factor[j] / whole[j]) ** 2)
        pool(counts, y, split, point, room)
        for entry in range(starts[split], starts[split + 1]):
            if query[entry] < 0:
                continue
            here, ranked = point[held[entry]], order[query[entry]]
            for other in ranked:
                squares[other] = _square(X[here], X[other], factor)
            found, reach = _nearest(ranked, squares, room.weight, most, who, near)
            if len(ranked) < points and not reach < least * _square(X[here], X[ranked[-1]], whole):
                scaled_squares(columns, here, factor, squares)
                found, reach = _nearest(everyone, squares, room.weight, most, who, near)
            for place in range(found):
                closes[place] = place + 1 == found or near[place + 1] > near[place] * (1 + TIED)
            average(who[:found], closes, ks, models, means, entry, room)


@inner
def _square(one: Array, other: Array, factor: Array) -> float:
    total = 0.0
    for j in range(len(factor)):
        total += factor[j] ** 2 * (one[j] - other[j]) ** 2
    return total


@inner
def _nearest(
    candidates: Array, squares: Array, weight: Array, most: int, who: Array, near: Array
) -> tuple[int, float]:
    """Sort the nearest training points into `who` and `near`: how many, and the square that they reach."""
    found, reach = 0, np.inf
    for other in candidates:
        square = squares[other]
        if square <= reach and weight[other]:
            place = found
            while place and near[place - 1] > square:
                who[place], near[place] = who[place - 1], near[place - 1]
                place -= 1
            who[place], near[place] = other, square
            found += 1
            if found >= most:
                reach = near[most - 1] * _MARGIN
                while near[found - 1] > reach:
                    found -= 1
    return found, reach
