"""Ordinary least squares and ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit, LinearFit
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable
from simstudy.estimators.linear.kernels.downdate import downdate
from simstudy.estimators.linear.kernels.standardised_ridge import standardised_ridge
from simstudy.estimators.penalties import FITTED_ALPHA, Alpha, Penalised
from simstudy.kernels.orthogonal import centred, spectrum, whiten
from simstudy.kernels.products import row_products
from simstudy.kernels.scaling import Scaling

_NO_MATRIX = np.empty((0, 0))
_FEW_ROWS = 128


class LeastSquaresFit(LinearFit):
    """Ridge fits for each penalty in `alphas`, with the factorisation that gives those for any split.

    Model m has the hat matrix `basis @ diag(shrinkage[m]) @ basis.T`; no shrinkage stands for ones.
    """

    shrinkage: Array | None = None
    #: That matrix itself, for a single model and few rows.
    hat = _NO_MATRIX
    #: Where the fit nearly interpolates, I - H is proportional to `basis @ diag(complement[m]) @ basis.T`.
    complement: Array | None = None

    def __init__(self, X: Array, y: Array, alphas: list[float], intercept: bool = True) -> None:
        self.y = y
        n, p = X.shape
        if len(alphas) > 1 or not 0 < p + intercept < n or not self._by_cholesky(X, alphas[0], intercept):
            self._by_spectrum(X, np.array(alphas)[:, None], intercept)

    def _by_cholesky(self, X: Array, alpha: float, intercept: bool) -> bool:
        self.basis, self.residuals, self.center, coef, self.error = whiten(X, self.y, alpha, intercept)
        if len(X) <= _FEW_ROWS:
            self.hat = row_products(self.basis)
        self.level, self.coef = (coef[:, 0], coef[:, 1:]) if intercept else (np.zeros(1), coef)
        self.df = np.array([np.vdot(self.basis, self.basis) if alpha else float(coef.shape[1])])
        return self.error < np.inf

    def _by_spectrum(self, X: Array, alphas: Array, intercept: bool) -> None:
        n, first = len(X), int(intercept)
        (left, values, right, self.error), self.center = spectrum(X, intercept)
        self.level = np.full(len(alphas), self.y.mean() if intercept else 0.0)
        effects = (self.y - self.level[0]) @ left
        inverse = 1 / (values**2 + alphas)
        self.coef = (inverse * values * effects) @ right
        self.residuals = self.y - self.level[0] - (inverse * values**2 * effects) @ left.T
        self.basis = np.ascontiguousarray(np.hstack([np.full((n, first), n**-0.5), left]))
        self.shrinkage = np.hstack([np.ones((len(alphas), first)), inverse * values**2])
        self.df = self.shrinkage.sum(axis=1)
        if len(values) + first == n > 1:
            self.complement = np.hstack(
                [np.zeros((len(alphas), first)), inverse / inverse.max(axis=1)[:, None]]
            )

    def held_out(self, splits: SplitBatch) -> tuple[Array, Sequence[int]]:
        """Predictions for a batch, and the splits for which they are not accurate."""
        complement = self.complement is not None and splits.counts is None
        weights = self.complement if complement else self.shrinkage
        means, broken = np.empty((len(self.residuals), len(splits.test))), 0
        # Dividing by a smaller eigenvalue would raise the error of the basis above 1e-9.
        floor = 1e9 * self.error if self.error > 1e-15 else 1e-6
        batch = self.y, splits.test, splits.starts, splits.given_counts, complement, floor
        if weights is None:
            broken = downdate(self.basis, self.hat, self.residuals[0], *batch, means)
        else:
            for model, weight in enumerate(weights):
                Q = self.basis * np.sqrt(weight)
                residual = Q @ ((self.y - self.level[0]) @ Q) if complement else self.residuals[model]
                broken += downdate(Q, _NO_MATRIX, residual, *batch, means[model : model + 1])
        if not broken:
            return means, ()
        return means, np.flatnonzero(np.isnan(means[:, splits.starts[:-1]]).any(axis=0)).tolist()

    def smooth(self, responses: Array) -> Array:
        """The hat matrix of each model applied to each response."""
        effects = (responses @ self.basis)[None]
        return np.asarray(
            (effects if self.shrinkage is None else effects * self.shrinkage[:, None]) @ self.basis.T
        )

    def noise_variance(self) -> float:
        assert self.df is not None
        spare = len(self.y) - self.df[0]
        if spare < 0.5:
            raise NotApplicable("the unpenalised fit leaves no residual degrees of freedom: set sigma2")
        return float(self.residuals[0] @ self.residuals[0] / spare)


class LeastSquaresSolver(Solver):
    """For any estimator whose fit is a `LeastSquaresFit` on inputs that do not depend on the split."""

    full: LeastSquaresFit

    def means(self, splits: SplitBatch) -> Result:
        means, broken = self.full.held_out(splits)
        return self.repair(means, splits, broken) if broken else Result(means)

    def means_for(self, responses: Array) -> Result:
        return Result(self.full.smooth(responses))


class _StandardisedSolver(LeastSquaresSolver):
    """A new response leaves the standardisation as it is, but a split does not."""

    estimator: "Ridge"

    @cached_property
    def _moments(self) -> tuple[Array, Array, Array, Array]:
        table = np.column_stack([self.data.X, self.data.y])
        Z, origin = centred(table, True)
        gram = Z[:, 1:].T @ Z[:, 1:] if table.shape[1] < len(table) else _NO_MATRIX
        return table, origin, gram, Z[:, 1:].sum(axis=0)

    def means(self, splits: SplitBatch) -> Result:
        alphas, intercept = np.array(checks.listed(self.estimator.alpha)), bool(self.estimator.intercept)
        batch = splits.test, splits.starts, splits.given_counts
        means = standardised_ridge(*self._moments, alphas, intercept, *batch)
        return self.repair(means, splits, np.flatnonzero(np.isnan(splits.means(means)).any(axis=0)))


def _fit(data: Data, alphas: list[float], intercept: bool) -> LinearFit:
    """With `sample_weight` it has no `df`, as the in-sample corrections take the rows to be alike."""
    if (weights := data.columns.get("sample_weight")) is None:
        return LeastSquaresFit(data.X, data.y, alphas, intercept)
    table = np.column_stack([data.X, data.y])
    center = np.average(table, axis=0, weights=weights) if intercept else np.zeros(table.shape[1])
    scaled = (table - center) * np.sqrt(weights, dtype=float)[:, None]
    coef = LeastSquaresFit(scaled[:, :-1].copy(), scaled[:, -1].copy(), alphas, False).coef
    return LinearFit(center[:-1], np.full(len(alphas), center[-1]), coef)


def residual_variance(data: Data, intercept: bool = True) -> float:
    """The unbiased estimate of sigma^2 from least squares on all inputs."""
    return LeastSquaresFit(data.X, data.y, [0.0], intercept).noise_variance()


@dataclass
class OLS(Standalone):
    """Ordinary least squares.

    If the inputs are collinear it takes the solution of smallest norm, as scikit-learn does.

    Args:
        columns: The inputs to use, numbered from 0. None is all of them, and `[]` the mean alone.
        intercept: Whether to fit an intercept.

    Example:
        >>> ols = ss.estimators.OLS().fit([[0], [1], [2]], [1, 3, 5])
        >>> ols.predict([[10]]).round(2)
        array([21.])
    """

    columns: list[int] | None = None
    intercept: bool = True

    columns_used = frozenset({"sample_weight"})
    linear_smoother = least_squares = True

    def __post_init__(self) -> None:
        checks.flag("intercept", self.intercept)
        self.columns = checks.columns("columns", self.columns)

    def train(self, data: Data, context: Context) -> Fit:
        if self.columns is None:
            return _fit(data, [0.0], self.intercept)
        return _fit(data.select(self.columns), [0.0], self.intercept).widen(self.columns, data.X.shape[1])

    def solver(self, data: Data, context: Context) -> Solver:
        return (Solver if "sample_weight" in data.columns else LeastSquaresSolver)(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return residual_variance(data, self.intercept)


@dataclass
class Ridge(Penalised):
    """Ridge regression: minimises RSS + alpha |beta|^2.

    Args:
        alpha: The penalty, at least 0. A list is a path, with one model for each value, and "auto" is a path
            from the data.
        intercept: Whether to fit an intercept, which is not penalised.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units. Inputs are centred even without an intercept.

    Example:
        >>> X, y = [[0], [1000], [2000]], [1, 3, 5]
        >>> ss.estimators.Ridge(alpha=[0, 3], standardize=True).fit(X, y).coef_.round(4)
        array([[0.002, 0.001]])
    """

    alpha: Alpha = 1.0
    intercept: bool = True
    standardize: bool = False

    l1_ratio = 0.0
    columns_used = frozenset({"sample_weight"})
    linear_smoother = True

    def __post_init__(self) -> None:
        self.check_penalty(least=0)
        checks.flag("intercept", self.intercept)

    def train(self, data: Data, context: Context) -> Fit:
        if not self.standardize:
            return self._unscaled(data)
        weights = data.columns.get("sample_weight")
        scaling = Scaling.of(data.X, weights)
        Z = scaling(data.X)
        # Without an intercept, what the rounding of a large mean leaves could pass for a direction.
        shift = np.average(Z, axis=0, weights=weights)
        fit = self._unscaled(data.changed(inputs=Z - shift))
        fit.level = fit.intercept - fit.coef @ shift
        fit.center, fit.coef = scaling.center, fit.coef * scaling.factor
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        if "sample_weight" in data.columns or self.alpha == "auto":
            return Solver(self, data, context)
        return (_StandardisedSolver if self.standardize else LeastSquaresSolver)(self, data, context)

    def noise_variance(self, data: Data) -> float:
        if self.standardize and not self.intercept:  # centring then changes what the inputs span
            Z = Scaling.of(data.X)(data.X)
            data = data.changed(inputs=Z - Z.mean(axis=0))
        return residual_variance(data, self.intercept)

    def _unscaled(self, data: Data) -> LinearFit:
        if self.alpha != "auto":
            return _fit(data, checks.listed(self.alpha), self.intercept)
        weights = data.columns.get("sample_weight", np.ones(len(data)))
        squares = weights @ np.square(data.X - self.intercept * np.average(data.X, axis=0, weights=weights))
        alphas = self.penalty.values * self.penalty.largest(np.zeros(()), squares.sum())
        fit = _fit(data, alphas.tolist(), self.intercept)
        fit.records = {FITTED_ALPHA: alphas}
        return fit
