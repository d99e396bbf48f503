"""Least-squares predictions for splits, from the basis Q of the fit to all rows (hat matrix QQ').

With r the residuals, a held-out block b has the errors e that solve (I - Q_b Q_b') e = r_b. For a block wider
than Q, or training counts W, the effects move by d, where (I + Q'(W - I)Q) d = Q'(W - I)r.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.cholesky import factor, factor_lanes, solve, solve_lanes
from simstudy.kernels.lanes import LANES, if_less, load, spread, store
from simstudy.kernels.products import product, row_products

Array = NDArray[Any]

#: Systems up to this size are solved side by side; larger ones would not stay in cache.
_SMALL = 48
_ONE = np.uint64(1)


@kernel
def downdate(
    Q: Array,
    products: Array,
    residual: Array,
    y: Array,
    test: Array,
    starts: Array,
    counts: Array,
    complement: bool,
    floor: float,
    out: Array,
) -> int:
    """Put the predictions in `out[0]`, NaN for a split that needs refitting. Returns how many splits do.

    A split needs it if its system has an eigenvalue below `floor`. `products` is `row_products(Q)`, or
    empty. `counts` is empty for splits that train on all other rows.

    With `complement`, QQ' is proportional to I - H rather
    than equal to H, and `residual` is QQ'y: the form that holds when the fit interpolates.
    """
    splits, widest = len(starts) - 1, 0
    for split in range(splits):
        widest = max(widest, starts[split + 1] - starts[split])
    by_rows = not len(counts) and (complement or widest <= Q.shape[1])
    # One product for all pairs of rows pays when the blocks together hold more pairs than that.
    if by_rows and not len(products) and len(test) * widest >= len(Q) ** 2:
        products = row_products(Q)
    size = widest if by_rows else Q.shape[1]
    width = LANES if size <= _SMALL else 1
    A, b, work = np.empty((size, size, width)), np.empty((size, width)), np.empty((size + 1, width))
    move, broken = np.empty(size), 0
    for first in range(0, splits, width):
        used = min(width, splits - first)
        if used < width or starts[first + used] - starts[first] != used * size:
            _identity(A, b)
        if by_rows:
            _row_systems(Q, products, residual, test, starts[first : first + used + 1], complement, A, b)
        else:
            for lane in range(used):
                own = counts[first + lane] if len(counts) else test[:0]
                rows = (
                    np.flatnonzero(own != 1)
                    if len(own)
                    else test[starts[first + lane] : starts[first + lane + 1]]
                )
                _column_system(Q, residual, rows, own, A, b, lane)
        solve_all(A, b, work)
        for lane in range(used):
            start, stop = starts[first + lane], starts[first + lane + 1]
            if not work[size, lane] > floor:
                broken += 1
                for position in range(start, stop):
                    out[0, position] = np.nan
            elif by_rows:
                for i in range(stop - start):
                    at = np.uint64(start + i)
                    out[0, at] = y[np.uint64(test[at])] - b[i, lane]
            else:
                for k in range(size):
                    move[k] = b[k, lane]
                for position in range(start, stop):
                    row, shift = np.uint64(test[position]), 0.0
                    for k in range(size):
                        shift += Q[row, k] * move[k]
                    out[0, position] = y[row] + (shift - residual[row])
    return broken


@inner
def _row_systems(
    Q: Array,
    products: Array,
    residual: Array,
    test: Array,
    starts: Array,
    complement: bool,
    A: Array,
    b: Array,
) -> None:
    """One split in each lane. Unsigned indices spare the test for negative ones."""
    sign, diagonal = (1.0, 0.0) if complement else (-1.0, 1.0)
    for lane in range(len(starts) - 1):
        start, size = np.uint64(starts[lane]), np.uint64(starts[lane + 1] - starts[lane])
        if len(products):
            for i in range(size):
                row = np.uint64(test[start + i])
                for j in range(i + _ONE):
                    other = np.uint64(test[start + j])
                    A[i, j, lane] = sign * products[max(row, other), min(row, other)]
        elif size > 8:
            block = _gather(Q, test[start : start + size])
            own = block @ block.T
            for i in range(size):
                for j in range(i + _ONE):
                    A[i, j, lane] = sign * own[i, j]
        else:
            for i in range(size):
                for j in range(i + _ONE):
                    total, row, other = 0.0, np.uint64(test[start + i]), np.uint64(test[start + j])
                    for k in range(Q.shape[1]):
                        total += Q[row, k] * Q[other, k]
                    A[i, j, lane] = sign * total
        for i in range(size):
            A[i, i, lane] += diagonal
            b[i, lane] = residual[np.uint64(test[start + i])]


@inner
def _column_system(
    Q: Array, residual: Array, rows: Array, counts: Array, A: Array, b: Array, lane: int
) -> None:
    """I + Q'(W - I)Q and Q'(W - I)r, from the `rows` whose count is not 1; it is 0 if none are given."""
    size, at = Q.shape[1], np.uint64(lane)
    change = np.zeros((size + 1, size))
    # In slices that stay in cache.
    for first in range(0, len(rows), 2048):
        some = rows[first : first + 2048]
        block, weighted = _gather(Q, some), np.empty((len(some), size + 1))
        for i in range(len(some)):
            weight = counts[some[i]] - 1.0 if len(counts) else -1.0
            for k in range(size):
                weighted[i, k] = weight * block[i, k]
            weighted[i, size] = weight * residual[some[i]]
        part = product(weighted.T, block, True)
        change = part if first == 0 else change + part
    for i in range(size):
        for j in range(i + 1):
            A[i, j, at] = change[i, j]
        A[i, i, at] += 1.0
        b[i, at] = change[size, i]


@inner
def _gather(Q: Array, rows: Array) -> Array:
    block = np.empty((len(rows), Q.shape[1]))
    for i, row in enumerate(rows):
        for k in range(Q.shape[1]):
            block[i, k] = Q[row, k]
    return block


@inner
def _identity(A: Array, b: Array) -> None:
    """For the lanes, and the parts of them, that no split fills."""
    for i in range(len(b)):
        if b.shape[1] == 1:
            for j in range(i + 1):
                A[i, j, 0], b[i, 0] = i == j, 0.0
        else:
            store(b, (i,), 0.0)
            for j in range(i + 1):
                store(A, (i, j), 1.0 if i == j else 0.0)


@inner
def solve_all(A: Array, b: Array, w: Array) -> None:
    """Solve in place, and put in the last row of `w` an estimate of each system's smallest eigenvalue.

    A small pivot is not enough of a sign. As in LINPACK, solve L w = z with the signs z = +-1 chosen to
    make w grow: |w|^2 = z'A^-1 z is then about as large as the trace of the inverse.
    """
    size, width = b.shape
    smallest = w[size:]
    if width == 1:
        L, growth = A.reshape(size, size), 0.0
        if factor(L) == 0:
            smallest[0, 0] = 0.0
            return
        for i in range(size):
            known = 0.0
            for k in range(i):
                known -= L[i, k] * w[k, 0]
            w[i, 0] = (known + (-1.0 if known < 0 else 1.0)) / L[i, i]
            growth += w[i, 0] ** 2
        smallest[0, 0] = 1 / growth
        solve(L, b.reshape(size))
        return
    factor_lanes(A, smallest)
    growths = spread(0.0)
    for i in range(size):
        knowns = spread(0.0)
        for k in range(i):
            knowns -= load(A, (i, k)) * load(w, (k,))
        step = (knowns + if_less(knowns, 0.0, -1.0, 1.0)) * load(A, (i, i))
        store(w, (i,), step)
        growths += step * step
    store(smallest, (0,), 1.0 / growths)
    solve_lanes(A, b)
