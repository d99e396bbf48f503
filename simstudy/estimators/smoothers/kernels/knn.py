"""Means over the k nearest training rows, for every k in one walk along a ranking.

Identical rows form one point, with a weight (its training rows) and a total (their responses).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.borrowing import borrowed

Array = NDArray[Any]
_ONE = np.uint64(1)


class Room(NamedTuple):
    """The training set in hand, by point and with `total` by target too; then the scratch of `average`."""

    weight: Array
    total: Array
    sizes: Array
    sums: Array
    last_with: Array


def room_for(points: int, targets: int, most: int) -> Room:
    by_point, by_tie = (np.zeros(points, np.int64), np.zeros((targets, points))), np.zeros((2, points + 2))
    return Room(*by_point, by_tie[0], by_tie[1], np.zeros(most, np.uint64))


@kernel
def vote(
    order: Array,
    closes: Array,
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
) -> None:
    """Fill `means[target, models, entry]` for the ascending `ks`, with NaN where the ranking is too short.

    Split s has the entries `starts[s]:starts[s + 1]`, and an entry reads row `query[entry]` of the ranking
    (none if negative). `counts` and each target of `y` have a row for each split or one for all; with no row
    of counts, a split trains on all but `held[entry]` of its entries. Row i of the data lies at `point[i]`.
    """
    order, closes, ks, models, means, room = borrowed((order, closes, ks, models, means, room))
    weight, total, holds_out = room.weight, room.total, not len(counts)
    whole = np.empty((len(y), len(held) if holds_out else 0))
    for split in range(len(starts) - 1):
        first, stop = starts[split], starts[split + 1]
        if not (holds_out and split):
            pool(counts, y, split, point, room)
        for entry in range(first, stop if holds_out else first):
            at = point[held[entry]]
            weight[at] -= 1
            for target in range(len(y)):
                whole[target, entry] = total[target, at]
                total[target, at] = total[target, at] - y[target, 0, held[entry]] if weight[at] else 0.0
        for entry in range(first, stop):
            if query[entry] >= 0:
                average(order[query[entry]], closes[query[entry]], ks, models, means, entry, room)
        for entry in range(stop - 1, first - 1 if holds_out else stop, -1):
            at = point[held[entry]]
            weight[at] += 1
            for target in range(len(y)):
                total[target, at] = whole[target, entry]


@inner
def pool(counts: Array, y: Array, split: int, point: Array, room: Room) -> None:
    """Take a split's training set in hand; without counts, all rows."""
    own, weight, total = np.uint64(split % max(len(counts), 1)), room.weight, room.total
    for target in range(len(y)):
        values = y[target, split % y.shape[1]]
        for at in range(len(weight)):
            weight[at], total[target, at] = 0, 0.0
        for i in range(len(point)):
            copies, place = counts[own, i] if len(counts) else 1, np.uint64(point[i])
            weight[place] += copies
            total[target, place] += copies * values[i]


@inner
def average(
    order: Array, closes: Array, ks: Array, models: Array, means: Array, entry: int, room: Room
) -> None:
    """The means of one entry. The tie that holds the k-th row is looked up, as a search would mispredict."""
    weight, total, sizes, sums, last_with = room
    for target in range(len(total)):
        size, summed, ties = 0, 0.0, np.uint64(0)
        for place in range(len(order)):
            at = np.uint64(order[place])
            size, summed = size + weight[at], summed + total[target, at]
            if closes[place]:
                ties += _ONE
                sizes[ties], sums[ties] = size, summed
                if size >= len(last_with):
                    break
                last_with[np.uint64(size)] = ties
        tie = count = np.uint64(0)
        for index in range(len(ks)):
            k = ks[index]
            while count < np.uint64(k):
                tie, last_with[count], count = max(tie, last_with[count]), 0, count + _ONE
            own, value = sizes[tie + _ONE] - sizes[tie], sums[tie + _ONE] - sums[tie]
            # For classes this is one division of whole numbers, so equal shares are equal to the last bit.
            mean = (sums[tie] * own + (k - sizes[tie]) * value) / (own * k)
            means[target, np.uint64(models[index]), np.uint64(entry)] = mean if tie < ties else np.nan
