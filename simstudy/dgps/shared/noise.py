"""Noise of mean 0 and variance 1. Each kind is a mixture of normals, which makes its absolute loss exact."""

import numpy as np

from simstudy.core.data import Array
from simstudy.dgps.shared import inputs


class Noise:
    """Normal, with one of `variances` chosen by `weights`. The variances are rescaled to average 1."""

    def __init__(self, variances: Array, weights: Array) -> None:
        self.weights = weights / weights.sum()
        self.variances = variances / (self.weights @ variances)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        normal = rng.standard_normal(size)
        if len(self.weights) == 1:
            return normal
        return np.asarray(normal * np.sqrt(rng.choice(self.variances, size, p=self.weights)))

    def mean_distance(self, offset: Array, variance: Array | float, spread: Array | float = 0.0) -> Array:
        """E|offset + e + z|: e is this noise scaled to `variance`, and z is normal with variance `spread`."""
        total = np.zeros(())
        for weight, share in zip(self.weights, self.variances, strict=True):
            total = total + weight * folded_mean(offset, spread + share * variance)
        return total


class StudentNoise(Noise):
    """Student's t. Its mixture over a log chi-squared variable is summed by the trapezoid rule."""

    def __init__(self, df: float) -> None:
        self.df = df
        step = min(0.4, df**-0.5)
        logs = step * np.arange(-150.0, 20.0)
        weights = np.exp(df / 2 * (1 + logs - np.exp(logs)))
        needed = weights * np.exp(-logs / 2) > 1e-11
        self.weights = weights[needed] / weights.sum()
        self.variances = (df - 2) / df * np.exp(-logs[needed])

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return np.asarray(rng.standard_t(self.df, size) * ((self.df - 2) / self.df) ** 0.5)


class SerialNoise(Noise):
    """Normal, with correlation `memory` between neighbouring rows."""

    def __init__(self, memory: float) -> None:
        super().__init__(np.ones(1), np.ones(1))
        self.memory = memory

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return inputs.gaussian_rows(rng, 1, np.zeros(size), self.memory, 0.0)[0].ravel()


NORMAL = Noise(np.ones(1), np.ones(1))


def folded_mean(mean: Array, variance: Array | float) -> Array:
    """E|Z| for normal Z."""
    from scipy.special import erf

    width = np.maximum(np.sqrt(2 * variance), 1e-100)
    ratio = mean / width
    return np.asarray(mean * erf(ratio) + width / np.sqrt(np.pi) * np.exp(-(ratio**2)))
