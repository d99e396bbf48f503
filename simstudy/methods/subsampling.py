"""Intervals and tests from repeated random splits."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from simstudy import checks
from simstudy.core.data import Array
from simstudy.core.method import Unit
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch, chunk_size
from simstudy.errors import NotApplicable
from simstudy.jit import kernel
from simstudy.methods.shared.intervals import interval, mean_of_scores
from simstudy.methods.shared.pooling import over_splits
from simstudy.methods.shared.units import Resampling, Units, tested_count

FiveByTwoTest = Literal["t", "f"]


@dataclass
class _RandomSplits(Resampling):
    repeats: int = 15
    test_fraction: float = 0.1
    unit: Unit = "row"

    def __post_init__(self) -> None:
        self.repeats = checks.whole("repeats", self.repeats, 2)
        checks.number("test_fraction", self.test_fraction, above=0, below=1)
        super().__post_init__()

    def scheme(self) -> Any:
        return "random_splits", self.test_fraction, self.unit

    def check(self, n: int) -> None:
        tested_count(n, self.test_fraction)

    def _scores(
        self, problem: Problem, units: Units, rng: np.random.Generator, among: Array | None = None
    ) -> Array:
        """The score of each random split, of all units or only of those in `among`."""
        size, at_once, scores = tested_count(units.count, self.test_fraction), chunk_size(problem.n), []
        for done in range(0, self.repeats, at_once):
            count = min(at_once, self.repeats - done)
            tests = self._draw(rng, units.numbers if among is None else among, count, size)
            splits = SplitBatch(units.count, tests.ravel(), size * np.arange(count + 1))
            if among is not None:
                splits.counts = splits.training_counts() * np.bincount(among, minlength=units.count)
            scores.append(problem.scores(units.rows(splits)))
        return np.concatenate(scores, axis=1)

    def _draw(self, rng: np.random.Generator, pool: Array, count: int, size: int) -> Array:
        return np.array([rng.choice(pool, size, replace=False) for _ in range(count)])


@dataclass
class MonteCarloCV(_RandomSplits):
    """The mean score over many random splits: leave-d-out, or repeated hold-out. Cost: `repeats` fits.

    It estimates Err at the size of the training sets. It has no interval; see `CorrectedT`.
    Source: Shao, "Linear model selection by cross-validation".

    Args:
        repeats: The number of splits.
        test_fraction: The share of the rows, or groups, that each split tests on.
        unit: "row", or "group" to keep the rows of a group together.
    """

    repeats: int = 100
    test_fraction: float = 0.2

    def scheme(self) -> Any:
        return "monte_carlo", self.test_fraction, self.unit

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        return over_splits(problem, self._scores(problem, Units.of(problem.data, self.unit), rng))

    def _draw(self, rng: np.random.Generator, pool: Array, count: int, size: int) -> Array:
        """All at once, since a call of `choice` costs more than a small split's fits."""
        return _partial_shuffles(pool.copy(), rng.random((count, size)))


@dataclass
class CorrectedT(_RandomSplits):
    """The mean over J random splits, with se = sd(split means) sqrt(1/J + n_test/n_train) and t on J - 1.

    It estimates Err at the size n_train. Cost: J fits.
    Source: Nadeau and Bengio, "Inference for the generalization error".

    Args:
        repeats: J, the number of splits.
        test_fraction: The share of the rows, or groups, that each split tests on.
        unit: "row", or "group" to keep the rows of a group together.
        corrected: False drops the term n_test/n_train. That is the plain resampled t, which rejects far too
            often.
    """

    corrected: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.flag("corrected", self.corrected)

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        units = Units.of(problem.data, self.unit)
        scores, size = self._scores(problem, units, rng), tested_count(units.count, self.test_fraction)
        estimate, se, df = mean_of_scores(problem, scores)
        if self.corrected:
            se = se * np.sqrt(1 + (df + 1) * size / (units.count - size))
        return over_splits(problem, scores) | interval(problem, estimate, se, df)


@dataclass
class ConservativeZ(_RandomSplits):
    """The estimate of `CorrectedT`, with a variance measured between disjoint halves of the data.

    Each half repeats the procedure with test sets of the full size, which overstates the variance.
    Cost: `repeats * (2 halvings + 1)` fits. Source: Nadeau and Bengio.

    Args:
        repeats, test_fraction: As for `CorrectedT`. A test set must be smaller than half the data.
        unit: "row", or "group" to keep the rows of a group together.
        halvings: How many times the data are cut into two random halves.
    """

    halvings: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        self.halvings = checks.whole("halvings", self.halvings, 1)

    def check(self, n: int) -> None:
        if tested_count(n, self.test_fraction) >= n // 2:
            raise NotApplicable(
                f"test_fraction={self.test_fraction} leaves nothing to train on in half of n={n}"
            )

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        units = Units.of(problem.data, self.unit)
        self.check(units.count)
        values, half = over_splits(problem, self._scores(problem, units, rng)), units.count // 2
        squares = []
        for _ in range(self.halvings):
            halves = rng.permutation(units.count)[: 2 * half].reshape(2, half)
            first, second = (np.ma.masked_invalid(self._scores(problem, units, rng, each)) for each in halves)
            squares.append((first.mean(axis=1) - second.mean(axis=1)) ** 2 / 2)
        variance = np.ma.filled(np.ma.stack(squares).mean(axis=0), np.nan)
        return values | interval(problem, values["estimate"], np.sqrt(variance))


@dataclass
class FiveByTwo(Resampling):
    """Five repeats of 2-fold CV, with s^2 the mean variance between the two folds of a repeat.

    It estimates Err at the size n/2. Cost: ten fits.

    Args:
        test: "t" is Dietterich's: the estimate is the first fold's score alone, with t on 5 degrees of
            freedom. "f" is Alpaydin's: the mean of all ten, with a p-value for comparisons from F(10, 5) and
            no interval.
        unit: "row", or "group" to keep the rows of a group together.
    """

    test: FiveByTwoTest = "t"
    unit: Unit = "row"

    def __post_init__(self) -> None:
        checks.choice("test", self.test, get_args(FiveByTwoTest))
        super().__post_init__()

    def scheme(self) -> Any:
        return "folds", 2, False, self.unit

    def check(self, n: int) -> None:
        Units(n).require(2, "5x2cv")

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        from scipy.special import fdtrc

        units = Units.of(problem.data, self.unit)
        units.require(2, "5x2cv")
        scores = problem.scores(units.rows(units.folds(rng, 2, 5)))
        if not problem.pointwise:
            problem.exclude(np.isnan(scores.sum(axis=1)), "the metric is undefined in one of the ten folds")
        variance = np.mean((scores[:, ::2] - scores[:, 1::2]) ** 2 / 2, axis=1)
        if self.test == "t":
            return interval(problem, scores[:, 0], np.sqrt(variance), 5)
        squares = np.mean(scores**2, axis=1)
        with np.errstate(all="ignore"):
            p_value = fdtrc(10, 5, np.where(squares == 0, 0, squares / variance))
        return {"estimate": scores.mean(axis=1)} | ({"p_value": p_value} if problem.paired else {})


@kernel
def _partial_shuffles(pool: Array, uniforms: Array) -> Array:
    """For each row of `uniforms`, the first steps of Fisher and Yates's shuffle."""
    count, size = uniforms.shape
    drawn = np.empty((count, size), dtype=np.int64)
    for split in range(count):
        for i in range(size):
            j = min(i + int(uniforms[split, i] * (len(pool) - i)), len(pool) - 1)
            pool[i], pool[j] = pool[j], pool[i]
            drawn[split, i] = pool[i]
    return drawn
