"""Complex least squares on nested sets of columns, or the best set of each size, from the Gram matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import kernel

Array = NDArray[Any]

#: Shares of a column's squared length. With an eigenvalue below the first the Gram matrix gives inaccurate
#: coefficients, and with a pivot below the second a column adds nothing to those before it.
_ACCURATE, _ALIASED = 1e-5, 1e-12
#: A later set must explain this factor more than an earlier one to replace it, so rounding breaks no tie.
_BETTER = 1 + 1e-13


@kernel
def search(gram: Array, largest: int, best: bool) -> tuple[Array, Array]:
    """Coefficients and chosen columns (sizes 0 to `largest` by columns).

    `gram` is that of the columns, which have equal lengths, and the response after them; only its upper
    triangle is read. The search goes depth first, and `levels[d]` is `gram` with d columns eliminated.
    Without `best` it ends with the first branch, which holds the nested sets.
    """
    k = len(gram) - 1
    coef, chosen = np.zeros((largest + 1, k), np.complex128), np.zeros((largest + 1, k), np.bool_)
    levels = np.empty((largest + 1, k + 1, k + 1), np.complex128)
    for i in range(k + 1):
        for j in range(i, k + 1):
            levels[0, i, j] = gram[i, j]
    path, inverse = np.empty(largest, np.int64), np.empty(largest)
    explained, record = np.zeros(largest + 1), np.full(largest + 1, -1.0)
    length, depth, column = gram[0, 0].real, 0, 0
    while True:
        if column == k or depth == largest:
            if depth == 0 or not best:
                return coef, chosen
            depth -= 1
            column = path[depth] + 1
            continue
        pivot, effect = levels[depth, column, column].real, levels[depth, column, k]
        path[depth], inverse[depth] = column, 1 / pivot if pivot > _ALIASED * length else 0.0
        explained[depth + 1] = explained[depth] + (effect.real**2 + effect.imag**2) * inverse[depth]
        for i in range(column + 1, k):
            multiple = levels[depth, column, i].conjugate() * inverse[depth]
            for j in range(i, k + 1):
                levels[depth + 1, i, j] = levels[depth, i, j] - multiple * levels[depth, column, j]
        depth, column = depth + 1, column + 1
        if explained[depth] > record[depth] * _BETTER:
            record[depth] = explained[depth]
            for j in range(k):
                coef[depth, j], chosen[depth, j] = 0.0, False
            for level in range(depth - 1, -1, -1):
                total = levels[level, path[level], k]
                for later in range(level + 1, depth):
                    total -= levels[level, path[level], path[later]] * coef[depth, path[later]]
                coef[depth, path[level]], chosen[depth, path[level]] = total * inverse[level], True


@kernel
def conditioned(gram: Array, largest: int, best: bool, length: int) -> bool:
    """Whether `search` is accurate: `gram` stays positive definite when its diagonal is lowered a little."""
    rest, used = gram.copy(), len(gram) - 1 if best else largest
    for column in range(used):
        pivot = rest[column, column].real - _ACCURATE * length
        if not pivot > 0:
            return False
        for i in range(column + 1, used):
            multiple = rest[column, i].conjugate() * (1 / pivot)
            for j in range(i, used):
                rest[i, j] -= multiple * rest[column, j]
    return True


@kernel
def held_out(
    table: Array, gram: Array, sizes: Array, best: bool, test: Array, starts: Array, counts: Array
) -> tuple[Array, Array]:
    """Predictions (sizes by tested rows), and for each split whether they are accurate.

    `table` holds the columns, then the response. `counts` is empty for splits that train on all other rows.
    """
    k, largest = len(gram) - 1, 0
    for size in sizes:
        largest = max(largest, size)
    out, accurate = np.empty((len(sizes), len(test)), np.complex128), np.empty(len(starts) - 1, np.bool_)
    for split in range(len(accurate)):
        own, first, stop = gram.copy(), starts[split], starts[split + 1]
        for index in range(len(table) if len(counts) else stop - first):
            row, change = (index, counts[split, index] - 1) if len(counts) else (test[first + index], -1)
            for i in range(k if change else 0):
                multiple = table[row, i].conjugate() * change
                for j in range(i, k + 1):
                    own[i, j] += multiple * table[row, j]
        coef = search(own, largest, best)[0]
        accurate[split] = own[0, 0].real > 0 and conditioned(own, largest, best, len(table))
        for model in range(len(sizes)):
            for position in range(first, stop):
                total = 0j
                for j in range(k):
                    total += table[test[position], j] * coef[sizes[model], j]
                out[model, position] = total
    return out, accurate
