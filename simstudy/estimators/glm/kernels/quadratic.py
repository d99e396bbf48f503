"""The penalised least-squares problem of one Newton step, on the free coefficients with their present signs.

Coefficient `a` multiplies `columns[column[a]]` in the scores' block `block[a]`. The Hessian is that of the
family, plus `ridge` on the diagonal.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.glm.kernels.families import bend
from simstudy.jit import inner, kernel
from simstudy.kernels.cholesky import factor, solve
from simstudy.kernels.lanes import LANES, four_from, load_run, store_run
from simstudy.kernels.products import dot

Array = NDArray[Any]


class Free(NamedTuple):
    """The coefficients that may move. `sign` is 0 if one may cross zero; a `held` one stays at zero."""

    block: Array
    column: Array
    sign: Array
    ridge: Array
    held: Array


@inner
def spread_over_rows(columns: Array, free: Free, values: Array, out: Array) -> None:
    """The scores of these coefficients. Identical rows get identical ones."""
    for k in range(len(out)):
        for i in range(out.shape[1]):
            out[k, i] = 0.0
    a: Any = 0
    while a < len(free.block):
        k, (a0, a1, a2, a3) = free.block[a], _four_of_a_block(free, a)
        j0, j1, j2, j3 = free.column[a0], free.column[a1], free.column[a2], free.column[a3]
        v0, v1, v2 = values[a0], values[a1] if a1 > a0 else 0.0, values[a2] if a2 > a1 else 0.0
        v3, a = values[a3] if a3 > a2 else 0.0, np.int64(a3) + 1
        for i in range(0, out.shape[1], LANES):
            total = load_run(out, k, i) + load_run(columns, j0, i) * v0 + load_run(columns, j1, i) * v1
            store_run(out, k, i, total + load_run(columns, j2, i) * v2 + load_run(columns, j3, i) * v3)


@inner
def gather_from_rows(columns: Array, free: Free, rows: Array, out: Array) -> None:
    a: Any = 0
    while a < len(free.block):
        k, (a0, a1, a2, a3) = free.block[a], _four_of_a_block(free, a)
        j0, j1, j2, j3 = free.column[a0], free.column[a1], free.column[a2], free.column[a3]
        s = t = u = v = 0.0
        for i in range(rows.shape[1]):
            s, t = s + rows[k, i] * columns[j0, i], t + rows[k, i] * columns[j1, i]
            u, v = u + rows[k, i] * columns[j2, i], v + rows[k, i] * columns[j3, i]
        out[a0], out[a1], out[a2], out[a3], a = s, t, u, v, np.int64(a3) + 1


@inner
def _four_of_a_block(free: Free, first: int) -> tuple[Any, Any, Any, Any]:
    last, most = first, min(first + 3, len(free.block) - 1)
    while last < most and free.block[last + 1] == free.block[first]:
        last += 1
    return four_from(first, last)


@kernel
def information(family: Any, columns: Array, free: Free, unit: Array, bent: Array) -> Array:
    """The lower triangle of the family's Hessian. `unit` is scores of zero; `bent` has room for four."""
    size, n = len(free.block), columns.shape[1]
    hessian, last = np.empty((size, size)), size - 1
    # By tiles of four rows and two columns. At an edge, the last one stands in for those that are missing.
    for a in range(0, size, 4):
        for offset in range(4):
            k, j = free.block[min(a + offset, last)], free.column[min(a + offset, last)]
            if len(unit) == 1:
                bend(family, columns[j : j + 1], bent[offset])
                continue
            for i in range(n):
                unit[k, i] = columns[j, i]
            bend(family, unit, bent[offset])
            for i in range(n):
                unit[k, i] = 0.0
        b, (_, a1, a2, a3) = 0, four_from(a, last)
        while b < min(a + 4, size):
            k = free.block[b]
            b1 = b + 1 if b < last and free.block[b + 1] == k else b
            j, j1 = free.column[b], free.column[b1]
            s = t = u = v = w = x = y = z = 0.0
            for i in range(n):
                c, d = columns[j, i], columns[j1, i]
                e, f, g, h = bent[0, k, i], bent[1, k, i], bent[2, k, i], bent[3, k, i]
                s, t, u, v = s + e * c, t + f * c, u + g * c, v + h * c
                w, x, y, z = w + e * d, x + f * d, y + g * d, z + h * d
            hessian[a, b], hessian[a1, b], hessian[a2, b], hessian[a3, b] = s, t, u, v
            hessian[a, b1], hessian[a1, b1], hessian[a2, b1], hessian[a3, b1] = w, x, y, z
            b = b1 + 1
    return hessian


@inner
def factored(hessian: Array, ridge: Array, sizes: Array) -> float:
    """Add the ridge and factor in place. Returns the least pivot, relative to the diagonal plus `sizes`."""
    for a in range(len(hessian)):
        sizes[a] += hessian[a, a] + ridge[a]
        # With this, a singular matrix gives a long step along its null space, until a coefficient is zero.
        hessian[a, a] += ridge[a] + 1e-13 * sizes[a]
    least = 1.0 if factor(hessian) > 0 else 0.0
    for a in range(len(hessian)):
        least = min(least, hessian[a, a] ** 2 / sizes[a])
    return least


@inner
def signed_step(
    family: Any,
    columns: Array,
    free: Free,
    root: Array,
    direct: bool,
    coef: Array,
    slope: Array,
    step: Array,
    rows: Array,
) -> bool:
    """Head for the minimum, and hold each coefficient that reaches zero on the way. It uses up `slope`.

    If `direct`, `root` is the Hessian's factor. If not, conjugate gradients stand in, and may return False.
    """
    size, sign, held = len(free.block), free.sign, free.held
    direction = np.empty(size)
    for a in range(size):
        step[a] = 0.0
    while True:
        for a in range(size):
            direction[a] = slope[a] = 0.0 if held[a] else slope[a]
        if direct:
            solve(root, direction)
        elif not _conjugate_gradients(family, columns, free, root, direction, rows):
            return False
        length = 1.0
        for a in range(size):
            if (coef[a] + step[a] + length * direction[a]) * sign[a] < 0:
                length = max(-(coef[a] + step[a]) / direction[a], 0.0)
        for a in range(size):
            before, move = coef[a] + step[a], length * direction[a]
            step[a] += move
            slope[a] *= 1 - length
            if length < 1 and direction[a] * sign[a] < 0 and (before + move) * sign[a] <= 1e-14 * abs(before):
                step[a], held[a] = -coef[a], True
                _remove(root, a)
        if length == 1:
            return True


@inner
def _remove(root: Array, a: int) -> None:
    """Make row and column `a` of a factored matrix those of the identity, by rotations."""
    for i in range(a + 1, len(root)):
        length = np.sqrt(root[i, i] ** 2 + root[i, a] ** 2)
        cos, sin = root[i, i] / length, root[i, a] / length
        for row in range(i, len(root)):
            kept, lost = root[row, i], root[row, a]
            root[row, i], root[row, a] = cos * kept + sin * lost, cos * lost - sin * kept
        root[i, a] = 0.0
    for j in range(a + 1 if len(root) else 0):
        root[a, j] = j == a


@inner
def _conjugate_gradients(
    family: Any, columns: Array, free: Free, guide: Array, step: Array, rows: Array
) -> bool:
    """Overwrite the slope with the step. Scaled by the ridge, it takes no more turns than there are rows.

    A `guide` is the factor of a similar Hessian, which scales better. Either way a small residual can hide a
    large error, so it goes on until the ridge proves the error to be smaller than the step.
    """
    size, guided = len(step), len(guide) > 0
    rest, direction, product, ridge = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    # The Hessian is at least the ridge, and so at least the scaling matrix over `excess`.
    excess = 0.0 if guided else 1.0
    for a in range(size):
        rest[a], direction[a], step[a], ridge[a] = step[a], 0.0, 0.0, free.ridge[a] or free.ridge[size - 1]
        for b in range(a + 1 if guided else 0):
            excess += guide[a, b] ** 2 / ridge[a]
    goal, gained, before = 0.0, 0.0, np.inf
    for turn in range(12 + size // 16 if guided else size):
        for a in range(size):
            product[a] = 0.0 if free.held[a] else rest[a] if guided else rest[a] / ridge[a]
        solve(guide, product[: len(guide)])
        norm = dot(rest, product)
        goal = goal if turn else 1e-4 * norm  # Newton's next step mends the rest
        if norm <= min(goal, gained / excess):
            return True
        for a in range(size):
            direction[a] = product[a] + norm / before * direction[a]
        spread_over_rows(columns, free, direction, rows[0])
        bend(family, rows[0], rows[1])
        gather_from_rows(columns, free, rows[1], product)
        for a in range(size):
            product[a] += free.ridge[a] * direction[a]
        length = norm / dot(product, direction)
        gained, before = gained + length * norm, norm
        for a in range(size):
            step[a] += length * direction[a]
            rest[a] -= length * product[a]
    return False
