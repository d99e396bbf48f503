"""The base of the data-generating processes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Estimator
from simstudy.core.fit import Fit
from simstudy.core.law import Law
from simstudy.losses import Loss
from simstudy.settings import Component


class DGP(Component, ABC):
    """A law for data sets of `n` rows. Only `sample` is needed; the rest makes the truths exact or cheaper.

    A subclass keeps each argument as an attribute, as a dataclass does, and draws only from the `rng` that
    it is given. Any object with `n` and `sample` is a DGP, whatever its base.

    Attributes:
        n: The size of a training set.
        same_signal: Whether all replicates share one regression function, as bias and variance require.
        without_replacement: Whether `test_sample` gives what the training set has left of the `population`.
        incomplete: Whether inputs may be missing. They are then imputed within each training set, for the
            estimators that would refuse them.

    Example:
        >>> class Noise(DGP):
        ...     n = 50
        ...     def sample(self, rng, n):
        ...         return Data(rng.random((n, 2)), rng.standard_normal(n))
    """

    n: int
    same_signal, without_replacement, incomplete = True, False, False

    @abstractmethod
    def sample(self, rng: np.random.Generator, n: int) -> Data:
        """A training set."""

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        """About `size` rows whose mean loss estimates Err_T.

        Rows that share a value of the column `groups` count as dependent in the Monte Carlo error.
        """
        return self.sample(rng, size)

    def population(self) -> Data | None:
        """All the rows there are, if the law is uniform on finitely many. Err_T is their mean loss."""
        return None

    def conditional(self, data: Data) -> Law | None:
        """The law of a new response at each row of a training set or a test sample."""
        return None

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        """Err_T of each model in closed form, or None if there is none for this fit and loss."""
        return None

    def expected_error(self, estimator: Estimator, loss: Loss) -> Array | float | None:
        """Err of each model in closed form, or None."""
        return None

    def true_support(self) -> Array | None:
        """Which inputs the response depends on."""
        return None

    def controls(self, data: Data) -> Mapping[str, float]:
        """By name, functions of a training set whose mean is exactly 0, for control variates."""
        return {}

    def other_targets(self) -> Mapping[str, "DGP"]:
        """Further laws for the test rows. The error under each is stored as `Err_T_<name>`."""
        return {}

    def stream_settings(self) -> Any:
        """What keys its random streams. By default that is its name and the settings that were changed."""
        return self

    def refresh(self) -> None:
        """Called as a run starts, to read whatever may have changed since it was made."""
