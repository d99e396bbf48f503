"""A response of times to an event, some of them censored."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simstudy import checks
from simstudy.core.response import Array, Response
from simstudy.errors import InputError, NotApplicable
from simstudy.losses import Loss, Output
from simstudy.losses.survival import grid

if TYPE_CHECKING:
    from simstudy.core.data import Data
    from simstudy.core.estimator import Estimator


@dataclass(frozen=True)
class Survival(Response):
    """Times from 0 up, beside a column `event` that is false where the time is censored.

    A fit's prediction is a risk score, which is higher for a shorter life.

    Args:
        horizon: The time up to which "integrated_brier" scores the survival curves.

    Example:
        >>> data = ss.Data([[0], [1]], [2.5, 7.0], event=[1, 0], response=Survival(horizon=5))
    """

    horizon: float

    name = read_as = "survival"

    def __post_init__(self) -> None:
        checks.number("horizon", self.horizon, above=0)

    @classmethod
    def following(cls, times: Array) -> "Survival":
        """With a horizon below which 80% of the times lie, cut to two digits."""
        horizon = float(np.quantile(cls(1).coded(times), 0.8) or times.max() or 1)
        unit = 10.0 ** (np.floor(np.log10(horizon)) - 1)
        return cls(float(f"{np.floor(horizon / unit + 1e-9) * unit:.2g}"))

    def coded(self, y: Array) -> Array:
        if len(wrong := y[y < 0] if y.dtype.kind == "f" else y):
            raise InputError(
                f"with event, y must hold times of 0 or more, and it holds {wrong.tolist()[0]!r}"
            )
        return y

    def strata(self, data: "Data") -> Array:
        return np.asarray(data.columns["event"] + data.y / (2 * data.y.max() or 1.0))

    def output_for(self, loss: Loss, estimator: "Estimator") -> Output:
        if self.read_as not in estimator.responses:
            raise NotApplicable(
                "this estimator does not take a survival response: its fit has no argument event"
            )
        if "event" not in loss.columns_used:
            raise NotApplicable(
                f'the loss {loss.name} would take censored times as observed; use "concordance" or '
                '"integrated_brier", or give it an argument event'
            )
        if loss.needs == "survival" and "survival" not in estimator.offers:
            raise NotApplicable(f"the loss {loss.name} needs survival curves, which this estimator lacks")
        return "survival" if loss.needs == "survival" else "risk"


def grid_of(data: "Data") -> Array:
    """The times at which a fit to these data gives its survival curves."""
    assert isinstance(data.response, Survival)
    return grid(data.response.horizon)
