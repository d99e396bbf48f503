"""The group lasso, by exact updates of single groups and Newton steps on all active ones.

Group g holds the columns `starts[g]:starts[g + 1]`. The correlations c = X'r follow every change of beta.
Row `slots[j]` of `rows` is row j of the Gram matrix, computed when its group first enters.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.sparse.kernels.lasso_path import ROUNDING
from simstudy.jit import inner, kernel
from simstudy.kernels.cholesky import factor, solve
from simstudy.kernels.moments import enlarged, gram_row

Array = NDArray[Any]

#: A group enters when its correlation exceeds its penalty by this share; closer rivals are tied.
_TIE = 1e-9
_ITERATIONS = 2000


@kernel
def group_lasso_path(
    gram: Array, block: Array, weights: Array, squares: Array, cross: Array, penalties: Array, starts: Array
) -> Array:
    """Minimisers of RSS / 2 + penalty sum sqrt(size) |beta_g|, with the arguments of `lasso_path`."""
    p, groups = len(squares) - 1, len(starts) - 1
    coef, beta, c = np.empty((len(penalties), p)), np.zeros(p), np.empty(p)
    rows, slots, known = np.empty((min(p, 96), p + 1)), np.full(p, -1), 0
    bounds, excess = np.empty(groups), np.empty(groups)
    for model in range(len(penalties)):
        for g in range(groups):
            bounds[g] = penalties[model] * np.sqrt(starts[g + 1] - starts[g])
        solved = False
        for _ in range(_ITERATIONS):
            if not _stationary(rows, slots, squares, cross, starts, bounds, beta, c, excess):
                for g in range(groups):
                    if _norm(beta, starts[g], starts[g + 1]):
                        _update(rows, slots, starts[g], starts[g + 1], bounds[g], beta, c)
                _newton(rows, slots, starts, bounds, beta, c)
                continue
            solved, room = True, 3
            for g in range(groups):
                room += excess[g] < 0
            for _ in range(room // 3):
                worst = -1
                for g in range(groups):
                    if excess[g] > (1 + _TIE) * (excess[worst] if worst >= 0 else 1.0):
                        worst = g
                if worst < 0:
                    break
                first, stop, excess[worst], solved = starts[worst], starts[worst + 1], 0.0, False
                for j in range(first, stop if slots[first] < 0 else first):
                    if known == len(rows):
                        rows = enlarged(rows, min(2 * known, p), p + 1)
                    gram_row(gram, block, weights, j, rows[known])
                    slots[j], known = known, known + 1
                _update(rows, slots, first, stop, bounds[worst], beta, c)
            if solved:
                break
        for j in range(p):
            coef[model, j] = beta[j] if solved else np.nan
    return coef


@inner
def _stationary(
    rows: Array,
    slots: Array,
    squares: Array,
    cross: Array,
    starts: Array,
    bounds: Array,
    beta: Array,
    c: Array,
    excess: Array,
) -> bool:
    """Whether the active groups are optimal. Renews c, and `excess`: |c_g| over its bound, -1 if active."""
    scale, stationary = np.sqrt(cross[-1]), True
    for j in range(len(c)):
        c[j] = cross[j]
    for j in range(len(c)):
        if beta[j]:
            _subtract(c, beta[j], rows[slots[j]])
            scale += abs(beta[j]) * np.sqrt(squares[j])
    for g in range(len(bounds)):
        length, beyond_noise = _norm(beta, starts[g], starts[g + 1]), 0.0
        for j in range(starts[g], starts[g + 1]):
            noise = ROUNDING * np.sqrt(squares[j]) * scale
            beyond_noise += max(abs(c[j]) - 2 * noise, 0.0) ** 2
            if length:
                stationary &= abs(c[j] - bounds[g] * beta[j] / length) <= noise
        excess[g] = -1.0 if length else np.sqrt(beyond_noise) / bounds[g]
    return stationary


@inner
def _update(rows: Array, slots: Array, first: int, stop: int, bound: float, beta: Array, c: Array) -> None:
    """Minimise over one group: beta = eta v, where (I + eta G) v = b and |v| = bound.

    1 / |v| is concave in eta, so Newton's method climbs to the root from zero.
    """
    size, eta = stop - first, 0.0
    b, v, w, A = np.empty(size), np.zeros(size), np.empty(size), np.empty((size, size))
    for i in range(size):
        b[i] = c[first + i] + ROUNDING * rows[slots[first + i], first + i] * beta[first + i]
        for j in range(first, stop):
            b[i] += rows[slots[first + i], j] * beta[j]
    for iteration in range(100 if _norm(b, 0, size) > bound * (1 + _TIE / 2) else 0):
        for i in range(size):
            for j in range(i + 1):
                A[i, j] = eta * rows[slots[first + i], first + j]
            A[i, i], v[i] = A[i, i] * (1 + ROUNDING) + 1, b[i]
        factor(A)
        solve(A, v)
        square = slope = 0.0
        for i in range(size):
            w[i] = 0.0
            for j in range(size):
                w[i] += rows[slots[first + i], first + j] * v[j]
        solve(A, w)
        for i in range(size):
            square, slope = square + v[i] ** 2, slope + v[i] * w[i]
        surplus = np.sqrt(square) / bound - 1
        if surplus < 1e-14 or not slope > 0 or iteration == 99:
            break
        eta += surplus * square / slope
    for i in range(size):
        _subtract(c, eta * v[i] - beta[first + i], rows[slots[first + i]])
        beta[first + i] = eta * v[i]


@inner
def _newton(rows: Array, slots: Array, starts: Array, bounds: Array, beta: Array, c: Array) -> None:
    """One damped step. It stops where the first group passes through zero, and removes that group."""
    columns, k = np.empty(len(beta), np.int64), 0
    live, edges, count = np.empty(len(bounds), np.int64), np.zeros(len(starts), np.int64), 0
    for g in range(len(bounds)):
        if _norm(beta, starts[g], starts[g + 1]):
            for j in range(starts[g], starts[g + 1]):
                columns[k], k = j, k + 1
            live[count], edges[count + 1], count = g, k, count + 1
    H, x, d, step, lengths = np.empty((k, k)), np.empty(k), np.empty(k), np.empty(k), np.empty(count)
    for i in range(k):
        x[i], row = beta[columns[i]], rows[slots[columns[i]]]
        for j in range(i + 1):
            H[i, j] = row[columns[j]]
    for g in range(count):
        lengths[g] = _norm(x, edges[g], edges[g + 1])
        pull = bounds[live[g]] / lengths[g]
        for i in range(edges[g], edges[g + 1]):
            d[i] = c[columns[i]] - pull * x[i]
            for j in range(edges[g], edges[g + 1]):
                if j != i:
                    H[i, i] += pull * (x[j] / lengths[g]) ** 2
                    H[i, j] -= pull * x[i] * x[j] / lengths[g] ** 2
            H[i, i] *= 1 + ROUNDING
    if not factor(H):
        return
    solve(H, d)
    t, leaving = 1.0, -1
    for g in range(count):
        inward = 0.0
        for i in range(edges[g], edges[g + 1]):
            inward -= x[i] * d[i]
        if t * inward > lengths[g] ** 2:
            t, leaving = lengths[g] ** 2 / inward, g
    for _ in range(40):
        change = 0.0
        for g in range(count):
            growth = square = 0.0
            for i in range(edges[g], edges[g + 1]):
                step[i] = -x[i] if g == leaving else t * d[i]
                growth, square = growth + step[i] * (2 * x[i] + step[i]), square + (x[i] + step[i]) ** 2
            change += bounds[live[g]] * growth / (np.sqrt(square) + lengths[g])
        for i in range(k):
            row, curve = rows[slots[columns[i]]], 0.0
            for j in range(k):
                curve += row[columns[j]] * step[j]
            change += step[i] * (curve / 2 - c[columns[i]])
        if change <= 0:
            for i in range(k):
                beta[columns[i]] += step[i]
            return
        t, leaving = t / 2, -1


@inner
def _norm(values: Array, first: int, stop: int) -> float:
    total = 0.0
    for j in range(first, stop):
        total += values[j] ** 2
    return float(np.sqrt(total))


@inner
def _subtract(c: Array, amount: float, row: Array) -> None:
    for j in range(len(c)):
        c[j] -= amount * row[j]
