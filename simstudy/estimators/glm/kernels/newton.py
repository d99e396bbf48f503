"""Logistic regression by Newton's method, for many weightings of the same rows side by side.

Without a penalty, the iteration itself decides separation. If a Newton step moves every training score by
less than 1, the residuals that it predicts are positive weights under which the classes balance, so no
plane separates them (Stiemke's lemma). Scores or steps that favour each row's own class are such a plane.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.glm.kernels.newton_step import conjugate_gradients, factor_hessian, step_length
from simstudy.jit import inner, kernel
from simstudy.kernels.cholesky import solve_lanes
from simstudy.kernels.lane_tools import derivatives, larger, multiply, sigmoids, to_lanes
from simstudy.kernels.lanes import LANES, absolute, any_less, if_less, load, spread, store

Array = NDArray[Any]

#: How a fit ends. `UNSURE`: its Hessian is too near singular to trust the result, or it did not converge.
CONVERGED, SEPARATED, ONE_CLASS, UNSURE = 1.0, 2.0, 3.0, 4.0
#: A Hessian serves until a score has moved this far; up to there each step still gains a digit.
STALE = 0.1
TOLERANCE = 1e-8


@kernel
def fit_weightings(
    Z: Array,
    columns: Array,
    y: Array,
    counts: Array,
    penalty: Array,
    start: Array,
    work: Array,
    direct: bool,
    patient: bool,
) -> tuple[Array, Array, Array]:
    """Coefficients, probabilities at all rows, and the ending, of each problem.

    Z starts with a constant column, and `columns` is Z'. `y`, `counts` and `penalty` have a row for each
    problem, or one for all. `work` is room for five arrays of rows by lanes.
    `direct` factors Hessians; `patient` goes on with nearly singular ones.
    """
    n, width = Z.shape
    count = max(len(y), len(counts), len(penalty))
    coefs, probabilities, endings = np.empty((count, width)), np.empty((count, n)), np.empty(count)
    ones, zeros, score = work[2], work[3], work[4]
    ridge, coef, ending = np.empty((width, LANES)), np.empty((width, LANES)), np.empty((1, LANES))
    for first in range(0, count, LANES):
        problems = np.minimum(np.arange(first, first + LANES), count - 1)
        for lane in range(LANES):
            for j in range(width):
                ridge[j, lane], coef[j, lane] = penalty[problems[lane] % len(penalty), j], start[j]
        to_lanes(y, problems, score)
        to_lanes(counts, problems, ones)
        for i in range(n):
            weight, label = load(ones, (i,)), load(score, (i,))
            store(ones, (i,), weight * label)
            store(zeros, (i,), weight * (1.0 - label))
        store(ending, (0,), _iterate(Z, columns, ones, zeros, ridge, coef, score, work, direct, patient))
        used = min(LANES, count - first)
        for i in range(n):
            store(score, (i,), sigmoids(load(score, (i,)))[1])
            for lane in range(used):
                probabilities[np.uint64(first + lane), i] = score[i, lane]
        for lane in range(used):
            endings[first + lane] = ending[0, lane]
            for j in range(width):
                coefs[first + lane, j] = coef[j, lane]
    return coefs, probabilities, endings


@inner
def _iterate(
    Z: Array,
    columns: Array,
    ones: Array,
    zeros: Array,
    penalty: Array,
    coef: Array,
    score: Array,
    work: Array,
    direct: bool,
    patient: bool,
) -> Any:
    n, width = Z.shape
    change, curvature, step = work[0], work[1], np.empty((width, LANES))
    hessian = np.empty((width * direct, width, LANES))
    events = others = penalised = condition = spread(0.0)
    for i in range(n):
        events, others = events + load(ones, (i,)), others + load(zeros, (i,))
    for j in range(width):
        penalised += load(penalty, (j,))
    ending, drift = if_less(0.0, events * others, 0.0, ONE_CLASS), spread(np.inf)
    accuracy = 1e-10 if any_less(penalised, spread(1e-300)) else 1e-2
    multiply(Z, coef, score)
    for _ in range(200 if patient else 60):
        derivatives(score, ones, zeros, change, curvature)
        multiply(columns, change, step)
        for j in range(width):
            store(
                step,
                (j,),
                if_less(ending, 1.0, load(step, (j,)) - load(penalty, (j,)) * load(coef, (j,)), 0.0),
            )
        if direct:
            if any_less(spread(STALE), if_less(ending, 1.0, drift, 0.0)):
                condition, drift = factor_hessian(columns, curvature, penalty, hessian), spread(0.0)
            solve_lanes(hessian, step)
        else:
            condition = larger(conjugate_gradients(Z, columns, curvature, penalty, step, accuracy), condition)
        ending = if_less(ending, 1.0, if_less(condition, np.inf if patient else 1e12, 0.0, UNSURE), ending)
        for j in range(width):
            store(step, (j,), if_less(ending, 1.0, load(step, (j,)), 0.0))
        multiply(Z, step, change)
        move, excess, separated = _inspect(ones, zeros, score, change)
        length = step_length(ones, zeros, penalty, coef, score, step, change, move)
        for j in range(width):
            store(coef, (j,), load(coef, (j,)) + length * load(step, (j,)))
        for i in range(n):
            store(score, (i,), load(score, (i,)) + length * load(change, (i,)))
        drift += length * move
        verdict = if_less(0.0, excess, 0.0, if_less(condition, 1e9, CONVERGED, UNSURE))
        verdict = if_less(0.0, penalised, verdict, if_less(0.0, separated, SEPARATED, verdict))
        ending = if_less(ending, 1.0, verdict, ending)
        if not any_less(ending, spread(1.0)):
            break
    return if_less(ending, 1.0, UNSURE, ending)


@inner
def _inspect(ones: Array, zeros: Array, score: Array, change: Array) -> tuple[Any, Any, Any]:
    """The largest move of a training score, by how much any row's move exceeds the tolerance, and 1 where
    the scores or their changes separate the classes."""
    move = excess = setback = spread(0.0)
    worst = spread(-np.inf)
    for i in range(len(score)):
        sign = load(ones, (i,)) - load(zeros, (i,))
        sign = if_less(0.0, sign, 1.0, if_less(sign, 0.0, -1.0, 0.0))
        value, gain = load(score, (i,)), sign * load(change, (i,))
        move, setback = larger(move, absolute(gain)), larger(setback, 0.0 - gain)
        excess = larger(excess, absolute(load(change, (i,))) - TOLERANCE * (1.0 + absolute(value)))
        worst = larger(worst, if_less(0.0, sign * sign, 0.0 - sign * value, -np.inf))
    by_step = if_less(0.5, move, if_less(setback, 1e-8, 1.0, 0.0), 0.0)
    return move, excess, if_less(worst, -1e-3, 1.0, by_step)
