"""The Nadaraya-Watson kernel smoother."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, falling
from simstudy.core.fit import Fit
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch, chunk_size, require_rows
from simstudy.estimators.differences import curve_variance
from simstudy.estimators.smoothers.kernels.weighted_means import (
    decay,
    squared_distances,
    standardised_distances,
    weighted_means,
)
from simstudy.kernels.lanes import LANES
from simstudy.kernels.scaling import Scaling, training_factors


class KernelFit(Fit):
    def __init__(self, data: Data, bandwidths: list[float], standardize: bool = False) -> None:
        self.data, self.rates = data, [0.5 / h**2 for h in bandwidths]
        self._scaling = Scaling.of(data.X) if standardize else None
        #: What is averaged, by rows: the response, or the indicator of each of more than two classes.
        self.targets = np.array(data.response.targets(data.y))

    def distances(self, X: Array) -> Iterator[tuple[slice, Array]]:
        """For a few rows of `X` at a time, squared distances to the training rows beyond the nearest's.

        The nearest row then has weight 1, however far away it is.
        """
        X, size = self._scaled(X), chunk_size(2 * len(self.data))
        for first in range(0, len(X), size):
            some = np.array(X[first : first + size], order="C")
            yield slice(first, first + size), squared_distances(some, self._blocks, len(self.data))

    def _scaled(self, X: Array) -> Array:
        return X if self._scaling is None else self._scaling(X)

    @cached_property
    def _blocks(self) -> Array:
        n, p = self.data.X.shape
        padded = np.pad(self._scaled(self.data.X), [(0, -n % LANES), (0, 0)])
        return padded.reshape(len(padded) // LANES, LANES, p).transpose(0, 2, 1).copy()

    def weights(self, distances: Array) -> Iterator[Array]:
        """For each bandwidth in turn, in the same array."""
        weights = np.empty(distances.shape)
        for rate in self.rates:
            decay(distances.reshape(1, -1), rate, weights.reshape(1, -1))
            yield weights

    def averages(self, X: Array, targets: Array) -> Array:
        """Models by rows of `X` by targets."""
        summed = np.vstack([np.ones(len(self.data)), targets])
        averages = np.empty((len(self.rates), len(X), len(targets)))
        for rows, distances in self.distances(X):
            for model, weights in enumerate(self.weights(distances)):
                sums = weights @ summed.T
                averages[model, rows] = sums[:, 1:] / sums[:, :1]
        return averages

    def as_means(self, averages: Array) -> Array:
        if self.data.response.classes:
            np.minimum(averages, 1.0, out=averages)
        return averages if self.data.response.classes > 2 else averages[:, :, 0]

    def predict(self, X: Array) -> Array:
        return self.as_means(self.averages(X, self.targets))

    @cached_property
    def df(self) -> Array:  # type: ignore[override]
        df = np.zeros(len(self.rates))
        for _, distances in self.distances(self.data.X):
            df += [np.sum(1 / weights.sum(axis=1)) for weights in self.weights(distances)]
        return df


class _KernelSolver(Solver):
    full: KernelFit

    def means(self, splits: SplitBatch) -> Result | None:
        """The weights around each tested row are computed once, for all the splits that test it."""
        fit = self.full
        tested, place = np.unique(splits.test, return_inverse=True)
        order = np.argsort(place, kind="stable")
        place, split = place[order], splits.owners[order]
        batch = splits.test, splits.starts, splits.given_counts
        averages = np.empty((len(fit.rates), len(order), len(fit.targets)))
        for rows, distances in fit.distances(self.data.X[tested]):
            queries = slice(*place.searchsorted([rows.start, rows.stop]))
            row = place[queries] - rows.start
            for model, weights in enumerate(fit.weights(distances)):
                averages[model, order[queries]] = weighted_means(
                    distances, weights, fit.rates[model], fit.targets, row, split[queries], *batch
                )
        # A split without training rows gives NaN, and refitting it says why.
        untrained = np.flatnonzero(np.isnan(splits.means(averages[0, :, 0])))
        return self.repair(fit.as_means(averages), splits, untrained)

    def means_for(self, responses: Array) -> Result | None:
        if self.data.response.classes > 2:
            return None
        return Result(self.full.averages(self.data.X, responses).transpose(0, 2, 1))


class _StandardisedSolver(_KernelSolver):
    def means(self, splits: SplitBatch) -> Result | None:
        """Each split has its own distances, so only the passes over the tested rows are shared."""
        if len(splits.test) > 32 * len(splits) and self.data.X.size > 10_000:
            return None  # a refit measures several rows at once, which then outweighs its fixed cost
        fit, columns, size = self.full, self.data.X.T.copy(), chunk_size(2 * splits.n)
        summed, pieces = np.vstack([np.ones(splits.n), fit.targets]).T, []
        for chunk in splits.chunks(max(columns.shape)):
            counts, owners = chunk.training_counts(), chunk.owners
            require_rows(counts.any(axis=1))
            factors = training_factors(self.data.X, counts)
            for first in range(0, len(owners), size):
                rows, split = chunk.test[first : first + size], owners[first : first + size]
                distances = standardised_distances(columns, rows, split, factors, counts)
                copies = counts[split]
                sums = np.array([(weights * copies) @ summed for weights in fit.weights(distances)])
                pieces.append(sums[:, :, 1:] / sums[:, :, :1])
        return Result(fit.as_means(np.concatenate(pieces, axis=1)))


@dataclass
class NadarayaWatson(Standalone):
    """The kernel smoother: the mean of the responses, weighted by exp(-|x - x_i|^2 / (2 h^2)).

    For classes these means are their probabilities. Far from the data it tends to the nearest response.

    Args:
        h: The kernel's standard deviation, above 0, in the units of the inputs. A list is a path, with one
            model for each value.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            Then `h` is in standard deviations.

    Example:
        >>> ss.estimators.NadarayaWatson(h=[0.1, 100]).fit([0, 1], [2, 4]).predict([0]).round(2)
        array([[2., 3.]])
    """

    h: float | list[float] = 1.0
    standardize: bool = False

    path_setting = "h"
    flexibility = falling("h")
    responses, offers = frozenset({"numeric", "classes"}), frozenset({"density", "probability"})
    linear_smoother, revision = True, 2

    def __post_init__(self) -> None:
        self.h = checks.path("h", self.h, checks.number, least=1e-100, most=1e100)
        checks.flag("standardize", self.standardize)

    def train(self, data: Data, context: Context) -> Fit:
        return KernelFit(data, checks.listed(self.h), self.standardize)

    def solver(self, data: Data, context: Context) -> Solver:
        return (_StandardisedSolver if self.standardize else _KernelSolver)(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return curve_variance(data)
