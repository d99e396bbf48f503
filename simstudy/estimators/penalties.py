"""A path of penalties: given values, or shares of the one that leaves nothing of a training set's fit."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array
from simstudy.core.estimator import falling

#: One value, a path of them, or "auto" for a path from the data.
Alpha = float | list[float] | Literal["auto"]
#: Under this name a fit records the values that "auto" came to.
FITTED_ALPHA = "fitted_alpha"


class Penalty(NamedTuple):
    """`values` multiply the "mean" loss or its "sum", or are each a "share" of `largest`."""

    values: Array
    unit: Literal["mean", "sum", "share"]
    l1_ratio: float
    standardize: bool

    def on_sum(self, sizes: Array, largest: Array) -> Array:
        """Training sets by models: the penalties on the summed loss."""
        return np.outer({"mean": sizes, "sum": np.ones(len(sizes)), "share": largest}[self.unit], self.values)

    def largest(self, steepest: Array, information: Array) -> Array:
        """On the summed loss, from the null model's largest slope and its summed curvature.

        A lasso then keeps no input, and a ridge about a tenth of a degree of freedom.
        """
        # The margin keeps rounding from letting the steepest input in.
        largest = (1 + 1e-9) * steepest / self.l1_ratio if self.l1_ratio else 10 * information
        return np.where(largest > 0, largest, 1.0)


class Penalised(Standalone):
    """An estimator with the settings `alpha` and `standardize`, and perhaps `l1_ratio`."""

    alpha: Alpha
    l1_ratio: float
    standardize: bool

    path_setting = "alpha"
    flexibility = falling("alpha")

    def check_penalty(self, **bound: float) -> None:
        if not (isinstance(self.alpha, str) and checks.choice("alpha", self.alpha, ["auto"])):
            self.alpha = checks.path("alpha", self.alpha, checks.number, **bound)
        checks.number("l1_ratio", self.l1_ratio, least=0, most=1)
        checks.flag("standardize", self.standardize)

    @property
    def penalty(self) -> Penalty:
        ratio = float(self.l1_ratio)
        if self.alpha == "auto":
            return Penalty(np.array(_shares(not ratio)), "share", ratio, self.standardize)
        return Penalty(np.array(checks.listed(self.alpha), float), "mean", ratio, self.standardize)

    def path(self, p: int) -> Sequence[Any] | None:
        if self.alpha == "auto":
            return [f"{100 * share:.2g}%" if share < 1 else "100%" for share in _shares(not self.l1_ratio)]
        return super().path(p)

    def complexity(self, setting: str, value: Any) -> Any:
        return float(value[:-1]) / 100 if setting == "alpha" and isinstance(value, str) else value


@cache
def _shares(ridge: bool) -> list[float]:
    """A ridge takes a wider range to go from no fit to the full one."""
    return [float(f"{share:.2g}") for share in np.geomspace(1, 1e-6 if ridge else 1e-3, 50)]
