"""Forward selection by modified Gram-Schmidt, with the rules for rank and ties of the best-subset search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.sparse.kernels.givens import DEPENDENT, RESOLUTION, TIE
from simstudy.jit import kernel

Array = NDArray[Any]


@kernel
def forward(Z: Array, origin: Array, y: Array, weights: Array, steps: int) -> tuple[Array, Array]:
    """The columns in order of entry, the intercept first, and in row k the coefficients of the first k + 1.

    Z is a column of ones and the inputs less `origin`. It stops after `steps` inputs, or at the rank.
    """
    width, n = Z.shape[1], 0
    for weight in weights:
        n += weight > 0
    A, r, q, n = np.empty((n, width)), np.empty(n), np.empty(n), 0
    for i in range(len(Z)):
        if weights[i] > 0:
            root = np.sqrt(weights[i])
            for j in range(width):
                A[n, j] = root * Z[i, j]
            r[n], n = root * y[i], n + 1
    most = min(steps + 1, n)
    # Column j has lost `shares[k, j]` times residual k, which is the entered columns times `basis[k]`.
    shares, basis, coef = np.zeros((most, width)), np.zeros((most, most)), np.zeros((most, most))
    order, floor, gain = np.empty(most, np.int64), np.zeros(width), np.empty(width)
    left, along, column, tie = np.empty(width), np.empty(width), 0, 0.0
    for k in range(most):
        order[k], floor[column], basis[k, k] = column, np.inf, 1.0
        for i in range(n):
            q[i] = A[i, column]
        square = np.dot(q, q)
        effect = np.dot(q, r) / square
        for i in range(n):
            r[i] -= effect * q[i]
        for earlier in range(k):
            share = shares[earlier, column]
            for i in range(earlier + 1):
                basis[k, i] -= share * basis[earlier, i]
        for i in range(k + 1):
            coef[k, i] = effect * basis[k, i] + (coef[k - 1, i] if k else 0.0)
        if k == most - 1:
            break
        np.dot(q, A, shares[k])
        for j in range(width):
            shares[k, j], left[j], along[j] = shares[k, j] / square, 0.0, 0.0
        for i in range(n):
            factor, residual = q[i], r[i]
            for j in range(width):
                value = A[i, j] = A[i, j] - shares[k, j] * factor
                left[j] += value * value
                along[j] += value * residual
        largest = -1.0
        for j in range(1, width):
            if k == 0:
                offset = 100 * shares[0, j] ** 2 + origin[j - 1] ** 2
                floor[j] = DEPENDENT**2 * left[j] + RESOLUTION**2 * square * offset
            gain[j] = along[j] ** 2 / left[j] if left[j] > floor[j] else -np.inf
            largest = max(largest, gain[j])
        if largest < 0:
            return order[: k + 1], coef[: k + 1]
        length = np.sqrt(np.dot(r, r))
        tie, column = tie if k else TIE * length, 1
        while gain[column] < largest - tie * (2 * length + tie):
            column += 1
    return order, coef
