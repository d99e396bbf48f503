"""Laws of a response given its inputs: a mean plus noise, or class probabilities."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Array
from simstudy.core.law import Law
from simstudy.dgps.shared.noise import NORMAL, Noise, folded_mean
from simstudy.dgps.shared.rules import is_squared
from simstudy.losses import Absolute, Loss


@dataclass
class Additive(Law):
    """`center + scale * noise`, with noise of variance 1. It is circular normal around a complex center."""

    center: Array
    scale: Array | float
    noise: Noise = NORMAL

    @property
    def mean(self) -> Array:
        return self.center

    @property
    def variance(self) -> Array | float:
        return self.scale**2

    def draw(self, rng: np.random.Generator) -> Array:
        rows = len(self.center)
        if np.iscomplexobj(self.center):
            noise: Array = 0.5**0.5 * rng.standard_normal(2 * rows).view(complex)
            return self.center + self.scale * noise
        return self.center + self.scale * self.noise.draw(rng, rows)

    def expected(self, loss: Loss, predictions: Array) -> Array | None:
        if is_squared(loss):
            return loss(self.center, predictions) + self.variance
        if not isinstance(loss, Absolute):
            return None
        if np.iscomplexobj(self.center):
            return _rice_mean(np.abs(predictions - self.center), self.variance)
        return self.noise.mean_distance(predictions - self.center, self.variance)


@dataclass
class Categorical(Law):
    """Classes 0, 1, 2, ... with these `probabilities` (rows by classes). Every pointwise loss is exact."""

    probabilities: Array

    @classmethod
    def binary(cls, probability: Array) -> "Categorical":
        """From the probability of class 1."""
        return cls(np.column_stack([1.0 - probability, probability]))

    @property
    def mean(self) -> Array:
        return np.asarray(self.probabilities @ self._codes)

    @property
    def variance(self) -> Array:
        return np.asarray((self.probabilities * (self._codes - self.mean[:, None]) ** 2).sum(axis=1))

    @property
    def _codes(self) -> Array:
        return np.arange(self.probabilities.shape[1], dtype=float)

    def draw(self, rng: np.random.Generator) -> Array:
        below = self.probabilities[:, :-1].cumsum(axis=1)
        return np.asarray((rng.random((len(below), 1)) >= below).sum(axis=1, dtype=float))

    def expected(self, loss: Loss, predictions: Array) -> Array:
        total = np.zeros(predictions.shape[:2])
        for code, share in enumerate(self.probabilities.T):
            # A class that cannot occur costs nothing, even where its loss is infinite.
            total += share * np.where(share > 0, loss(np.full(len(share), float(code)), predictions), 0.0)
        return total


def normal_error(loss: Loss, mean: Array, variance: Array) -> Array | None:
    """The expected loss of a prediction whose error is normal, or None if it has no exact form."""
    if is_squared(loss):
        return np.asarray(mean**2 + variance)
    return folded_mean(mean, variance) if isinstance(loss, Absolute) else None


def _rice_mean(distance: Array, variance: Array | float) -> Array:
    """E|distance + e| for circular complex normal e."""
    from scipy.special import i0e, i1e

    if not np.any(variance):
        return distance
    ratio = distance**2 / variance
    return np.asarray(np.sqrt(np.pi * variance) / 2 * ((1 + ratio) * i0e(ratio / 2) + ratio * i1e(ratio / 2)))
