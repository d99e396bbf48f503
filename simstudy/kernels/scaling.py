"""What `standardize` means: scikit-learn's `StandardScaler`, fitted to each training set.

An input is centred and multiplied by its factor, which is one over its standard deviation. A constant input
has the factor 0. That predicts the same as leaving it unscaled, since it then gets no coefficient and adds
the same to every squared distance, but it cannot swamp the other inputs' digits.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.orthogonal import EPSILON

Array = NDArray[Any]


class Scaling(NamedTuple):
    """The standardisation of one training set. Calling it standardises any rows."""

    center: Array
    factor: Array

    @classmethod
    def of(cls, X: Array, weights: Array | None = None) -> Self:
        centers, factors = scalings(
            X, np.ones((1, len(X))) if weights is None else np.array([weights], float)
        )
        return cls(centers[0], factors[0])

    def __call__(self, X: Array) -> Array:
        return np.asarray((X - self.center) * self.factor)


def training_factors(X: Array, counts: Array) -> Array:
    """Training sets by inputs, for sets that hold row i `counts[set, i]` times."""
    return scalings(X, counts.astype(float))[1]


@kernel
def factors_of(squares: Array, means: Array, size: float) -> Array:
    """From the centred sums of squares of `size` rows. A spread within the mean's rounding counts as none."""
    factors = np.zeros(len(squares))
    for j in range(len(squares)):
        deviation = np.sqrt(squares[j] / size)
        if deviation > size * EPSILON * abs(means[j]):
            factors[j] = 1 / deviation
    return factors


@kernel
def scalings(X: Array, weights: Array) -> tuple[Array, Array]:
    """The means and the factors of the inputs, under each row of `weights`."""
    n, p = X.shape
    means, factors = np.zeros((len(weights), p)), np.empty((len(weights), p))
    columns = np.ascontiguousarray(X.T)
    for own in range(len(weights)):
        weight, squares = weights[own], np.empty(p)
        size, inside = weight.sum(), weight.argmax()
        for j in range(p):
            # Measuring from a training row leaves exact zeros in a constant column.
            x, shift, total, excess = columns[j], 0.0, 0.0, 0.0
            for i in range(n):
                shift += weight[i] * (x[i] - x[inside])
            mean = x[inside] + shift / size
            for i in range(n):
                total += weight[i] * (x[i] - mean) ** 2
                excess += weight[i] * (x[i] - mean)  # what the rounding of a large mean leaves
            means[own, j], squares[j] = mean, total - excess**2 / size
        for j, factor in enumerate(factors_of(squares, means[own], size)):
            factors[own, j] = factor
    return means, factors


@inner
def scaled_squares(columns: Array, row: int, factor: Array, out: Array) -> None:
    """The squared distances from one row to all, under one set's factors. `columns` is inputs by rows."""
    for i in range(len(out)):
        out[i] = 0.0
    last = len(columns) - 1
    for j in range(0, len(columns), 4):  # four inputs to each pass over `out`
        a, b, c, d = j, min(j + 1, last), min(j + 2, last), min(j + 3, last)
        x, y, z, w = columns[a], columns[b], columns[c], columns[d]
        x0, y0, z0, w0 = x[row], y[row], z[row], w[row]
        sx, sy = factor[a] ** 2, factor[b] ** 2 if b > a else 0.0
        sz, sw = factor[c] ** 2 if c > b else 0.0, factor[d] ** 2 if d > c else 0.0
        for i in range(len(out)):
            out[i] += (sx * (x[i] - x0) ** 2 + sy * (y[i] - y0) ** 2) + (
                sz * (z[i] - z0) ** 2 + sw * (w[i] - w0) ** 2
            )
