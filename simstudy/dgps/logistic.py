"""Logistic regression on normal and binary inputs."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit, LinearFit
from simstudy.dgps.shared import checking, inputs
from simstudy.dgps.shared.controls import noise_controls
from simstudy.dgps.shared.laws import Categorical
from simstudy.dgps.shared.quadrature import REACH, mean_expit, standardised
from simstudy.dgps.shared.scores import LOGIT_CUTS, has_rule, loss_at, score_nodes
from simstudy.losses import Loss
from simstudy.responses import BINARY

#: Err_T sums over all patterns of the binary inputs. Past this many inputs a test sample is much cheaper.
MOST_BINARY = 4


@dataclass
class Logistic(DGP):
    """P(y = 1) = expit(intercept + x @ beta), on independent rows.

    Exact, with up to 4 binary inputs: Err_T of linear and logistic rules under the built-in pointwise losses.

    Args:
        n: The size of a training set.
        p: The number of inputs.
        beta: The coefficients, padded with zeros.
        rho: Inputs i and j have correlation rho^|i - j|, unless one is binary.
        prevalence: P(y = 1), which sets the intercept. By default the intercept is 0.
        binary: The first `binary` inputs are 0 or 1, independently of all others. The rest are standard
            normal.
        binary_share: The probability that a binary input is 1.

    Example:
        >>> rare = Logistic(n=200, p=10, beta=[1.0, -0.5], prevalence=0.1)
    """

    n: int
    p: int
    beta: list[float]
    rho: float = 0.0
    prevalence: float | None = None
    binary: int = 0
    binary_share: float = 0.5

    def __post_init__(self) -> None:
        self.n, self.p = checks.whole("n", self.n, 1), checks.whole("p", self.p, 1)
        self.beta = checking.numbers("beta", self.beta, least=-1000, most=1000)
        self.coefficients = checking.padded("beta", self.beta, self.p)
        self.rho = checking.correlation("rho", self.rho)
        self.binary = checks.whole("binary", self.binary, 0, self.p)
        self.binary_share = checks.number("binary_share", self.binary_share, above=0, below=1)
        self.intercept = 0.0
        if self.prevalence is not None:
            self.prevalence = checks.number("prevalence", self.prevalence, least=1e-6, most=1 - 1e-6)
            self.intercept = self._intercept_for(self.prevalence)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        X = np.empty((n, 0))
        if self.binary < self.p:
            X = inputs.gaussian_rows(rng, n, self.coefficients[self.binary :], self.rho, 0.0)[0]
        if self.binary:
            X = np.hstack([rng.random((n, self.binary)) < self.binary_share, X])
        return Data.of(X, (rng.random(n) < self._probability(X)).astype(float), BINARY)

    def conditional(self, data: Data) -> Categorical:
        return Categorical.binary(self._probability(data.X))

    def controls(self, data: Data) -> dict[str, float]:
        return noise_controls(self.conditional(data), data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if self.binary > MOST_BINARY or not has_rule(fit, loss):
            return None
        error, share = np.zeros(len(fit.level)), self.binary_share
        for pattern in product((0.0, 1.0), repeat=self.binary):
            chance = share ** sum(pattern) * (1 - share) ** pattern.count(0.0)
            error += chance * self._error_given(np.array(pattern), fit, loss)
        return error

    def true_support(self) -> Array:
        return np.asarray(self.coefficients != 0)

    def _probability(self, X: Array) -> Array:
        return np.asarray(0.5 + 0.5 * np.tanh((X @ self.coefficients + self.intercept) / 2))

    def _error_given(self, pattern: Array, fit: LinearFit, loss: Loss) -> Array:
        """Given the binary inputs, the fitted score and the true log odds are jointly normal."""
        x = np.concatenate([pattern, np.zeros(self.p - self.binary)])[None]
        mean, true_mean = fit.score(x), x @ self.coefficients + self.intercept
        weights = inputs.whitened(np.vstack([self.coefficients, fit.coef])[:, self.binary :].copy(), self.rho)
        sd = np.linalg.norm(weights[1:], axis=1, keepdims=True)
        slope = weights[1:] @ weights[:1].T / np.where(sd > 0, sd, 1.0)
        rest = np.maximum(weights[0] @ weights[0] - slope**2, 0)
        steep = standardised(LOGIT_CUTS[1:-1] * np.sqrt(1 + rest / 4), true_mean, slope)
        z, mass = score_nodes(fit, loss, mean, sd, steep)
        losses = loss_at(fit, loss, mean + sd * z, mean_expit(true_mean + slope * z, rest))
        return np.asarray((mass * losses).sum(axis=1))

    def _intercept_for(self, prevalence: float) -> float:
        """P(y = 1) is the chance that the log odds plus logistic noise exceed 0: a Fourier inversion."""
        from scipy.optimize import brentq

        jumps, share = self.coefficients[: self.binary], self.binary_share
        sd = inputs.score_sd(self.coefficients[self.binary :], self.rho)
        reach = np.abs(jumps).sum() + REACH * sd + 40
        step = np.pi / reach
        u = np.arange(step / 2, 12 / max(1.0, sd), step)
        transform = step * np.exp(-((sd * u) ** 2) / 2) / np.sinh(np.pi * u)
        for jump in jumps[jumps != 0]:
            transform = transform * (1 - share + share * np.exp(1j * u * jump))
        return float(
            brentq(lambda a: 0.5 + (transform @ np.exp(1j * u * a)).imag - prevalence, -reach, reach)
        )
