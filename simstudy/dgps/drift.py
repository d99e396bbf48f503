"""A linear regression whose coefficients change over time."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.fit import Fit
from simstudy.dgps.shared import checking, inputs
from simstudy.dgps.shared.controls import noise_controls
from simstudy.dgps.shared.laws import Additive, normal_error
from simstudy.dgps.shared.rules import is_linear
from simstudy.dgps.shared.signal import LinearSignal
from simstudy.losses import Loss
from simstudy.responses import NUMERIC

DriftKind = Literal["gradual", "abrupt"]


@dataclass
class Drift(LinearSignal):
    """Concept drift: y_t = x_t @ (beta + progress_t * change) + normal noise.

    The change raises and lowers the non-zero coefficients in turn (the first, if all are 0).
    The column `time` counts from 0.
    Exact: Err_T of linear fits under squared and absolute loss, in O(p + horizon) a model.

    Args:
        n, p, active, snr, sigma, rho, beta: As for `Linear`.
        drift: The standard deviation of x @ change, in units of sigma.
        kind: "gradual" makes the progress t/n, and "abrupt" makes it step from 0 to 1.
        change_at: The time of the "abrupt" step, as a fraction of n.
        horizon: Err_T is the mean over this many steps after the training rows, while the drift goes on.
    """

    drift: float = 1.0
    kind: DriftKind = "gradual"
    change_at: float = 0.5
    horizon: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.drift = checks.number("drift", self.drift, least=0)
        self.kind = checks.choice("kind", self.kind, get_args(DriftKind))
        self.change_at = checks.number("change_at", self.change_at, least=0, most=1)
        self.horizon = checks.whole("horizon", self.horizon, 1, checking.LONGEST_HORIZON)
        moving = np.flatnonzero(self.coefficients) if self.coefficients.any() else np.arange(1)
        self.change = np.zeros(self.p)
        self.change[moving] = (-1.0) ** np.arange(len(moving))
        self.change *= self.drift * self.sigma / inputs.score_sd(self.change, self.rho)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        return self._rows(rng, np.arange(n))

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        return self._rows(rng, len(training) + rng.integers(self.horizon, size=size))

    def conditional(self, data: Data) -> Additive:
        return Additive(data.X @ self.coefficients + self._shift(data.X, data.columns["time"]), self.sigma)

    def controls(self, data: Data) -> dict[str, float]:
        return noise_controls(self.conditional(data), data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if not is_linear(fit):
            return None
        weights = inputs.whitened(np.vstack([self.change, fit.coef - self.coefficients]), self.rho)
        change, start = weights[0], weights[1:]
        progress = self._progress(len(training) + np.arange(self.horizon))
        variance = (start**2).sum(axis=1)[:, None] - 2 * np.outer(start @ change, progress)
        variance += change @ change * progress**2 + self.sigma**2
        losses = normal_error(loss, fit.intercept[:, None], variance)
        return None if losses is None else np.asarray(losses.mean(axis=1))

    def true_support(self) -> Array:
        return np.asarray((self.coefficients != 0) | (self.change != 0))

    def _progress(self, time: Array) -> Array:
        return time / self.n if self.kind == "gradual" else (time / self.n >= self.change_at) * 1.0

    def _shift(self, X: Array, time: Array) -> Array:
        return np.asarray(self._progress(time) * (X @ self.change))

    def _rows(self, rng: np.random.Generator, time: Array) -> Data:
        X, y = inputs.gaussian_rows(rng, len(time), self.coefficients, self.rho, self.sigma)
        return Data.of(X, y + self._shift(X, time), NUMERIC, time=time)
