"""Ridge regression on inputs that each split standardises for itself.

Every split then has its own penalty, so no factorisation serves two. They share the Gram matrix of all rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.cholesky import factor, invert, solve
from simstudy.kernels.moments import moments
from simstudy.kernels.orthogonal import GRAM_LIMIT
from simstudy.kernels.scaling import factors_of

Array = NDArray[Any]


@kernel
def standardised_ridge(
    table: Array,
    origin: Array,
    gram: Array,
    sums: Array,
    alphas: Array,
    intercept: bool,
    test: Array,
    starts: Array,
    counts: Array,
) -> Array:
    """Penalties by tested rows, with NaN for a fit that would not be accurate.

    The first four arguments are those of `moments`.
    `counts` is empty for splits that train on all other rows.
    """
    n, p = len(table), table.shape[1] - 1
    out = np.full((len(alphas), len(test)), np.nan)
    for split in range(len(starts) - 1):
        held = test[starts[split] : starts[split + 1]]
        rows = np.flatnonzero(counts[split] != 1) if len(counts) else held
        changes = counts[split][rows] - 1 if len(counts) else np.full(len(held), -1)
        base, center, accurate = gram, origin, False
        if len(gram) and 2 * len(rows) <= n:
            block, weights, shift, squares, accurate = moments(table, center, base, sums, rows, changes)
        if not accurate:
            count = np.ones(n, np.int64)
            for i in range(len(rows)):
                count[rows[i]] += changes[i]
            rows = np.flatnonzero(count)
            if not len(rows):
                continue
            base, center = np.empty((0, 0)), table[rows[0]]
            block, weights, shift, squares, _ = moments(table, center, base, sums, rows, count[rows])
        factors = factors_of(squares[:p], center + shift, -weights[-1])
        if len(base) or len(rows) > p:
            coef = _by_inputs(base, block, weights, factors, alphas)
        else:
            coef = _by_rows(block, weights, factors, alphas)
        level, x = center[p] + shift[p] if intercept else 0.0, np.empty(p)
        for place in range(starts[split], starts[split + 1]):
            for j in range(p):
                x[j] = table[test[place], j] - center[j]
            for model in range(len(alphas)):
                total = 0.0
                for j in range(p):
                    total += coef[model, j] * factors[j] * (x[j] - shift[j])
                out[model, place] = level + total
    return out


@inner
def _by_inputs(gram: Array, block: Array, weights: Array, factors: Array, alphas: Array) -> Array:
    """Standardised coefficients (penalties by inputs), from the normal equations."""
    p = len(factors)
    products = np.dot(block.T, block * weights.reshape(-1, 1))
    if len(gram):
        products += gram
    system, cross = np.empty((p, p)), np.empty(p)
    for i in range(p):
        for j in range(i):
            system[i, j] = products[i, j] * factors[i] * factors[j]
        # Also for a constant input, whose coefficient is then 0 even without a penalty.
        system[i, i], cross[i] = -weights[-1], products[i, p] * factors[i]
    return _solutions(system, cross, alphas)


@inner
def _by_rows(block: Array, weights: Array, factors: Array, alphas: Array) -> Array:
    """The same from the products of the training rows, which are fewer than the inputs."""
    n, p = len(block) - 1, len(factors)
    Z, y, roots = np.empty((n, p)), np.empty(n), np.sqrt(weights[:n])
    for i in range(n):
        y[i] = roots[i] * block[i, p]
        for j in range(p):
            Z[i, j] = roots[i] * block[i, j] * factors[j]
    system = np.dot(Z, Z.T)
    # Centring makes it singular along `roots`. Filling that direction changes nothing, as y has none of it.
    for i in range(n):
        for j in range(i + 1):
            system[i, j] += roots[i] * roots[j] * p / n
    return np.asarray(np.dot(_solutions(system, y, alphas), Z))


@inner
def _solutions(system: Array, right: Array, alphas: Array) -> Array:
    """Of (system + alpha I) x = right, from the lower triangle; NaN where that is too ill-conditioned."""
    size, trace = len(right), np.trace(system)
    out, L = np.empty((len(alphas), size)), np.empty((size, size))
    for model, alpha in enumerate(alphas):
        for i in range(size):
            for j in range(i + 1):
                L[i, j] = system[i, j]
            L[i, i], out[model, i] = L[i, i] + alpha, right[i]
        amplification = 0.0 if factor(L) > 0 else np.inf
        if amplification == 0 and trace > GRAM_LIMIT * alpha:
            inverse = invert(L)
            for i in range(size):
                for j in range(i + 1):
                    amplification += inverse[i, j] ** 2 * system[j, j]
        solve(L, out[model])
        if not amplification < GRAM_LIMIT:
            out[model] = np.nan
    return out
