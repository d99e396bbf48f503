"""Cross-validation for rows that are ordered in time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array
from simstudy.core.method import Aggregate, Method
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch, chunk_size
from simstudy.errors import NotApplicable
from simstudy.methods.shared.intervals import IntervalName, MeanInterval, check_interval
from simstudy.methods.shared.picking import FoldScores
from simstudy.methods.shared.pooling import check_aggregate, held_out
from simstudy.methods.shared.units import Units, fold_starts


@dataclass
class BlockedKFold(Method):
    """K-fold with folds that are consecutive in `time`, or in row order without it.

    Rows with the same `time` form one moment. Cost: k fits.

    Args:
        k: The number of folds.
        gap: The number of moments on each side of a fold that its training set leaves out too.
        aggregate: "pooled", "per_split" or None, as for `KFold`.
        interval: "wald" treats the losses as independent. By default it allows for serial correlation.
    """

    k: int = 10
    gap: int = 0
    aggregate: Aggregate = None
    interval: IntervalName = None

    def __post_init__(self) -> None:
        self.k, self.gap = checks.whole("k", self.k, 2), checks.whole("gap", self.gap)
        check_aggregate(self.aggregate)
        check_interval(self.interval)

    def check(self, n: int) -> None:
        Units(n).require(self.k, f"k={self.k}")
        edges = fold_starts(n, self.k)
        if (np.maximum(edges[:-1], n - edges[1:]) <= self.gap).any():
            raise NotApplicable(f"gap={self.gap} leaves a fold with nothing to train on at n={n}")

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        moments = Units.in_time(problem.data)
        self.check(moments.count)
        time = np.arange(moments.count)
        edges = fold_starts(moments.count, self.k)

        def batches() -> Iterator[SplitBatch]:
            for part in SplitBatch(moments.count, time, edges).chunks(problem.n):
                if self.gap:
                    first, last = part.test[part.starts[:-1], None], part.test[part.starts[1:] - 1, None]
                    part.counts = ((time < first - self.gap) | (time > last + self.gap)).astype(np.int64)
                yield moments.rows(part)

        return held_out(
            problem, batches(), MeanInterval(moments.codes, self.interval, serial=True), self.aggregate
        )


@dataclass
class RollingOrigin(Method):
    """Train on the past, test on what comes next, and move the origin on.

    Rows with the same `time` form one moment. Without that column each row is one, in row order.
    Cost: one fit per origin.

    Args:
        initial: The moments before the first origin: a count or, if below 1, a fraction of all.
        horizon: The number of moments in a test set. The end of the data may cut it short.
        step: The number of moments between origins; by default `horizon`.
        window: Train on at most this many of the latest moments; by default on all the past.
        gap: The number of moments skipped between training and test.
        aggregate: "pooled", "per_split" or None, as for `KFold`.
        interval: "wald" treats the losses as independent. By default it allows for serial correlation.

    Example:
        >>> sliding_year = RollingOrigin(initial=12, window=12, horizon=3)
    """

    initial: float = 0.5
    horizon: int = 1
    step: int | None = None
    window: int | None = None
    gap: int = 0
    aggregate: Aggregate = None
    interval: IntervalName = None

    estimand = "Err_T"

    def __post_init__(self) -> None:
        if checks.number("initial", self.initial, above=0) >= 1:
            self.initial = checks.whole("initial", self.initial)
        self.horizon, self.gap = checks.whole("horizon", self.horizon, 1), checks.whole("gap", self.gap)
        self.step = None if self.step is None else checks.whole("step", self.step, 1)
        self.window = None if self.window is None else checks.whole("window", self.window, 1)
        check_aggregate(self.aggregate)
        check_interval(self.interval)

    def check(self, n: int) -> None:
        self.origins(n)

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        moments = Units.in_time(problem.data)
        origins, size = self.origins(moments.count), chunk_size(problem.n)
        batches = (self.splits_at(moments, origins[at : at + size]) for at in range(0, len(origins), size))
        return held_out(
            problem, batches, MeanInterval(moments.codes, self.interval, serial=True), self.aggregate
        )

    def splits_at(self, moments: Units, origins: Array) -> SplitBatch:
        time = np.arange(moments.count)
        splits = SplitBatch.holding_out(len(time), [time[at:][: self.horizon] for at in origins + self.gap])
        age = origins[:, None] - time
        splits.counts = ((age > 0) & (age <= (self.window or len(time)))).astype(np.int64)
        return moments.rows(splits)

    def origins(self, count: int) -> Array:
        initial = int(self.initial if self.initial >= 1 else self.initial * count + 0.5)
        if not 0 < initial < count - self.gap:
            raise NotApplicable(
                f"initial={self.initial} and gap={self.gap} leave no split of {count} moments"
            )
        return np.arange(initial, count - self.gap, self.step or self.horizon)


@dataclass
class RollingChoice(Method):
    """Picks the model with the best `RollingOrigin` estimate, and estimates the error of picking so.

    Each test set but the first is scored by the model that was best on the test sets before it, so no pick
    sees its own future. `selection` gives the pick, with that estimate and its interval.
    Cost: one fit per origin.

    Args:
        initial: The moments before the first origin: a count or, if below 1, a fraction of all.
        horizon: The number of moments in a test set, and between origins.
    """

    initial: float = 0.5
    horizon: int = 1

    estimand = "Err_T"

    def __post_init__(self) -> None:
        self._rolling = RollingOrigin(self.initial, self.horizon)

    def check(self, n: int) -> None:
        if len(self._rolling.origins(n)) < 2:
            raise NotApplicable(f"{n} moments leave one test set, and none to pick by")

    def select(self, problem: Problem, rng: np.random.Generator) -> Values:
        moments = Units.in_time(problem.data)
        self.check(moments.count)
        table = FoldScores(problem, self._rolling.splits_at(moments, self._rolling.origins(moments.count)))
        order = np.arange(len(table.folds))
        earlier = np.column_stack([table.mean_of(table.by_fold, order < each) for each in order[1:]])
        picks = problem.best(np.where(np.isnan(table.means)[:, None], np.nan, earlier))
        return table.pick | table.under(picks, MeanInterval(moments.codes, serial=True))
