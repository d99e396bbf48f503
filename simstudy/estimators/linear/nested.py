"""Nested linear models: least squares on the first few inputs, or the first few lags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, rising
from simstudy.core.fit import Fit
from simstudy.core.result import Result, undefined
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable
from simstudy.estimators.linear.least_squares import LeastSquaresFit, residual_variance
from simstudy.kernels.cholesky import invert


class NestedFit(LeastSquaresFit):
    """Least squares on the first `size` columns, for each of `sizes`. One beyond the columns gives NaN."""

    def __init__(self, X: Array, y: Array, sizes: Sequence[int], intercept: bool = True) -> None:
        p, models = X.shape[1], len(sizes)
        self.defined = [model for model, size in enumerate(sizes) if size <= p]
        self.incidents = undefined(
            np.array(sizes) > p, f"the model needs more than the {p} inputs that there are"
        )
        if not self.defined:
            raise NotApplicable(f"the smallest model needs {min(sizes)} inputs, but there are {p}")
        self.sizes = np.array(sizes)[self.defined]
        self.X, self.y, self.first = X, y, int(intercept)
        self.center, self.level, self.coef = np.zeros(p), np.full(models, np.nan), np.zeros((models, p))
        self.support = np.arange(p) < np.array(sizes)[:, None]
        self.df = np.full(models, np.nan)
        self.largest = self._on_first(self.sizes.max())
        self.center[: self.sizes.max()] = self.largest.center
        #: One fit per model where the largest is too ill-conditioned to hold the others.
        self.separate: list[LeastSquaresFit] = []
        if self.largest.shrinkage is None and len(self.sizes) > 1:
            self._read_off()
            return
        for model, size in zip(self.defined, self.sizes, strict=True):
            fit = self.largest if size == self.sizes.max() else self._on_first(size)
            assert fit.df is not None
            self.level[model], self.coef[model, :size], self.df[model] = fit.level[0], fit.coef[0], fit.df[0]
            self.separate.append(fit)

    def _on_first(self, size: int) -> LeastSquaresFit:
        return LeastSquaresFit(np.array(self.X[:, :size]), self.y, [0.0], bool(self.first))

    def _read_off(self) -> None:
        """A Cholesky basis is nested: its leading columns span the leading inputs."""
        assert self.df is not None
        basis, width = self.largest.basis[:, self.first :], self.sizes.max()
        effects = (self.y - self.largest.level[0]) @ basis
        #: Models by basis vectors: the effects that each model leaves out.
        self.omitted = effects * (np.arange(width) >= self.sizes[:, None])
        inverse = invert((self.X[:, :width] - self.largest.center).T @ basis)
        self.coef[self.defined, :width] = (effects - self.omitted) @ inverse
        self.level[self.defined], self.df[self.defined] = self.largest.level[0], self.sizes + self.first

    def parts(self) -> Sequence[LeastSquaresFit]:
        if self.separate:
            return self.separate
        residuals = self.largest.residuals + self.omitted @ self.largest.basis[:, self.first :].T
        return [
            _Leading(self.largest, size + self.first, residual)
            for size, residual in zip(self.sizes.tolist(), residuals, strict=True)
        ]

    def held_out(self, splits: SplitBatch) -> tuple[Array, Sequence[int]]:
        means, broken = np.full((len(self.level), len(splits.test)), np.nan), set[int]()
        for model, part in zip(self.defined, self.parts(), strict=True):
            means[model], inaccurate = part.held_out(splits)
            broken.update(inaccurate)
        return means, sorted(broken.union(self._nearly_singular(splits)))

    def _nearly_singular(self, splits: SplitBatch) -> Sequence[int]:
        """The splits on which the largest model has a direction that the training rows hardly determine.

        Stretching the basis lowers the eigenvalues of every split's system by about `margin`, and its
        factorisation then fails if one was smaller. This also catches a polynomial that interpolates.
        """
        width, margin = self.largest.basis.shape[1], max(1e-6, 1e9 * self.largest.error)
        stretched = _Leading(self.largest, width, self.largest.residuals[0])
        stretched.shrinkage = np.full((1, width), 1 + margin)
        return stretched.held_out(splits)[1]

    def smooth(self, responses: Array) -> Array:
        means = np.full((len(self.level), *responses.shape), np.nan)
        for model, part in zip(self.defined, self.parts(), strict=True):
            means[model] = part.smooth(responses)
        return means

    def noise_variance(self) -> float:
        return self.largest.noise_variance()


class _Leading(LeastSquaresFit):
    """The factorisation of a fit on the first `width` vectors of another's basis."""

    def __init__(self, whole: LeastSquaresFit, width: int, residual: Array) -> None:
        self.whole, self.width, self.residuals = whole, width, residual[None]
        self.y, self.error = whole.y, whole.error

    @property
    def basis(self) -> Array:  # type: ignore[override]
        # Copied on use, so that a long path never holds all its bases at once.
        return np.ascontiguousarray(self.whole.basis[:, : self.width])


class NestedSolver(Solver):
    @property
    def linear(self) -> NestedFit:
        assert isinstance(self.full, NestedFit)
        return self.full

    def means(self, splits: SplitBatch) -> Result:
        means, broken = self.linear.held_out(splits)
        return Result(means, self.repair(means, splits, broken).incidents + self.linear.incidents)

    def means_for(self, responses: Array) -> Result:
        return Result(self.linear.smooth(responses), self.linear.incidents)


class _Nested(Standalone):
    intercept: bool

    linear_smoother = least_squares = True

    def __post_init__(self) -> None:
        key = str(self.path_setting)
        if getattr(self, key) is not None:
            setattr(self, key, checks.path(key, getattr(self, key), checks.whole))
        checks.flag("intercept", self.intercept)

    def path(self, p: int) -> Sequence[int] | None:
        return list(range(p + 1)) if getattr(self, str(self.path_setting)) is None else super().path(p)

    def train(self, data: Data, context: Context) -> Fit:
        sizes = self.path(data.X.shape[1]) or [getattr(self, str(self.path_setting))]
        return NestedFit(data.X, data.y, sizes, self.intercept)

    def solver(self, data: Data, context: Context) -> Solver:
        return NestedSolver(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return residual_variance(data, self.intercept)


@dataclass
class FirstColumns(_Nested):
    """Nested linear models: `OLS` on the first few inputs.

    Args:
        size: How many inputs to use. A list is a path, with one model for each value. None is the path
            from 0 to all inputs.
        intercept: Whether to fit an intercept.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 3))
        >>> ss.estimators.FirstColumns().fit(X, X[:, 0]).df
        array([1., 2., 3., 4.])
    """

    size: int | list[int] | None = None
    intercept: bool = True

    path_setting = "size"
    flexibility = rising("size")


@dataclass
class AR(_Nested):
    """An autoregression, fitted by least squares.

    The inputs are the lags of the response, most recent first. All orders are therefore fitted to one
    sample, and their criteria can be compared.

    Args:
        order: How many lags to use. A list is a path, with one model for each value. None is the path
            from 0 to all lags.
        intercept: Whether to fit an intercept.

    Example:
        >>> series = np.array([1, 1, 2, 3, 5, 8, 13])
        >>> lags = np.column_stack([series[1:-1], series[:-2]])
        >>> ss.estimators.AR(order=2).fit(lags, series[2:]).predict([[13, 8]]).round(2)
        array([21.])
    """

    order: int | list[int] | None = None
    intercept: bool = True

    path_setting = "order"
    flexibility = rising("order")
