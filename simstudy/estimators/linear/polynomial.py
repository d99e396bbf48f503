"""Polynomial regression."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, rising
from simstudy.core.fit import Fit
from simstudy.core.splits import chunk_size
from simstudy.estimators.linear.kernels.polynomials import orthonormal_polynomials
from simstudy.estimators.linear.nested import NestedFit, NestedSolver

MAX_DEGREE = 100


class PolynomialFit(Fit):
    """Nested least squares on orthonormal polynomials of each input, ordered by degree."""

    def __init__(self, X: Array, y: Array, degrees: list[int]) -> None:
        low, high = X.min(axis=0), X.max(axis=0)
        self.middle, self.reach = (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)
        self.steps = np.zeros((X.shape[1], max(degrees), max(degrees) + 3))
        terms = self._terms(X, learn=True)
        determined = self.steps[:, :, -1].T > 0
        sizes = [int(determined[:degree].sum()) for degree in degrees]
        self.linear = NestedFit(terms.T, y, sizes)
        self.df = self.linear.df

    def _terms(self, X: Array, learn: bool = False) -> Array:
        """Terms by rows."""
        scaled = np.ascontiguousarray(((X - self.middle) / self.reach).T)
        terms = np.empty((self.steps.shape[1], *scaled.shape))
        for column, x in enumerate(scaled):
            terms[:, column] = orthonormal_polynomials(x, self.steps[column], learn)[1:]
        return np.asarray(terms[self.steps[:, :, -1].T > 0])

    def predict(self, X: Array) -> Array:
        means, size = np.empty((len(self.linear.level), len(X))), chunk_size(8 * len(self.linear.center))
        for first in range(0, len(X), size):
            means[:, first : first + size] = self.linear.predict(self._terms(X[first : first + size]).T)
        return means


class _PolynomialSolver(NestedSolver):
    """The polynomials of all rows span the same functions as those of any split, so they serve for all."""

    @property
    def linear(self) -> NestedFit:
        assert isinstance(self.full, PolynomialFit)
        return self.full.linear


@dataclass
class Polynomial(Standalone):
    """Least squares on a polynomial in each input, without interactions.

    The basis is orthonormal on the training set, so offsets, units and high degrees cost no accuracy.

    Args:
        degree: The highest power, from 0 to 100. A list is a path, with one model for each value. An input
            with only m distinct values gets degree m - 1 at most.

    Example:
        >>> x = np.arange(5)
        >>> ss.estimators.Polynomial(degree=[1, 2]).fit(x, x**2).predict([10]).round(2)
        array([[ 38., 100.]])
    """

    degree: int | list[int] = 3

    path_setting = "degree"
    flexibility = rising("degree")
    linear_smoother = least_squares = True

    def __post_init__(self) -> None:
        self.degree = checks.path("degree", self.degree, checks.whole, most=MAX_DEGREE)

    def train(self, data: Data, context: Context) -> Fit:
        return PolynomialFit(data.X, data.y, checks.listed(self.degree))

    def solver(self, data: Data, context: Context) -> Solver:
        return _PolynomialSolver(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return PolynomialFit(data.X, data.y, [max(checks.listed(self.degree))]).linear.noise_variance()
