"""What the searches among subsets share: a selection for every training set, and its predictions."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, rising
from simstudy.core.fit import Fit, LinearFit
from simstudy.core.result import Result, undefined
from simstudy.core.splits import SplitBatch, require_rows
from simstudy.estimators.linear.least_squares import residual_variance
from simstudy.estimators.sparse.tall import is_tall, tall_means
from simstudy.jit import kernel
from simstudy.kernels.lanes import LANES
from simstudy.kernels.products import dot

#: Columns of the design (0 is the intercept), then by size, from 0 up to the largest that can be fitted:
#: the coefficients on those columns, and which of them are chosen.
Selection = tuple[Array, Array, Array]


@dataclass
class Selector(Standalone):
    size: int | list[int] | None = None

    path_setting = "size"
    flexibility = rising("size")
    searches = True

    def __post_init__(self) -> None:
        if self.size is not None:
            self.size = checks.path("size", self.size, checks.whole)

    @abstractmethod
    def select(
        self, Z: Array, origin: Array, responses: Array, weights: Array, sizes: Array
    ) -> Iterator[Selection]:
        """One per row of `responses` and `weights`, up to `LANES`. Z is ones and the inputs less `origin`."""

    def path(self, p: int) -> Sequence[int] | None:
        return list(range(p + 1)) if self.size is None else super().path(p)

    def train(self, data: Data, context: Context) -> Fit:
        fit: Fit = self.solver(data, context).full
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        return _SelectionSolver(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return residual_variance(data)


class _SelectionSolver(Solver):
    estimator: Selector

    def __init__(self, estimator: Selector, data: Data, context: Context) -> None:
        super().__init__(estimator, data, context)
        n, p = data.X.shape
        self.sizes = np.atleast_1d(np.arange(p + 1) if estimator.size is None else estimator.size)
        self.table = np.empty((n, p + 2))
        self.table[:, 0], self.table[:, 1:-1], self.table[:, -1] = 1, data.X, data.y
        # Unlike a mean, a median is not moved by an outlier that a split leaves out.
        sample = np.sort(self.table[:: n // 64 + 1, 1:], axis=0)
        median = sample[len(sample) // 2]
        self.table[:, 1:] -= median
        self.origin, self.level = median[:-1], median[-1]

    def fit_all(self) -> Fit:
        [(columns, found, chosen)] = self._select(self.table, np.ones((1, len(self.table))))
        fitted = self.sizes < len(found)
        coef = np.zeros((len(self.sizes), len(self.origin) + 1))
        support, place = np.zeros(coef.shape, dtype=bool), np.ix_(fitted, columns)
        coef[place], support[place] = found[self.sizes[fitted]], chosen[self.sizes[fitted]]
        coef[~fitted] = np.nan
        df = np.where(fitted, self.sizes + 1, np.nan)
        fit = LinearFit(self.origin, self.level + coef[:, 0], coef[:, 1:], df, support[:, 1:])
        fit.incidents = _fitted(df).incidents
        return fit

    def means(self, splits: SplitBatch) -> Result:
        p = len(self.origin)
        if self.sizes.max() <= p and is_tall(splits.n, p, splits):
            means = tall_means(self.table, splits, self._from_factors)
            if means is not None:
                return _fitted(means + self.level)
        selections = (
            selection
            for table, weights in _training_sets(self.table, np.arange(splits.n), splits)
            for selection in self._select(table, weights)
        )
        return _fitted(self._predict(selections, splits) + self.level)

    def means_for(self, responses: Array) -> Result:
        levels, inputs = responses[:, :1], self.table[:, :-1].copy()
        selections = (
            selection
            for part in np.split(responses - levels, range(LANES, len(responses), LANES))
            for selection in self.estimator.select(inputs, self.origin, part, np.ones(part.shape), self.sizes)
        )
        means = self._predict(selections, SplitBatch.testing_all(np.ones(responses.shape, dtype=np.int64)))
        return _fitted(means.reshape(-1, *responses.shape) + levels)

    def _from_factors(self, factors: Array) -> Array:
        count, width, _ = factors.shape
        coef = np.zeros((count, len(self.sizes), width - 1))
        selections = self._select(factors.reshape(-1, width), np.repeat(np.eye(count), width, axis=1))
        for own, (columns, found, _) in zip(coef, selections, strict=True):
            fitted = self.sizes < len(found)
            own[np.ix_(fitted, columns)], own[~fitted] = found[self.sizes[fitted]], np.nan
        return coef

    def _select(self, table: Array, weights: Array) -> Iterator[Selection]:
        require_rows(weights.any(axis=1))
        responses = np.broadcast_to(table[:, -1], weights.shape)
        return self.estimator.select(table[:, :-1].copy(), self.origin, responses, weights, self.sizes)

    def _predict(self, selections: Iterator[Selection], splits: SplitBatch) -> Array:
        means = np.full((len(self.sizes), len(splits.test)), np.nan)
        starts = splits.starts.tolist()
        for split, (columns, coef, _) in enumerate(selections):
            _predict(
                self.table, splits.test, starts[split], starts[split + 1], columns, coef, self.sizes, means
            )
        return means


@kernel
def _predict(
    table: Array, test: Array, first: int, stop: int, columns: Array, coef: Array, sizes: Array, means: Array
) -> None:
    """Fill one split's stretch of `means`, for the sizes that its `Selection` has."""
    row = np.empty(len(columns))
    for at in range(first, stop):
        for j in range(len(columns)):
            row[j] = table[test[at], columns[j]]
        for model in range(len(sizes)):
            if sizes[model] < len(coef):
                means[model, at] = dot(coef[sizes[model]], row)


def _fitted(means: Array) -> Result:
    reason = "a training set has too few rows, or too few independent inputs, for a subset of this size"
    return Result(means, undefined(np.isnan(means.reshape(len(means), -1).sum(axis=1)), reason))


def _training_sets(table: Array, rows: Array, splits: SplitBatch) -> Iterator[tuple[Array, Array]]:
    """A table, and its weights in each split, for `LANES` splits at a time. The table starts with `rows`.

    Rows that all splits train on are replaced by their triangular factor, in both halves of the batch and
    so on down, which takes leave-one-out from n^2 rows to n log n.
    """
    if splits.counts is not None:
        for first in range(0, len(splits), LANES):
            yield table, splits.counts[first : first + LANES]
        return
    if len(table) - len(splits.test) > 4 * table.shape[1] + 64:
        tested = np.unique(splits.test)
        places = np.searchsorted(rows, tested)
        shared = np.linalg.qr(np.delete(table, places, axis=0), mode="r")
        table, rows = np.vstack([table[places], shared]), tested
    if len(splits) > LANES:
        half = (len(splits) // 2 + LANES - 1) // LANES * LANES
        yield from _training_sets(table, rows, splits.part(0, half))
        yield from _training_sets(table, rows, splits.part(half, len(splits)))
    else:
        yield (
            table,
            SplitBatch(len(table), np.searchsorted(rows, splits.test), splits.starts).training_counts(),
        )
