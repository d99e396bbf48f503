"""Counts with a log-linear mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit
from simstudy.core.law import Law
from simstudy.dgps.shared import checking, inputs
from simstudy.dgps.shared.controls import noise_controls
from simstudy.dgps.shared.rules import is_squared
from simstudy.errors import SettingError
from simstudy.estimators.glm.poisson import LogLinearFit
from simstudy.losses import Absolute, Loss
from simstudy.losses.counts import PoissonLog
from simstudy.responses import COUNTS


@dataclass
class Poisson(DGP):
    """Poisson counts with the mean exp(intercept + x @ beta), on standard normal inputs.

    Exact: Err_T of a log-linear fit under squared and log loss.

    Args:
        n: The size of a training set.
        p: The number of inputs.
        beta: The coefficients, padded with zeros.
        intercept: The log of the mean at x = 0.
        rho: Inputs i and j have correlation rho^|i - j|.

    Example:
        >>> visits = Poisson(n=100, p=5, beta=[0.5, -0.25], intercept=1)
    """

    n: int
    p: int
    beta: list[float]
    intercept: float = 0.0
    rho: float = 0.0

    def __post_init__(self) -> None:
        self.n, self.p = checks.whole("n", self.n, 1), checks.whole("p", self.p, 1)
        self.beta = checking.numbers("beta", self.beta)
        self.coefficients = checking.padded("beta", self.beta, self.p)
        self.intercept = checks.number("intercept", self.intercept, least=-15, most=15)
        self.rho = checking.correlation("rho", self.rho)
        self._sd = inputs.score_sd(self.coefficients, self.rho)
        if self._sd > 3:
            raise SettingError("beta", self.beta, "must give the log mean a standard deviation of at most 3")

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        X, score = inputs.gaussian_rows(rng, n, self.coefficients, self.rho, 0.0)
        return Data.of(X, _Counts(np.exp(self.intercept + score)).draw(rng), COUNTS)

    def conditional(self, data: Data) -> Law:
        return _Counts(np.exp(self.intercept + data.X @ self.coefficients))

    def controls(self, data: Data) -> dict[str, float]:
        return noise_controls(self.conditional(data), data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        """The fitted and the true mean are jointly lognormal."""
        if not (isinstance(fit, LogLinearFit) and (is_squared(loss) or isinstance(loss, PoissonLog))):
            return None
        weights = inputs.whitened(np.vstack([self.coefficients, fit.coef]), self.rho)
        variance, covariance = np.square(weights[1:]).sum(axis=1), weights[1:] @ weights[0]
        with np.errstate(over="ignore", invalid="ignore"):
            true, fitted = np.exp(self.intercept + self._sd**2 / 2), np.exp(fit.intercept + variance / 2)
            if isinstance(loss, PoissonLog):
                return np.asarray(fitted - true * (fit.intercept + covariance) + self._log_factorial)
            excess = fitted * (np.exp(fit.intercept + 1.5 * variance) - 2 * true * np.exp(covariance))
        return np.asarray(true + true**2 * np.exp(self._sd**2) + excess)

    def true_support(self) -> Array:
        return np.asarray(self.coefficients != 0)

    @cached_property
    def _log_factorial(self) -> float:
        """The mean of log y!."""
        z = np.linspace(-12, 12, 481)
        given = _mean_log_factorial(np.exp(self.intercept + self._sd * z))
        return float(np.average(given, weights=np.exp(-(z**2) / 2)))


@dataclass
class _Counts(Law):
    rate: Array

    @property
    def mean(self) -> Array:
        return self.rate

    variance = mean

    def draw(self, rng: np.random.Generator) -> Array:
        return rng.poisson(self.rate).astype(float)

    def expected(self, loss: Loss, predictions: Array) -> Array | None:
        from scipy.special import gammaln, pdtr

        rate = self.rate
        if is_squared(loss):
            return loss(rate, predictions) + rate
        if isinstance(loss, PoissonLog):
            return np.asarray(loss(rate, predictions) - gammaln(rate + 1) + _mean_log_factorial(rate))
        if not isinstance(loss, Absolute):
            return None
        below, further = (
            np.where(x < 0, 0.0, pdtr(np.maximum(x, 0), rate)) for x in (predictions, predictions - 1)
        )
        return np.asarray(rate - predictions + 2 * (predictions * below - rate * further))


def _mean_log_factorial(rate: Array) -> Array:
    """Of a Poisson count, by Malmsten's integral for the log of the gamma function, over log t."""
    t = np.exp(np.arange(-60, 4, 0.25))
    share = -np.expm1(-t)
    with np.errstate(under="ignore"):
        terms = np.exp(-t) * (rate[:, None] + np.expm1(-rate[:, None] * share) / share)
    return np.asarray(0.25 * terms.sum(axis=1))
