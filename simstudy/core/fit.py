"""The models of one estimator, fitted to one training set."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Self

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.result import NONE, Incidents
from simstudy.kernels.rows import row_scores
from simstudy.losses import Output


class Fit(ABC):
    """What `Estimator.train` returns. A subclass needs only `predict`.

    Every array has one entry per model along its first axis.

    Attributes:
        data: The training set, set by whoever asked for the fit.
        df: Degrees of freedom with the intercept; trace(M) for a linear smoother.
        support: Models by inputs: which inputs each model uses.
        incidents: Why any model predicts NaN, and what was counted in fitting.
        records: Further named values to store for the fit to all rows.
        gaussian: Whether its density is the normal one around `predict`, with `variance`.
    """

    data: Data
    df: Array | None = None
    support: Array | None = None
    incidents: Incidents = NONE
    records: Mapping[str, Array] = MappingProxyType({})
    gaussian = True

    @abstractmethod
    def predict(self, X: Array) -> Array:
        """Fitted means, models by rows; with over two classes, probabilities with classes last."""

    def output(self, data: Data, output: Output) -> Array:
        """What a loss needs at the rows of `data`."""
        means, response = self.predict(data.X), self.data.response
        if output != "density":
            return response.convert(means, output)
        return -response.normal_log_loss(np.abs(data.y - means) ** 2, self.variance[:, None])

    @cached_property
    def variance(self) -> Array:
        """The maximum-likelihood noise variance of a Gaussian model; NaN for a fit without residuals."""
        return usable_variance(
            np.mean(np.abs(self.data.y - self.predict(self.data.X)) ** 2, axis=1), self.data
        )

    def coefficients(self) -> Array | None:
        """Of a linear model: models by terms, with the intercept first."""
        return None

    def parameter_count(self) -> Array | None:
        """The parameters that a likelihood criterion charges for: `df`, and a Gaussian model's variance."""
        response = self.data.response
        return self.df if self.df is None or response.classes else np.asarray(response.parts * self.df + 1)


class LinearFit(Fit):
    """`level + (x - center) @ coef`. Centring keeps predictions exact when inputs have large offsets."""

    def __init__(
        self, center: Array, level: Array, coef: Array, df: Array | None = None, support: Array | None = None
    ) -> None:
        self.center, self.level, self.coef, self.df, self.support = center, level, coef, df, support

    @property
    def intercept(self) -> Array:
        intercept: Array = self.level - self.coef @ self.center
        return intercept

    def coefficients(self) -> Array | None:
        return np.column_stack([self.intercept, self.coef])

    def widen(self, features: list[int], p: int) -> Self:
        """Turn a fit to some of `p` inputs into one that takes them all."""
        center, coef = np.zeros(p), np.zeros((len(self.coef), p))
        center[features], coef[:, features] = self.center, self.coef
        self.center, self.coef, self.support = center, coef, np.zeros(coef.shape, dtype=bool)
        self.support[:, features] = True
        return self

    def score(self, X: Array) -> Array:
        score: Array = self.coef @ (X - self.center).T + self.level[:, None]
        return score

    def predict(self, X: Array) -> Array:
        return self.score(X)


class LogitFit(LinearFit):
    """A linear score that is the log odds of class 1."""

    def score(self, X: Array) -> Array:
        """Identical rows get identical scores, so that they tie in a ranking."""
        return row_scores(X, self.center, self.level, self.coef)

    def predict(self, X: Array) -> Array:
        from scipy.special import expit

        probability: Array = expit(self.score(X))
        return probability


def usable_variance(mean_square: Array, data: Data) -> Array:
    return np.where(mean_square > 1e-16 * np.var(data.y), mean_square, np.nan)
