"""A small lasso problem given by its Gram matrix: coordinate descent, finished by Newton's method if slow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import kernel
from simstudy.kernels.cholesky import factor, solve

Array = NDArray[Any]

#: A coefficient leaves zero only if its gradient exceeds its penalty by more than rounding could.
ENTRY = 1 + 1e-10


@kernel
def descend(gram: Array, slope: Array, penalty: Array, coef: Array) -> None:
    """Move `coef` by the step s that minimises s' gram s / 2 - slope' s + penalty' |coef + s|.

    It stops once a sweep achieves little of what the first did, as the caller will iterate anyway.
    """
    size, first, settled = len(coef), 0.0, False
    for sweep in range(200):
        largest = 0.0
        for j in range(size):
            pull, target = slope[j] + gram[j, j] * coef[j], 0.0
            if abs(pull) > penalty[j] * (1.0 if coef[j] else ENTRY) and gram[j, j] > 0:
                target = (pull - np.copysign(penalty[j], pull)) / gram[j, j]
            if target != coef[j]:
                step, coef[j] = target - coef[j], target
                largest = max(largest, step * step * gram[j, j])
                for k in range(size):
                    slope[k] -= step * gram[j, k]
        first = max(first, largest)
        # Small steps late on may be a crawl along a valley, unless Newton's method has just crossed it.
        if largest <= 1e-6 * first and (sweep < 12 or settled):
            return
        settled = sweep >= 12 and sweep % 2 == 0
        if settled:
            while not _newton(gram, slope, penalty, coef):
                pass


@kernel
def factor_active(gram: Array, coef: Array) -> tuple[Array, Array, float]:
    """The non-zero coefficients, the Cholesky factor of their block, and its smallest relative pivot."""
    active, count = np.empty(len(coef), dtype=np.int64), 0
    for j in range(len(coef)):
        if coef[j]:
            active[count] = j
            count += 1
    block = np.empty((count, count))
    for a in range(count):
        for b in range(a + 1):
            block[a, b] = gram[active[a], active[b]]
        # With this, a singular block gives a long step along its null space, until a coefficient is zero.
        block[a, a] *= 1 + 1e-12
    least = 1.0 if factor(block) > 0 else 0.0
    for a in range(count):
        least = min(least, block[a, a] ** 2 / gram[active[a], active[a]])
    return active[:count], block, least


@kernel
def _newton(gram: Array, slope: Array, penalty: Array, coef: Array) -> bool:
    """Head for the minimum with the present signs. Returns False if a coefficient reached zero first."""
    active, block, least = factor_active(gram, coef)
    if not least > 0:
        return True
    step = np.empty(len(active))
    for a, j in enumerate(active):
        step[a] = slope[j] - np.copysign(penalty[j], coef[j])
    solve(block, step)
    length, blocking = 1.0, -1
    for a, j in enumerate(active):
        if (coef[j] + length * step[a]) * coef[j] < 0:
            length, blocking = -coef[j] / step[a], j
    for a, j in enumerate(active):
        coef[j] = 0.0 if j == blocking else coef[j] + length * step[a]
        for k in range(len(coef)):
            slope[k] -= length * step[a] * gram[j, k]
    return blocking < 0
