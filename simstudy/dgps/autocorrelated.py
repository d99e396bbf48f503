"""A linear regression in which neighbouring rows are alike."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.fit import Fit
from simstudy.dgps.shared import checking, inputs
from simstudy.dgps.shared.controls import row_controls
from simstudy.dgps.shared.laws import Additive, normal_error
from simstudy.dgps.shared.noise import SerialNoise
from simstudy.dgps.shared.rules import is_linear
from simstudy.dgps.shared.signal import LinearSignal
from simstudy.jit import kernel
from simstudy.losses import Loss
from simstudy.responses import NUMERIC


@dataclass
class Autocorrelated(LinearSignal):
    """y = x @ beta + normal noise, where inputs and noise are stationary AR(1) series along the rows.

    A single row follows `Linear`. Err_in is for a new series of noise.
    Exact: Err_T of linear fits under squared and absolute loss, in O(p + horizon) a model.

    Args:
        n, p, active, snr, sigma, rho, beta: As for `Linear`.
        input_memory: The correlation of neighbouring rows in each input.
        noise_memory: The correlation of neighbouring rows in the noise.
        horizon: Err_T is the mean over this many rows that continue the training series. By default it is at
            a row of an independent series.
        hidden: Whether to leave out the column `time`, which counts from 0.
    """

    input_memory: float = 0.9
    noise_memory: float = 0.9
    horizon: int | None = None
    hidden: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.input_memory = checking.correlation("input_memory", self.input_memory)
        self.noise_memory = checking.correlation("noise_memory", self.noise_memory)
        self.horizon = checking.horizon(self.horizon)
        self.hidden = checks.flag("hidden", self.hidden)
        self._noise = SerialNoise(self.noise_memory)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        X = inputs.gaussian_rows(rng, n, self.coefficients, self.rho, 0.0)[0]
        _remember(X, self.input_memory)
        y = Additive(X @ self.coefficients, self.sigma, self._noise).draw(rng)
        return Data.of(X, y, NUMERIC) if self.hidden else Data.of(X, y, NUMERIC, time=np.arange(n))

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        if self.horizon is None:
            return self._new_rows(rng, size)
        kept, shift, scale = self._ahead(training, rng.integers(1, self.horizon + 1, size))
        fresh = inputs.gaussian_rows(rng, size, self.coefficients, self.rho, 0.0)[0]
        X = np.outer(kept, training.X[-1]) + np.sqrt(1 - kept**2)[:, None] * fresh
        y = Additive(X @ self.coefficients + shift, scale).draw(rng)
        return Data.of(X, y, NUMERIC, noise_mean=shift, noise_sd=scale)

    def conditional(self, data: Data) -> Additive:
        signal = data.X @ self.coefficients
        if "noise_mean" in data.columns:
            return Additive(signal + data.columns["noise_mean"], data.columns["noise_sd"])
        return Additive(signal, self.sigma, self._noise)

    def controls(self, data: Data) -> dict[str, float]:
        return row_controls(self.conditional(data), data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if self.horizon is None or not is_linear(fit):
            return super().true_error(fit, loss, training)
        kept, shift, scale = self._ahead(training, np.arange(1, self.horizon + 1))
        mean, variance = self._score_error(fit)
        carried = np.outer((fit.coef - self.coefficients) @ training.X[-1], kept)
        losses = normal_error(
            loss, mean[:, None] + carried - shift, np.outer(variance, 1 - kept**2) + scale**2
        )
        return None if losses is None else np.asarray(losses.mean(axis=1))

    def _ahead(self, training: Data, steps: Array) -> tuple[Array, Array, Array]:
        """That many steps on: the share of the last inputs that is left, and the noise's mean and SD."""
        left, last = self.noise_memory**steps, training.y[-1] - training.X[-1] @ self.coefficients
        return self.input_memory**steps, left * last, self.sigma * np.sqrt(1 - left**2)


@kernel
def _remember(X: Array, memory: float) -> None:
    """Turn independent rows into a stationary AR(1) series, in place."""
    fresh = np.sqrt(1 - memory * memory)
    for row in range(1, X.shape[0]):
        for column in range(X.shape[1]):
            X[row, column] = memory * X[row - 1, column] + fresh * X[row, column]
