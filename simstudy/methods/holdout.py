"""A single random split."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.core.data import Data
from simstudy.core.method import Aggregate, Unit
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch
from simstudy.methods.shared.intervals import IntervalName, MeanInterval
from simstudy.methods.shared.pooling import held_out_once
from simstudy.methods.shared.units import Resampling, Units, tested_count


@dataclass
class HoldOut(Resampling):
    """The mean loss on a random test set, under the fit to the other rows.

    It is unbiased for the error of that fit, which a study records as `split_error`, and not for the fit to
    all rows. The standard error is sd(losses) / sqrt(n_test). Cost: one fit.

    Args:
        test_fraction: The share of the rows, or groups, to test on. Their number is rounded.
        stratify: Whether to spread the values of the response evenly over the two sets.
        unit: "row", or "group" to keep the rows of a group together.
        aggregate: "pooled", "per_split" or None. With a single split it changes nothing.
        interval: "wald" gives estimate +- z se under 0-1 loss too, in place of Wilson's interval.
    """

    test_fraction: float = 0.2
    stratify: bool = False
    unit: Unit = "row"
    aggregate: Aggregate = None
    interval: IntervalName = None

    estimand = "Err_T"
    holds_out_once = gives_split_error = True

    def __post_init__(self) -> None:
        checks.number("test_fraction", self.test_fraction, above=0, below=1)
        checks.flag("stratify", self.stratify)
        super().__post_init__()

    def scheme(self) -> Any:
        return "hold_out", self.test_fraction, self.stratify, self.unit

    def check(self, n: int) -> None:
        tested_count(n, self.test_fraction)

    def split(self, data: Data, rng: np.random.Generator) -> SplitBatch:
        units = Units.of(data, self.unit)
        size = tested_count(units.count, self.test_fraction)
        order = units.shuffled(rng, data.response.strata(data) if self.stratify else None)
        if self.stratify:
            order = order[((np.arange(size) + rng.random()) * units.count / size).astype(int)]
        return units.rows(SplitBatch.holding_out(units.count, [order[:size]]))

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        split = self.split(problem.data, rng)
        truth = problem.split_error(split)
        spread = MeanInterval(Units.of(problem.data, self.unit).codes, self.interval)
        return held_out_once(problem, split, spread, None) | truth
