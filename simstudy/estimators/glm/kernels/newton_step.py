"""The direction and the length of a Newton step for logistic regression, in every lane.

The Hessian is Z' diag(curvature) Z + diag(penalty), and `columns` is Z'.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner
from simstudy.kernels.cholesky import factor_lanes
from simstudy.kernels.lane_tools import larger, multiply, sigmoids, weighted_gram
from simstudy.kernels.lanes import LANES, any_less, if_less, load, spread, store

Array = NDArray[Any]

#: A Newton step that moves no score further than this always lowers the loss.
SAFE_MOVE = 1.5


@inner
def factor_hessian(columns: Array, curvature: Array, penalty: Array, hessian: Array) -> Any:
    """Returns the condition: the largest ratio of a diagonal entry, plus the intercept's, to its pivot."""
    weighted_gram(columns, curvature, hessian)
    size = np.empty(penalty.shape)
    for j in range(len(size)):
        entry = load(hessian, (j, j)) + load(penalty, (j,))
        store(size, (j,), entry + load(hessian, (0, 0)))
        # The last term keeps a singular matrix from turning the fit into NaN.
        store(hessian, (j, j), entry + 1e-14 * load(size, (j,)))
    factor_lanes(hessian, np.empty((1, LANES)))
    condition = spread(0.0)
    for j in range(len(size)):
        inverse = load(hessian, (j, j))
        ratio = inverse * inverse * load(size, (j,))
        condition = larger(condition, if_less(ratio, np.inf, ratio, np.inf))
    return condition


@inner
def conjugate_gradients(
    Z: Array, columns: Array, curvature: Array, penalty: Array, step: Array, accuracy: float
) -> Any:
    """Overwrite the gradient in `step` with the Newton step, without forming the Hessian.

    Returns an estimate of the condition that `factor_hessian` gives, from the flattest direction met.
    """
    n, width = Z.shape
    rest, direction = np.empty(step.shape), np.empty(step.shape)
    product, diagonal, image = np.empty(step.shape), np.empty(step.shape), np.empty((n, LANES))
    typical = norm = spread(0.0)
    for i in range(n):
        typical += load(curvature, (i,)) / n
    for j in range(width):
        square = 0.0
        for i in range(n):
            square += columns[j, i] * columns[j, i]
        store(diagonal, (j,), typical * square + load(penalty, (j,)))
        store(rest, (j,), load(step, (j,)))
        store(direction, (j,), load(rest, (j,)) / load(diagonal, (j,)))
        store(step, (j,), 0.0)
        norm += load(rest, (j,)) * load(direction, (j,))
    goal, condition = norm * accuracy * accuracy, spread(1.0)
    for _ in range(2 * width):
        if not any_less(goal, norm):
            break
        multiply(Z, direction, image)
        for i in range(n):
            store(image, (i,), load(image, (i,)) * load(curvature, (i,)))
        multiply(columns, image, product)
        bend = new_norm = spread(0.0)
        for j in range(width):
            store(product, (j,), load(product, (j,)) + load(penalty, (j,)) * load(direction, (j,)))
            bend += load(product, (j,)) * load(direction, (j,))
        length = if_less(goal, norm, norm / bend, 0.0)
        for j in range(width):
            store(step, (j,), load(step, (j,)) + length * load(direction, (j,)))
            store(rest, (j,), load(rest, (j,)) - length * load(product, (j,)))
            new_norm += load(rest, (j,)) * load(rest, (j,)) / load(diagonal, (j,))
        kept = if_less(goal, norm, new_norm / norm, 0.0)
        for j in range(width):
            store(direction, (j,), load(rest, (j,)) / load(diagonal, (j,)) + kept * load(direction, (j,)))
        norm, condition = new_norm, larger(length, condition)
    return condition


@inner
def step_length(
    ones: Array,
    zeros: Array,
    penalty: Array,
    coef: Array,
    score: Array,
    step: Array,
    change: Array,
    move: Any,
) -> Any:
    """Halves the step until the loss falls, which by convexity it does if its slopes at the middle and at
    the end have a negative sum. Unlike values of the loss, slopes do not drown in rounding."""
    length, doubt = spread(1.0), move
    while any_less(spread(SAFE_MOVE), doubt):
        slopes = spread(0.0)
        for fraction in (0.5, 1.0):
            for j in range(len(coef)):
                moved = load(coef, (j,)) + fraction * length * load(step, (j,))
                slopes += load(penalty, (j,)) * moved * load(step, (j,))
            for i in range(len(score)):
                p0, p1 = sigmoids(load(score, (i,)) + fraction * length * load(change, (i,)))
                slopes += (load(zeros, (i,)) * p1 - load(ones, (i,)) * p0) * load(change, (i,))
        doubt = if_less(slopes, 0.0, 0.0, if_less(doubt, 1e300, doubt, 0.0))
        length = if_less(SAFE_MOVE, doubt, 0.5 * length, length)
        doubt *= 0.5
    return length
