"""Censored times to an event, with proportional hazards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.law import Law
from simstudy.dgps.shared import checking, inputs
from simstudy.dgps.shared.controls import residual_controls
from simstudy.errors import NotApplicable, SettingError
from simstudy.losses import Loss
from simstudy.losses.survival import IntegratedBrier, grid
from simstudy.responses import survival

#: A grid of standard normal scores, and one of the logs of standard exponential times.
_SCORES, _LOGS = np.linspace(-8, 8, 801), np.linspace(-25, 4, 581)


@dataclass
class Survival(DGP):
    """Weibull proportional hazards, P(T > t) = exp(-t^shape exp(x @ beta)), with exponential censoring.

    The true "concordance" is Harrell's C on a test sample that is censored alike, as that index depends on
    the censoring. `Err_T_uncensored` is without any. The true "integrated_brier" integrates the times out.

    Args:
        n: The size of a training set.
        p: The number of standard normal inputs.
        beta: The log hazard ratios, padded with zeros.
        censoring: The expected share of censored times. Censoring is independent of the inputs.
        shape: That of the Weibull law. The hazard is constant at 1, and rises above that.
        rho: Inputs i and j have correlation rho^|i - j|.
        horizon: The time up to which "integrated_brier" scores. By default it is the median time to the
            event.

    Example:
        >>> trial = Survival(n=200, p=10, beta=[0.5] * 4, censoring=0.5)
    """

    n: int
    p: int
    beta: list[float]
    censoring: float = 0.3
    shape: float = 1.0
    rho: float = 0.0
    horizon: float | None = None

    def __post_init__(self) -> None:
        self.n, self.p = checks.whole("n", self.n, 1), checks.whole("p", self.p, 1)
        self.beta = checking.numbers("beta", self.beta)
        self.coefficients = checking.padded("beta", self.beta, self.p)
        self.censoring = checks.number("censoring", self.censoring, least=0, most=0.999)
        self.shape = checks.number("shape", self.shape, least=0.2, most=20)
        self.rho = checking.correlation("rho", self.rho)
        self._sd = inputs.score_sd(self.coefficients, self.rho)
        if self._sd > 10:
            raise SettingError(
                "beta", self.beta, "must give the log hazard a standard deviation of at most 10"
            )
        self.response = survival.Survival(self._median() if self.horizon is None else self.horizon)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        X, score = inputs.gaussian_rows(rng, n, self.coefficients, self.rho, 0.0)
        life, end = rng.standard_exponential((2, n))
        life = (life * np.exp(-score)) ** (1 / self.shape)
        end = (
            end / _censoring_rate(self.censoring, self._sd, self.shape)
            if self.censoring
            else np.full(n, np.inf)
        )
        return Data.of(X, np.minimum(life, end), self.response, event=life <= end)

    def conditional(self, data: Data) -> Law:
        return _Weibull(data.X @ self.coefficients, grid(self.response.horizon) ** self.shape)

    def controls(self, data: Data) -> dict[str, float]:
        """The noise is the martingale residual, whose variance is the chance of an event."""
        score, event = data.X @ self.coefficients, data.columns["event"].astype(float)
        residuals = event - data.y**self.shape * np.exp(score)
        spread = {"signal": float(np.mean(score**2) - self._sd**2)}
        return residual_controls(residuals, event, score - score.mean(), data.X) | spread

    def other_targets(self) -> Mapping[str, DGP]:
        return {"uncensored": replace(self, censoring=0.0)}

    def true_support(self) -> Array:
        return np.asarray(self.coefficients != 0)

    def _median(self) -> float:
        from scipy.optimize import brentq

        def excess(log_hazard: float) -> float:
            alive = np.exp(-np.exp(log_hazard + self._sd * _SCORES))
            return float(np.average(alive, weights=np.exp(-(_SCORES**2) / 2))) - 0.5

        return float(np.exp(brentq(excess, -5, 5) / self.shape))


@cache
def _censoring_rate(share: float, sd: float, shape: float) -> float:
    """That of exponential censoring times, for a log hazard of this SD. The integrals are by trapezoids."""
    from scipy.optimize import brentq

    log_times = (_LOGS - sd * _SCORES[::4, None]) / shape
    mass = np.exp(_LOGS - np.exp(_LOGS) - _SCORES[::4, None] ** 2 / 2)

    def excess(log_rate: float) -> float:
        censored = -np.expm1(-np.exp(np.minimum(log_rate + log_times, 50)))
        return float(np.average(censored, weights=mass)) - share

    return float(np.exp(brentq(excess, -600, 600)))


@dataclass
class _Weibull(Law):
    """`baseline` is the cumulative hazard of a score of 0, at the times where curves are scored."""

    score: Array
    baseline: Array

    @property
    def mean(self) -> Array:
        raise NotApplicable("a censored time has no mean to fit")

    variance = mean

    def draw(self, rng: np.random.Generator) -> Array:
        raise NotApplicable("a censored time cannot be drawn anew without its event")

    def expected(self, loss: Loss, predictions: Array) -> Array | None:
        if not isinstance(loss, IntegratedBrier):
            return None
        alive = np.exp(-np.exp(self.score)[:, None] * self.baseline)
        squares = [np.square(curves - alive).mean(axis=1) for curves in predictions]
        return np.asarray(squares + (alive * (1 - alive)).mean(axis=1))
