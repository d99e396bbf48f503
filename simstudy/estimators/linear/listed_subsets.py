"""Least squares on each of a list of subsets of the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from simstudy import checks, limits
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, rising
from simstudy.core.fit import Fit, LinearFit
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch
from simstudy.errors import SettingError
from simstudy.estimators.linear.kernels.listed_subsets import subset_predictions
from simstudy.estimators.linear.least_squares import LeastSquaresFit, residual_variance
from simstudy.kernels.scaling import Scaling

Listed = tuple[tuple[int, ...], ...]


@dataclass
class Subsets(Standalone):
    """`OLS` on each of some subsets of the inputs, with an intercept: one model for each, in the order given.

    The subsets are fixed in advance, so it is a method that chooses among them. `BestSubset` searches within
    each training set instead. A model's `complexity` is the size of its subset.

    Args:
        columns: A list of subsets, each a list of inputs numbered from 0. None is all of them, by rising
            size, for up to 14 inputs.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 3))
        >>> ss.estimators.Subsets([[], [2], [0, 1]]).fit(X, X[:, 0]).df
        array([1., 2., 3.])
    """

    columns: list[list[int]] | None = None

    path_setting = "columns"
    flexibility = rising("columns")
    linear_smoother = least_squares = True

    def __post_init__(self) -> None:
        if self.columns is not None:
            self.columns = checks.each("columns", self.columns, _subset)
            if len(set(map(frozenset, self.columns))) < len(self.columns):
                raise SettingError("columns", self.columns, "must not repeat a subset")

    def path(self, p: int) -> Sequence[list[int]]:
        return self.columns or _all_subsets(p)

    def complexity(self, setting: str, value: Any) -> int:
        return len(value)

    def train(self, data: Data, context: Context) -> Fit:
        return _SubsetsFit(data, self.path(data.X.shape[1]))

    def solver(self, data: Data, context: Context) -> Solver:
        return _SubsetsSolver(self, data, context)

    def noise_variance(self, data: Data) -> float:
        return residual_variance(data)


class _SubsetsFit(LinearFit):
    def __init__(self, data: Data, subsets: Sequence[list[int]]) -> None:
        self.center, self.level = data.X.mean(axis=0), np.empty(len(subsets))
        self.coef, self.df = np.zeros((len(subsets), data.X.shape[1])), np.empty(len(subsets))
        self.support = np.zeros(self.coef.shape, dtype=bool)
        for model, subset in enumerate(subsets):
            fit: Any = _on_subset(data, subset)
            self.level[model] = fit.predict(self.center[None, subset]).item()
            self.coef[model, subset], self.df[model], self.support[model, subset] = (
                fit.coef[0],
                fit.df[0],
                True,
            )


class _SubsetsSolver(Solver):
    estimator: Subsets

    @cached_property
    def _design(self) -> tuple[Array, Array, Array, Array]:
        """Of the inputs in use, scaled to unit length, between a constant and the centred response."""
        data, subsets = self.data, self.estimator.path(self.data.X.shape[1])
        used, members, edges = _layout(tuple(map(tuple, subsets)))
        X, Z = data.select(used).X, np.ones((len(data), len(used) + 2))
        Z[:, 1:-1] = Scaling.of(X)(X)
        Z *= len(data) ** -0.5
        Z[:, -1] = data.y - self._level
        return Z, Z.T @ Z, members, edges

    @cached_property
    def _level(self) -> float:
        return float(self.data.y.mean())

    def means(self, splits: SplitBatch) -> Result:
        means = subset_predictions(*self._design, splits.test, splits.starts, splits.given_counts)
        means += self._level
        return self.repair(means, splits, np.flatnonzero(np.isnan(means[:, splits.starts[:-1]]).any(axis=0)))

    def means_for(self, responses: Array) -> Result:
        subsets = self.estimator.path(self.data.X.shape[1])
        return Result(np.concatenate([_on_subset(self.data, each).smooth(responses) for each in subsets]))


def _on_subset(data: Data, subset: list[int]) -> LeastSquaresFit:
    return LeastSquaresFit(data.select(subset).X, data.y, [0.0])


def _subset(key: str, value: Any) -> list[int]:
    if not checks.is_list(value):
        raise SettingError(key, value, "each subset must be a list of inputs, as in [[0], [0, 2]]")
    return checks.columns(key, list(value)) or []


@lru_cache(maxsize=4)
def _all_subsets(p: int) -> list[list[int]]:
    if p > limits.ALL_SUBSETS_INPUTS:
        rule = f"stands for all subsets of at most {limits.ALL_SUBSETS_INPUTS} inputs, and there are {p}"
        raise SettingError("Subsets.columns", None, f"{rule}. List the subsets, or use BestSubset")
    return [list(each) for size in range(p + 1) for each in combinations(range(p), size)]


@lru_cache(maxsize=4)
def _layout(subsets: Listed) -> tuple[list[int], Array, Array]:
    """The inputs in use, and each subset's columns in the design, end to end with their edges."""
    used = sorted({column for subset in subsets for column in subset})
    members = [np.r_[0, 1 + np.searchsorted(used, sorted(subset))] for subset in subsets]
    return used, np.concatenate(members), np.cumsum([0, *map(len, members)])
