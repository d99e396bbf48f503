"""The centred cross-products of a training set, one row at a time, as `gram + block' diag(weights) block`.

A split that changes few rows is a small correction to the Gram matrix of all rows. Any other has an empty
`gram` and its own rows as `block`. The response is the last column.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel

Array = NDArray[Any]


@kernel
def moments(
    table: Array, origin: Array, gram: Array, sums: Array, rows: Array, counts: Array
) -> tuple[Array, Array, Array, Array, bool]:
    """`block`, `weights`, the means less `origin`, the sums of squares, and whether these kept their digits.

    `gram` and `sums` are those of `table - origin`, to which `counts` copies of `rows` are added.
    The last weight is minus the number of training rows.
    """
    width, last = table.shape[1], len(rows)
    block, weights = np.zeros((last + 1, width)), np.empty(last + 1)
    shift, squares, total = np.zeros(width), np.zeros(width), len(table) if len(gram) else 0
    for j in range(len(gram)):
        shift[j], squares[j] = sums[j], gram[j, j]
    for i in range(last):
        row, weights[i] = table[rows[i]], counts[i]
        total += counts[i]
        for j in range(width):
            block[i, j] = row[j] - origin[j]
        for j in range(width):
            shift[j] += weights[i] * block[i, j]
    weights[last] = -total
    for j in range(width):
        shift[j] /= total
    for j in range(len(gram)):
        block[last, j] = shift[j]
    for i in range(0 if len(gram) else last):
        for j in range(width):
            block[i, j] -= shift[j]
    for i in range(last + 1):
        for j in range(width):
            squares[j] += weights[i] * block[i, j] ** 2
    accurate = True
    for j in range(len(gram)):
        accurate &= 100 * squares[j] >= gram[j, j]
    return block, weights, shift, squares, accurate


@kernel
def gram_row(gram: Array, block: Array, weights: Array, column: int, out: Array) -> None:
    weighted = np.empty(len(block))
    for i in range(len(block)):
        weighted[i] = weights[i] * block[i, column]
    np.dot(weighted, block, out)
    for j in range(len(gram)):
        out[j] += gram[column, j]


@inner
def enlarged(A: Array, rows: int, columns: int) -> Array:
    """A copy with room to grow."""
    larger = np.empty((rows, columns))
    for i in range(A.shape[0]):
        for j in range(A.shape[1]):
            larger[i, j] = A[i, j]
    return larger
