"""Linear discriminant analysis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit, LogitFit
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.glm.classes import CERTAIN, as_means, class_sizes
from simstudy.estimators.glm.kernels.discriminant import discriminate
from simstudy.kernels.orthogonal import centred
from simstudy.kernels.rows import distinct_rows, row_scores, standardised_spectrum


class _SoftmaxFit(Fit):
    def __init__(self, center: Array, level: Array, coef: Array) -> None:
        self.center, self.level, self.coef = center, level, coef

    def predict(self, X: Array) -> Array:
        from scipy.special import softmax

        return as_means(softmax(row_scores(X, self.center, self.level, self.coef), axis=0).T)


@dataclass
class LDA(Standalone):
    """Linear discriminant analysis: Bayes' rule for normal classes with one covariance.

    The covariance is pooled with the divisor rows minus classes. A singular one is inverted on its range,
    after standardising. A class missing from the training set gets probability 0.

    Args:
        priors: The classes' probabilities: one positive number for each, summing to 1. None is their shares
            of the training set.

    Example:
        >>> lda = ss.estimators.LDA(priors=[0.2, 0.8]).fit([0, 1, 2, 3], ["a", "a", "b", "b"])
        >>> lda.predict_proba([1.5]).round(2)
        array([[0.2, 0.8]])
    """

    priors: list[float] | None = None

    responses, offers = frozenset({"classes"}), frozenset({"probability"})

    def __post_init__(self) -> None:
        if self.priors is not None:
            self.priors = checks.each("priors", self.priors, checks.number, above=0)
            if len(self.priors) < 2 or abs(sum(self.priors) - 1) > 1e-6:
                raise SettingError("priors", self.priors, "must be one probability per class, summing to 1")

    def log_priors(self, sizes: Array) -> Array:
        """Up to a constant, from class sizes with classes last."""
        if self.priors is not None and len(self.priors) != sizes.shape[-1]:
            raise NotApplicable(f"there are {len(self.priors)} priors for {sizes.shape[-1]} classes")
        weights = sizes if self.priors is None else self.priors
        return np.asarray(np.log(weights, out=np.full(sizes.shape, -np.inf), where=sizes > 0))

    def train(self, data: Data, context: Context) -> Fit:
        labels = data.y.astype(np.int64)
        sizes = np.bincount(labels, minlength=data.response.classes)
        present = np.flatnonzero(sizes)
        Z, center = centred(data.X, True)
        deviations, means = Z[:, 1:], np.zeros((len(sizes), len(center)))
        for label in present:
            # Centring on one of the rows first leaves exact zeros in a column that is constant in the class.
            rows = deviations[labels == label]
            means[label] = rows[0] + (rows - rows[0]).mean(axis=0)
        within = deviations - means[labels]
        _, values, right, _ = standardised_spectrum(within, np.abs(center) + np.abs(means).max(axis=0))
        whitener = right * (np.sqrt(len(data) - len(present)) / values[:, None])
        whitened = means @ whitener.T
        level, coef = self.log_priors(sizes) - np.sum(whitened**2, axis=1) / 2, whitened @ whitener
        fit: Fit
        if len(sizes) > 2:
            fit = _SoftmaxFit(center, level, coef)
        elif len(present) == 2:
            fit = LogitFit(center, np.diff(level), np.diff(coef, axis=0))
        else:
            fit = LogitFit(center, CERTAIN * (2.0 * present - 1), np.zeros((1, len(center))))
        fit.df = np.array([(len(present) - 1.0) * (len(values) + 1)])
        fit.support = np.atleast_2d(right.any(axis=0))
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        return _DiscriminantSolver(self, data, context)


class _DiscriminantSolver(Solver):
    estimator: LDA

    def __init__(self, estimator: LDA, data: Data, context: Context) -> None:
        super().__init__(estimator, data, context)
        self.labels = data.y.astype(np.int64)

    @cached_property
    def _basis(self) -> tuple[Array, float]:
        """Orthonormal inputs, equal for equal rows, and how far their rounding errors may be amplified."""
        Z, center = centred(self.data.X, True)
        left, _, _, error = standardised_spectrum(Z[:, 1:], center)
        first, member = distinct_rows(self.data.X)
        return np.ascontiguousarray(left[first[member]]), min(1e5, 1e-9 / error)

    @cached_property
    def _sums(self) -> Array:
        return np.asarray((self.labels == np.arange(self.data.response.classes)[:, None]) @ self._basis[0])[
            None
        ]

    def means(self, splits: SplitBatch) -> Result | None:
        if self._singular():
            return None
        sizes = class_sizes(self.labels, self.data.response.classes, splits)
        means, broken = self._discriminate(self._sums, sizes, splits)
        return self.repair(means, splits, broken)

    def means_for(self, responses: Array) -> Result | None:
        if self.data.response.classes > 2 or self._singular():
            return None
        members = np.stack([1 - responses, responses], axis=1).astype(float)
        splits = SplitBatch.testing_all(np.ones(responses.shape, dtype=np.int64))
        means, broken = self._discriminate(members @ self._basis[0], members.sum(axis=2), splits)
        means = means.reshape(1, *responses.shape)
        for index in broken:
            means[:, index] = self.fit(self.data.changed(y=responses[index])).predict(self.data.X)
        return Result(means)

    def _singular(self) -> bool:
        return bool(self.data.X.shape[1] >= len(self.data) - 1)

    def _discriminate(self, sums: Array, sizes: Array, splits: SplitBatch) -> tuple[Array, Array]:
        Q, limit = self._basis
        counts = splits.given_counts
        probabilities, broken = discriminate(
            Q,
            self.labels,
            sums,
            sizes,
            self.estimator.log_priors(sizes),
            splits.test,
            splits.starts,
            counts,
            limit,
        )
        return as_means(probabilities), np.flatnonzero(broken)
