"""Poisson regression with the log link."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit, LinearFit
from simstudy.errors import NotApplicable
from simstudy.estimators.glm.classes import CERTAIN
from simstudy.estimators.glm.kernels.families import POISSON, OneScore, one_score
from simstudy.estimators.glm.regression import RegressionFit
from simstudy.estimators.glm.reweighting import ReweightingSolver
from simstudy.estimators.penalties import Alpha, Penalised


class LogLinearFit(LinearFit):
    """A linear score that is the log of the mean."""

    gaussian = False

    def means_of(self, scores: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(scores))

    def predict(self, X: Array) -> Array:
        return self.means_of(self.score(X))


class _PoissonFit(RegressionFit, LogLinearFit):
    means_of = LogLinearFit.means_of

    def family(self, y: Array) -> OneScore:
        if (y < 0).any():
            raise NotApplicable(f"Poisson regression needs a response of 0 or more, and this has {y.min():g}")
        return one_score(POISSON, y)

    def null_levels(self, y: Array, counts: Array) -> tuple[Array, Array]:
        level = np.log(counts @ y / counts.sum(axis=1))
        return np.where(np.isfinite(level), level, -CERTAIN)[:, None], ~np.isfinite(level)


@dataclass
class Poisson(Penalised):
    """Poisson regression with the log link, plain or with an elastic-net penalty, as in glmnet.

    It minimises the mean log loss plus alpha (l1_ratio |beta|_1 + (1 - l1_ratio) |beta|^2 / 2).
    A training set without a maximum likelihood is treated as `Logistic` treats a separated one.

    Args:
        alpha: The penalty, at least 0. A list is a path, with one model for each value, and "auto" is a path
            from the data.
        l1_ratio: The lasso's share of the penalty, from 0 to 1.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units.
        columns: The inputs to use, numbered from 0. None is all of them, and `[]` the mean alone.

    Example:
        >>> ss.estimators.Poisson().fit([0, 0, 1, 1], [1, 3, 4, 8]).predict([0, 1]).round(2)
        array([2., 6.])
    """

    alpha: Alpha = 0.0
    l1_ratio: float = 0.0
    standardize: bool = False
    columns: list[int] | None = None

    responses, offers = frozenset({"numeric", "counts"}), frozenset[str]()

    def __post_init__(self) -> None:
        self.check_penalty(least=0)
        self.columns = checks.columns("columns", self.columns)

    def train(self, data: Data, context: Context) -> Fit:
        return _PoissonFit.on(data, self.penalty, self.columns)

    def solver(self, data: Data, context: Context) -> Solver:
        return ReweightingSolver(self, data, context)
