"""From the losses of held-out rows to an estimate with its plain interval."""

from collections.abc import Iterable
from typing import get_args

import numpy as np

from simstudy import checks
from simstudy.core.data import Array
from simstudy.core.method import Aggregate
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch
from simstudy.jit import kernel
from simstudy.methods.shared.intervals import MeanInterval, mean_of_scores

_UNDEFINED = 'the metric is undefined in every split; if each has a single row, try aggregate="pooled"'


def check_aggregate(aggregate: Aggregate) -> None:
    if aggregate is not None:
        names, _ = get_args(Aggregate)
        checks.choice("aggregate", aggregate, get_args(names))


def held_out_once(problem: Problem, splits: SplitBatch, spread: MeanInterval, aggregate: Aggregate) -> Values:
    """`held_out` for one batch that tests no row twice, which needs no sorting by row."""
    if not problem.pointwise or aggregate == "per_split":
        return held_out(problem, [splits], spread, aggregate)
    losses = problem.losses(splits)
    values = spread.of_losses(problem, losses, splits.test)
    if problem.reporting.keep:
        record = _Record(problem)
        record.add(splits, losses)
        values |= record.kept()
    return values


def held_out(
    problem: Problem, batches: Iterable[SplitBatch], spread: MeanInterval, aggregate: Aggregate
) -> Values:
    """Pool the pointwise losses, or average the splits' scores, which is the default for a metric."""
    if aggregate == "per_split" or (aggregate is None and not problem.pointwise):
        pieces, tested = [], np.zeros(problem.n, dtype=bool)
        for batch in batches:
            pieces.append(problem.scores(batch))
            tested[batch.test] = True
        scores = np.concatenate(pieces, axis=1)
        values = over_splits(problem, scores) | spread.of_scores(problem, scores, np.flatnonzero(tested))
        return values | ({"fold_error": scores} if "fold_error" in problem.reporting.keep else {})
    if not problem.pointwise:
        return over_splits(problem, problem.pooled_score(list(batches))[:, None])
    record = _Record(problem)
    for batch in batches:
        record.add(batch, problem.losses(batch))
    by_row, rows = record.losses, np.flatnonzero(record.losses.counts)
    means = np.ascontiguousarray(by_row.means()[:, rows])
    means += (by_row.totals.sum(axis=1) / by_row.counts.sum() - means.mean(axis=1))[:, None]
    return spread.of_losses(problem, means, rows) | record.kept()


def over_splits(problem: Problem, scores: Array) -> Values:
    """The mean over the splits where the score is defined, and for a metric the number of the others."""
    if problem.pointwise:
        return {"estimate": scores.mean(axis=1)}
    estimate, _, df = mean_of_scores(problem, scores)
    problem.exclude(df < 0, _UNDEFINED)
    return {"estimate": estimate, "undefined_splits": scores.shape[1] - 1 - df}


class RowMeans:
    """Running means by row, over the splits that test it."""

    def __init__(self, n: int) -> None:
        self.counts, self.totals = np.zeros(n), np.zeros((0, n))

    def add(self, rows: Array, values: Array) -> None:
        if not len(self.totals):
            self.totals = np.zeros((len(values), len(self.counts)))
        _add_by_row(self.totals, self.counts, rows, values)

    def means(self) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.totals / self.counts)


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
def _add_by_row(totals: Array, counts: Array, rows: Array, values: Array) -> None:
    for row in rows:
        counts[row] += 1
    for model in range(len(values)):
        for i in range(len(rows)):
            totals[model, np.uint64(rows[i])] += values[model, i]
