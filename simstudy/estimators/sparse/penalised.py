"""Lassos and the elastic net on any training set, from its cross-products where these are accurate."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Estimator, Solver
from simstudy.core.fit import Fit, LinearFit
from simstudy.core.result import Result, Status, undefined
from simstudy.core.splits import SplitBatch, require_rows
from simstudy.estimators.penalties import FITTED_ALPHA, Penalty
from simstudy.estimators.sparse.kernels.polish import polish
from simstudy.estimators.sparse.tall import is_tall, tall_means
from simstudy.kernels.cholesky import factor
from simstudy.kernels.moments import gram_row, moments
from simstudy.kernels.orthogonal import centred
from simstudy.kernels.scaling import factors_of

_NO_GRAM = np.empty((0, 0))
_NO_ROWS = np.empty(0, dtype=np.int64)
#: Cross-products resolve directions down to this singular value, with the inputs scaled to unit length.
#: A penalty above this share of |x| |y| keeps a solution out of the weaker ones.
_WEAK = 1e-3


class Moments(NamedTuple):
    """A training set as `kernels.moments` describes it. Its means are `origin + shift`."""

    gram: Array
    block: Array
    weights: Array
    squares: Array
    rows: Array
    origin: Array
    shift: Array


class _PathFit(LinearFit):
    """Its `df` can cost more than the path, and so waits until it is asked for."""

    def __init__(self, center: Array, level: Array, coef: Array, df: Callable[[], Array]) -> None:
        self.center, self.level, self.coef, self.support, self._df = center, level, coef, np.abs(coef) > 0, df

    @cached_property
    def df(self) -> Array:  # type: ignore[override]
        return np.where(np.isnan(self.level), np.nan, self._df())


class PenalisedSolver(Solver):
    """Follows the path on each training set, from the largest penalty down.

    `group` numbers each input's group from 0. In `table`, group g has the columns `starts[g]:starts[g + 1]`.
    """

    def __init__(
        self, estimator: Estimator, data: Data, context: Context, penalty: Penalty, group: Array
    ) -> None:
        super().__init__(estimator, data, context)
        self.penalty, self.group, self.models_on_path = penalty, group, len(penalty.values)
        self.starts, self._order = np.append(0, np.bincount(group).cumsum()), np.argsort(group, kind="stable")
        self._falling = np.argsort(-penalty.values)
        self._as_given = np.argsort(self._falling)
        n, p = data.X.shape
        self.table = np.column_stack([data.X.take(self._order, axis=1), data.y])
        self._gram, self._origin, self._sums = _NO_GRAM, self.table[0], self.table[0]
        if self.wants_gram(n, p):
            self._centred, self._origin = centred(self.table, True)
            products = self._centred.T @ self._centred
            self._gram, self._sums = products[1:, 1:].copy(), products[0, 1:]

    @abstractmethod
    def solve(self, training: Moments, cross: Array, penalties: Array) -> Array:
        """Minimisers of RSS / 2 plus each of the falling penalties; NaN for any not found."""

    @abstractmethod
    def df(self, coef: Array, penalties: Array) -> Array: ...

    def wants_gram(self, n: int, p: int) -> bool:
        """Wider data would need little of their Gram matrix."""
        return p <= max(2 * n, 256)

    def doubtful(self, training: Moments, total: float, penalties: Array, coef: Array) -> Array:
        """The models that were not found, or whose penalty is negligible for some nearly collinear inputs."""
        reach = _WEAK * np.sqrt(training.squares[:-1] * total)
        doubtful, loose = np.isnan(coef[:, :1]).any(axis=1), (reach > penalties[-1]).nonzero()[0]
        if len(loose) >= -training.weights[-1] or (len(loose) > 1 and _collinear(training, loose)):
            doubtful |= penalties < reach.max()
        return np.flatnonzero(doubtful)

    def fit_all(self) -> Fit:
        training, back = self._without(_NO_ROWS), np.argsort(self._order)
        coef, penalties = self._solved(training)
        level = training.origin[-1] + (training.shift[-1] - coef @ training.shift[:-1])
        coef = coef.take(back, axis=1)
        fit = _PathFit(training.origin[back], level, coef, partial(self.df, coef, penalties))
        if self.penalty.unit == "share":
            fit.records = {FITTED_ALPHA: penalties / len(self.data)}
        fit.incidents = _unsolved(level).incidents
        return fit

    def means(self, splits: SplitBatch) -> Result:
        if is_tall(splits.n, len(self.group), splits):
            means = tall_means(self._centred, splits, self._from_factors)
            if means is not None:
                return _unsolved(means + self._origin[-1])
        means = np.empty((self.models_on_path, len(splits.test)))
        for split in range(len(splits)):
            span = splits.span(split)
            test = splits.test[span]
            training = self._without(test) if splits.counts is None else self._counted(splits.counts[split])
            inputs = (self.table[test] - training.origin - training.shift)[:, :-1]
            level = training.origin[-1] + training.shift[-1]
            means[:, span] = self._solved(training)[0] @ inputs.T + level
        return _unsolved(means)

    def means_for(self, responses: Array) -> Result:
        training = self._without(_NO_ROWS)
        means = np.empty((self.models_on_path, *responses.shape))
        for index, y in enumerate(responses):
            level = y[0] + (y - y[0]).mean()
            means[:, index] = self._solved(training, y - level)[0] @ self._inputs.T + level
        return _unsolved(means)

    def _from_factors(self, factors: Array) -> Array:
        """Below its first row, a factor has the centred cross-products of its training set."""
        coef = np.empty((len(factors), self.models_on_path, len(self.group) + 1))
        for own, root in zip(coef, factors, strict=True):
            block, shift = np.zeros((len(root), len(root) - 1)), root[0, 1:] / root[0, 0]
            block[:-1] = root[1:, 1:]
            weights = np.append(np.ones(len(root) - 1), -np.round(root[0, 0] ** 2))
            training = Moments(
                _NO_GRAM, block, weights, (block**2).sum(axis=0), _NO_ROWS, self._origin, shift
            )
            own[:, 1:] = self._solved(training)[0]
            own[:, 0] = shift[-1] - own[:, 1:] @ shift[:-1]
        return coef

    @cached_property
    def _inputs(self) -> Array:
        return self._afresh(np.ones(len(self.table), dtype=np.int64)).block[:-1, :-1]

    def _solved(self, given: Moments, response: Array | None = None) -> tuple[Array, Array]:
        """Coefficients in the inputs' own units, and their penalties on half the RSS.

        They are for the table's response, or for another centred one on all rows.
        """
        training, factors = _standardised(given) if self.penalty.standardize else (given, None)
        if response is None:
            cross = _products(training, len(training.squares) - 1)
            cross[-1] = training.squares[-1]
        else:
            cross = np.append(response @ self._inputs, response @ response)
            if factors is not None:
                cross[:-1] *= factors
        unit = self._largest(training, cross) if self.penalty.unit == "share" else -training.weights[-1]
        penalties = self.penalty.values[self._falling] * unit
        coef = self.solve(training, cross, penalties)
        if len(doubtful := self.doubtful(training, cross[-1], penalties, coef)):
            Z, y = self._rows(given) if response is None else (self._inputs, response)
            if factors is not None:
                Z = Z * factors
            for model in doubtful:
                coef[model] = polish(Z, y, penalties[model], self.starts, coef[model])
        if factors is not None:
            coef *= factors
        return coef[self._as_given], penalties[self._as_given]

    def _largest(self, training: Moments, cross: Array) -> Array:
        slopes = np.sqrt(np.add.reduceat(cross[:-1] ** 2, self.starts[:-1]) / np.diff(self.starts))
        return self.penalty.largest(slopes.max(initial=0.0), training.squares[:-1].sum())

    def _rows(self, training: Moments) -> tuple[Array, Array]:
        """Inputs and a response with the training set's cross-products."""
        if len(training.gram):
            counts = np.ones(len(self.table), dtype=np.int64)
            counts[training.rows] += training.weights[:-1].astype(np.int64)
            training = self._afresh(counts)
        R = np.asarray(np.linalg.qr(training.block[:-1] * np.sqrt(training.weights[:-1, None]), mode="r"))
        return R[:, :-1], R[:, -1]

    def _without(self, rows: Array) -> Moments:
        if training := self._changed(rows, np.full(len(rows), -1)):
            return training
        return self._afresh(1 - np.bincount(rows, minlength=len(self.table)))

    def _counted(self, counts: Array) -> Moments:
        rows = np.flatnonzero(counts != 1)
        return self._changed(rows, counts[rows] - 1) or self._afresh(counts)

    def _changed(self, rows: Array, changes: Array) -> Moments | None:
        if not len(self._gram) or 2 * len(rows) > len(self.table):
            return None
        block, weights, shift, squares, accurate = moments(
            self.table, self._origin, self._gram, self._sums, rows, changes
        )
        return Moments(self._gram, block, weights, squares, rows, self._origin, shift) if accurate else None

    def _afresh(self, counts: Array) -> Moments:
        rows = np.flatnonzero(counts)
        require_rows(len(rows))
        origin = self.table[rows[0]].copy()
        block, weights, shift, squares, _ = moments(self.table, origin, _NO_GRAM, origin, rows, counts[rows])
        return Moments(_NO_GRAM, block, weights, squares, rows, origin, shift)


def _standardised(training: Moments) -> tuple[Moments, Array]:
    """The cross-products of the standardised inputs and the response, and the inputs' factors."""
    factors = factors_of(training.squares, training.origin + training.shift, -training.weights[-1])
    factors[-1] = 1.0
    gram = training.gram * factors * factors[:, None] if len(training.gram) else _NO_GRAM
    scaled = training._replace(
        gram=gram, block=training.block * factors, squares=training.squares * factors**2
    )
    return scaled, factors[:-1]


def _unsolved(means: Array) -> Result:
    reason = "the inputs are too close to collinear to solve for so small a penalty"
    return Result(
        means, undefined(np.isnan(means.reshape(len(means), -1).sum(axis=1)), reason, Status.FAILED)
    )


def _products(training: Moments, column: int) -> Array:
    products = np.empty(len(training.squares))
    gram_row(training.gram, training.block, training.weights, column, products)
    return products


def _collinear(training: Moments, columns: Array) -> bool:
    block = training.block[:, columns]
    gram = (block.T * training.weights) @ block
    if len(training.gram):
        gram += training.gram[columns[:, None], columns]
    return not factor(gram - np.diag(_WEAK**2 * training.squares[columns]))
