"""Linear regression on normal inputs."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Estimator
from simstudy.core.fit import Fit
from simstudy.dgps.shared import inputs
from simstudy.dgps.shared.laws import Additive
from simstudy.dgps.shared.least_squares import fixed_design_excess, random_design_error
from simstudy.dgps.shared.noise import NORMAL, Noise, StudentNoise, folded_mean
from simstudy.dgps.shared.quadrature import normal_rule, standardised
from simstudy.dgps.shared.rules import is_linear, is_ols, is_squared
from simstudy.dgps.shared.signal import LinearSignal
from simstudy.losses import Absolute, Loss
from simstudy.responses import NUMERIC

NOISES = ("normal", "heavy_tailed", "heteroskedastic", "contaminated")


@dataclass
class Linear(LinearSignal):
    """y = x @ beta + noise, on independent rows. See `LinearSignal` for the inputs and coefficients.

    The noise has variance sigma^2 on average. It is "normal"; "heavy_tailed" (Student's t on `tail_df`
    degrees of freedom); "heteroskedastic" (normal with variance sigma^2 (1 + x_0^2)/2); or "contaminated"
    (normal, but `outlier_scale` times as wide in a share `outlier_share` of the rows).
    With `fixed_x`, all training sets have the inputs that `design_seed` picks; Err_T is still at new inputs.

    Exact: Err_T of linear fits under squared and absolute loss, in O(p) a model; Err of OLS.
    """

    noise: str = "normal"
    fixed_x: bool = False
    tail_df: float = 5.0
    outlier_share: float = 0.05
    outlier_scale: float = 5.0
    design_seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.noise = checks.choice("noise", self.noise, NOISES)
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
