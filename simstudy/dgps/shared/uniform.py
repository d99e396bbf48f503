"""Errors of linear fits on inputs that are independent and uniform."""

from typing import NamedTuple

import numpy as np

from simstudy.core.data import Array
from simstudy.core.fit import LinearFit
from simstudy.jit import kernel


class Moments(NamedTuple):
    """The response's mean, variance and covariance with each input; the inputs' midpoints and widths."""

    mean: float
    variance: float
    covariances: Array
    middle: Array
    width: Array

    def squared_error(self, fit: LinearFit) -> Array:
        offset = fit.score(self.middle[None])[:, 0] - self.mean
        spread = fit.coef**2 @ self.width**2 / 12 - 2 * fit.coef @ self.covariances
        return np.asarray(offset**2 + spread + self.variance)


@kernel
def chance_below(x: float, widths: Array) -> float:
    """P(sum of centred uniform variables of these positive `widths` <= x), within 1e-7."""
    span = widths.sum()
    if not abs(x) < span / 2:
        return 1.0 if x >= 0 else 0.0 if x < 0 else np.nan
    # The Fourier series of the density on its support. The terms left out sum to less than `envelope`.
    chance, envelope, k = 0.5 + x / span, 1.0, 0
    while len(widths) > 1 and envelope > 1e-7:
        k += 1
        term, envelope = np.sin(2 * np.pi * k * x / span) / (np.pi * k), 1 / np.pi
        for width in widths:
            angle = np.pi * k * width / span
            term *= np.sin(angle) / angle
            envelope *= min(1.0, 1 / angle)
        chance += term
    return float(min(max(chance, 0.0), 1.0))
