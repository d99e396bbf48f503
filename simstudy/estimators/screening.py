"""Screening inputs by their correlation with the response, as a step of fitting."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy import checks
from simstudy.adapters.data import Readers, read, response_of
from simstudy.adapters.estimators import as_estimator
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit
from simstudy.core.response import TIE
from simstudy.core.result import NONE, Result
from simstudy.core.splits import SplitBatch
from simstudy.errors import InputError, NotApplicable
from simstudy.estimators.rules import linear_rule
from simstudy.kernels.correlation import scaled_products
from simstudy.losses import Output
from simstudy.losses.survival import martingale_residuals


def rank_inputs(X: ArrayLike, y: ArrayLike, signed: bool = False, classes: int = 0) -> Array:
    """The numbers of the inputs, from the most to the least correlated with `y`. Ties go to the first.

    It ranks by the size of Pearson's correlation, or if `signed` by its value; a constant input has 0.
    With more than two `classes` (coded 0, 1, 2, ...) it ranks by the correlation ratio, as the F test does.
    """
    data = Data(X, y, classes=classes)
    data = read(data, response_of(data, Readers()))
    data.require_complete()
    if not len(data):
        raise InputError("there are no rows to rank the inputs on")
    return _leading(data, np.arange(len(data)), data.X.shape[1], signed)


def _leading(data: Data, rows: Array, keep: int, signed: bool) -> Array:
    y = data.y[rows]
    if "event" in data.columns:
        y = martingale_residuals(y, data.columns["event"][rows])
    if signed and (data.response.classes > 2 or y.dtype.kind == "c"):
        raise NotApplicable("a correlation has no sign for a complex response or more than two classes")
    if data.response.classes > 2:
        members = y == np.unique(y)[:, None]
        targets = (members - members.mean(axis=1)[:, None]) / np.sqrt(members.sum(axis=1))[:, None]
    else:
        y = y - y[0]
        y -= y.mean()
        y /= np.linalg.norm(y) or 1.0
        targets = np.array([y.real, y.imag] if y.dtype.kind == "c" else [y])
    products = scaled_products(data.X, targets, rows)
    weakness = -np.rint((products[0] if signed else np.linalg.norm(products, axis=0)) / TIE)
    cut = np.partition(weakness, keep - 1)[keep - 1] if keep < len(weakness) else np.inf
    contenders = np.flatnonzero(weakness <= cut)
    return contenders[np.argsort(weakness[contenders], kind="stable")[:keep]]


class _ScreenedFit(Fit):
    def __init__(self, inner: Fit, kept: list[int]) -> None:
        self.inner, self.kept = inner, kept
        self.gaussian = inner.gaussian

    def predict(self, X: Array) -> Array:
        return self.inner.predict(np.take(X, self.kept, axis=1))

    def output(self, data: Data, output: Output) -> Array:
        return self.inner.output(data.select(self.kept), output)


class _ScreenedSolver(Solver):
    estimator: "Screened"

    def means(self, splits: SplitBatch) -> Result | None:
        """Splits that keep the same inputs go to the inner estimator's fast path together."""
        if "survival" in self.estimator.offers:  # curves do not follow from the means
            return None
        alike = defaultdict(list)
        for split in range(len(splits)):
            if not len(rows := splits.train(split)):
                return None
            alike[tuple(self.estimator.kept(self.data, rows))].append(split)
        pieces, positions, incidents = [], [], NONE
        for kept, members in alike.items():
            places = [np.arange(splits.starts[split], splits.starts[split + 1]) for split in members]
            batch = SplitBatch.holding_out(splits.n, [splits.test[place] for place in places])
            batch.counts = None if splits.counts is None else splits.counts[members]
            solver = self.estimator.inner.solver(self.data.select(list(kept)), self.context)
            if (piece := solver.means(batch)) is None:
                return None
            pieces.append(piece.values)
            positions += places
            incidents += piece.incidents
        in_order = np.argsort(np.concatenate(positions))
        return Result(np.take(np.concatenate(pieces, axis=1), in_order, axis=1), incidents)


@dataclass
class Screened(Standalone):
    """An estimator fitted to the inputs most correlated with the response, chosen in each training set.

    For survival the correlation is with the martingale residuals of the model without inputs.
    It has the path of `estimator`. It has no `df`, since that of the inner fit ignores the choice of inputs.

    Args:
        estimator: A built-in, or any object with `fit` and `predict`. It gets the strongest input first.
        keep: How many inputs to keep, at least 1, from the ranking of `rank_inputs`.
        signed: Whether to rank by the correlation's value, rather than its size.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 200))
        >>> screened = ss.estimators.Screened(ss.estimators.OLS(), keep=1)
        >>> np.flatnonzero(screened.fit(X, -X[:, 7]).coef_)
        array([7])
    """

    estimator: Any
    keep: int
    signed: bool = False

    searches = True

    def __post_init__(self) -> None:
        self.inner = as_estimator(self.estimator)
        self.keep, self.signed = checks.whole("keep", self.keep, least=1), checks.flag("signed", self.signed)
        inner = self.inner
        self.responses, self.offers, self.uses_loss = inner.responses, inner.offers, inner.uses_loss
        self.path_setting, self.flexibility = inner.path_setting, {"keep": "rises", **inner.flexibility}
        self.columns_used = inner.columns_used - {"sample_weight"}  # the ranking takes no weights

    def kept(self, data: Data, rows: Array) -> list[int]:
        """The inputs that a fit to these rows keeps."""
        kept: list[int] = _leading(data, rows, self.keep, self.signed).tolist()
        return kept

    def train(self, data: Data, context: Context) -> Fit:
        kept, p = self.kept(data, np.arange(len(data))), data.X.shape[1]
        inner = self.inner.solver(data.select(kept), context).full
        fit: Fit = _ScreenedFit(inner, kept)
        # A linear rule stays one, so that its true error keeps its closed form.
        if kind := linear_rule(inner):
            fit = kind(inner.center, inner.level, inner.coef).widen(kept, p)
        fit.incidents, fit.records = inner.incidents, inner.records
        fit.support = np.zeros((len(self.path(p) or [None]), p), dtype=bool)
        fit.support[:, kept] = True if inner.support is None else inner.support
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        return _ScreenedSolver(self, data, context)

    def path(self, p: int) -> Sequence[Any] | None:
        return self.inner.path(min(self.keep, p))

    def complexity(self, setting: str, value: Any) -> Any:
        return self.inner.complexity(setting, value)

    def noise_variance(self, data: Data) -> float:
        return self.inner.noise_variance(data)
