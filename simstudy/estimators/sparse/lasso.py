"""The lasso."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, falling
from simstudy.core.fit import Fit
from simstudy.estimators.linear.least_squares import residual_variance
from simstudy.estimators.sparse.kernels.lasso_path import lasso_path
from simstudy.estimators.sparse.penalised import Moments, PenalisedSolver


class _LassoSolver(PenalisedSolver):
    def solve(self, training: Moments, cross: Array, penalties: Array) -> Array:
        return lasso_path(*training[:4], cross, penalties)

    def df(self, coef: Array) -> Array:
        return np.asarray(np.count_nonzero(coef, axis=1) + 1.0)


@dataclass
class Lasso(Standalone):
    """The lasso: minimises RSS / (2n) + alpha |beta|_1, by following the exact path.

    Its df, the non-zero coefficients and the intercept, is unbiased under Gaussian noise (Zou, Hastie and
    Tibshirani 2007). Where the solution is not unique, earlier columns enter first.

    Args:
        alpha: The penalty, above 0. A list is a path, with one model for each value.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 5))
        >>> ss.estimators.Lasso(alpha=[10, 1.5, 0.1]).fit(X, 3 * X[:, 0] + X[:, 1]).df
        array([1., 2., 3.])
    """

    alpha: float | list[float] = 1.0
    standardize: bool = False

    path_setting = "alpha"
    flexibility = falling("alpha")

    def __post_init__(self) -> None:
        self.alpha = checks.path("alpha", self.alpha, checks.number, above=0)
        checks.flag("standardize", self.standardize)

    def train(self, data: Data, context: Context) -> Fit:
        fit: Fit = self.solver(data, context).full
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        group = np.arange(data.X.shape[1])
        return _LassoSolver(self, data, context, checks.listed(self.alpha), group, self.standardize)

    def noise_variance(self, data: Data) -> float:
        return residual_variance(data)
