"""A linear regression with a random effect per cluster."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit
from simstudy.dgps.shared import inputs
from simstudy.dgps.shared.controls import noise_controls
from simstudy.dgps.shared.laws import Additive, normal_error
from simstudy.dgps.shared.rules import is_linear
from simstudy.dgps.shared.signal import LinearSignal
from simstudy.losses import Loss
from simstudy.responses import NUMERIC


@dataclass
class Clustered(LinearSignal):
    """y = x @ beta + the cluster's effect + noise, all normal. A single row follows `Linear`.

    Err_T is at a row of a new cluster, and Err_T_seen at a new row of a training cluster.
    Err_in is for new noise around the same effects.
    Exact: Err_T and Err_T_seen of linear fits under squared and absolute loss.

    Args:
        n, p, active, snr, rho, beta: As for `Linear`.
        sigma: The standard deviation of the effect and the noise together.
        clusters: The number of clusters. Their sizes differ by at most one row, and the column `groups`
            numbers them.
        icc: The effect's share of the variance sigma^2.
        input_icc: The share of each input's variance that lies between clusters. It lets a flexible fit
            recognise a cluster, so that cross-validation by row leaks.
    """

    clusters: int = 20
    icc: float = 0.5
    input_icc: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.clusters = checks.whole("clusters", self.clusters, 1, self.n)
        self.icc = checks.number("icc", self.icc, least=0, most=1)
        self.input_icc = checks.number("input_icc", self.input_icc, least=0, most=1)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        centers = self.input_icc**0.5 * self._inputs(rng, self.clusters)
        effects = self.sigma * self.icc**0.5 * rng.standard_normal(self.clusters)
        groups = np.arange(n) * self.clusters // n
        return self.rows_around(rng, centers[groups], effects[groups], groups=groups)

    def conditional(self, data: Data) -> Additive:
        if "effect" not in data.columns:
            return super().conditional(data)
        return self.law_within(data.X, data.columns["effect"])

    def controls(self, data: Data) -> dict[str, float]:
        effects = np.mean(data.columns["effect"] ** 2) - self.icc * self.sigma**2
        return noise_controls(self.conditional(data), data) | {"effects": float(effects)}

    def other_targets(self) -> Mapping[str, DGP]:
        return {"seen": SeenClusters(self)}

    def rows_around(self, rng: np.random.Generator, center: Array, effect: Array, **columns: Array) -> Data:
        """New rows, each in a cluster with that mean of the inputs and that effect."""
        X = center + (1 - self.input_icc) ** 0.5 * self._inputs(rng, len(effect))
        return Data.of(
            X, self.law_within(X, effect).draw(rng), NUMERIC, center=center, effect=effect, **columns
        )

    def law_within(self, X: Array, effect: Array) -> Additive:
        return Additive(X @ self.coefficients + effect, self.sigma * (1 - self.icc) ** 0.5)

    def _inputs(self, rng: np.random.Generator, n: int) -> Array:
        return inputs.gaussian_rows(rng, n, self.coefficients, self.rho, 0.0)[0]


class SeenClusters(DGP):
    """New rows from the training clusters, in proportion to their sizes."""

    def __init__(self, source: Clustered) -> None:
        self.source, self.n = source, source.n

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        return self.source.sample(rng, n)

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        # Given the training clusters these rows are independent, so they carry no `groups`.
        rows = rng.integers(len(training), size=size)
        return self.source.rows_around(
            rng, training.columns["center"][rows], training.columns["effect"][rows]
        )

    def conditional(self, data: Data) -> Additive:
        return self.source.conditional(data)

    def true_error(self, fit: Fit, loss: Loss, training: Data) -> Array | None:
        if not is_linear(fit):
            return None
        source, center = self.source, training.columns["center"]
        law = source.law_within(center, training.columns["effect"])
        spread = (inputs.whitened(fit.coef - source.coefficients, source.rho) ** 2).sum(axis=1, keepdims=True)
        losses = normal_error(
            loss, fit.score(center) - law.mean, (1 - source.input_icc) * spread + law.variance
        )
        return None if losses is None else np.asarray(losses.mean(axis=1))
