"""Cox's proportional hazards model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simstudy import checks
from simstudy.adapters.survival import observed, records
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit, LinearFit
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch
from simstudy.estimators.glm.kernels.families import padded
from simstudy.estimators.glm.kernels.partial_likelihood import log_cumulative_hazard, partial_likelihood
from simstudy.estimators.glm.regression import RegressionFit
from simstudy.estimators.glm.reweighting import ReweightingSolver
from simstudy.estimators.penalties import Alpha, Penalised, Penalty
from simstudy.kernels.rows import row_scores
from simstudy.losses import Output
from simstudy.responses.survival import grid_of


class _Baseline:
    """The survival curves that a set of rows implies, with Efron's estimate of the baseline hazard."""

    def __init__(self, data: Data, times: Array) -> None:
        event = data.columns["event"]
        self.family = partial_likelihood(data.y, event)
        self.passed = np.searchsorted(np.unique(data.y[event]), times, "right")

    def curves(self, counts: Array, risks: Array, wanted: Array) -> Array:
        """Models by rows by times, for the `wanted` risks, from all rows' risks and training counts."""
        weights = padded(counts[None])
        logs = np.array([log_cumulative_hazard(self.family, weights, x[None]) for x in padded(risks)])
        curves = wanted[:, :, None] + logs[:, None, self.passed]
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(np.negative(np.exp(curves, out=curves), out=curves), out=curves))


class HazardFit(LinearFit):
    """A linear score that is the log of the hazard, relative to that at the training set's mean inputs."""

    gaussian = False

    def predict(self, X: Array) -> Array:
        return row_scores(X, self.center, self.level, self.coef)

    def coefficients(self) -> Array:
        """The baseline hazard takes the place of an intercept."""
        return np.column_stack([np.full(len(self.coef), np.nan), self.coef])

    def output(self, data: Data, output: Output) -> Array:
        return self.survival(data.X, grid_of(self.data)) if output == "survival" else self.predict(data.X)

    def survival(self, X: Array, times: Array) -> Array:
        return _Baseline(self.data, times).curves(
            np.ones(len(self.data)), self.predict(self.data.X), self.predict(X)
        )


class _CoxFit(RegressionFit, HazardFit):
    has_intercept = False

    def __init__(self, data: Data, penalty: Penalty) -> None:
        self.event = data.columns["event"]
        super().__init__(data, penalty)

    def family(self, y: Array) -> Any:
        return partial_likelihood(y, self.event)

    def null_levels(self, y: Array, counts: Array) -> tuple[Array, Array]:
        return np.zeros((len(counts), 1)), counts @ self.event == 0

    def means_of(self, scores: Array) -> Array:
        return scores

    def reweighted(self, y: Array, counts: Array) -> tuple[Array, Array]:
        scores, endings = super().reweighted(y, counts)
        scores -= np.einsum("msi,si->ms", scores, counts / counts.sum(axis=1, keepdims=True))[:, :, None]
        return scores, endings


class _CoxSolver(ReweightingSolver):
    @cached_property
    def _baseline(self) -> _Baseline:
        return _Baseline(self.data, grid_of(self.data))

    def predict(self, splits: SplitBatch, output: Output) -> Result:
        """A split's curves also need the risks of its training rows."""
        if output != "survival":
            return super().predict(splits, output)
        pieces, whole = [], Result(None)
        for chunk in splits.chunks(splits.n):
            counts = chunk.training_counts()
            risks, incidents = super().predict(SplitBatch.testing_all(counts), "risk")
            whole.incidents += incidents
            for split, own in enumerate(np.split(risks, len(counts), axis=1)):
                pieces.append(
                    self._baseline.curves(counts[split], own, own[:, chunk.test[chunk.span(split)]])
                )
        return Result(np.concatenate(pieces, axis=1), whole.incidents)


@dataclass
class Cox(Penalised):
    """Cox regression with Efron's rule for ties, plain or with an elastic-net penalty.

    It minimises -log partial likelihood / n + alpha (l1_ratio |beta|_1 + (1 - l1_ratio) |beta|^2 / 2).
    `predict` gives the log hazard relative to the training set's mean inputs. A training set without a
    maximum likelihood is treated as `Logistic` treats a separated one.

    Args:
        alpha: The penalty, at least 0. A list is a path, with one model for each value, and "auto" is a path
            from the data.
        l1_ratio: The lasso's share of the penalty, from 0 to 1.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units.
        columns: The inputs to use, numbered from 0. None is all of them, and `[]` gives one curve for all
            rows.

    Example:
        >>> cox = ss.estimators.Cox().fit([1, 0, 1, 0], [1, 2, 3, 4], event=[1, 1, 1, 0])
        >>> cox.coef_.round(2)
        array([0.94])
    """

    alpha: Alpha = 0.0
    l1_ratio: float = 0.0
    standardize: bool = False
    columns: list[int] | None = None

    responses, offers = frozenset({"survival"}), frozenset({"survival"})

    def __post_init__(self) -> None:
        self.check_penalty(least=0)
        self.columns = checks.columns("columns", self.columns)

    def train(self, data: Data, context: Context) -> Fit:
        return _CoxFit.on(data, self.penalty, self.columns)

    def solver(self, data: Data, context: Context) -> Solver:
        return _CoxSolver(self, data, context)

    def fit(self, X: Any, y: ArrayLike, event: ArrayLike | None = None, **columns: Any) -> Self:  # type: ignore[override]
        """Fit to times and whether each is an event, or to scikit-survival's records of both as y."""
        return super().fit(X, y, event=event, **columns)

    def score(self, X: Any, y: ArrayLike, event: ArrayLike | None = None) -> float:
        """Harrell's concordance."""
        return super().score(X, y if event is None else records(observed(np.asarray(event)), np.asarray(y)))

    def predict_survival(self, X: Any, times: ArrayLike) -> Array:
        """Rows by times: the chance of outliving each."""
        fit: Any = self._fitted(False)
        return self._public(fit.survival(self._new(X).X, np.atleast_1d(times)))
