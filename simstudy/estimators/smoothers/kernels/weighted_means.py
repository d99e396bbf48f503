"""Gaussian-weighted means for splits, from weights that all splits share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.smoothers.kernels.nearest import four_squares
from simstudy.jit import inner, kernel
from simstudy.kernels.bits import least
from simstudy.kernels.lane_tools import REACH, exponential
from simstudy.kernels.lanes import LANES, four_from, load_run, store_run
from simstudy.kernels.scaling import scaled_squares

Array = NDArray[Any]

#: Shared weights are raised to exp(-REACH). Below this total weight, that floor could show in a mean.
_FAINT = 1e-100


@kernel
def squared_distances(X: Array, blocks: Array, n: int) -> Array:
    """From each row of X to `n` training rows, which lie one per lane in `blocks` (blocks, inputs, lanes).

    They are measured beyond the nearest's.
    """
    squares, out = np.empty((len(X), len(blocks) * LANES)), np.empty((len(X), n))
    for block in range(len(blocks)):
        for first in range(0, len(X), 4):
            rows = four_from(first, len(X) - 1)
            a, b, c, d = four_squares(blocks[block], X, rows)
            store_run(squares, rows[0], block * LANES, a)
            store_run(squares, rows[1], block * LANES, b)
            store_run(squares, rows[2], block * LANES, c)
            store_run(squares, rows[3], block * LANES, d)
    for i in range(len(X)):
        nearest = least(squares[i, :n], np.inf)
        for j in range(n):
            out[i, j] = squares[i, j] - nearest
    return out


@kernel
def decay(distances: Array, rate: float, out: Array) -> None:
    """exp(-rate * distances), on single rows."""
    size = distances.shape[1]
    whole, rest = size - size % LANES, np.zeros((1, LANES))
    for i in range(0, whole, LANES):
        store_run(out, 0, i, exponential(load_run(distances, 0, i) * -rate))
    for i in range(whole, size):
        rest[0, i - whole] = distances[0, i]
    store_run(rest, 0, 0, exponential(load_run(rest, 0, 0) * -rate))
    for i in range(whole, size):
        out[0, i] = rest[0, i - whole]


@kernel
def standardised_distances(columns: Array, rows: Array, split: Array, factors: Array, counts: Array) -> Array:
    """Squared distances from `rows[q]` to all, under the factors of `split[q]`.

    They are measured beyond that split's nearest training row, and are 0 for the rows it does not train on.
    """
    out = np.empty((len(rows), columns.shape[1]))
    for query in range(len(rows)):
        squares, count = out[query], counts[split[query]]
        scaled_squares(columns, rows[query], factors[split[query]], squares)
        for j in range(len(count)):
            squares[j] = squares[j] if count[j] else np.inf
        nearest = least(squares, np.inf)
        for j in range(len(count)):
            squares[j] = squares[j] - nearest if count[j] else 0.0
    return out


@kernel
def weighted_means(
    distances: Array,
    weights: Array,
    rate: float,
    targets: Array,
    row: Array,
    split: Array,
    test: Array,
    starts: Array,
    counts: Array,
) -> Array:
    """Queries by targets. Query q averages each target over the training rows of `split[q]`.

    It is weighted by `weights[row[q]]`, which is exp(-rate * `distances[row[q]]`).
    `counts` is empty for splits that train on all other rows.
    """
    n = distances.shape[1]
    out, own, once = np.empty((len(row), len(targets))), np.empty(n), np.ones(n, np.int64)
    for query in range(len(row)):
        held = test[starts[split[query]] : starts[split[query] + 1]] if not len(counts) else test[:0]
        for j in held:
            once[j] = 0
        count, shared = counts[split[query]] if len(counts) else once, weights[row[query]]
        total = 0.0
        for j in range(n):
            own[j] = shared[j] * count[j]
            total += own[j]
        if total < _FAINT:
            total = _from_nearest(distances[row[query]], count, rate, own)
        for target in range(len(targets)):
            weighted = 0.0
            for j in range(n):
                weighted += own[j] * targets[target, j]
            out[query, target] = weighted / total
        for j in held:
            once[j] = 1
    return out


@inner
def _from_nearest(distance: Array, count: Array, rate: float, weights: Array) -> float:
    """Set the weights relative to the nearest training row, and return their sum."""
    nearest, total = np.inf, 0.0
    for j in range(len(count)):
        if count[j]:
            nearest = min(nearest, distance[j])
    for j in range(len(count)):
        exponent = rate * (nearest - distance[j])
        weights[j] = count[j] * np.exp(exponent) if count[j] and exponent > -REACH else 0.0
        total += weights[j]
    return total
