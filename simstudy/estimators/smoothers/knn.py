"""k nearest neighbours, for regression and for classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Declared, Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, falling
from simstudy.core.fit import Fit
from simstudy.core.result import Incidents, Result, undefined
from simstudy.core.splits import SplitBatch
from simstudy.estimators.differences import curve_variance
from simstudy.estimators.smoothers.kernels.knn import room_for, vote
from simstudy.estimators.smoothers.kernels.nearest import Points, Ranking
from simstudy.estimators.smoothers.kernels.standardised_knn import standardised_vote
from simstudy.kernels.rows import distinct_rows
from simstudy.kernels.scaling import Scaling, training_factors

#: The most places of neighbours that are held at once.
PLACES = 2**23
_NO_ROWS = np.empty(0, dtype=np.int64)


class _Question(NamedTuple):
    """Training sets as `vote` takes them; `targets` has its `y` for the response, or for each class."""

    starts: Array
    held: Array
    counts: Array
    targets: Array
    #: Sets by inputs, if each set standardises the inputs for itself.
    factors: Array | None = None


class NeighboursFit(Fit):
    def __init__(self, data: Data, ks: list[int]) -> None:
        first, self.point = distinct_rows(data.X)
        self.points, self.ks, self.n = Points(data.X[first]), np.array(ks), len(data)
        self.targets = np.array(data.response.targets(data.y))[:, None]
        # A row shares its place at distance zero with its copies.
        copies = np.bincount(self.point)
        self.df = np.array([np.minimum(copies, k).sum() / k if k <= self.n else np.nan for k in ks])
        self.incidents = self.too_few(self.n)
        self._models = np.argsort(self.ks)[: np.count_nonzero(self.ks <= self.n)]
        self._most = int(self.ks[self._models].max(initial=1))
        self._once = np.ones((1, self.n), dtype=np.int64)

    def too_few(self, size: int) -> Incidents:
        return undefined(self.ks > size, "k exceeds the number of training rows")

    def predict(self, X: Array) -> Array:
        question = _Question(np.array([0, len(X)]), _NO_ROWS, self._once, self.targets)
        return self._answer(question, X, np.arange(len(X)), self._most + 1)

    def held_out(self, splits: SplitBatch) -> Array:
        return self._at_rows(
            _Question(splits.starts, splits.test, splits.given_counts, self.targets), splits.test
        )

    def smooth(self, responses: Array) -> Array:
        starts, targets = np.arange(len(responses) + 1) * self.n, np.array([responses], float)
        rows = np.tile(np.arange(self.n), len(responses))
        return self._at_rows(_Question(starts, _NO_ROWS, self._once, targets), rows).reshape(
            -1, *responses.shape
        )

    @property
    def _depth(self) -> int:
        """Enough places for nearly every resample; the rest are searched again."""
        return min(2 * self._most + 10, len(self.points.X))

    @cached_property
    def _ranking(self) -> Ranking | None:
        fits = len(self.points.X) * self._depth <= PLACES
        return self.points.rank(self.points.X, self._depth) if fits else None

    def _at_rows(self, question: _Question, rows: Array) -> Array:
        return self._answer(question, self.points.X, self.point[rows], self._depth, self._ranking)

    def _answer(
        self, question: _Question, queries: Array, query: Array, depth: int, known: Ranking | None = None
    ) -> Array:
        """Means at `queries[query]`, searching deeper for as long as some entry lacks neighbours."""
        means = np.empty((len(question.targets), len(self.ks), len(query)))
        means[:, self.ks > self.n] = np.nan
        pending = np.ones(len(query), dtype=bool)
        while len(self._models) and pending.any():
            if known is not None:
                self._vote(known, query, question, means)
            else:
                wanted, size = np.flatnonzero(np.bincount(query[pending])), max(PLACES // 4 // depth, 1)
                for piece in np.split(wanted, range(size, len(wanted), size)):
                    place = np.full(len(queries), -1)
                    place[piece] = np.arange(len(piece))
                    ranking = self.points.rank(queries[piece], depth)
                    self._vote(ranking, np.where(pending, place[query], -1), question, means)
            if depth >= len(self.points.X):
                break
            pending, depth, known = np.isnan(means[0, self._models[-1]]), 4 * depth, None
        return means[0] if len(means) == 1 else np.ascontiguousarray(np.moveaxis(means, 0, -1))

    def _vote(self, ranking: Ranking, query: Array, question: _Question, means: Array) -> None:
        vote(*ranking, query, *self._for_vote(question, means))

    def _for_vote(self, question: _Question, means: Array) -> tuple[Any, ...]:
        room = room_for(len(self.points.X), len(means), self._most)
        return *question[:4], self.point, self.ks[self._models], self._models, means, room


class _StandardisedFit(NeighboursFit):
    def __init__(self, data: Data, ks: list[int]) -> None:
        # Any centre gives the same distances, but an outlier would pull a mean away and cost them digits.
        self._inputs, self._scaling = data.X, Scaling(np.median(data.X, axis=0), Scaling.of(data.X).factor)
        super().__init__(data.changed(inputs=np.where(self._scaling.factor > 0, data.X, 0.0)), ks)
        self._unscaled, self.points = self.points.X, Points(self._scaling(self.points.X))

    def predict(self, X: Array) -> Array:
        return super().predict(self._scaling(X))

    def held_out(self, splits: SplitBatch) -> Array:
        pieces = []
        for chunk in splits.chunks(max(self._inputs.shape)):
            counts = chunk.training_counts()
            factors = training_factors(self._inputs, counts)
            question = _Question(chunk.starts, chunk.test, counts, self.targets, factors)
            pieces.append(self._at_rows(question, chunk.test))
        return np.concatenate(pieces, axis=1)

    @property
    def _depth(self) -> int:
        """Deeper, since a split reorders the neighbours, and what is not among them costs a full scan."""
        return min(2 * super()._depth, len(self.points.X))

    def _vote(self, ranking: Ranking, query: Array, question: _Question, means: Array) -> None:
        if question.factors is None:
            super()._vote(ranking, query, question, means)
            return
        scales = self._unscaled, self._scaling.factor, question.factors
        standardised_vote(ranking.order, query, *(self._for_vote(question, means) + scales))


class _NeighboursSolver(Solver):
    full: NeighboursFit

    def means(self, splits: SplitBatch) -> Result | None:
        sizes = splits.n - splits.sizes if splits.counts is None else splits.counts.sum(axis=1)
        if sizes.max() > splits.n and self.full.incidents.reasons:
            return None
        return Result(self.full.held_out(splits), self.full.too_few(sizes.min()))

    def means_for(self, responses: Array) -> Result | None:
        return (
            None
            if self.data.response.classes > 2
            else Result(self.full.smooth(responses), self.full.incidents)
        )


@dataclass
class KNN(Standalone):
    """The mean response, or the class shares, of the k training rows nearest in Euclidean distance.

    Rows tied at the k-th distance share the remaining places equally, and copies of a row count separately.

    Args:
        k: The number of neighbours, at least 1. A list is a path, with one model for each value.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
        response: "classes" makes it a classifier and "numeric" a regressor, as scikit-learn needs to know.
            None follows the data.

    Example:
        >>> ss.estimators.KNN(k=[1, 2]).fit([0, 1, 5], [1.5, 2.5, 9.5]).predict([0.2])
        array([[1.5, 2. ]])
    """

    k: int | list[int] = 5
    standardize: bool = False
    response: Declared = None

    path_setting = "k"
    flexibility = falling("k")
    responses, offers = frozenset({"numeric", "classes"}), frozenset({"density", "probability"})
    linear_smoother, revision = True, 2

    def __post_init__(self) -> None:
        self.declare(self.response)
        self.k = checks.path("k", self.k, checks.whole, least=1, most=2**53)
        checks.flag("standardize", self.standardize)

    def train(self, data: Data, context: Context) -> Fit:
        return (_StandardisedFit if self.standardize else NeighboursFit)(data, checks.listed(self.k))

    def solver(self, data: Data, context: Context) -> Solver:
        return _NeighboursSolver(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return curve_variance(data)
