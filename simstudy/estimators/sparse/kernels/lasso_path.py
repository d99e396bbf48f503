"""The lasso's exact path, which is linear in the penalty between the points where a column enters or leaves.

Active columns have correlations c = X'r equal to the penalty times their signs s. As the penalty falls by t,
their coefficients move by t d, where G d = s, and all correlations by -t X'X d.
G = LL' is the Gram matrix of the active columns.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.bits import least
from simstudy.kernels.borrowing import borrowed
from simstudy.kernels.moments import enlarged, gram_row

Array = NDArray[Any]

#: Events this close, relative to the penalty, are simultaneous. Taking the first column then prevents cycles.
_TIE = 1e-11
#: The rounding error of a cross-product, relative to the lengths of its two columns.
ROUNDING = 1e-13
#: A correlation that gains on the penalty more slowly than this runs alongside it, as a duplicate's does.
_PARALLEL = 1e-9


@kernel
def lasso_path(
    gram: Array, block: Array, weights: Array, squares: Array, cross: Array, penalties: Array
) -> Array:
    """Minimisers of RSS / 2 + penalty |beta|_1 for falling penalties (NaN if not reached), from `moments`.

    `cross` is X'y followed by y'y.
    """
    gram, block, weights = borrowed((gram, block, weights))
    p = len(squares) - 1
    coef, c, noise = np.zeros((len(penalties), p)), cross.copy(), np.empty(p)
    rows, L = np.empty((min(p, 96), p + 1)), np.empty((min(p, 96), min(p, 96)))
    active, sign, beta = np.empty(p, np.int64), np.empty(p), np.empty(p)
    half, d, slope, wait = np.empty(p), np.empty(p), np.zeros(p + 1), np.empty(p)
    # Infinite for the columns that may not enter: active ones, and those in their span.
    barred = np.zeros(p)
    penalty, k, done = 0.0, 0, 0
    for j in range(p):
        penalty, noise[j] = max(penalty, abs(c[j])), ROUNDING * np.sqrt(squares[j] * cross[p])
    for _ in range(1000 + 200 * p):
        _backward(L, half, d, k)
        if k:
            np.dot(d[:k], rows[:k], slope)
        step, column, place = _next_event(c, slope, penalty, barred, noise, wait, active, sign, beta, d, k)
        while penalty - penalties[done] <= step + _TIE * penalty:
            fall = max(penalty - penalties[done], 0.0)
            for i in range(k):
                value = beta[i] + min(fall, step) * d[i]
                coef[done, active[i]] = (
                    value if value * sign[i] * squares[active[i]] > noise[active[i]] else 0.0
                )
            done += 1
            if done == len(penalties):
                return coef
        penalty -= step
        for j in range(p):
            c[j] -= step * slope[j]
        for i in range(k):
            beta[i] += step * d[i]
        if place >= 0:
            k -= 1
            for i in range(place, k):
                active[i], sign[i], beta[i] = active[i + 1], sign[i + 1], beta[i + 1]
                _copy(rows[i + 1], rows[i])
            _remove(L, half, place, k)
            for j in range(p):
                barred[j] = 0.0
            for i in range(k):
                barred[active[i]] = np.inf
            continue
        if k == len(rows):
            rows, L = enlarged(rows, min(2 * k, p), p + 1), enlarged(L, min(2 * k, p), min(2 * k, p))
        gram_row(gram, block, weights, column, rows[k])
        active[k], beta[k], barred[column] = column, 0.0, np.inf
        sign[k] = 1.0 if c[column] > penalty * slope[column] else -1.0
        k += _append(L, half, rows[k], active, sign[k], k)
    for model in range(done, len(penalties)):
        for j in range(p):
            coef[model, j] = np.nan
    return coef


@inner
def _next_event(
    c: Array,
    slope: Array,
    penalty: float,
    barred: Array,
    noise: Array,
    wait: Array,
    active: Array,
    sign: Array,
    beta: Array,
    d: Array,
    k: int,
) -> tuple[float, int, int]:
    """How far the penalty falls until a column enters or leaves, the column, and its place if active."""
    for j in range(len(wait)):
        side = 1.0 if c[j] > penalty * slope[j] else -1.0
        rate = 1.0 - side * slope[j]
        until = max(penalty - side * c[j], 0.0) / rate + barred[j]
        wait[j] = until if rate > _PARALLEL else np.inf
    for i in range(k):
        if sign[i] * d[i] < 0:
            wait[active[i]] = max(-beta[i] / d[i], 0.0)
    step = least(wait, penalty)
    for j in range(len(wait)):
        late = wait[j] - step
        if late <= 1e-6 * penalty and late <= _TIE * penalty + (0.0 if barred[j] else noise[j]):
            for i in range(k if barred[j] else 0):
                if active[i] == j:
                    return wait[j], j, i
            return step, j, -1
    return step, -1, -1


@inner
def _backward(L: Array, half: Array, d: Array, k: int) -> None:
    """Solve L'd = half, where L half = s. The diagonal of L is stored inverted."""
    for i in range(k):
        d[i] = half[i]
    for i in range(k - 1, -1, -1):
        x = d[i] = d[i] * L[i, i]
        row = L[np.uint64(i)]
        for j in range(i):
            d[j] -= row[j] * x


@inner
def _append(L: Array, half: Array, products: Array, active: Array, sign: float, k: int) -> bool:
    """Write row k of the factor. Returns whether its column is independent of the others."""
    new, square = L[k], products[active[k]]
    pivot = square
    for i in range(k):
        total = products[active[i]]
        for j in range(i):
            total -= L[i, j] * new[j]
        x = new[i] = total * L[i, i]
        pivot -= x * x
        sign -= x * half[i]
    new[k] = 1 / np.sqrt(pivot)
    half[k] = sign * new[k]
    return bool(pivot > ROUNDING * square)


@inner
def _remove(L: Array, half: Array, place: int, k: int) -> None:
    """Delete a row of the factor, leaving k, and rotate the rest back to a triangle."""
    for i in range(place, k):
        _copy(L[i + 1, : i + 2], L[i])
    for i in range(place, k):
        a, b = L[i, i], 1 / L[i, i + 1]
        L[i, i] = inverse = 1 / np.sqrt(a * a + b * b)
        cos, sin = a * inverse, b * inverse
        for row in range(i + 1, k):
            a, b = L[row, i], L[row, i + 1]
            L[row, i], L[row, i + 1] = cos * a + sin * b, cos * b - sin * a
        half[i], half[i + 1] = cos * half[i] + sin * half[i + 1], cos * half[i + 1] - sin * half[i]


@inner
def _copy(source: Array, target: Array) -> None:
    for j in range(len(source)):
        target[j] = source[j]
