"""Least squares on each of many subsets, from one matrix of cross-products for each split."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.linear.kernels.downdate import solve_all
from simstudy.jit import inner, kernel
from simstudy.kernels.lanes import LANES, load, store

Array = NDArray[Any]

#: Cross-products of unit columns with a smaller eigenvalue leave fewer than nine digits.
_FLOOR = 1e-6


@kernel
def subset_predictions(
    Z: Array, gram: Array, members: Array, edges: Array, test: Array, starts: Array, counts: Array
) -> Array:
    """Subsets by tested rows, with NaN where a split needs refitting.

    Subset m has the columns `members[edges[m]:edges[m + 1]]` of Z, whose last column is the response.
    `gram` is Z'Z. `counts` is empty for splits that train on all other rows.
    """
    splits, q = len(starts) - 1, len(gram)
    out, tested = np.empty((len(edges) - 1, len(test))), np.ascontiguousarray(Z[test].T)
    products, space = np.zeros((q, q, LANES)), np.empty((q + 2) * q * LANES)
    for first in range(0, splits, LANES):
        used = min(LANES, splits - first)
        for lane in range(used):
            split = first + lane
            if len(counts):
                rows = np.flatnonzero(counts[split] != 1)
                changed = np.ascontiguousarray(Z[rows].T)
                _update(gram, changed, changed * (counts[split][rows] - 1), 0, len(rows), 1.0, products, lane)
            else:
                _update(gram, tested, tested, starts[split], starts[split + 1], -1.0, products, lane)
        for model in range(len(out)):
            own, size = members[edges[model] : edges[model + 1]], edges[model + 1] - edges[model]
            block = space[: (size * (size + 2) + 1) * LANES].reshape(-1, LANES)
            A, b = block[: size * size].reshape(size, size, LANES), block[size * size : size * (size + 1)]
            work = block[size * (size + 1) :]
            for i in range(size):
                store(b, (i,), load(products, (q - 1, own[i])))
                for j in range(i + 1):
                    store(A, (i, j), load(products, (own[i], own[j])))
            solve_all(A, b, work)
            for lane in range(used):
                start, stop = np.uint64(starts[first + lane]), np.uint64(starts[first + lane + 1])
                blank = 0.0 if work[size, lane] > _FLOOR else np.nan
                for at in range(start, stop):
                    out[model, at] = blank
                for i in range(size):
                    column, coef = np.uint64(own[i]), b[i, lane]
                    for at in range(start, stop):
                        out[model, at] += coef * tested[column, at]
    return out


@inner
def _update(
    gram: Array, columns: Array, weighted: Array, start: int, stop: int, sign: float, out: Array, lane: int
) -> None:
    for i in range(len(gram)):
        for j in range(i + 1):
            total = 0.0
            for at in range(np.uint64(start), np.uint64(stop)):
                total += weighted[i, at] * columns[j, at]
            out[i, j, lane] = gram[i, j] + sign * total
