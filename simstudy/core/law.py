"""The law of the response given the inputs, which lets a truth integrate the response out."""

from abc import ABC, abstractmethod

import numpy as np

from simstudy.core.data import Array
from simstudy.losses import Loss


class Law(ABC):
    """The distribution of a new response at each row of a data set, as `DGP.conditional` returns it.

    Classes are coded 0, 1, 2, ... here.
    """

    @property
    @abstractmethod
    def mean(self) -> Array:
        """At each row."""

    @property
    @abstractmethod
    def variance(self) -> Array | float:
        """At each row, or one number for all."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Array:
        """One new response per row."""

    @abstractmethod
    def expected(self, loss: Loss, predictions: Array) -> Array | None:
        """The expected loss (models by rows) of what `loss.needs`, or None if it has no exact form."""
