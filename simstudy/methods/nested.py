"""The nested cross-validation interval of Bates, Hastie and Tibshirani."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.core.data import Array
from simstudy.core.method import Unit
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch, chunk_size
from simstudy.losses import ZeroOne
from simstudy.methods.shared.intervals import interval
from simstudy.methods.shared.units import Resampling, Units, pairs_of_folds


@dataclass
class NestedCV(Resampling):
    """An interval for Err_T whose width comes from how far CV on k - 1 folds misses the remaining fold.

    To tune inside cross-validation, use `Tuned` instead. Under 0-1 loss the bounds are set on the arcsine
    scale. `inner_error` is the mean of the inner losses. Cost: `repeats * k (k + 1) / 2` fits.
    Source: Bates, Hastie and Tibshirani, "Cross-validation: what does it estimate and how well does it do
    it?"

    Args:
        k: The number of folds, at least 3. Each needs two rows, or two groups.
        repeats: The number of random partitions.
        unit: "row", or "group" to keep the rows of a group together.
    """

    k: int = 10
    repeats: int = 200
    unit: Unit = "row"

    estimand = "Err_T"

    def __post_init__(self) -> None:
        self.k, self.repeats = checks.whole("k", self.k, 3), checks.whole("repeats", self.repeats, 1)
        super().__post_init__()

    def scheme(self) -> Any:
        return "nested", self.k, self.unit

    def check(self, n: int) -> None:
        Units(n).require(2 * self.k, f"nested CV with k={self.k}")

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        units, k, n = Units.of(problem.data, self.unit), self.k, problem.n
        units.require(2 * k, f"nested CV with k={k}")
        at_once = max(1, chunk_size(n) // k // 2)
        sums = sum(
            self._sums(problem, units, units.folds(rng, k, min(at_once, self.repeats - done)))
            for done in range(0, self.repeats, at_once)
        )
        excess, outer, inner, squares, cross, size_squares = np.asarray(sums)
        passes = self.repeats * (k - 1)
        mean_in, cv = inner / (passes * n), outer / (self.repeats * n)
        spread = np.maximum(squares - 2 * mean_in * cross + mean_in**2 * size_squares, 0)
        naive = np.sqrt(spread / (passes * units.count - 1) * units.count) / n
        mse = np.maximum(excess / (self.repeats * k), 0)
        se = np.clip(np.sqrt((k - 1) / k * mse), naive, np.sqrt(k) * naive)
        estimate = mean_in - (1 + (k - 2) / k) * (mean_in - cv)
        values = interval(problem, estimate, se, None if units.codes is None else units.count - 1)
        if isinstance(problem.loss, ZeroOne) and not problem.paired:
            values |= _arcsine_bounds(problem, values, mean_in * (1 - mean_in) * passes / (passes * n - 1))
        return values | {"inner_error": mean_in}

    def _sums(self, problem: Problem, units: Units, folds: SplitBatch) -> Array:
        """For some repeats, the sums behind the estimate: one row each, one column per model."""
        totals, sizes = units.totals(folds, problem.losses(units.rows(folds)))
        fold_rows = np.add.reduceat(sizes, folds.starts[:-1])
        mean_out = np.add.reduceat(totals, folds.starts[:-1], axis=1) / fold_rows
        deviations = totals - sizes * np.repeat(mean_out, folds.sizes, axis=1)
        variance_out = folds.means(deviations**2) * folds.sizes**2 / (folds.sizes - 1) / fold_rows**2

        # The fit without folds a and b serves twice: its losses on b are inner losses for a, and the reverse.
        doubles, members, edges = pairs_of_folds(folds, self.k)
        inner, inner_sizes = units.totals(doubles, problem.losses(units.rows(doubles)))
        partners = members.reshape(-1, 2)[:, ::-1].ravel()
        by_outer = np.array(
            [np.bincount(partners, each) for each in np.add.reduceat(inner, edges[:-1], axis=1)]
        )
        mean_in = by_outer / (problem.n - fold_rows)
        return np.array(
            [
                ((mean_in - mean_out) ** 2 - variance_out).sum(axis=1),
                totals.sum(axis=1),
                by_outer.sum(axis=1),
                np.einsum("mi,mi->m", inner, inner),
                inner @ inner_sizes,
                np.full(len(inner), inner_sizes @ inner_sizes),
            ]
        )


def _arcsine_bounds(problem: Problem, values: Values, binomial_variance: Array) -> Values:
    """Widen the variance-stabilised binomial interval by as much as the plain one was widened."""
    widened = np.full(len(binomial_variance), problem.reporting.z)
    half = values["upper"] - values["estimate"]
    np.divide(half, np.sqrt(binomial_variance), out=widened, where=binomial_variance > 0)
    angle, reach = np.arcsin(np.sqrt(np.clip(values["estimate"], 0, 1))), widened / np.sqrt(4 * problem.n)
    lower, upper = np.sin(np.clip([angle - reach, angle + reach], 0, np.pi / 2)) ** 2
    return {"lower": lower, "upper": upper}
