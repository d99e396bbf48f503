"""The integrated Brier score of survival curves."""

import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simstudy.errors import NotApplicable
from simstudy.losses import Array, Loss

if TYPE_CHECKING:
    from simstudy.core.data import Data

_TIMES = 50


def grid(horizon: float) -> Array:
    """The middles of equal steps from 0 to the horizon."""
    return (np.arange(_TIMES) + 0.5) * (horizon / _TIMES)


def risk_sets(y: Array, event: Array) -> tuple[Array, Array, Array, Array]:
    """Each row's place among the distinct times, and by time the events, censorings and rows at risk."""
    place = np.unique(y, return_inverse=True)[1]
    rows, events = np.bincount(place), np.bincount(place, event)
    return place, events, rows - events, rows[::-1].cumsum()[::-1]


def martingale_residuals(y: Array, event: Array) -> Array:
    """Events less those expected without inputs. An input's product with them is its log-rank score."""
    place, events, _, at_risk = risk_sets(y, event)
    return np.asarray(event - (events / at_risk).cumsum()[place])


class IntegratedBrier(Loss):
    """The mean squared error of the predicted survival at the times of `grid` (Graf and others 1999).

    A row counts while its state is known, by one over the Kaplan-Meier chance of being uncensored that long.
    That curve is from the whole data set, so a row's weights are the same in every split.
    """

    name, needs, nonnegative, columns_used = "integrated_brier", "survival", True, ("event",)

    def at(self, data: "Data", rows: Any = slice(None)) -> Self:
        bound = copy.copy(self)
        bound._data, bound._rows = data, rows
        return bound

    _data: "Data"
    _rows: Any

    def __call__(self, y: Array, predictions: Array) -> Array:
        alive, dead = self.weights()
        squares = np.einsum("mit,mit,it->mi", predictions, predictions, alive + dead)
        losses = squares - 2 * np.einsum("mit,it->mi", predictions, alive) + alive.sum(axis=1)
        return np.asarray(np.maximum(losses, 0) / _TIMES)

    def weights(self) -> tuple[Array, Array]:
        """Rows by times: the weight of being known to be alive, and to be dead."""
        y, event = self._data.y, self._data.columns["event"]
        times = grid(horizon := self._data.response.horizon)  # type: ignore[attr-defined]
        place, events, censored, at_risk = risk_sets(y, event)
        # At a tied time, the events come before the censoring.
        uncensored = np.r_[1.0, np.cumprod(1 - censored / np.maximum(at_risk - events, 1))]
        followed = uncensored[np.searchsorted(np.unique(y), times, "right")]
        if not followed[-1]:
            raise NotApplicable(f"follow-up ends at {y.max():.3g}, before the horizon of {horizon:g}")
        alive = y[self._rows, None] > times
        return alive / followed, ~alive * (event / uncensored[place])[self._rows, None]
