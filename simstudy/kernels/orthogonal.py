"""Orthonormal bases for the columns of a design: by its Gram matrix where that is accurate, else by SVD."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import kernel
from simstudy.kernels.cholesky import factor, invert
from simstudy.kernels.products import dot, product, transposed

Array = NDArray[Any]

EPSILON = float(np.finfo(float).eps)
#: A Gram matrix squares the condition number. Past this amplification of rounding errors it is not used.
GRAM_LIMIT = 1e5
#: From this size on, LAPACK's blocked factorisations beat plain loops.
_LARGE = 96


class Spectrum(NamedTuple):
    """Centred inputs as `left @ diag(values) @ right`, cut to their rank."""

    left: Array
    values: Array
    right: Array
    #: How far `left` may be from orthonormal.
    error: float


def centred(X: Array, intercept: bool) -> tuple[Array, Array]:
    """A column of ones (if `intercept`) beside the centred inputs, and their centre."""
    Z = np.empty((len(X), X.shape[1] + intercept))
    return Z, _centre_into(Z, _as_compiled(X))


def whiten(X: Array, y: Array, alpha: float, intercept: bool) -> tuple[Array, Array, Array, Array, float]:
    """Ridge or least squares by Cholesky: Q with hat matrix QQ', the residuals, the centre, the coefficients
    with the intercept first, and the rounding error, which is infinite past `GRAM_LIMIT`."""
    X, y, (n, p) = _as_compiled(X), _as_compiled(y), X.shape
    # NumPy's large arrays get huge pages, which a kernel's do not.
    Q, residual, coef = np.empty((n, p + intercept)), np.empty((1, n)), np.zeros((1, p + intercept))
    if p < _LARGE:
        center, error = _whiten_small(Q, X, y, alpha, residual, coef)
        return Q, residual, center, coef, error
    from scipy.linalg import lapack

    center = _centre_into(Q, X)
    gram = Q.T @ Q
    size = _penalise(gram, center, n, alpha)
    upper, singular = lapack.dpotrf(gram.T, overwrite_a=True)
    inverse = np.full(gram.shape, np.inf) if singular else lapack.dtrtri(upper, overwrite_c=True)[0].T
    return Q, residual, center, coef, _solve_whitened(Q, y, inverse, size, intercept, residual, coef)


def _as_compiled(array: Array) -> Array:
    """Contiguous and read-only, like `Data`'s. Any other kind would take seconds to compile for."""
    if array.flags.writeable or not array.flags.c_contiguous:
        array = np.ascontiguousarray(array).view()
        array.setflags(write=False)
    return array


@kernel
def _centre_into(Z: Array, X: Array) -> Array:
    n, p = X.shape
    center, first = np.zeros(p), np.uint64(Z.shape[1] - p)
    if first:
        for i in range(1, n):
            for j in range(p):
                center[j] += X[i, j] - X[0, j]
        for j in range(p):
            center[j] = X[0, j] + center[j] / n
    for i in range(n):
        for j in range(first):
            Z[i, j] = 1.0
        for j in range(p):
            Z[i, first + np.uint64(j)] = X[i, j] - center[j]
    return center


@kernel
def _whiten_small(
    Z: Array, X: Array, y: Array, alpha: float, residual: Array, coef: Array
) -> tuple[Array, float]:
    center = _centre_into(Z, X)
    gram = product(Z, Z, True)
    size = _penalise(gram, center, len(X), alpha)
    if not factor(gram) > 0:
        return center, np.inf
    return center, _solve_whitened(Z, y, invert(gram), size, len(gram) > len(center), residual, coef)


@kernel
def _penalise(gram: Array, center: Array, n: int, alpha: float) -> Array:
    """Add the penalty. Returns each column's squared size, raised where its offset has cost it digits."""
    size, first = np.empty(len(gram)), len(gram) - len(center)
    for j in range(first):
        size[j] = n
    for j in range(len(center)):
        gram[first + j, first + j] += alpha
        size[first + j] = gram[first + j, first + j] + 1e-20 * n * center[j] ** 2
    return size


@kernel
def _solve_whitened(
    Z: Array, y: Array, inverse: Array, size: Array, intercept: bool, residual: Array, coef: Array
) -> float:
    """Turn Z into Q, a few rows at a time, and fill `residual` and `coef`. Returns the rounding error."""
    n, width = Z.shape
    amplification = 0.0
    for i in range(width):
        for j in range(i + 1):
            amplification += inverse[i, j] ** 2 * size[j]
    if not amplification < GRAM_LIMIT:
        return np.inf
    level, effects, turned = 0.0, np.zeros(width), transposed(inverse)
    for i in range(n if intercept else 0):
        level += (y[i] - y[0]) / n
    level += y[0] if intercept else 0.0
    for first in range(0, n, 1000):
        part = Z[first : first + 1000]
        whitened = product(transposed(part), turned, False)
        for i in range(len(part)):
            deviation = y[first + i] - level
            for j in range(width):
                part[i, j] = whitened[i, j]
                effects[j] += deviation * whitened[i, j]
    for i in range(n):
        residual[0, i] = (y[i] - level) - dot(Z[i], effects)
    for j in range(width):
        coef[0, j] = dot(turned[j], effects)
    coef[0, 0] += level
    return float(EPSILON * amplification)


def spectrum(X: Array, intercept: bool) -> tuple[Spectrum, Array]:
    """The singular value decomposition of the centred inputs, and their centre."""
    Z, center = centred(X, intercept)
    Z = Z[:, int(intercept) :]
    if intercept:
        Z -= Z.mean(axis=0)
    return _by_gram(Z, center) or _by_svd(Z, center), center


def _by_gram(Z: Array, center: Array) -> Spectrum | None:
    wide = Z.shape[1] >= len(Z)
    squares, vectors = np.linalg.eigh(Z @ Z.T if wide else Z.T @ Z)
    if not len(squares) or not squares[-1] > 0:
        return None
    weak = np.searchsorted(squares, (squares[-1] + 1e-20 * len(Z) * center @ center) / GRAM_LIMIT)
    # Centring and copies of rows make wide inputs singular. Such a direction must vanish in every column.
    if weak and not (wide and weak < len(Z) and _vanishes(vectors[:, :weak].T @ Z, Z)):
        return None
    values, vectors = np.sqrt(squares[weak:]), vectors[:, weak:]
    error = EPSILON * squares[-1] / squares[weak]
    if wide:
        return Spectrum(vectors, values, (vectors / values).T @ Z, error)
    return Spectrum(Z @ (vectors / values), values, vectors.T, error)


def _vanishes(combinations: Array, Z: Array) -> bool:
    left, whole = np.einsum("ij,ij->j", combinations, combinations), np.einsum("ij,ij->j", Z, Z)
    return bool((left <= (10 * len(Z) * EPSILON) ** 2 * whole).all())


def _by_svd(Z: Array, center: Array) -> Spectrum:
    """The rank is that of the inputs scaled to unit length, so it does not depend on their units."""
    from scipy.linalg import lapack

    n, p = Z.shape
    length, offset = np.linalg.norm(Z, axis=0), np.sqrt(n) * np.abs(center)
    varying = np.flatnonzero(length > 4 * EPSILON * offset)
    if not len(varying):
        return Spectrum(np.empty((n, 0)), np.empty(0), np.empty((0, p)), EPSILON)
    length, offset = length[varying], offset[varying]
    left, values, right = np.linalg.svd(Z[:, varying] / length, full_matrices=False)
    noise = EPSILON * (max(n, p) * values[0] + 2 * np.linalg.norm(right * (offset / length), axis=1))
    kept = values > noise
    # Back in the inputs' units the columns may differ by many orders, which only Jacobi's method tolerates.
    core = (values[kept, None] * right[kept] * length).T
    scaled, directions, rotation, work, _, _ = lapack.dgejsv(core, joba=2, jobp=1)
    full_right = np.zeros((len(scaled), p))
    full_right[:, varying] = directions.T
    return Spectrum(left[:, kept] @ rotation, scaled * work[0] / work[1], full_right, EPSILON * len(scaled))
