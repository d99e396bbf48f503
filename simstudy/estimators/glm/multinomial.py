"""Logistic regression for more than two classes, with a row of coefficients for each."""

from collections.abc import Callable
from typing import Self

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Estimator, Solver
from simstudy.core.fit import Fit, LinearFit
from simstudy.estimators.glm.kernels.families import Multinomial, padded
from simstudy.estimators.glm.regression import RegressionFit
from simstudy.estimators.glm.reweighting import ReweightingSolver
from simstudy.estimators.penalties import Penalty
from simstudy.kernels.rows import row_scores
from simstudy.responses import BINARY, Classes


class SoftmaxFit(LinearFit):
    """`level` is models by classes, and `coef` models by classes by inputs."""

    def coefficients(self) -> None:
        return None

    def widen(self, features: list[int], p: int) -> Self:
        shape, self.coef = self.coef.shape, self.coef.reshape(self.level.size, -1)
        self.coef = super().widen(features, p).coef.reshape(*shape[:2], p)
        self.support = self.support[: shape[0]]  # type: ignore[index]
        return self

    def means_of(self, scores: Array) -> Array:
        from scipy.special import softmax

        return np.asarray(softmax(scores, axis=-1))

    def predict(self, X: Array) -> Array:
        scores = row_scores(X, self.center, self.level.ravel(), self.coef.reshape(self.level.size, -1))
        return self.means_of(scores.reshape(*self.level.shape, -1).transpose(0, 2, 1).copy())


class _MultinomialFit(RegressionFit, SoftmaxFit):
    means_of = SoftmaxFit.means_of

    def __init__(self, data: Data, penalty: Penalty) -> None:
        self.blocks = data.response.classes
        super().__init__(data, penalty)

    def family(self, y: Array) -> Multinomial:
        indicators = padded(y == np.arange(self.blocks)[:, None])
        return Multinomial(indicators, indicators.copy(), indicators[:1].copy())

    def null_levels(self, y: Array, counts: Array) -> tuple[Array, Array]:
        sizes = counts @ (y[:, None] == np.arange(self.blocks))
        return np.log(np.maximum(sizes, 1) / np.maximum(sizes[:, :1], 1)), ~sizes.all(axis=1)

    def published(self, coefs: Array) -> tuple[Array, Array]:
        """As in scikit-learn, what the penalty leaves open adds up to zero over the classes."""
        mean = coefs.mean(axis=1, keepdims=True)
        coef = coefs[:, :, 1:] - mean[:, :, 1:] * (self.penalty.values == 0)[:, None, None]
        level = coefs[:, :, 0] - mean[:, :, 0]
        return level + coef.mean(axis=1, keepdims=True) @ self.center, coef


class _SomeClasses(Fit):
    """Gives no probability to a class that the training set lacks."""

    def __init__(self, fit: Fit, present: Array, classes: int) -> None:
        self.fit, self.present, self.classes = fit, present, classes
        self.df, self.support, self.incidents, self.records = fit.df, fit.support, fit.incidents, fit.records

    def predict(self, X: Array) -> Array:
        own = self.fit.predict(X)
        own = own if own.ndim == 3 else np.stack([1 - own, own], axis=2)
        probabilities = np.zeros((*own.shape[:2], self.classes))
        probabilities[:, :, self.present] = own[:, :, : len(self.present)]
        return probabilities


def of_present_classes(
    data: Data, penalty: Penalty, columns: list[int] | None, for_two: Callable[[Data], Fit]
) -> Fit:
    """As in scikit-learn, the classes of the training set alone decide which model is fitted."""
    if data.response.classes == 2:
        return for_two(data)
    present, codes = np.unique(data.y.astype(np.int64), return_inverse=True)
    if len(present) == data.response.classes:
        return _MultinomialFit.on(data, penalty, columns)
    fewer = data.changed(y=codes.astype(float), response=Classes(present) if len(present) > 2 else BINARY)
    return _SomeClasses(of_present_classes(fewer, penalty, columns, for_two), present, data.response.classes)


def solver_for_classes(estimator: Estimator, data: Data, context: Context) -> Solver:
    whole = data.response.classes == 2 or len(np.unique(data.y)) == data.response.classes
    return (ReweightingSolver if whole else Solver)(estimator, data, context)
