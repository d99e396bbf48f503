"""The bootstrap estimates of prediction error."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from simstudy import checks
from simstudy.core.data import Array
from simstudy.core.method import Aggregate, Unit
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch, chunk_size
from simstudy.errors import NotApplicable, SettingError
from simstudy.jit import kernel
from simstudy.losses import Absolute, Squared, ZeroOne
from simstudy.losses.survival import IntegratedBrier
from simstudy.methods.shared.intervals import MeanInterval
from simstudy.methods.shared.pooling import RowMeans, over_splits
from simstudy.methods.shared.units import Resampling, Units, times_drawn

#: Gives the training counts of some resamples at a time; the same at each call, so that none need be kept.
Resamples = Callable[[], Iterator[Array]]
BootstrapKind = Literal["naive", "optimism", "loo", ".632", ".632+"]
#: Up to so many counts are kept, which is quicker than drawing them twice.
_KEPT = 2**23


@dataclass
class Bootstrap(Resampling):
    """Refit to resamples drawn with replacement. All kinds with equal `resamples` use the same ones.

    "loo" has a standard error by the delta method, which ".632+" rescales; the other kinds have no interval.
    Cost: `resamples` fits.
    Source: Efron and Tibshirani, "Improvements on cross-validation: the .632+ bootstrap method".

    Args:
        kind: Which estimate to give.
            "naive" is the mean score of the fits on the original rows, and is biased down.
            "optimism" is Harrell's correction: the apparent error, plus the mean gap between a fit's scores
            on the original rows and on its own resample.
            "loo" is Err1, each row's mean loss over the resamples that omit it.
            ".632" is 0.368 apparent + 0.632 Err1.
            ".632+" moves on towards Err1 as the fit overfits more.
        resamples: Their number B, or a B by n array of row indices.
        unit: "row", or "group" to draw whole groups.
        aggregate: "pooled", "per_split" or None, as for `KFold`. It applies to Err1.

    Example:
        >>> methods = {"harrell": Bootstrap("optimism"), "632+": Bootstrap(".632+")}
    """

    kind: BootstrapKind = ".632+"
    resamples: Any = 200
    unit: Unit = "row"
    aggregate: Aggregate = None

    def __post_init__(self) -> None:
        # YAML reads an unquoted .632 as a number.
        kind = ".632" if self.kind == 0.632 else self.kind  # type: ignore[comparison-overlap]
        self.kind = checks.choice("kind", kind, get_args(BootstrapKind))
        super().__post_init__()
        self.takes_differences = self.kind != ".632+"
        if not checks.is_list(self.resamples):
            self.resamples = checks.whole("resamples", self.resamples, 1)
            return
        rows = np.asarray(self.resamples)
        if (
            rows.ndim != 2
            or not rows.size
            or rows.dtype.kind not in "iu"
            or not 0 <= rows.min() <= rows.max() < rows.shape[1]
        ):
            raise SettingError(
                "resamples", self.resamples, "must be a count, or B by n row indices from 0 to n - 1"
            )
        self.resamples = rows

    def scheme(self) -> Any:
        return "bootstrap", self.unit

    def check(self, n: int) -> None:
        if not isinstance(self.resamples, int) and self.resamples.shape[1] != n:
            raise NotApplicable(f"the given resamples have {self.resamples.shape[1]} rows each, but n={n}")

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        self.check(problem.n)
        if self.kind == ".632+" and not problem.pointwise:
            raise NotApplicable(f".632+ needs pointwise losses, and {problem.loss.name} has none")
        units = Units.of(problem.data, self.unit)
        resamples: Resamples = partial(self._resamples, problem.n, units, rng, rng.bit_generator.state)
        if problem.n * (self.resamples if isinstance(self.resamples, int) else len(self.resamples)) <= _KEPT:
            resamples = list(resamples()).__iter__
        # Every fit is tested on all rows, whatever the kind, so that the kinds can share their fits.
        batches = map(SplitBatch.testing_all, resamples())
        if self.kind == "naive":
            return over_splits(problem, np.hstack([problem.scores(batch) for batch in batches]))
        if self.kind == "optimism":
            scores = [
                problem.weighted_scores(each, [np.ones_like(each.test), _counts(each)]) for each in batches
            ]
            on_all, on_own = np.concatenate(scores, axis=2)
            return over_splits(problem, problem.apparent()[:, None] + on_all - on_own)
        values = self._out_of_bag(problem, resamples, units)
        estimate, se, df = (err1 := values["estimate"]), values.pop("se", None), values.pop("df", None)
        if self.kind != "loo":
            estimate = 0.368 * (apparent := problem.apparent()) + 0.632 * err1
        if self.kind == ".632+":
            gamma = no_information_error(problem)
            overfit = np.maximum(np.minimum(err1, gamma) - apparent, 0)
            rate = np.divide(overfit, gamma - apparent, out=np.zeros(len(overfit)), where=overfit > 0)
            estimate = estimate + overfit * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
            if se is not None and problem.loss.nonnegative and problem.output != "density":
                se = se * np.divide(estimate, err1, out=np.ones(len(se)), where=err1 > 0)
        if se is None or self.kind == ".632":
            return values | {"estimate": estimate}
        if isinstance(problem.loss, ZeroOne):  # whose intervals allow for few errors by themselves
            df = None if units.codes is None else units.count - 1
        return MeanInterval(units.codes).around(problem, np.arange(problem.n), estimate, se, df)

    def _resamples(self, n: int, units: Units, rng: np.random.Generator, state: Any) -> Iterator[Array]:
        given, rng.bit_generator.state = not isinstance(self.resamples, int), state
        total, width = self.resamples.shape if given else (self.resamples, units.count)
        at_once = chunk_size(8 * n)
        for done in range(0, total, at_once):
            count = min(at_once, total - done)
            drawn = self.resamples[done : done + count] if given else rng.integers(width, size=(count, width))
            counts = times_drawn(np.ascontiguousarray(drawn, np.int64))
            yield counts if given or units.codes is None else counts.take(units.codes, axis=1)

    def _out_of_bag(self, problem: Problem, resamples: Resamples, units: Units) -> Values:
        if not problem.pointwise and self.aggregate == "pooled":
            score = problem.pooled_score(list(map(_omitting, resamples())))
            return over_splits(problem, score[:, None])
        if not problem.pointwise or self.aggregate == "per_split":
            batches = map(SplitBatch.testing_all, resamples())
            scores = np.hstack([problem.weighted_scores(each, [_counts(each) == 0])[0] for each in batches])
            return over_splits(problem, scores)
        return _err1(problem, resamples, units)


def _err1(problem: Problem, resamples: Resamples, units: Units) -> Values:
    """Err1, and its standard error from its derivative by each unit's weight in the resampling.

    A derivative has two terms: the unit's own losses, and what drawing it does to the losses of others.
    The second is a covariance over resamples, whose Monte Carlo variance is taken off.
    """
    by_row, totals = RowMeans(problem.n), []
    for batch in filter(len, map(_omitting, resamples())):
        losses = problem.each(partial(_omitted_losses, batch))
        by_row.add(batch.test, losses)
        totals.append(np.add.reduceat(losses, batch.starts[:-1], axis=1))
    tested = by_row.counts > 0
    if not tested.any():
        raise NotApplicable("no resample omits any row")
    errors = np.where(tested, by_row.means(), 0)
    err1 = errors.sum(axis=1) / tested.sum()
    own = units.sums((errors - err1[:, None]) * tested) / tested.sum()
    others, noise, sizes = np.zeros_like(own), np.zeros(len(own)), units.sums(np.ones((1, problem.n)))
    for counts, total in zip(filter(len, map(_with_omissions, resamples())), totals, strict=True):
        excess = (total - errors @ (counts == 0).T.astype(float)) / by_row.counts.sum()
        drawn = units.sums(counts) / sizes
        drawn -= 1
        others += excess @ drawn
        noise += excess**2 @ np.einsum("bi,bi->b", drawn, drawn)
    squares = np.square(own + others)
    variance = np.maximum(squares.sum(axis=1) - noise, np.square(own).sum(axis=1))
    # Satterthwaite's degrees of freedom: a few large losses make the variance itself uncertain.
    with np.errstate(all="ignore"):
        df = np.fmin(2 * units.count * squares.mean(axis=1) ** 2 / squares.var(axis=1), units.count - 1)
    return {"estimate": err1, "se": np.sqrt(variance), "df": df}


def no_information_error(problem: Problem) -> Array:
    """The mean loss over all n^2 pairs of a response and a fitted value."""
    y, fitted, n = problem.data.y, problem.fitted(), problem.n
    if isinstance(problem.loss, Squared) and fitted.ndim == 2:
        return np.asarray(np.var(y) + np.mean(np.abs(fitted - y.mean()) ** 2, axis=1))
    if isinstance(problem.loss, Absolute) and not np.iscomplexobj(y):
        ordered, fitted = np.sort(y - y.mean()), fitted - y.mean()
        below, sums = np.searchsorted(ordered, fitted), np.r_[0, ordered.cumsum()]
        return np.asarray(np.mean(fitted * (2 * below - n) + sums[-1] - 2 * sums[below], axis=1) / n)
    if isinstance(problem.loss, IntegratedBrier):
        alive, dead = (weights.mean(axis=0) for weights in problem.loss.at(problem.data).weights())
        return np.asarray((alive * (1 - fitted) ** 2 + dead * fitted**2).mean(axis=(1, 2)))
    total = np.zeros(len(fitted))
    if "event" in problem.data.columns:  # which is a part of the response
        for rows in (np.full(n, row) for row in range(n)):
            total += problem.loss_of(y[rows], fitted, rows).mean(axis=1) / n
        return total
    for value, count in zip(*np.unique(y, return_counts=True), strict=True):
        constant = np.full(n, value)
        if problem.output == "density":
            fitted = problem.fit.output(problem.data.changed(y=constant), "density")
        total += count / n * problem.loss_of(constant, fitted).mean(axis=1)
    return total


def _counts(batch: SplitBatch) -> Array:
    return batch.training_counts().ravel()


def _with_omissions(counts: Array) -> Array:
    omits = counts.min(axis=1) == 0
    return counts if omits.all() else np.asarray(counts[omits])


def _omitting(counts: Array) -> SplitBatch:
    """The resamples that omit any rows, each tested on those."""
    counts = _with_omissions(counts)
    return SplitBatch(counts.shape[1], *_zeros_by_row(counts), counts)


@kernel
def _zeros_by_row(counts: Array) -> tuple[Array, Array]:
    places, starts = np.empty(counts.size + 1, np.int64), np.zeros(len(counts) + 1, np.int64)
    found = np.uint64(0)
    for resample in range(len(counts)):
        for i in range(counts.shape[1]):
            places[found] = i
            found += np.uint64(counts[resample, i] == 0)
        starts[resample + 1] = found
    return places[:found], starts


def _omitted_losses(batch: SplitBatch, problem: Problem) -> Array:
    """A linear smoother's cost is in its predictions. Other fits are worth sharing with the other kinds."""
    if problem.estimator.linear_smoother:
        return problem.losses(batch)
    losses = problem.losses(SplitBatch.testing_all(batch.training_counts()))
    return np.asarray(losses.take(batch.owners * batch.n + batch.test, axis=1))
