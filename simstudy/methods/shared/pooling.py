"""From the losses of held-out rows to an estimate with its plain interval."""

from collections.abc import Iterable
from typing import Any, get_args

import numpy as np

from simstudy import checks
from simstudy.core.clusters import mean_by_cluster
from simstudy.core.data import Array
from simstudy.core.method import Aggregate
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch
from simstudy.jit import kernel

_UNDEFINED = 'the metric is undefined in every split; if each has a single row, try aggregate="pooled"'


def check_aggregate(aggregate: Aggregate) -> None:
    if aggregate is not None:
        names, _ = get_args(Aggregate)
        checks.choice("aggregate", aggregate, get_args(names))


def interval(problem: Problem, estimate: Array, se: Array, df: float | Array | None = None) -> Values:
    """Normal bounds, or Student's on `df` degrees of freedom; for a comparison, also the p-value."""
    if df is None and not problem.paired:
        return _bounds(estimate, se, problem.reporting.z)
    from scipy.special import stdtr, stdtrit

    freedom = np.inf if df is None else df
    quantile = problem.reporting.z if df is None else np.asarray(stdtrit(df, 0.5 + problem.level / 2))
    values = _bounds(estimate, se, quantile)
    if problem.paired:
        with np.errstate(all="ignore"):
            statistic = np.where((estimate == 0) & (se == 0), 0, np.abs(estimate) / se)
        values["p_value"] = 2 * stdtr(freedom, -statistic)
    return values


def _bounds(estimate: Array, se: Array, quantile: float | Array) -> Values:
    half = quantile * se
    return {"estimate": estimate, "se": se, "lower": estimate - half, "upper": estimate + half}


def mean_interval(problem: Problem, losses: Array, clusters: Array | None = None) -> Values:
    """The mean of one loss per row. With `clusters`, its standard error treats those as the observations."""
    if clusters is None:
        # Plain numbers cost a cheap replicate much less than arrays of one.
        estimate, se = _mean_and_se(losses, 0) if len(losses) == 1 else _means_and_ses(losses)
        return (
            interval(problem, estimate, se) if problem.paired else _bounds(estimate, se, problem.reporting.z)
        )
    estimate, se, count = mean_by_cluster(losses, clusters)
    return interval(problem, estimate, se, count - 1)


def held_out_once(
    problem: Problem, splits: SplitBatch, clusters: Array | None, aggregate: Aggregate
) -> Values:
    """`held_out` for one batch that tests no row twice, which needs no sorting by row."""
    if not problem.pointwise or aggregate == "per_split":
        return held_out(problem, [splits], clusters, aggregate)
    losses = problem.losses(splits)
    values = mean_interval(problem, losses, None if clusters is None else clusters[splits.test])
    if problem.reporting.keep:
        record = _Record(problem)
        record.add(splits, losses)
        values |= record.kept()
    return values


def held_out(
    problem: Problem, batches: Iterable[SplitBatch], clusters: Array | None, aggregate: Aggregate
) -> Values:
    """Pool the pointwise losses, or average the splits' scores, which is the default for a metric."""
    if aggregate == "per_split" or (aggregate is None and not problem.pointwise):
        scores = np.concatenate([problem.scores(batch) for batch in batches], axis=1)
        return over_splits(problem, scores) | (
            {"fold_error": scores} if "fold_error" in problem.reporting.keep else {}
        )
    if not problem.pointwise:
        return over_splits(problem, problem.pooled_score(list(batches))[:, None], spread=False)
    record = _Record(problem)
    for batch in batches:
        record.add(batch, problem.losses(batch))
    by_row = record.losses
    pooled = by_row.totals.sum(axis=1) / by_row.counts.sum()
    return by_row.interval(problem, clusters, pooled) | record.kept()


def over_splits(problem: Problem, scores: Array, spread: bool = True) -> Values:
    """The mean over the splits where the score is defined, with the t interval of independent scores."""
    defined = ~np.isnan(scores) if not problem.pointwise else np.ones(scores.shape, dtype=bool)
    count = defined.sum(axis=1)
    problem.exclude(count == 0, _UNDEFINED)
    with np.errstate(all="ignore"):
        estimate = np.sum(scores, axis=1, where=defined) / count
        se = np.sqrt(np.sum((scores - estimate[:, None]) ** 2, axis=1, where=defined) / (count - 1) / count)
    values = interval(problem, estimate, se, count - 1) if spread else {"estimate": estimate}
    return values if problem.pointwise else values | {"undefined_splits": scores.shape[1] - count}


class RowMeans:
    """Running means by row, over the splits that test it."""

    def __init__(self, n: int) -> None:
        self.counts, self.totals = np.zeros(n), np.zeros((0, n))

    def add(self, rows: Array, values: Array, weights: Array | None = None) -> None:
        if not len(self.totals):
            self.totals = np.zeros((len(values), len(self.counts)))
        _add_by_row(
            self.totals, self.counts, rows, values, np.ones(len(rows)) if weights is None else weights
        )

    def means(self) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.totals / self.counts)

    def interval(self, problem: Problem, clusters: Array | None, center: Array | None = None) -> Values:
        """The plain interval of the tested rows' means, around their mean or around `center`."""
        tested = np.flatnonzero(self.counts)
        means = np.ascontiguousarray(self.means()[:, tested])
        if center is not None:
            means += (center - means.mean(axis=1))[:, None]
        return mean_interval(problem, means, None if clusters is None else clusters[tested])


class _Record:
    """The losses by row, and whatever else `keep` lists."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.keep = problem, problem.reporting.keep
        self.losses, self.predictions = RowMeans(problem.n), RowMeans(problem.n)
        self.fold_errors: list[Array] = []

    def add(self, splits: SplitBatch, losses: Array) -> None:
        self.losses.add(splits.test, losses)
        if "fold_error" in self.keep:
            self.fold_errors.append(splits.means(losses))
        if "prediction" in self.keep and not self.problem.paired:
            output = self.problem.output
            with self.problem.revisiting():
                predictions = self.problem.predictions(splits, "mean" if output == "density" else output)
            if predictions.ndim == 2 and not np.iscomplexobj(predictions):
                self.predictions.add(splits.test, predictions)

    def kept(self) -> Values:
        values = {"losses": self.losses.means()} if "losses" in self.keep else {}
        if self.fold_errors:
            values["fold_error"] = np.concatenate(self.fold_errors, axis=1)
        if len(self.predictions.totals):
            values["prediction"] = self.predictions.means()
        return values


@kernel
def _add_by_row(totals: Array, counts: Array, rows: Array, values: Array, weights: Array) -> None:
    for i, row in enumerate(rows):
        counts[row] += weights[i]
    for model in range(len(values)):
        for i, row in enumerate(rows):
            totals[model, np.uint64(row)] += weights[i] * values[model, i]


@kernel
def _mean_and_se(losses: Array, model: int) -> tuple[Any, Any]:
    n, total, squares = losses.shape[1], 0.0, 0.0
    for i in range(n):
        total += losses[model, i]
    for i in range(n):
        squares += (losses[model, i] - total / n) ** 2
    return total / n, np.sqrt(squares / (n - 1.0) / n)


@kernel
def _means_and_ses(losses: Array) -> tuple[Array, Array]:
    means, ses = np.empty(len(losses)), np.empty(len(losses))
    for model in range(len(losses)):
        means[model], ses[model] = _mean_and_se(losses, model)
    return means, ses
