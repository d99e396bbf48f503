"""Finishes a lasso or group-lasso solution on the data themselves, where cross-products lose digits.

Newton steps by QR settle the active groups, and then the worst violator of optimality enters.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_ITERATIONS = 1000


def polish(Z: Array, y: Array, penalty: float, starts: Array, guess: Array) -> Array:
    """The minimiser of |y - Z beta|^2 / 2 + penalty sum sqrt(size) |beta_g|, or NaN if it is not found."""
    beta, sizes = np.nan_to_num(guess), np.diff(starts)
    group, bounds = np.repeat(np.arange(len(sizes)), sizes), penalty * np.sqrt(sizes)
    length, spread = np.linalg.norm(Z, axis=0), np.linalg.norm(y)
    for _ in range(_ITERATIONS):
        active = _norms(beta, group)[group] > 0
        A, x, member = Z[:, active], beta[active], np.unique(group[active], return_inverse=True)[1]
        residual, active_bounds = y - A @ x, bounds[np.unique(group[active])]
        step, move = _newton(A, residual, x, member, active_bounds)
        if np.linalg.norm(move) > 1e-10 * spread + 1e-15 * length @ np.abs(beta):
            beta[active] += _damped(A, residual, x, member, active_bounds, step)
            continue
        c = (residual - move[: len(y)]) @ Z
        excess = _norms(np.maximum(np.abs(c) - 4e-15 * length * spread, 0) * ~active, group) / bounds
        if excess.max() <= 1 + 1e-9:
            return beta
        worst = np.argmax(excess >= excess.max() * (1 - 1e-9))
        c *= group == worst
        beta += c * (c @ c - bounds[worst] * np.linalg.norm(c)) / np.square(Z @ c).sum()
    return np.full(len(beta), np.nan)


def curvature(x: Array, member: Array, bounds: Array) -> Array:
    """The square root of the penalty's Hessian at x, whose entries belong to the groups `member`."""
    norms = _norms(x, member)[member]
    across = np.eye(len(x)) - np.outer(x / norms, x / norms) * (member[:, None] == member)
    return np.asarray(np.sqrt(bounds[member] / norms) * across)


def _newton(A: Array, residual: Array, x: Array, member: Array, bounds: Array) -> tuple[Array, Array]:
    """The step, and what it adds to the fitted values and to the rows of `curvature`."""
    from scipy.linalg import solve_triangular

    damping = np.diag(1e-14 * np.linalg.norm(A, axis=0))
    Q, R = np.linalg.qr(np.vstack([A, curvature(x, member, bounds), damping]))
    effects = residual @ Q[: len(A)] - solve_triangular(
        R, (bounds / _norms(x, member))[member] * x, trans="T"
    )
    return solve_triangular(R, effects), Q @ effects


def _damped(A: Array, residual: Array, x: Array, member: Array, bounds: Array, direction: Array) -> Array:
    """As much of a step as lowers the objective, up to where a group passes through zero and leaves."""
    norms = _norms(x, member)
    inward = -np.bincount(member, x * direction) / norms**2
    share, leaving = 1 / max(inward.max(), 1), inward.argmax() if inward.max() > 1 else -1
    # A step that is level within rounding is taken, since it sheds a redundant group.
    noise = 4e-15 * (np.linalg.norm(A, axis=0) * np.linalg.norm(residual) + bounds[member])
    for _ in range(60):
        step = np.where(member == leaving, -x, share * direction)
        move = A @ step
        growth = np.bincount(member, step * (2 * x + step)) / (_norms(x + step, member) + norms)
        if move @ (move / 2 - residual) + bounds @ growth <= noise @ np.abs(step):
            break
        share, leaving = share / 2, -1
    return step


def _norms(values: Array, group: Array) -> Array:
    return np.asarray(np.sqrt(np.bincount(group, values**2)))
