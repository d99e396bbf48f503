"""Complex tones in noise."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit
from simstudy.dgps.shared import checking
from simstudy.dgps.shared.controls import row_controls
from simstudy.dgps.shared.laws import Additive
from simstudy.dgps.shared.rules import is_squared
from simstudy.errors import SettingError
from simstudy.losses import Absolute, Loss
from simstudy.responses import COMPLEX


@dataclass
class Harmonic(DGP):
    """y_t = sum of amplitude * exp(i (frequency * t + phase)) + circular complex normal noise.

    X is the time t = 0, ..., n - 1. Each replicate draws a uniform phase per tone, kept in the column
    `phases`. Err_T is for that same signal with new noise.
    Exact: Err_T of any fit under squared and absolute loss.

    Args:
        n: The size of a training set.
        frequencies: One for each tone, in radians a step.
        amplitudes: One for each tone. A tone of amplitude 0 is a candidate that is not there.
        sigma: The root of the noise's power, E|noise|^2.
        horizon: Err_T is the mean over this many steps after the training times. By default it is over the
            training times themselves, and equals Err_in.

    Example:
        >>> Harmonic(n=64, frequencies=[0.5, 1.3, 2.0], amplitudes=[1, 0.5, 0]).true_support().tolist()
        [True, True, False]
    """

    n: int
    frequencies: list[float]
    amplitudes: list[float]
    sigma: float = 1.0
    horizon: int | None = None

    same_signal = False

    def __post_init__(self) -> None:
        self.n = checks.whole("n", self.n, 1)
        self.frequencies = checking.numbers("frequencies", self.frequencies, least=-2 * np.pi, most=2 * np.pi)
        self.amplitudes = checking.numbers("amplitudes", self.amplitudes, least=0)
        self.sigma = checks.number("sigma", self.sigma, least=0)
        self.horizon = checking.horizon(self.horizon)
        if len(self.amplitudes) != len(self.frequencies):
            rule = f"must have one value for each of the {len(self.frequencies)} frequencies"
            raise SettingError("amplitudes", self.amplitudes, rule)
        turns = np.round(np.array(self.frequencies) / (2 * np.pi) % 1, 12) % 1
        if len(set(turns)) < len(turns):
            raise SettingError("frequencies", self.frequencies, "must differ, also after adding 2 pi")

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        return self._rows(rng, np.arange(n), rng.uniform(0, 2 * np.pi, len(self.frequencies)))

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        return self._rows(rng, rng.choice(self._test_times(training), size), training.columns["phases"][0])

    def conditional(self, data: Data) -> Additive:
        return self._law(data.X[:, 0], data.columns["phases"][0])

    def controls(self, data: Data) -> dict[str, float]:
        return row_controls(self.conditional(data), data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if not (is_squared(loss) or isinstance(loss, Absolute)):
            return None
        times = self._test_times(training)
        losses = self._law(times, training.columns["phases"][0]).expected(loss, fit.predict(times[:, None]))
        assert losses is not None
        return np.asarray(losses.mean(axis=1))

    def true_support(self) -> Array:
        """Which tones are there."""
        return np.array(self.amplitudes) > 0

    def _test_times(self, training: Data) -> Array:
        n = len(training)
        return np.arange(float(n)) if self.horizon is None else np.arange(float(n), n + self.horizon)

    def _law(self, times: Array, phases: Array) -> Additive:
        there = self.true_support()
        angles = np.outer(times, np.compress(there, self.frequencies)) + phases[there]
        return Additive(np.exp(1j * angles) @ np.compress(there, self.amplitudes), self.sigma)

    def _rows(self, rng: np.random.Generator, times: Array, phases: Array) -> Data:
        by_row = np.broadcast_to(phases, (len(times), len(phases)))
        return Data.of(
            times[:, None].astype(float), self._law(times, phases).draw(rng), COMPLEX, phases=by_row
        )
