"""Two classes without noise on the unit cube."""

from dataclasses import dataclass
from math import comb, factorial
from typing import Literal

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit, LinearFit
from simstudy.dgps.shared.laws import Categorical
from simstudy.dgps.shared.rules import cut_point, is_linear, is_logit, is_squared
from simstudy.dgps.shared.uniform import Moments, chance_below
from simstudy.losses import Loss, ZeroOne
from simstudy.responses import BINARY

LabelRule = Literal["first", "sum"]
_INPUTS_USED: dict[LabelRule, int] = {"first": 1, "sum": 10}


@dataclass
class Hypercube(DGP):
    """Two classes without noise, on inputs that are uniform on [0, 1].

    Exact: Err_T of linear fits under squared loss and, for "first", of linear rules under 0-1 loss.
    Source: Figure 7.3 in The Elements of Statistical Learning.

    Args:
        n: The size of a training set.
        p: The number of inputs; at least 10 for "sum".
        rule: y is 1 if input 0 exceeds 1/2 ("first"), or if the first ten inputs sum to over 5 ("sum").
    """

    n: int = 80
    p: int = 20
    rule: LabelRule = "first"

    def __post_init__(self) -> None:
        self.rule = checks.choice("rule", self.rule, _INPUTS_USED)
        self._used = k = _INPUTS_USED[self.rule]
        self.n, self.p = checks.whole("n", self.n, 1), checks.whole("p", self.p, k)
        # E max(sum - k/2, 0), from the Irwin-Hall law, is the covariance of y with that sum,
        # and half the mean distance of the sum from k/2.
        terms = ((-1) ** j * comb(k, j) * (k / 2 - j) ** (k + 1) for j in range(k // 2 + 1))
        self._margin = 2 * sum(terms) / factorial(k + 1)
        covariances = self.true_support() * (self._margin / 2 / k)
        self._moments = Moments(0.5, 0.25, covariances, np.full(self.p, 0.5), np.ones(self.p))

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        X = rng.random((n, self.p))
        return Data.of(X, self._label(X), BINARY)

    def conditional(self, data: Data) -> Categorical:
        return Categorical.binary(self._label(data.X))

    def controls(self, data: Data) -> dict[str, float]:
        """There is no noise, but a sample may be lopsided, or far from the boundary."""
        margins = np.abs(data.X[:, : self._used].sum(axis=1) - self._used / 2)
        return {"class_share": float(data.y.mean() - 0.5), "margin": float(margins.mean() - self._margin)}

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if is_squared(loss) and is_linear(fit):
            return self._moments.squared_error(fit)
        if self.rule == "first" and isinstance(loss, ZeroOne) and (is_linear(fit) or is_logit(fit)):
            return self._mistakes(fit)
        return None

    def true_support(self) -> Array:
        return np.arange(self.p) < self._used

    def _label(self, X: Array) -> Array:
        return np.asarray(X[:, : self._used].sum(axis=1) > self._used / 2, dtype=float)

    def _mistakes(self, fit: LinearFit) -> Array:
        """Within a class input 0 is uniform on half its range, so the score is a sum of uniform variables."""
        margins, errors = cut_point(fit) - fit.score(self._moments.middle[None])[:, 0], []
        for margin, coef in zip(margins, fit.coef, strict=True):
            widths = np.abs(np.append(coef[0] / 2, coef[1:]))
            one, zero = (chance_below(margin + side * coef[0] / 4, widths[widths > 0]) for side in (-1, 1))
            errors.append((one + 1 - zero) / 2)
        return np.array(errors)
