"""The classifier that ignores its inputs."""

from dataclasses import dataclass

import numpy as np

from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit, LogitFit
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch
from simstudy.estimators.glm.classes import as_means, class_sizes, log_odds


class _SharesFit(Fit):
    def __init__(self, shares: Array) -> None:
        self.shares = shares

    def predict(self, X: Array) -> Array:
        return np.tile(self.shares, (1, len(X), 1))


class _MajoritySolver(Solver):
    def means(self, splits: SplitBatch) -> Result:
        sizes = class_sizes(self.data.y.astype(np.int64), self.data.response.classes, splits)
        return Result(np.repeat(as_means(sizes / sizes.sum(axis=1, keepdims=True)), splits.sizes, axis=1))

    def means_for(self, responses: Array) -> Result | None:
        if self.data.response.classes > 2:
            return None
        return Result(np.repeat(responses.mean(axis=1)[None, :, None], len(self.data), axis=2))


@dataclass
class Majority(Standalone):
    """The classifier that ignores its inputs. It has no settings.

    It predicts the training set's class shares, and so its commonest class; a tie goes to the lowest.

    Example:
        >>> ss.estimators.Majority().fit([1, 2, 3, 4], ["a", "b", "b", "b"]).predict_proba([9])
        array([[0.25, 0.75]])
    """

    responses, offers = frozenset({"classes"}), frozenset({"probability"})

    def train(self, data: Data, context: Context) -> Fit:
        shares = np.bincount(data.y.astype(np.int64), minlength=data.response.classes) / len(data)
        p = data.X.shape[1]
        fit: Fit
        if len(shares) == 2:
            fit = LogitFit(np.zeros(p), np.array([log_odds(shares[1])]), np.zeros((1, p)))
        else:
            fit = _SharesFit(shares)
        fit.df, fit.support = np.array([len(shares) - 1.0]), np.zeros((1, p), dtype=bool)
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        return _MajoritySolver(self, data, context)
