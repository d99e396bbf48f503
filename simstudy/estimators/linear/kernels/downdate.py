"""Least-squares predictions for splits, from the basis Q of the fit to all rows (hat matrix QQ').

With r the residuals, a held-out block b has the errors e that solve (I - Q_b Q_b') e = r_b. For a block wider
than Q, or training counts W, the effects move by d, where (I + Q'(W - I)Q) d = Q'(W - I)r.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.borrowing import borrowed
from simstudy.kernels.cholesky import factor, factor_lanes, solve, solve_lanes
from simstudy.kernels.lanes import LANES, four_from, if_less, load, spread, store
from simstudy.kernels.products import dot, product, row_products, transposed

Array = NDArray[Any]

#: Systems up to this size are solved side by side; larger ones would not stay in cache.
_SMALL = 48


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
    empty. `counts` is empty for splits that train on all other rows. With `complement`, QQ' is proportional
    to I - H rather than equal to H, and `residual` is QQ'y: the form for a fit that interpolates.
    """
    Q, residual, test, counts = borrowed((Q, residual, test, counts))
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
    move, changed, broken = np.empty(size), np.empty(len(Q) if len(counts) else 0, np.int64), 0
    for first in range(0, splits, width):
        used = min(width, splits - first)
        if used < width or starts[first + used] - starts[first] != used * size:
            _identity(A, b)
        if by_rows:
            _row_systems(Q, products, residual, test, starts[first : first + used + 1], complement, A, b)
        for lane in range(0 if by_rows else used):
            rows = test[starts[first + lane] : starts[first + lane + 1]]
            own, found = counts[first + lane] if len(counts) else test[:0], 0
            for i in range(len(own)):
                changed[found], found = i, found + (own[i] != 1)
            _column_system(Q, residual, changed[:found] if len(own) else rows, own, A, b, np.uint64(lane))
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
                    row = np.uint64(test[position])
                    out[0, position] = y[row] + (dot(Q[row], move) - residual[row])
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
    for split in range(len(starts) - 1):
        rows, lane = test[starts[split] : starts[split + 1]], np.uint64(split)
        if len(products):
            # Four rows at a time, as short loops cost most to start. Nothing reads above the diagonal.
            for first in range(0, len(rows), 4):
                i0, i1, i2, i3 = four_from(first, len(rows) - 1)
                r0, r1, r2, r3 = (
                    np.uint64(rows[i0]),
                    np.uint64(rows[i1]),
                    np.uint64(rows[i2]),
                    np.uint64(rows[i3]),
                )
                for j in range(i3 + np.uint64(1)):
                    row = np.uint64(rows[j])
                    A[i0, j, lane], A[i1, j, lane] = sign * products[row, r0], sign * products[row, r1]
                    A[i2, j, lane], A[i3, j, lane] = sign * products[row, r2], sign * products[row, r3]
        elif len(rows) > 8:
            columns = transposed(_gather(Q, rows))
            own = product(columns, columns, True)
            for i in range(len(rows)):
                for j in range(i + 1):
                    A[i, j, lane] = sign * own[i, j]
        else:
            for i in range(len(rows)):
                for j in range(i + 1):
                    A[i, j, lane] = sign * dot(Q[rows[i]], Q[rows[j]])
        for i in range(len(rows)):
            A[i, i, lane] += diagonal
            b[i, lane] = residual[np.uint64(rows[i])]


@inner
def _column_system(
    Q: Array, residual: Array, rows: Array, counts: Array, A: Array, b: Array, lane: Any
) -> None:
    """I + Q'(W - I)Q and Q'(W - I)r, from the `rows` whose count is not 1; it is 0 if none are given."""
    size = Q.shape[1]
    for i in range(size):
        for j in range(i + 1):
            A[i, j, lane], b[i, lane] = i == j, 0.0
    # In slices that stay in cache.
    for first in range(0, len(rows), 2048):
        some = rows[first : first + 2048]
        block, weighted = _gather(Q, some), np.empty((len(some), size + 1))
        for i in range(len(some)):
            weight = counts[some[i]] - 1.0 if len(counts) else -1.0
            for k in range(size):
                weighted[i, k] = weight * block[i, k]
            weighted[i, size] = weight * residual[some[i]]
        change = product(weighted, block, True)
        for i in range(size):
            for j in range(i + 1):
                A[i, j, lane] += change[i, j]
            b[i, lane] += change[size, i]


@inner
def _gather(Q: Array, rows: Array) -> Array:
    block = np.empty((len(rows), Q.shape[1]))
    for i in range(len(rows)):
        for k in range(Q.shape[1]):
            block[i, k] = Q[np.uint64(rows[i]), k]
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
