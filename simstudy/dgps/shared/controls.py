"""Controls made of a response's noise. They are what the errors of a linear fit mostly vary with."""

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.law import Law
from simstudy.kernels.orthogonal import centred, whiten


def noise_controls(law: Law, data: Data) -> dict[str, float]:
    """For noise that is independent between rows, given the inputs."""
    return residual_controls(_noise(law, data), law.variance, law.mean - law.mean.mean(), data.X)


def row_controls(law: Law, data: Data) -> dict[str, float]:
    """Each term uses one row alone, so the rows may depend on one another in any way."""
    return residual_controls(_noise(law, data), law.variance, law.mean)


def residual_controls(
    noise: Array, variance: Array | float, signal: Array, X: Array | None = None
) -> dict[str, float]:
    """Its square less `variance`, its product with `signal`, and its part in the span of `X`.

    Args:
        noise: A number or a vector for each row, of mean 0 given `signal` and `X`. With `X`, the rows must
            be uncorrelated.
        variance: Each row's expected squared length, or an unbiased estimate of it.
        signal: In the shape of `noise`.
        X: The inputs. It is not used if a fit to it would leave no residuals.
    """
    n = len(noise)
    variance = np.zeros(n) + variance
    controls = {"noise": np.vdot(noise, noise) - variance.sum(), "noise_by_signal": np.vdot(noise, signal)}
    if X is not None and X.shape[1] + 1 < n:
        along = noise.T @ (basis := _basis(X))
        controls["fitted_noise"] = np.vdot(along, along) - np.vdot(basis * variance[:, None], basis)
    return {name: float(total.real) / n for name, total in controls.items()}


def _basis(X: Array) -> Array:
    """Orthonormal columns that span the inputs and a constant. Cholesky's way is the quick one."""
    basis, *_, error = whiten(X, np.zeros(len(X)), 0.0, True)
    return basis if error < np.inf else np.linalg.qr(centred(X, True)[0])[0]


def _noise(law: Law, data: Data) -> Array:
    # Without noise only rounding is left, whose square does not have the mean 0.
    return np.where(np.equal(law.variance, 0), 0.0, data.y - law.mean)
