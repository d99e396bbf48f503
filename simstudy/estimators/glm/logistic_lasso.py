"""Logistic regression with a lasso or elastic-net penalty."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit, LogitFit
from simstudy.estimators.glm.classes import log_odds
from simstudy.estimators.glm.kernels.families import BINOMIAL, OneScore, one_score
from simstudy.estimators.glm.multinomial import of_present_classes, solver_for_classes
from simstudy.estimators.glm.regression import RegressionFit
from simstudy.estimators.penalties import Alpha, Penalised


class BinomialFit(RegressionFit, LogitFit):
    def family(self, y: Array) -> OneScore:
        return one_score(BINOMIAL, y)

    def null_levels(self, y: Array, counts: Array) -> tuple[Array, Array]:
        share = counts @ y / np.maximum(counts.sum(axis=1), 1)
        return log_odds(share)[:, None], (share == 0) | (share == 1)

    def means_of(self, scores: Array) -> Array:
        from scipy.special import expit

        return np.asarray(expit(scores))


@dataclass
class LogisticLasso(Penalised):
    """The logistic lasso and elastic net, for any number of classes, as in glmnet.

    It minimises the mean log loss plus alpha (l1_ratio |beta|_1 + (1 - l1_ratio) |beta|^2 / 2).
    One class is predicted with certainty, and counted in `separated_fits`.

    Args:
        alpha: The penalty, above 0, which is glmnet's lambda. A list is a path, with one model for each
            value, and "auto" is a path from the data.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units.
        l1_ratio: The lasso's share of the penalty, from 0 to 1, which is glmnet's alpha.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 5))
        >>> np.flatnonzero(ss.estimators.LogisticLasso(alpha=0.2).fit(X, X[:, 3] > 0).coef_)
        array([3])
    """

    alpha: Alpha = 0.01
    standardize: bool = False
    l1_ratio: float = 1.0

    responses, offers = frozenset({"classes"}), frozenset({"probability"})
    revision = 2

    def __post_init__(self) -> None:
        self.check_penalty(above=0)

    def train(self, data: Data, context: Context) -> Fit:
        return of_present_classes(data, self.penalty, None, lambda two: BinomialFit(two, self.penalty))

    def solver(self, data: Data, context: Context) -> Solver:
        return solver_for_classes(self, data, context)
