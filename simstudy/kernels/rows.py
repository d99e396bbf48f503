"""Small jobs on the rows and columns of a design that several classifiers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import kernel
from simstudy.kernels.lane_tools import to_lanes
from simstudy.kernels.lanes import LANES
from simstudy.kernels.orthogonal import EPSILON, Spectrum, spectrum

Array = NDArray[Any]


def distinct_rows(X: Array) -> tuple[Array, Array]:
    """The first row of each set of identical ones, and for every row the number of its set."""
    if not X.shape[1]:
        return np.zeros(1, dtype=np.int64), np.zeros(len(X), dtype=np.int64)
    # Identical rows have identical scores, and sorting numbers is much quicker than sorting rows.
    scores = row_scores(X, X[0], np.zeros(1), np.cos(np.arange(X.shape[1]))[None])[0]
    if (np.diff(np.sort(scores)) > 0).all():
        return np.arange(len(X)), np.arange(len(X))
    # Adding zero gives -0.0 the bytes of 0.0.
    keys = np.add(X, 0.0, order="C").view(f"V{8 * X.shape[1]}")[:, 0]
    _, first, member = np.unique(keys, return_index=True, return_inverse=True)
    return first, member


@kernel
def row_scores(X: Array, center: Array, level: Array, coef: Array) -> Array:
    """Linear scores, models by rows. Unlike BLAS, it rounds identical rows identically."""
    scores = np.empty((len(coef), len(X)))
    for i in range(len(X)):
        for model in range(len(coef)):
            total = 0.0
            for j in range(len(center)):
                total += (X[i, j] - center[j]) * coef[model, j]
            scores[model, i] = total + level[model]
    return scores


@kernel
def lane_counts(n: int, test: Array, starts: Array, counts: Array) -> Array:
    """Rows by lanes: the training counts of up to `LANES` splits, given as in a `SplitBatch`."""
    weights = np.ones((n, LANES))
    if len(counts):
        to_lanes(counts, np.minimum(np.arange(LANES), len(counts) - 1), weights)
        return weights
    for split in range(len(starts) - 1):
        for position in range(starts[split], starts[split + 1]):
            weights[test[position], split] = 0.0
    return weights


def standardised_spectrum(deviations: Array, center: Array) -> Spectrum:
    """The spectrum of centred columns scaled to unit mean square, with `right` mapped back to their units.

    Columns and directions that vary no more than the rounding of inputs around `center` are left out.
    """
    n = len(deviations)
    size = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / n)
    scale = np.divide(1, size, out=np.zeros(len(size)), where=size > 4 * EPSILON * np.abs(center))
    varying = scale > 0
    scaled = deviations * scale
    (left, values, directions, error), _ = spectrum(
        scaled if varying.all() else np.ascontiguousarray(scaled[:, varying]), True
    )
    right = np.zeros((len(values), len(scale)))
    right[:, varying] = directions * scale[varying]
    kept = values > 2 * EPSILON * np.sqrt(n) * np.linalg.norm(right * center, axis=1)
    return Spectrum(left if kept.all() else left[:, kept], values[kept], right[kept], error)


@kernel
def training_variances(Z: Array, counts: Array) -> Array:
    """Each centred column's variance (divisor: the number of rows) under each row of `counts`.

    It is exactly 0 for a constant column, and NaN where the centring has cost a column too many digits.
    """
    n, p = Z.shape
    all_sums, all_squares, sums = np.zeros(p), np.zeros(p), np.empty(p)
    for i in range(n):
        for j in range(p):
            all_sums[j] += Z[i, j]
            all_squares[j] += Z[i, j] * Z[i, j]
    variances = np.empty((len(counts), p))
    for split in range(len(counts)):
        squares, size, sample = variances[split], 0, 0
        for j in range(p):
            sums[j], squares[j] = all_sums[j], all_squares[j]
        for i in range(n):
            size += counts[split, i]
            sample = i if counts[split, i] else sample
            if counts[split, i] != 1:
                extra, row = counts[split, i] - 1.0, Z[i]
                for j in range(p):
                    sums[j] += extra * row[j]
                    squares[j] += extra * row[j] * row[j]
        share = 1 / max(size, 1)
        for j in range(p):
            squares[j] = (squares[j] - sums[j] * sums[j] * share) * share
        for j in range(p):
            if squares[j] <= 1e-6 * share * all_squares[j]:
                squares[j] = 0.0
                for i in range(n):
                    if counts[split, i] and Z[i, j] != Z[sample, j]:
                        squares[j] = np.nan
    return variances
