"""What the methods that choose by cross-validation share."""

import numpy as np

from simstudy.core.data import Array
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable
from simstudy.methods.shared.intervals import MeanInterval


class FoldScores:
    """All models' results on some folds, and the model that is best over all of them.

    Attributes:
        losses: Models by tested rows; None for a metric.
        by_fold, means: Models by folds, and each model's estimate.
        choice: The index of the best model.
    """

    def __init__(self, problem: Problem, folds: SplitBatch) -> None:
        self.problem, self.folds = problem, folds
        self.losses = problem.losses(folds) if problem.pointwise else None
        self.by_fold = problem.scores(folds) if self.losses is None else folds.means(self.losses)
        gaps = [model for model, reason in problem.incidents.reasons.items() if reason.status]
        self.by_fold[gaps] = np.nan
        self.means = self.mean_of(self.by_fold, np.ones(len(folds), dtype=bool))
        if np.isnan(self.means).all():
            raise NotApplicable(f"{problem.loss.name} is undefined for every model")
        self.choice = int(problem.best(self.means))

    @property
    def pick(self) -> Values:
        if self.losses is not None:
            return {"choice": self.choice}
        return {"choice": self.choice, "undefined_splits": np.isnan(self.by_fold[self.choice]).sum()}

    def mean_of(self, scores: Array, among: Array) -> Array:
        """Over some folds: pooled for a pointwise loss, and for a metric over those where it is defined."""
        scores, sizes = scores[:, among], self.folds.sizes[among]
        if self.losses is not None:
            return np.asarray(scores @ sizes / sizes.sum())
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(scores, axis=1) / (~np.isnan(scores)).sum(axis=1))

    def under(self, picks: Array, spread: MeanInterval) -> Values:
        """The estimate and interval when each of the last folds is scored by its own pick."""
        first = len(self.folds) - len(picks)
        positions = np.arange(self.folds.starts[first], len(self.folds.test))
        rows = self.folds.test[positions]
        if self.losses is None:
            scores = self.by_fold[picks, np.arange(first, len(self.folds))]
            return spread.of_scores(self.problem, scores[None], rows)
        losses = self.losses[np.repeat(picks, self.folds.sizes[first:]), positions]
        return spread.of_losses(self.problem, losses[None], rows)
