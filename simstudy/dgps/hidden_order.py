"""Independent rows that were sorted before they were stored."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from simstudy import checks
from simstudy.core.data import Data
from simstudy.dgps.linear import Linear
from simstudy.errors import SettingError

SortKey = Literal["response", "input"]


@dataclass
class HiddenOrder(Linear):
    """The rows of `Linear`, sorted, with no column to say so.

    Shuffled folds are valid, while folds of neighbouring rows force the fit to extrapolate.
    Err_T is at a new, independent row. The truths are those of `Linear`.

    Args:
        n, p, active, snr, sigma, rho, beta: As for `Linear`.
        noise, tail_df, outlier_share, outlier_scale, design_seed: As for `Linear`.
        fixed_x: As for `Linear`. It needs `by="input"`.
        by: Sort by the "response", or by the first "input".
    """

    by: SortKey = "response"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.by = checks.choice("by", self.by, get_args(SortKey))
        if self.fixed_x and self.by == "response":
            raise SettingError(
                "fixed_x", True, "needs by='input': sorting by the response reorders the inputs"
            )

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        data = super().sample(rng, n)
        return data.take(np.argsort(data.y if self.by == "response" else data.X[:, 0]))
