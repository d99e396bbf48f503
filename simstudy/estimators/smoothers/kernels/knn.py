"""Means over the k nearest training rows, for every k and one split per lane.

Identical rows form one point, with a weight (its training rows) and a total (their responses).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import kernel
from simstudy.kernels.lanes import LANES, any_less, if_less, load, spread, store

Array = NDArray[Any]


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
) -> None:
    """Fill `means[models, entry]` for the ascending `ks`, with NaN where the ranking is too short.

    Split s has the entries `starts[s]:starts[s + 1]`, and an entry reads row `query[entry]` of the ranking
    (none if negative). `counts` and `y` have a row for each split or one for all; with no row of counts, a
    split trains on all but `held[entry]` of its entries. Row i of the data lies at `point[i]`.
    """
    splits, points = len(starts) - 1, point.max() + 1
    weight, total = np.zeros((points, LANES)), np.zeros((points, LANES))
    whole_weight, whole_total = np.zeros(points), np.zeros(points)
    if not len(counts):
        for i in range(len(point)):
            whole_weight[point[i]] += 1.0
            whole_total[point[i]] += y[0, i]
        for place in range(points):
            store(weight, (place,), whole_weight[place])
            store(total, (place,), whole_total[place])
    # The entries that share a query are chained, so that one walk along its ranking serves them all.
    latest = np.full(len(order), -1)
    earlier, lanes = np.empty(len(query), dtype=np.int64), np.empty(len(query), dtype=np.uint8)
    steps, result = np.zeros((4, order.shape[1] + 1, LANES)), np.empty((len(ks), LANES))
    for first in range(0, splits, LANES):
        stop = min(first + LANES, splits)
        for split in range(first, stop):
            for entry in range(starts[split], starts[split + 1]):
                if query[entry] >= 0:
                    earlier[entry], lanes[entry] = latest[query[entry]], split - first
                    latest[query[entry]] = entry
                if not len(counts):
                    weight[point[held[entry]], split - first] -= 1.0
                    total[point[held[entry]], split - first] -= y[0, held[entry]]
        if len(counts):
            _gather(counts, y, point, first, stop, weight, total)
        for visit in range(starts[first], starts[stop]):
            row = query[visit]
            if row >= 0 and latest[row] >= 0:
                _walk(order[row], closes[row], weight, total, ks, steps, result)
                entry, latest[row] = latest[row], -1
                while entry >= 0:
                    # Unsigned indices spare the test for negative ones.
                    column, lane = np.uint64(entry), lanes[entry]
                    for k in range(len(ks)):
                        means[np.uint64(models[k]), column] = result[k, lane]
                    entry = earlier[column]
        if not len(counts):
            for entry in range(starts[first], starts[stop]):
                store(weight, (point[held[entry]],), whole_weight[point[held[entry]]])
                store(total, (point[held[entry]],), whole_total[point[held[entry]]])


@kernel
def _gather(
    counts: Array, y: Array, point: Array, first: int, stop: int, weight: Array, total: Array
) -> None:
    for place in range(len(weight)):
        store(weight, (place,), 0.0)
        store(total, (place,), 0.0)
    for lane in range(LANES):
        split = min(first + lane, stop - 1)
        copies, values = counts[split % len(counts)], y[split % len(y)]
        for i in range(len(point)):
            weight[point[i], lane] += copies[i]
            total[point[i], lane] += copies[i] * values[i]


@kernel
def _walk(
    order: Array, closes: Array, weight: Array, total: Array, ks: Array, steps: Array, result: Array
) -> None:
    """`steps` holds, for each tie: the rows before it, the sum of their responses, and its own two."""
    before = summed = size = value = spread(0.0)
    ties, most = 0, spread(ks[-1])
    for place in range(len(order)):
        size, value = size + load(weight, (order[place],)), value + load(total, (order[place],))
        if closes[place]:
            store(steps, (2, ties), size)
            store(steps, (3, ties), value)
            before, summed, ties = before + size, summed + value, ties + 1
            store(steps, (0, ties), before)
            store(steps, (1, ties), summed)
            size = value = spread(0.0)
            if not any_less(before, most):
                break
    low = 0
    for index in range(len(ks)):
        k = spread(ks[index])
        while low < ties and not any_less(k - 0.5, load(steps, (0, low + 1))):
            low += 1
        top = size = spread(1.0)
        tie = low
        while tie < ties and any_less(load(steps, (0, tie)), k):
            ahead, own = load(steps, (0, tie)), load(steps, (2, tie))
            top = if_less(ahead, k, load(steps, (1, tie)) * own + (k - ahead) * load(steps, (3, tie)), top)
            size, tie = if_less(ahead, k, own, size), tie + 1
        # For classes this is one division of whole numbers, so that equal shares are equal to the last bit.
        store(result, (index,), if_less(before, k, np.nan, top / (size * k)))
