"""The lasso."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit
from simstudy.estimators.linear.least_squares import residual_variance
from simstudy.estimators.penalties import Alpha, Penalised
from simstudy.estimators.sparse.kernels.lasso_path import lasso_path
from simstudy.estimators.sparse.penalised import Moments, PenalisedSolver


class LassoSolver(PenalisedSolver):
    def solve(self, training: Moments, cross: Array, penalties: Array) -> Array:
        return lasso_path(*training[:4], cross, penalties)

    def df(self, coef: Array, penalties: Array) -> Array:
        return np.asarray(np.count_nonzero(coef, axis=1) + 1.0)


@dataclass
class Lasso(Penalised):
    """The lasso: minimises RSS / (2n) + alpha |beta|_1, by following the exact path.

    Its df, the non-zero coefficients and the intercept, is unbiased under Gaussian noise (Zou, Hastie and
    Tibshirani 2007). Where the solution is not unique, earlier columns enter first.

    Args:
        alpha: The penalty, above 0. A list is a path, with one model for each value, and "auto" is a path
            from the data.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 5))
        >>> ss.estimators.Lasso(alpha=[10, 1.5, 0.1]).fit(X, 3 * X[:, 0] + X[:, 1]).df
        array([1., 2., 3.])
    """

    alpha: Alpha = 1.0
    standardize: bool = False

    l1_ratio = 1.0

    def __post_init__(self) -> None:
        self.check_penalty(above=0)

    def train(self, data: Data, context: Context) -> Fit:
        fit: Fit = self.solver(data, context).full
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        return LassoSolver(self, data, context, self.penalty, np.arange(data.X.shape[1]))

    def noise_variance(self, data: Data) -> float:
        return residual_variance(data)
