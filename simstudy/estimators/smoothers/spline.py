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
    def __init__(self, estimator: "SmoothingSpline", data: Data, context: Context) -> None:
        super().__init__(estimator, data, context)
        self.alphas = np.array(checks.listed(estimator.alpha))

    def means(self, splits: SplitBatch) -> Result:
        y, level = self.data.y, self.data.y.mean()
        counts = splits.given_counts
        means = spline.held_out(
            *_knots(self.data), y - level, self.alphas, splits.test, splits.starts, counts
        )
        means += level
        # A split without training rows gives NaN, and refitting it says why.
        return self.repair(means, splits, np.flatnonzero(np.isnan(splits.means(means[0]))))

    def means_for(self, responses: Array) -> Result:
        knots, knot = _knots(self.data)
        means = spline.smooth(knots, knot, np.array(responses, float, order="C"), self.alphas)[0]
        return Result(means[:, :, knot])


def _knots(data: Data) -> tuple[Array, Array]:
    """The distinct inputs, and the place of each row among them."""
    if data.X.shape[1] != 1:
        raise NotApplicable(f"a smoothing spline takes one input, not {data.X.shape[1]}")
    return np.unique(data.X[:, 0], return_inverse=True)


@dataclass
class SmoothingSpline(Standalone):
    """Minimises RSS + alpha * integral of f''^2, for one input in its own units.

    The minimiser is a natural cubic spline with a knot at every distinct input, and linear beyond them.
    Cost: a sort, then O(n) for each penalty and fit, and O(n) for all of leave-one-out.
    """

    alpha: float | list[float] = 1.0

    path_setting = "alpha"
    flexibility = falling("alpha")
    linear_smoother = True

    def __post_init__(self) -> None:
        self.alpha = checks.path("alpha", self.alpha, checks.number, least=1e-100)

    def train(self, data: Data, context: Context) -> Fit:
        return SplineFit(data, np.array(checks.listed(self.alpha)))

    def solver(self, data: Data, context: Context) -> Solver:
        return _SplineSolver(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return difference_variance(data)
