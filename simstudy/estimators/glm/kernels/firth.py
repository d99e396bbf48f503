"""Logistic regression with Firth's penalty: half the log determinant of the information."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.glm.kernels.newton import CONVERGED, UNSURE
from simstudy.jit import inner, kernel
from simstudy.kernels.cholesky import factor, invert, solve

Array = NDArray[Any]

#: No step moves a training score further.
_LONGEST = 4.0


@kernel
def fit_firth(columns: Array, y: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Coefficients, probabilities at all rows and endings. `y` and `counts` have a row for each fit, or one.

    The penalty acts as a further h / 2 rows of each class at a row of leverage h, and each step is Newton's
    for those data. The objective need not be concave, so every fit starts from zero.
    """
    (width, n), fits = columns.shape, max(len(y), len(counts))
    coefs, probabilities, endings = np.zeros((fits, width)), np.empty((fits, n)), np.full(fits, UNSURE)
    weight, residual, step, scaled = np.empty(n), np.empty(n), np.zeros(width), np.empty((width, n))
    for fit in range(fits):
        coef, p, labels, count = coefs[fit], probabilities[fit], y[fit % len(y)], counts[fit % len(counts)]
        best, move = -np.inf, np.inf
        for _ in range(2000):
            score, objective = coef @ columns, 0.0
            for i in range(n):
                odds = np.exp(-abs(score[i]))
                p[i], weight[i] = (
                    (1.0 if score[i] > 0 else odds) / (1 + odds),
                    count[i] * odds / (1 + odds) ** 2,
                )
                objective -= count[i] * (max(score[i], 0.0) + np.log1p(odds) - labels[i] * score[i])
            root = _information(columns, weight, scaled)
            least = factor(root)
            if move < 1e-10 or (best == -np.inf and least < 1e-9):
                endings[fit] = CONVERGED if least >= 1e-12 and move < 1e-10 else UNSURE
                break
            for j in range(width):
                objective += np.log(root[j, j]) if least else -np.inf
            if not objective >= best - 1e-11 * abs(best):
                for j in range(width):
                    step[j] /= 2
                    coef[j] -= step[j]
                continue
            best, whitened = objective, invert(root) @ columns
            for i in range(n):
                leverage = 0.0
                for j in range(width):
                    leverage += weight[i] * whitened[j, i] ** 2
                residual[i] = count[i] * (labels[i] - p[i]) + leverage * (0.5 - p[i])
                weight[i] += leverage * p[i] * (1 - p[i])
            root, step = _information(columns, weight, scaled), columns @ residual
            factor(root)
            solve(root, step)
            change, move, reach = step @ columns, 0.0, _LONGEST
            for i in range(n):
                move = max(move, abs(change[i]) / (1 + abs(score[i])))
                reach = max(reach, abs(change[i]) if count[i] else 0.0)
            for j in range(width):
                step[j] *= _LONGEST / reach
                coef[j] += step[j]
    return coefs, probabilities, endings


@inner
def _information(columns: Array, weight: Array, scaled: Array) -> Array:
    for j in range(len(columns)):
        for i in range(len(weight)):
            scaled[j, i] = columns[j, i] * weight[i]
    return scaled @ columns.T
