"""Gaussian-weighted means for splits, from weights that all splits share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import LANES, four_from, load, spread, store
from simstudy.kernels.scaling import scaled_squares

Array = NDArray[Any]

#: Shared weights are raised to exp(LEAST_EXPONENT), since arithmetic on subnormal numbers is slow.
LEAST_EXPONENT = -400.0
#: Below this total weight, that floor could show in a mean.
_FAINT = 1e-140


@kernel
def squared_distances(X: Array, blocks: Array) -> Array:
    """From each row of X to training rows that lie one per lane in `blocks` (blocks, inputs, lanes)."""
    out, last = np.empty((len(X), len(blocks), LANES)), len(X) - 1
    for block in range(len(blocks)):
        for first in range(0, len(X), 4):
            i, i1, i2, i3 = four_from(first, last)
            a = b = c = d = spread(0.0)
            for j in range(X.shape[1]):
                value = load(blocks, (block, j))
                u0, u1, u2, u3 = value - X[i, j], value - X[i1, j], value - X[i2, j], value - X[i3, j]
                a, b, c, d = a + u0 * u0, b + u1 * u1, c + u2 * u2, d + u3 * u3
            store(out, (i, block), a)
            store(out, (i1, block), b)
            store(out, (i2, block), c)
            store(out, (i3, block), d)
    return out


@kernel
def standardised_distances(columns: Array, rows: Array, split: Array, factors: Array, counts: Array) -> Array:
    """Squared distances from `rows[q]` to all, under the factors of `split[q]`.

    They are measured beyond that split's nearest training row, and are 0 for the rows it does not train on.
    """
    out = np.empty((len(rows), columns.shape[1]))
    for query in range(len(rows)):
        squares, count, nearest = out[query], counts[split[query]], np.inf
        scaled_squares(columns, rows[query], factors[split[query]], squares)
        for j in range(len(count)):
            nearest = min(nearest, squares[j] if count[j] else np.inf)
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
        weights[j] = count[j] * np.exp(exponent) if count[j] and exponent > LEAST_EXPONENT else 0.0
        total += weights[j]
    return total
