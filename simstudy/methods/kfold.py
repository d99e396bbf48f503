"""K-fold and leave-one-out cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.core.data import Array
from simstudy.core.method import Aggregate, Unit
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch, chunk_size
from simstudy.errors import NotApplicable
from simstudy.methods.shared.intervals import IntervalName, MeanInterval
from simstudy.methods.shared.pooling import held_out, held_out_once, over_splits
from simstudy.methods.shared.units import Resampling, Units


class Folding(Resampling):
    """A method on the random folds of `KFold`. With equal `k`, `stratify` and `unit`, all see the same."""

    k: int
    stratify: bool

    def __post_init__(self) -> None:
        self.k = checks.whole("k", self.k, 2)
        checks.flag("stratify", self.stratify)
        super().__post_init__()

    def scheme(self) -> Any:
        return "folds", self.k, self.stratify, self.unit

    def check(self, n: int) -> None:
        if self.k > n:
            raise NotApplicable(f"k={self.k} must be at most the number of rows, n={n}")

    def folds(self, problem: Problem, rng: np.random.Generator) -> SplitBatch:
        """The k folds of one partition. Call it before any other draw from `rng`."""
        return self._dealt(problem, Units.of(problem.data, self.unit), rng, 1)

    def _dealt(self, problem: Problem, units: Units, rng: np.random.Generator, repeats: int) -> SplitBatch:
        if units.count < self.k:
            units.require(self.k, f"k={self.k}")
        strata = problem.data.response.strata(problem.data) if self.stratify else None
        return units.rows(units.folds(rng, self.k, repeats, strata))


@dataclass
class KFold(Folding):
    """The mean loss of each row under the fit to the other folds. It estimates Err at the size n - n/k.

    The interval treats the n losses as independent. It covers `split_error`, the mean true error of the
    folds' own fits, in large samples (Bayle and others 2020). For Err_T it is too short; see `NestedCV`.
    Cost: `k * repeats` fits.

    Args:
        k: The number of folds. Their sizes differ by at most one row, or one group.
        repeats: The number of random partitions to average over.
        stratify: Whether to spread the values of the response evenly over the folds.
        corrected: Whether to apply Burman's correction towards Err at the size n.
        unit: "row", or "group" to keep the rows of a group together.
        aggregate: "pooled" scores all held-out predictions together, and "per_split" averages the splits'
            scores. None pools a pointwise loss and averages a metric.
        interval: "wald" gives estimate +- z se under 0-1 loss too, in place of Wilson's interval.

    Example:
        >>> methods = {"cv10": KFold(), "by_patient": KFold(k=5, repeats=20, unit="group")}
    """

    k: int = 10
    repeats: int = 1
    stratify: bool = False
    corrected: bool = False
    unit: Unit = "row"
    aggregate: Aggregate = None
    interval: IntervalName = None

    gives_split_error = True

    def __post_init__(self) -> None:
        self.repeats = checks.whole("repeats", self.repeats, 1)
        checks.flag("corrected", self.corrected)
        super().__post_init__()

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        units = Units.of(problem.data, self.unit)
        spread = MeanInterval(units.codes, self.interval)
        if self.repeats == 1 and not self.corrected:
            splits = self._dealt(problem, units, rng, 1)
            truth = problem.split_error(splits)
            return held_out_once(problem, splits, spread, self.aggregate) | truth
        at_once = 1 if not problem.pointwise else min(self.repeats, chunk_size(problem.n))
        overfit, truth = np.zeros(1), {}

        def partitions() -> Iterator[SplitBatch]:
            nonlocal overfit
            for done in range(0, self.repeats, at_once):
                count = min(at_once, self.repeats - done)
                splits = self._dealt(problem, units, rng, count)
                for name, error in problem.split_error(splits).items():
                    truth[name] = truth.get(name, 0) + error * count / self.repeats
                if self.corrected:
                    overfit = overfit + _loss_on_all_rows(problem, splits) / self.repeats
                yield splits

        if not problem.pointwise and self.aggregate == "pooled":
            scores = np.column_stack([problem.pooled_score([splits]) for splits in partitions()])
            return over_splits(problem, scores) | truth
        values = held_out(problem, partitions(), spread, self.aggregate)
        by_split = not problem.pointwise or self.aggregate == "per_split"
        if not (by_split or self.corrected):
            return values | truth
        estimate, se, df = values["estimate"], values["se"], None if units.codes is None else units.count - 1
        if by_split:
            # Repeats bring no new data, so the standard error stays that of a single partition.
            se, df = se * np.sqrt(self.repeats), self.k - 1
        if self.corrected:
            estimate = estimate + problem.apparent() - overfit
        return values | spread.around(problem, np.arange(problem.n), estimate, se, df) | truth


@dataclass
class LOO(Resampling):
    """Leave-one-out: `KFold` with one row, or one group, in each fold. Cost: n fits, or none by algebra.

    Args:
        unit: Leave out one "row", or one "group", at a time.
        aggregate: "pooled", "per_split" or None, as for `KFold`.
        interval: "wald" or None, as for `KFold`.
    """

    unit: Unit = "row"
    aggregate: Aggregate = None
    interval: IntervalName = None

    def check(self, n: int) -> None:
        Units(n).require(2, "leave-one-out")

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        units = Units.of(problem.data, self.unit)
        units.require(2, "leave-one-out")
        starts = np.arange(units.count + 1)
        splits = units.rows(SplitBatch(units.count, starts[:-1], starts))
        return held_out_once(problem, splits, MeanInterval(units.codes, self.interval), self.aggregate)


def _loss_on_all_rows(problem: Problem, splits: SplitBatch) -> Array:
    """Each fold's fit scored on all rows, summed with the fold's share of the rows as its weight."""
    if not problem.pointwise:
        raise NotApplicable("Burman's correction needs pointwise losses")
    with problem.revisiting():
        total = sum(
            problem.scores(SplitBatch.testing_all(part.training_counts())) @ part.sizes
            for part in splits.chunks(problem.n)
        )
    return np.asarray(total / problem.n)
