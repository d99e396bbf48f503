"""A stationary autoregressive series, as a regression on its own past."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit
from simstudy.dgps.shared import checking
from simstudy.dgps.shared.controls import row_controls
from simstudy.dgps.shared.laws import Additive, normal_error
from simstudy.dgps.shared.rules import is_linear
from simstudy.errors import SettingError
from simstudy.jit import kernel
from simstudy.losses import Loss
from simstudy.responses import NUMERIC

MOST_LAGS = 500


@dataclass
class Autoregressive(DGP):
    """y_t = coefficients @ (y_(t-1), y_(t-2), ...) + normal noise, started in its stationary law.

    X holds the latest values, most recent first, so all orders share the same n rows. The column `time`
    counts from 0. Err_T is the error one step ahead, in an independent series of the same law.
    Exact: Err_T of linear fits under squared and absolute loss, in O(lags^2) a model.

    Args:
        n: The size of a training set.
        coefficients: Those of lags 1, 2, ... They must give a stationary series.
        lags: The number of past values in X, at most 500. By default there is one for each coefficient.
        sigma: The standard deviation of the noise.

    Example:
        >>> Autoregressive(n=100, coefficients=[0.5, -0.3], lags=4).true_support().tolist()
        [True, True, False, False]
    """

    n: int
    coefficients: list[float]
    lags: int | None = None
    sigma: float = 1.0

    def __post_init__(self) -> None:
        self.n = checks.whole("n", self.n, 1)
        self.sigma = checks.number("sigma", self.sigma, above=0)
        self.coefficients = checking.numbers("coefficients", self.coefficients)
        if len(self.coefficients) > MOST_LAGS:
            raise SettingError("coefficients", self.coefficients, f"must have at most {MOST_LAGS} values")
        if self.lags is not None:
            self.lags = checks.whole("lags", self.lags, 1, MOST_LAGS)
        lags = self.lags or len(self.coefficients) or 1
        self._phi = checking.padded("coefficients", self.coefficients, max(lags, len(self.coefficients)))
        if (steps := _step_down(self._phi)) is None:
            rule = (
                "must give a stationary series: every root of 1 - c1 z - c2 z^2 - ... outside the unit circle"
            )
            raise SettingError("coefficients", self.coefficients, rule)
        self._predictors, self._scales = steps[0], self.sigma * steps[1]
        self._beta, self._scale = self._predictors[lags, :lags], float(self._scales[lags])
        # The lags are this matrix times independent standard normals.
        self._factor = np.array(
            [_series(unit, self._predictors, self._scales)[::-1] for unit in np.eye(lags)]
        ).T

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        lags = len(self._beta)
        series = _series(rng.standard_normal(n + lags), self._predictors, self._scales)
        time = np.arange(n)
        return Data.of(series[time[:, None] + np.arange(lags)[::-1]], series[lags:], NUMERIC, time=time)

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        X = rng.standard_normal((size, len(self._beta))) @ self._factor.T
        return Data.of(X, Additive(X @ self._beta, self._scale).draw(rng), NUMERIC)

    def conditional(self, data: Data) -> Additive:
        return Additive(data.X @ self._beta, self._scale)

    def controls(self, data: Data) -> dict[str, float]:
        return row_controls(self.conditional(data), data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if not is_linear(fit):
            return None
        variance = (((fit.coef - self._beta) @ self._factor) ** 2).sum(axis=1)
        return normal_error(loss, fit.intercept, variance + self._scale**2)

    def true_support(self) -> Array | None:
        """None if the series depends on more lags than X holds: then no model is true."""
        lags = len(self._beta)
        return None if self._phi[lags:].any() else np.asarray(self._phi[:lags] != 0)


def _step_down(phi: Array) -> tuple[Array, Array] | None:
    """The Levinson recursion run backwards, or None if the series is not stationary.

    For each k, the best predictor from k lags and the standard deviation of its error, in units of sigma.
    """
    order = len(phi)
    predictors, scales = np.zeros((order + 1, order)), np.ones(order + 1)
    predictors[order] = phi
    for k in range(order, 0, -1):
        head, partial = predictors[k, : k - 1], predictors[k, k - 1]
        if not abs(partial) < 1 - 1e-9:
            return None
        predictors[k - 1, : k - 1] = (head + partial * head[::-1]) / (1 - partial**2)
        scales[k - 1] = scales[k] / np.sqrt(1 - partial**2)
    return predictors, scales


@kernel
def _series(shocks: Array, predictors: Array, scales: Array) -> Array:
    """Each value follows from those before it, however few, which makes the start stationary."""
    series = np.empty(len(shocks))
    for t in range(len(shocks)):
        known = min(t, len(scales) - 1)
        value = scales[known] * shocks[t]
        for lag in range(known):
            value += predictors[known, lag] * series[t - 1 - lag]
        series[t] = value
    return series
