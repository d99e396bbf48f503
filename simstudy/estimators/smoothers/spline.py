"""The cubic smoothing spline."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, falling
from simstudy.core.fit import Fit
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable
from simstudy.estimators.differences import difference_variance
from simstudy.estimators.smoothers.kernels import spline
from simstudy.kernels.scaling import Scaling, training_factors


class SplineFit(Fit):
    """The value, less `level`, and the slope of each spline at the distinct inputs `knots`."""

    def __init__(self, data: Data, alphas: Array) -> None:
        self.knots, knot = _knots(data)
        self.level = data.y.mean()
        values, slopes, self.df = spline.smooth(self.knots, knot, data.y[None] - self.level, alphas)
        self.values, self.slopes = values.reshape(len(alphas), -1), slopes.reshape(len(alphas), -1)

    def predict(self, X: Array) -> Array:
        x = X[:, 0].copy()
        means = spline.evaluate(self.knots, self.values, self.slopes, x, self.knots.searchsorted(x, "right"))
        means += self.level
        return means


class _SplineSolver(Solver):
    estimator: "SmoothingSpline"

    def __init__(self, estimator: "SmoothingSpline", data: Data, context: Context) -> None:
        super().__init__(estimator, data, context)
        self.alphas = np.array(checks.listed(estimator.alpha))

    def means(self, splits: SplitBatch) -> Result:
        y, level = self.data.y, self.data.y.mean()
        knots, units = _knots(self.data), np.empty(0)
        if self.estimator.standardize:
            counts = (chunk.training_counts() for chunk in splits.chunks(splits.n))
            units = np.concatenate([_units(training_factors(self.data.X, each)) for each in counts])
        batch = splits.test, splits.starts, splits.given_counts
        means = spline.held_out(*knots, y - level, self.alphas, units, *batch)
        means += level
        # A split without training rows gives NaN, and refitting it says why.
        return self.repair(means, splits, np.flatnonzero(np.isnan(splits.means(means[0]))))

    def means_for(self, responses: Array) -> Result:
        knots, knot = _knots(self.data)
        alphas = self.estimator.penalties(self.data)
        means = spline.smooth(knots, knot, np.array(responses, float, order="C"), alphas)[0]
        return Result(means[:, :, knot])


def _units(factors: Array) -> Array:
    """Standardising the input multiplies the penalty by the cube of its standard deviation."""
    return np.asarray(np.where(factors > 0, factors, 1.0).prod(axis=-1) ** -3)


def _knots(data: Data) -> tuple[Array, Array]:
    """The distinct inputs, and the place of each row among them."""
    if data.X.shape[1] != 1:
        raise NotApplicable(f"a smoothing spline takes one input, not {data.X.shape[1]}")
    return np.unique(data.X[:, 0], return_inverse=True)


@dataclass
class SmoothingSpline(Standalone):
    """The cubic smoothing spline of one input: minimises RSS + alpha * integral of f''^2.

    The minimiser is a natural cubic spline with a knot at every distinct input, and linear beyond them.

    Args:
        alpha: The penalty, above 0, in the units of x^3. A list is a path, with one model for each value.
        standardize: Whether to scale the input to mean 0 and variance 1 within each training set.
            Then `alpha` has no units.

    Example:
        >>> x = np.arange(10)
        >>> ss.estimators.SmoothingSpline(alpha=[1e-6, 1e6]).fit(x, np.sin(x)).df.round(2)
        array([10.,  2.])
    """

    alpha: float | list[float] = 1.0
    standardize: bool = False

    path_setting = "alpha"
    flexibility = falling("alpha")
    linear_smoother = True

    def __post_init__(self) -> None:
        self.alpha = checks.path("alpha", self.alpha, checks.number, least=1e-100)
        checks.flag("standardize", self.standardize)

    def penalties(self, data: Data) -> Array:
        """The path's penalties for a fit to `data`, in the units of its input."""
        alphas = np.array(checks.listed(self.alpha))
        return alphas * _units(Scaling.of(data.X).factor) if self.standardize else alphas

    def train(self, data: Data, context: Context) -> Fit:
        return SplineFit(data, self.penalties(data))

    def solver(self, data: Data, context: Context) -> Solver:
        return _SplineSolver(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return difference_variance(data)
