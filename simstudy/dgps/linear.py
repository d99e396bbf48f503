"""Linear regression on normal inputs."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Estimator
from simstudy.core.fit import Fit
from simstudy.dgps.shared import inputs
from simstudy.dgps.shared.controls import noise_controls
from simstudy.dgps.shared.laws import Additive
from simstudy.dgps.shared.least_squares import fixed_design_excess, random_design_error
from simstudy.dgps.shared.noise import NORMAL, Noise, StudentNoise, folded_mean
from simstudy.dgps.shared.quadrature import normal_rule, standardised
from simstudy.dgps.shared.rules import is_linear, is_ols, is_squared
from simstudy.dgps.shared.signal import LinearSignal
from simstudy.losses import Absolute, Loss
from simstudy.responses import NUMERIC

NoiseName = Literal["normal", "heavy_tailed", "heteroskedastic", "contaminated"]


@dataclass
class Linear(LinearSignal):
    """y = x @ beta + noise, on independent rows with standard normal inputs.

    Exact: Err_T of linear fits under squared and absolute loss, in O(p) a model; Err of OLS.

    Args:
        n: The size of a training set.
        p: The number of inputs.
        active: The first `active` coefficients are equal, and the rest are 0. By default all are active.
        snr: Var(x @ beta) / sigma^2, which sets the size of those coefficients.
        sigma: The standard deviation of the noise. It may be 0 only with `beta`.
        rho: Inputs i and j have correlation rho^|i - j|.
        beta: The coefficients themselves, padded with zeros. It excludes `active` and `snr`.
        noise: "normal", "heavy_tailed" (Student's t), "heteroskedastic" (wider where input 0 is far from 0)
            or "contaminated" (a mixture of two normals). Each has variance sigma^2 on average.
        fixed_x: Whether all training sets have the same inputs. Err_T is still at new inputs.
        tail_df: The degrees of freedom of "heavy_tailed" noise, above 2.
        outlier_share: The chance that a row of "contaminated" noise is an outlier.
        outlier_scale: How many times as wide the noise of an outlier is.
        design_seed: Picks the inputs of `fixed_x`, whatever the study's seed.

    Example:
        >>> Linear(n=100, p=4, active=2, rho=0.5).true_support().tolist()
        [True, True, False, False]
    """

    noise: NoiseName = "normal"
    fixed_x: bool = False
    tail_df: float = 5.0
    outlier_share: float = 0.05
    outlier_scale: float = 5.0
    design_seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.noise = checks.choice("noise", self.noise, get_args(NoiseName))
        self.fixed_x = checks.flag("fixed_x", self.fixed_x)
        self.design_seed = checks.whole("design_seed", self.design_seed)
        df = checks.number("tail_df", self.tail_df, above=2, most=1e6)
        share = checks.number("outlier_share", self.outlier_share, least=0, most=1)
        scale = checks.number("outlier_scale", self.outlier_scale, above=0)
        self._noise = NORMAL
        if self.noise == "heavy_tailed":
            self._noise = StudentNoise(df)
        elif self.noise == "contaminated":
            self._noise = Noise(np.array([1.0, scale**2]), np.array([1 - share, share]))

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        if not self.fixed_x:
            return self._new_rows(rng, n)
        X = inputs.gaussian_design(n, self.p, self.rho, self.design_seed)
        return Data.of(X, self._law(X).draw(rng), NUMERIC)

    def conditional(self, data: Data) -> Additive:
        return self._law(data.X)

    def controls(self, data: Data) -> dict[str, float]:
        return noise_controls(self.conditional(data), data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if not is_linear(fit):
            return None
        mean, variance = self._score_error(fit)
        if is_squared(loss):
            error: Array = mean * mean + variance + self.sigma**2
            return error
        if not isinstance(loss, Absolute):
            return None
        if self.noise != "heteroskedastic":
            return self._noise.mean_distance(mean, self.sigma**2, variance)
        # Given input 0 the error is normal.
        slope = inputs.whitened(fit.coef - self.coefficients, self.rho)[:, :1]
        x, mass = normal_rule(standardised(0.0, mean[:, None], slope))
        rest = np.maximum(variance[:, None] - slope**2, 0) + self._scale(x) ** 2
        return np.asarray((mass * folded_mean(mean[:, None] + slope * x, rest)).sum(axis=1))

    def expected_error(self, estimator: Estimator, loss: Loss) -> float | None:
        if not (is_squared(loss) and is_ols(estimator, self.p)):
            return None
        beta, noise = self.coefficients, self.sigma**2
        if self.fixed_x:
            X = inputs.gaussian_design(self.n, self.p, self.rho, self.design_seed)
            return noise + fixed_design_excess(estimator, X, beta, self.rho, self._law(X).variance)
        error = random_design_error(estimator, self.n, beta, self.rho, noise)
        return None if self.noise == "heteroskedastic" and error != np.inf else error

    def _new_rows(self, rng: np.random.Generator, n: int) -> Data:
        if self.noise == "normal":
            return super()._new_rows(rng, n)
        X = inputs.gaussian_rows(rng, n, self.coefficients, self.rho, 0.0)[0]
        return Data.of(X, self._law(X).draw(rng), NUMERIC)

    def _law(self, X: Array) -> Additive:
        return Additive(X @ self.coefficients, self._scale(X[:, 0]), self._noise)

    def _scale(self, first_input: Array) -> Array | float:
        return self.sigma * (np.sqrt((1 + first_input**2) / 2) if self.noise == "heteroskedastic" else 1.0)
