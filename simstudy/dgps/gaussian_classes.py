"""Classes that are normal around their own means."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit
from simstudy.dgps.shared import checking, inputs
from simstudy.dgps.shared.controls import residual_controls
from simstudy.dgps.shared.laws import Categorical
from simstudy.dgps.shared.scores import has_rule, loss_at, score_nodes
from simstudy.errors import SettingError
from simstudy.losses import Loss, ZeroOne
from simstudy.responses import Classes


@dataclass
class GaussianClasses(DGP):
    """Given its class, a row has independent normal inputs of variance 1 around that class's mean.

    By default the means are -1 and +1 on input 0.
    Exact: Err_T of linear and logistic rules on two classes under the built-in pointwise losses,
    and of any rule under 0-1 loss if there is no signal and the classes are equally likely.

    Args:
        n: The size of a training set.
        p: The number of inputs.
        classes: The number of classes.
        separation: The distance between neighbouring means, which lie on a line through 0. 0 gives no signal.
        active: That line weights the first `active` inputs equally.
        means: One mean for each class, padded with zeros. It excludes `separation` and `active`.
        priors: The probability of each class. By default they are equal.
        balanced: Whether every training set holds each class in its share, to within one row. The rows are
            still in random order.

    Example:
        >>> no_signal = GaussianClasses(n=50, p=5000, separation=0, balanced=True)
    """

    n: int
    p: int
    classes: int = 2
    separation: float = 2.0
    active: int = 1
    means: list[list[float]] | None = None
    priors: list[float] | None = None
    balanced: bool = False

    def __post_init__(self) -> None:
        self.n, self.p = checks.whole("n", self.n, 1), checks.whole("p", self.p, 1)
        self.classes = checks.whole("classes", self.classes, 2)
        self.separation = checks.number("separation", self.separation, least=0)
        self.active = checks.whole("active", self.active, 1, self.p)
        self.balanced = checks.flag("balanced", self.balanced)
        if self.means is None:
            steps = self.separation * (np.arange(self.classes) - (self.classes - 1) / 2)
            self.centers = np.outer(steps, np.arange(self.p) < self.active) / self.active**0.5
        else:
            checking.refuse_unused(self, "when means is given", "separation", "active")
            self.means = checks.each("means", self.means, checking.numbers)
            self.centers = np.array([checking.padded("means", mean, self.p) for mean in self.means])
        self._response = Classes(range(self.classes))
        self.shares = np.full(self.classes, 1 / self.classes)
        if self.priors is not None:
            self.priors = checks.each("priors", self.priors, checks.number, above=0)
            if abs(sum(self.priors) - 1) > 1e-6:
                raise SettingError("priors", self.priors, "must sum to 1")
            self.shares = np.array(self.priors) / sum(self.priors)
        for key, values in (("means", self.means), ("priors", self.priors)):
            if values is not None and len(values) != self.classes:
                raise SettingError(key, values, f"must have one entry for each of the {self.classes} classes")

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        ranks = (rng.permutation(n) + rng.random()) / n if self.balanced else rng.random(n)
        return self._rows(rng, ranks)

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        return self._rows(rng, rng.random(size))

    def conditional(self, data: Data) -> Categorical:
        scores = data.X @ self.centers.T + np.log(self.shares) - (self.centers**2).sum(axis=1) / 2
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return Categorical(odds / odds.sum(axis=1, keepdims=True))

    def controls(self, data: Data) -> dict[str, float]:
        """Given the classes, the noise is in the inputs."""
        members = np.eye(self.classes)[data.y.astype(int)]
        means = members @ self.centers
        controls = residual_controls(data.X - means, self.p, means, members[:, 1:])
        if not self.balanced:
            controls["class_share"] = float(members[:, 0].mean() - self.shares[0])
        return controls

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if isinstance(loss, ZeroOne) and not self.true_support().any() and not np.ptp(self.shares):
            labels = fit.output(training.take(np.arange(1)), "label")[:, 0]
            return np.where(np.isnan(labels), np.nan, 1 - 1 / self.classes)
        if self.classes > 2 or not has_rule(fit, loss):
            return None
        error, sd = np.zeros(len(fit.level)), np.linalg.norm(fit.coef, axis=1, keepdims=True)
        for code, share in enumerate(self.shares):
            mean = fit.score(self.centers[code][None])
            z, mass = score_nodes(fit, loss, mean, sd)
            error += share * (mass * loss_at(fit, loss, mean + sd * z, np.array(float(code)))).sum(axis=1)
        return error

    def true_support(self) -> Array:
        return np.asarray(np.ptp(self.centers, axis=0) > 0)

    def _rows(self, rng: np.random.Generator, ranks: Array) -> Data:
        y = np.searchsorted(self.shares[:-1].cumsum(), ranks, side="right")
        X = inputs.gaussian_rows(rng, len(y), np.zeros(self.p), 0.0, 0.0)[0]
        X += self.centers[y]
        return Data.of(X, y.astype(float), self._response)
