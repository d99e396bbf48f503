"""Err of least squares under squared loss, when test inputs are normal with correlation rho^|i - j|."""

import numpy as np

from simstudy.core.data import Array
from simstudy.dgps.shared.inputs import score_error, score_sd
from simstudy.estimators.linear.least_squares import OLS


def random_design_error(ols: OLS, n: int, beta: Array, rho: float, noise: float) -> float | None:
    """From the mean of an inverse Wishart matrix. `noise` is a variance, the same at all inputs."""
    columns = _columns(ols, len(beta))
    d, rows = len(columns), n - ols.intercept
    # What the other inputs add is normal and independent of the fitted ones, so it acts as noise.
    residual = beta.copy()
    residual[columns] -= _projection(beta, columns, rho)
    noise += score_sd(residual, rho) ** 2
    if d == 0 or rows == 0:
        error = noise + score_sd(beta - residual, rho) ** 2
    elif abs(rows - d) <= 1:
        return np.inf if noise > 1e-20 * (beta @ beta) else None
    elif rows > d:
        error = noise * (rows - 1) / (rows - d - 1)
    elif rho == 0:
        # The solution of smallest norm sees beta only through a random subspace.
        error = noise * (d - 1) / (d - rows - 1) + float(beta[columns] @ beta[columns]) * (1 - rows / d)
    else:
        return None
    return error * (1 + ols.intercept / n)


def fixed_design_excess(ols: OLS, X: Array, beta: Array, rho: float, variances: Array | float) -> float:
    """Err less the noise of the new response, for training inputs `X` with these noise variances."""
    n, p = X.shape
    columns, center = _columns(ols, p), X.mean(axis=0) * ols.intercept
    # Row i is the fit to a response of 1 in row i and 0 elsewhere.
    coef, level = np.zeros((n, p)), np.full(n, ols.intercept / n)
    coef[:, columns] = np.linalg.pinv((X - center)[:, columns], rcond=1e-10).T
    mean, variance = score_error(center, level, coef, np.zeros(p), rho)
    signal = (X @ beta)[None]
    offset, spread = score_error(center, signal @ level, signal @ coef, beta, rho)
    return float(np.sum(variances * (mean**2 + variance)) + offset[0] ** 2 + spread[0])


def _columns(ols: OLS, p: int) -> Array:
    return np.arange(p) if ols.columns is None else np.array(ols.columns, dtype=int)


def _projection(beta: Array, columns: Array, rho: float) -> Array:
    """The coefficients of the best linear predictor from `columns`."""
    if rho == 0 or len(columns) == len(beta):
        return np.asarray(beta[columns])
    covariance = rho ** np.abs(columns[:, None] - np.arange(len(beta)))
    return np.asarray(np.linalg.solve(covariance[:, columns], covariance @ beta))
