"""Linear discriminant analysis for many splits, by correcting the scatter matrix of all rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.cholesky import factor, invert, solve

Array = NDArray[Any]


@kernel
def discriminate(
    Q: Array,
    labels: Array,
    whole_sums: Array,
    sizes: Array,
    log_priors: Array,
    test: Array,
    starts: Array,
    counts: Array,
    limit: float,
) -> tuple[Array, Array]:
    """Class probabilities at the tested rows, and the splits whose scatter has an inverse past `limit`.

    Q has orthonormal columns, and `whole_sums` the sums of its rows by class. That and `counts` have one
    entry for each split or one for all; with no counts a split trains on the rows that it does not test.
    """
    splits, classes = sizes.shape
    width = Q.shape[1]
    probabilities, broken = np.zeros((len(test), classes)), np.zeros(splits, dtype=np.bool_)
    scatter, sums = np.empty((width, width)), np.empty((classes, width))
    coef, level = np.empty((classes, width)), np.empty(classes)
    for split in range(splits):
        for j in range(width):
            for k in range(j + 1):
                scatter[j, k] = j == k
            for label in range(classes):
                sums[label, j] = whole_sums[split % len(whole_sums), label, j]
        if len(counts):
            _add_rows(
                Q,
                labels,
                np.flatnonzero(counts[split % len(counts)] != 1),
                counts[split % len(counts)],
                scatter,
                sums,
            )
        else:
            _add_rows(Q, labels, test[starts[split] : starts[split + 1]], test[:0], scatter, sums)
        spare = 0.0
        for label in range(classes):
            if sizes[split, label]:
                spare += sizes[split, label] - 1
                for j in range(width):
                    for k in range(j + 1):
                        scatter[j, k] -= sums[label, j] / sizes[split, label] * sums[label, k]
        if not (factor(scatter) > 0 and _sum_of_squares(invert(scatter)) < limit):
            broken[split] = True
            continue
        for label in range(classes):
            share = 1 / max(sizes[split, label], 1.0)
            for j in range(width):
                coef[label, j] = spare * share * sums[label, j]
            solve(scatter, coef[label])
            level[label] = log_priors[split, label]
            for j in range(width):
                level[label] -= 0.5 * share * sums[label, j] * coef[label, j]
        start, stop = starts[split], starts[split + 1]
        _posteriors(Q, test[start:stop], level, coef, probabilities[start:stop])
    return probabilities, broken


@inner
def _add_rows(Q: Array, labels: Array, rows: Array, counts: Array, scatter: Array, sums: Array) -> None:
    """Change the count of `rows` from 1 to `counts`, or to 0 if there are none."""
    for row in rows:
        i = np.uint64(row)
        weight, label = counts[i] - 1.0 if len(counts) else -1.0, np.uint64(labels[i])
        for j in range(Q.shape[1]):
            value = weight * Q[i, j]
            sums[label, j] += value
            for k in range(j + 1):
                scatter[j, k] += value * Q[i, k]


@inner
def _sum_of_squares(A: Array) -> float:
    total = 0.0
    for value in A.flat:
        total += value * value
    return total


@inner
def _posteriors(Q: Array, rows: Array, level: Array, coef: Array, out: Array) -> None:
    for i in range(len(rows)):
        row, best, total = np.uint64(rows[i]), -np.inf, 0.0
        for label in range(len(level)):
            score = 0.0
            for j in range(Q.shape[1]):
                score += Q[row, j] * coef[label, j]
            out[i, label] = score + level[label]
            best = max(best, out[i, label])
        for label in range(len(level)):
            out[i, label] = np.exp(out[i, label] - best)
            total += out[i, label]
        for label in range(len(level)):
            out[i, label] /= total
