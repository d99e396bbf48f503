"""The logistic lasso by proximal Newton steps on a working set of inputs, one training set at a time.

Vectors over the rows are padded with zeros to whole lanes. `columns` holds the centred inputs, one per row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.glm.kernels.newton import CONVERGED, STALE, TOLERANCE, UNSURE
from simstudy.estimators.glm.kernels.newton_step import SAFE_MOVE
from simstudy.estimators.glm.kernels.quadratic_lasso import ENTRY, descend, factor_active
from simstudy.jit import kernel
from simstudy.kernels.lane_tools import derivatives
from simstudy.kernels.lanes import LANES
from simstudy.kernels.rows import dot

Array = NDArray[Any]

#: Further endings: the solution may not be unique; the problem has not been solved yet.
AMBIGUOUS, UNCHECKED = 5.0, 0.0
#: Inputs whose gradient has reached this share of their penalty join the working set.
PROMISING = 0.7


@kernel
def refine(
    columns: Array,
    ones: Array,
    zeros: Array,
    penalty: Array,
    problems: Array,
    gradients: Array,
    working: Array,
    coef: Array,
    level: Array,
    score: Array,
    residual: Array,
    ending: Array,
) -> Array:
    """Given all `gradients` of the numbered `problems`, solve again those that break the optimality
    conditions. Returns their numbers, as they need another check."""
    p = len(columns)
    again, count, members = np.empty(len(problems), dtype=np.int64), 0, np.empty(p, dtype=np.int64)
    for index, s in enumerate(problems):
        gradient, limit, inside, b = gradients[index], penalty[s], working[s], coef[s]
        outside, borderline = 0, 0
        for j in range(p):
            outside += (abs(gradient[j]) > limit[j] * ENTRY) & (not inside[j])
            borderline += (abs(gradient[j]) > limit[j] * (1 - 1e-6)) & (b[j] == 0)
        if ending[s] != UNCHECKED and not outside:
            if borderline and ending[s] == CONVERGED:
                ending[s] = AMBIGUOUS
            continue
        for j in range(p):
            inside[j] |= (abs(gradient[j]) > limit[j] * PROMISING) | (b[j] != 0)
        size = 0
        for j in range(p):
            members[size] = j
            size += inside[j]
        level[s], ending[s] = _solve(
            columns, members[:size], ones[s], zeros[s], limit, b, level[s], score[s], residual[s]
        )
        again[count] = s
        count += 1
    return again[:count]


@kernel
def _solve(
    columns: Array,
    members: Array,
    ones: Array,
    zeros: Array,
    penalty: Array,
    coef: Array,
    level: float,
    score: Array,
    residual: Array,
) -> tuple[float, float]:
    n, most = len(score), len(members)
    curvature, change = np.empty(n), np.empty(n)
    free = np.empty(most, dtype=np.int64)
    slope, limit, target = np.empty(most), np.empty(most), np.empty(most)
    gram, mean, total, size, drift, finished = np.empty((0, 0)), np.empty(0), 0.0, 0, np.inf, False
    shape = (n // LANES, LANES)
    for _ in range(200):
        derivatives(
            score.reshape(shape),
            ones.reshape(shape),
            zeros.reshape(shape),
            residual.reshape(shape),
            curvature.reshape(shape),
        )
        if finished:
            break
        # The free inputs stay for as long as their Gram matrix does, and only a newcomer forces a new one.
        kept = 0
        for a, j in enumerate(members):
            slope[a] = dot(columns[j], residual)
            if kept < size and free[kept] == a:
                kept += 1
            elif abs(slope[a]) > penalty[j] * ENTRY:
                drift = np.inf
        if drift > STALE:
            size, drift = 0, 0.0
            for a, j in enumerate(members):
                if coef[j] or abs(slope[a]) > penalty[j] * ENTRY:
                    free[size] = a
                    size += 1
            gram, mean, total = _centred_gram(columns, members, free[:size], curvature)
        surplus = 0.0
        for i in range(n):
            surplus += residual[i]
        for a in range(size):
            j = members[free[a]]
            slope[a], limit[a], target[a] = slope[free[a]] - surplus * mean[a], penalty[j], coef[j]
        descend(gram, slope[:size], limit[:size], target[:size])
        shift, cost = surplus / total, 0.0
        change.fill(0.0)
        for a in range(size):
            j = members[free[a]]
            step, column = target[a] - coef[j], columns[j]
            shift -= step * mean[a]
            cost += limit[a] * (abs(target[a]) - abs(coef[j]))
            for i in range(n):
                change[i] += step * column[i]
        finished = True
        for i in range(n):
            change[i] += shift
            finished &= abs(change[i]) <= TOLERANCE * (1 + abs(score[i]))
        length, move = _step_length(ones, zeros, score, change, cost)
        for a in range(size):
            j = members[free[a]]
            coef[j] = length * target[a] + (1 - length) * coef[j]
        for i in range(n):
            score[i] += length * change[i]
        level, drift = level + length * shift, drift + length * move
    if not finished:
        return level, UNSURE
    return level, CONVERGED if factor_active(gram, target[:size])[2] > 1e-8 else AMBIGUOUS


@kernel
def _centred_gram(columns: Array, members: Array, free: Array, weight: Array) -> tuple[Array, Array, float]:
    """Centring on the weighted means takes the intercept out of the problem."""
    n, total = len(weight), 0.0
    root, scaled, mean = np.empty(n), np.empty((len(free), n)), np.empty(len(free))
    for i in range(n):
        root[i] = np.sqrt(weight[i])
        total += weight[i]
    for a in range(len(free)):
        column, row = columns[members[free[a]]], scaled[a]
        middle = mean[a] = dot(column, weight) / total
        for i in range(n):
            row[i] = root[i] * (column[i] - middle)
    return scaled @ scaled.T, mean, total


@kernel
def _step_length(ones: Array, zeros: Array, score: Array, change: Array, cost: float) -> tuple[float, float]:
    """A share of the step that gains more than its `cost` in penalty, and the whole step's largest move."""
    length, move = 1.0, 0.0
    for i in range(len(score)):
        move = max(move, abs(change[i]) * (ones[i] + zeros[i] > 0))
    while np.isfinite(move) and length * move > SAFE_MOVE:
        if _gain(ones, zeros, score, change, length) > length * cost:
            break
        length /= 2
    return length, move


@kernel
def _gain(ones: Array, zeros: Array, score: Array, change: Array, length: float) -> float:
    """The rise in log likelihood."""
    gain = 0.0
    for i in range(len(score)):
        if ones[i] + zeros[i]:
            sign = -1.0 if ones[i] else 1.0
            before, after = sign * score[i], sign * (score[i] + length * change[i])
            gain += (ones[i] + zeros[i]) * (np.logaddexp(0.0, before) - np.logaddexp(0.0, after))
    return gain
