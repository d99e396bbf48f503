"""Nonlinear regression on uniform inputs."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit
from simstudy.dgps.shared import checking, inputs
from simstudy.dgps.shared.controls import noise_controls
from simstudy.dgps.shared.curves import CURVES, Curve, CurveName, polynomial
from simstudy.dgps.shared.laws import Additive
from simstudy.dgps.shared.quadrature import legendre, uniform_rule
from simstudy.dgps.shared.rules import is_linear, is_squared
from simstudy.dgps.shared.uniform import Moments
from simstudy.losses import Absolute, Loss
from simstudy.responses import NUMERIC


@dataclass
class Nonlinear(DGP):
    """y = f(x) + normal noise, on independent uniform inputs.

    Exact: Err_T of linear fits under squared loss (not for "friedman2" and "friedman3"). With one input,
    Err_T of any fit under squared or absolute loss, if two quadrature rules agree on it within 1e-7.

    Args:
        n: The size of a training set.
        function: f. "sine", "bump", "step" and "doppler" take one input on [0, 1], and "polynomial" one on
            [-1, 1]. "friedman1" takes five inputs, and "friedman2" and "friedman3" take four.
        p: The number of inputs, by default as many as f takes. Further ones are irrelevant, and lie in
            [0, 1].
        sigma: The standard deviation of the noise.
        coefficients: Those of "polynomial", from the constant upwards. By default it is 4 x^3 - 3 x.
        fixed_x: Whether all training sets have the same inputs. A single input is then evenly spaced.
            Err_T is still at new inputs.
        design_seed: Picks the inputs of `fixed_x`, if there are several.

    Example:
        >>> parabola = Nonlinear(n=50, function="polynomial", coefficients=[1, 0, 2])
        >>> parabola.mean(np.array([[0.0], [0.5]])).tolist()
        [1.0, 1.5]
    """

    n: int
    function: CurveName = "sine"
    p: int | None = None
    sigma: float = 1.0
    coefficients: list[float] | None = None
    fixed_x: bool = False
    design_seed: int = 0

    def __post_init__(self) -> None:
        self.n = checks.whole("n", self.n, 1)
        self.function = checks.choice("function", self.function, CURVES)
        self.sigma = checks.number("sigma", self.sigma, least=0)
        self.fixed_x = checks.flag("fixed_x", self.fixed_x)
        self.design_seed = checks.whole("design_seed", self.design_seed)
        if self.coefficients is not None:
            self.coefficients = checks.each("coefficients", self.coefficients, checks.number)
        if self.function != "polynomial":
            checking.refuse_unused(self, "unless function is 'polynomial'", "coefficients")
        ranges = self._curve.ranges
        self._used = len(ranges)
        if self.p is not None:
            self.p = checks.whole("p", self.p, self._used)
        self._low, high = np.array([*ranges, *[(0.0, 1.0)] * ((self.p or self._used) - self._used)]).T
        self._width = high - self._low

    def mean(self, X: Array) -> Array:
        """f at each row."""
        return self._curve.function(*X.T[: self._used])

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        return self._rows(rng, self._design(n) if self.fixed_x else rng.random((n, len(self._low))))

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        return self._rows(rng, rng.random((size, len(self._low))))

    def conditional(self, data: Data) -> Additive:
        return Additive(self.mean(data.X), self.sigma)

    def controls(self, data: Data) -> dict[str, float]:
        return noise_controls(self.conditional(data), data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if is_squared(loss) and is_linear(fit) and self._curve.regular:
            return self._moments.squared_error(fit)
        if len(self._low) > 1 or not (is_squared(loss) or isinstance(loss, Absolute)):
            return None
        coarse, fine = (self._integral(fit, loss, panels) for panels in (46, 80))
        return fine if np.allclose(coarse, fine, rtol=1e-7, atol=0, equal_nan=True) else None

    def true_support(self) -> Array:
        varies = self.coefficients is None or any(self.coefficients[1:])
        return np.arange(len(self._low)) < self._used * varies

    @property
    def _curve(self) -> Curve:
        return CURVES[self.function] if self.coefficients is None else polynomial(self.coefficients)

    def _design(self, n: int) -> Array:
        if len(self._low) == 1:
            return (np.arange(n)[:, None] + 0.5) / n
        return inputs.design_rng(self.design_seed).random((n, len(self._low)))

    def _rows(self, rng: np.random.Generator, unit: Array) -> Data:
        X = self._low + self._width * unit
        return Data.of(X, Additive(self.mean(X), self.sigma).draw(rng), NUMERIC)

    def _integral(self, fit: Fit, loss: Loss, panels: int) -> Array:
        nodes, weights = uniform_rule(panels * self._curve.detail)
        X = self._low + self._width * nodes[:, None]
        losses = Additive(self.mean(X), self.sigma).expected(loss, fit.predict(X))
        assert losses is not None
        return np.asarray((losses * weights).sum(axis=1))

    @cached_property
    def _moments(self) -> Moments:
        nodes, weights = uniform_rule(80 * self._curve.detail) if self._used == 1 else legendre(10)
        unit = np.stack(np.meshgrid(*[nodes] * self._used, indexing="ij"), axis=-1).reshape(-1, self._used)
        mass = reduce(np.kron, [weights] * self._used)
        width, covariances = self._width[: self._used], np.zeros(len(self._low))
        values = self.mean(self._low[: self._used] + width * unit)
        mean = float(mass @ values)
        covariances[: self._used] = width * ((mass * values) @ (unit - 0.5))
        variance = float(mass @ (values - mean) ** 2) + self.sigma**2
        return Moments(mean, variance, covariances, self._low + self._width / 2, self._width)
