"""What the regressions on normal inputs share."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit, LinearFit
from simstudy.dgps.shared import checking, inputs
from simstudy.dgps.shared.laws import Additive, normal_error
from simstudy.dgps.shared.rules import is_linear
from simstudy.errors import SettingError
from simstudy.losses import Loss
from simstudy.responses import NUMERIC


@dataclass
class LinearSignal(DGP):
    """A signal x @ beta on standard normal inputs. `Linear` describes the settings.

    Unless a subclass says otherwise, Err_T is at an independent row with normal noise.
    """

    n: int
    p: int
    active: int | None = None
    snr: float = 4.0
    sigma: float = 1.0
    rho: float = 0.0
    beta: list[float] | None = None

    def __post_init__(self) -> None:
        self.n, self.p = checks.whole("n", self.n, 1), checks.whole("p", self.p, 1)
        self.snr = checks.number("snr", self.snr, least=0)
        self.sigma = checks.number("sigma", self.sigma, least=0)
        self.rho = checking.correlation("rho", self.rho)
        if self.beta is not None:
            checking.refuse_unused(self, "when beta is given", "active", "snr")
            self.beta = checking.numbers("beta", self.beta)
            self.coefficients = checking.padded("beta", self.beta, self.p)
            return
        if not self.sigma:
            raise SettingError("sigma", self.sigma, "must be above 0 for snr to set the signal; or give beta")
        if self.active is not None:
            self.active = checks.whole("active", self.active, 0, self.p)
        pattern = (np.arange(self.p) < (self.p if self.active is None else self.active)).astype(float)
        self.coefficients = pattern * (
            self.sigma * self.snr**0.5 / (inputs.score_sd(pattern, self.rho) or 1.0)
        )

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        return self._new_rows(rng, size)

    def conditional(self, data: Data) -> Additive:
        return Additive(data.X @ self.coefficients, self.sigma)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if not is_linear(fit):
            return None
        mean, variance = self._score_error(fit)
        return normal_error(loss, mean, variance + self.sigma**2)

    def true_support(self) -> Array:
        return np.asarray(self.coefficients != 0)

    def _new_rows(self, rng: np.random.Generator, n: int) -> Data:
        return Data.of(*inputs.gaussian_rows(rng, n, self.coefficients, self.rho, self.sigma), NUMERIC)

    def _score_error(self, fit: LinearFit) -> tuple[Array, Array]:
        """The mean and variance of the fit less the signal, at new inputs."""
        return inputs.score_error(fit.center, fit.level, fit.coef, self.coefficients, self.rho)
