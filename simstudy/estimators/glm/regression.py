"""A likelihood's penalised regression on one training set, and on reweightings of it."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.fit import LinearFit
from simstudy.core.result import Incidents, Reason, Status
from simstudy.estimators.glm.classes import SEPARATED_FITS, SEPARATION_RIDGE
from simstudy.estimators.glm.kernels.families import padded
from simstudy.estimators.glm.kernels.newton import CONVERGED, UNSURE
from simstudy.estimators.glm.kernels.paths import follow_paths, work_for
from simstudy.estimators.glm.kernels.quadratic import Free, information
from simstudy.estimators.penalties import FITTED_ALPHA, Penalty
from simstudy.kernels.orthogonal import centred, spectrum
from simstudy.kernels.rows import row_scores, standardised_spectrum, training_variances

#: The error left in a score, relative to 1 plus its size: in a fit, and in a split's predictions.
TOLERANCE, _SPLIT_TOLERANCE = 1e-9, 5e-8


class _Solved(NamedTuple):
    coefs: Array
    scores: Array
    endings: Array


class RegressionFit(LinearFit):
    """A subclass gives the family. Where the response leaves nothing to fit, it is the null model.

    Coefficients are blocks by columns inside, with the intercept first.
    """

    blocks, has_intercept, gaussian = 1, True, False

    def __init__(self, data: Data, penalty: Penalty) -> None:
        self.inputs, self.y, self.penalty = data.X, data.y, penalty
        Z, self.center = centred(data.X, True)
        # Rotating the inputs changes no ridge, and leaves no more of them than rows.
        turn: Array | None = None
        if len(Z) < Z.shape[1] and not (penalty.l1_ratio or penalty.standardize) and penalty.values.all():
            turn = spectrum(data.X, True)[0].right
            Z = np.column_stack([Z[:, 0], row_scores(data.X, self.center, np.zeros(len(Z)), turn).T])
        self._rows, self._once = np.ascontiguousarray(Z[:, 1:]), np.ones((1, len(data)), dtype=np.int64)
        self._columns, self._family = padded(Z.T), self.family(data.y)
        falling = np.argsort(-penalty.values, kind="stable")
        self._penalised, self._free = (
            falling[penalty.values[falling] > 0],
            falling[penalty.values[falling] == 0],
        )
        null, void = self._null_model(self.y, self._once)
        self._coefs = np.repeat(null, len(falling), axis=0)
        self.separated, endings = np.full(len(falling), void[0]), np.full(len(falling), CONVERGED)
        self._strengths = np.zeros(len(falling))
        if len(self._penalised) and not void[0]:
            scales, penalties = self._penalties(self._family, self._once, null, penalty)
            self._strengths, self._scales = penalties[0, 1:], scales[0]
            penalties = penalties[:, np.r_[0, self._penalised + 1]]
            solved = self._solve(self._family, self._columns, self._once, scales, penalties, null, TOLERANCE)
            self._coefs[self._penalised], endings[self._penalised] = solved.coefs, solved.endings[:, 0]
        if len(self._free) and not void[0]:
            self._coefs[self._free], self.separated[self._free], endings[self._free] = self._unpenalised(null)
        self._coefs[endings == UNSURE] = np.nan
        coefs = self._coefs
        if turn is not None:
            coefs = np.concatenate([coefs[:, :, :1], coefs[:, :, 1:] @ turn], axis=2)
        self.level, self.coef = self.published(coefs)
        self.support = (np.abs(coefs[:, :, 1:]) > 0).any(axis=1) | (not penalty.l1_ratio)
        failed = Reason("the fit did not converge", Status.FAILED)
        reasons = dict.fromkeys(np.flatnonzero(endings == UNSURE).tolist(), failed)
        self.incidents = Incidents(reasons, {SEPARATED_FITS: self.separated.astype(float)})
        if penalty.unit == "share":
            self.records = {FITTED_ALPHA: self._strengths / len(data)}

    @classmethod
    def on(cls, data: Data, penalty: Penalty, columns: list[int] | None) -> Self:
        """On the listed inputs, or on all."""
        if columns is None:
            return cls(data, penalty)
        return cls(data.select(columns), penalty).widen(columns, data.X.shape[1])

    @abstractmethod
    def family(self, y: Array) -> Any:
        """For the kernels, as `kernels.families` describes it."""

    @abstractmethod
    def null_levels(self, y: Array, counts: Array) -> tuple[Array, Array]:
        """By training set, the null model's intercepts, and whether no more can be fitted."""

    @abstractmethod
    def means_of(self, scores: Array) -> Array:
        """From scores, with any blocks last."""

    def published(self, coefs: Array) -> tuple[Array, Array]:
        """`level` and `coef`."""
        return coefs[:, 0, 0].copy(), coefs[:, 0, 1:].copy()

    def widen(self, features: list[int], p: int) -> Self:
        used = self.support
        super().widen(features, p).support[:, features] = used  # type: ignore[index]
        return self

    def parameter_count(self) -> Array | None:
        return self.df

    @cached_property
    def df(self) -> Array:  # type: ignore[override]
        """The coefficients that are free, or under a ridge the trace of the hat matrix."""
        intercepts = (self.blocks - (self.blocks > 1)) * self.has_intercept
        df = np.count_nonzero(self._coefs[:, :, 1:], axis=(1, 2)) + float(intercepts)
        for model in self._free:
            df[model] = intercepts + (self.blocks - (self.blocks > 1)) * (len(self._basis[0]) - 1)
        for model in self._penalised if self.penalty.l1_ratio < 1 else ():
            if df[model] > intercepts and np.isfinite(self._coefs[model]).all():
                df[model] = self._trace(model)
        return np.asarray(df)

    def reweighted(self, y: Array, counts: Array) -> tuple[Array, Array]:
        if y.ndim == 2:
            scores, endings = zip(*(self._reweighted(self.family(x), x, counts) for x in y), strict=True)
            return np.concatenate(scores, axis=1), np.concatenate(endings, axis=1)
        return self._reweighted(self._family, y, counts)

    def _reweighted(self, family: Any, y: Array, counts: Array) -> tuple[Array, Array]:
        """Each training set starts from the fit to all rows, and then follows its own path."""
        null, void = self._null_model(y, counts)
        parts, models = [], np.r_[self._penalised, self._free]
        if len(self._penalised):
            scales, penalties = self._penalties(family, counts, null, self.penalty)
            void |= np.isnan(scales.sum(axis=(1, 2)))
            start, first = self._coefs[self._penalised[0]], self._penalised[0] + 1
            warm = start[:, 1:].any() and np.isfinite(start).all()
            penalties = penalties[:, np.r_[first if warm else 0, self._penalised + 1]]
            scales[void], penalties[void] = np.inf, 1.0
            starts = np.broadcast_to(start, null.shape) if warm else null
            parts.append(
                self._solve(family, self._columns, counts, scales, penalties, starts, _SPLIT_TOLERANCE)
            )
        if len(self._free):
            columns, hopeless = self._basis[0], void | self.separated[self._free[0]]
            scales = np.where(hopeless[:, None, None], np.inf, self._unpenalised_scales())
            starts = np.broadcast_to(0.0 if hopeless.all() else self._in_basis, scales.shape)
            zero = np.zeros((len(counts), 2))
            parts.append(self._solve(family, columns, counts, scales, zero, starts, _SPLIT_TOLERANCE))
            void = hopeless
        scores = parts[0].scores if len(parts) == 1 else np.concatenate([part.scores for part in parts])
        endings = np.where(void, UNSURE, np.concatenate([part.endings for part in parts]))
        if (np.diff(models) < 0).any():
            scores, endings = scores[np.argsort(models)], endings[np.argsort(models)]
        return scores[:, :, 0] if self.blocks == 1 else np.moveaxis(scores, 2, 3), endings

    def _null_model(self, y: Array, counts: Array) -> tuple[Array, Array]:
        coefs = np.zeros((len(counts), self.blocks, len(self._columns)))
        with np.errstate(all="ignore"):
            coefs[:, :, 0], void = self.null_levels(y, counts)
        return coefs, void | ~counts.any(axis=1)

    def _intercept_scales(self) -> Array:
        """Only differences between the classes' intercepts matter, so the first stays at zero."""
        fixed = np.arange(self.blocks) < (self.blocks > 1 or not self.has_intercept)
        return np.where(fixed, np.inf, 0.0)

    def _penalties(self, family: Any, counts: Array, null: Array, penalty: Penalty) -> tuple[Array, Array]:
        """The scales (NaN if a column has lost its digits), and by set its largest penalty and the path."""
        variances, sizes = training_variances(self._rows, counts), counts.sum(axis=1)
        units = np.sqrt(variances) if penalty.standardize else variances * 0 + 1
        scales = np.empty(null.shape)
        scales[:, :, 0] = self._intercept_scales()
        scales[:, :, 1:] = (units := np.where(variances == 0, np.inf, units))[:, None]
        weights, residuals = padded(counts), np.zeros((len(counts), self.blocks, self._columns.shape[1]))
        for own, level, residual in zip(weights, null[:, :, :1], residuals, strict=True):
            family.slopes(own[None], level * self._columns[0], residual)
        steepest = np.abs(residuals @ self._columns[1:].T / units[:, None]).max(axis=(1, 2), initial=0.0)
        # The null model's mean curvature is about the mean square of its residuals.
        curvature = (residuals**2 / np.maximum(weights, 1)[:, None]).sum(axis=(1, 2))
        largest = penalty.largest(steepest, curvature * (variances / units**2).sum(axis=1))
        return scales, np.column_stack([largest, penalty.on_sum(sizes, largest)])

    def _solve(
        self,
        family: Any,
        columns: Array,
        counts: Array,
        scales: Array,
        penalties: Array,
        starts: Array,
        tolerance: float,
        l1_ratio: float | None = None,
    ) -> _Solved:
        ratio = self.penalty.l1_ratio if l1_ratio is None else l1_ratio
        scores = np.empty((penalties.shape[1] - 1, len(counts), self.blocks, len(self.y)))
        given = (
            np.ascontiguousarray(penalties),
            ratio,
            np.array(starts, order="C"),
            stride_for(columns, ratio),
            tolerance,
        )
        coefs, endings = follow_paths(
            family, columns, padded(counts), scales, *given, work_for(self.blocks, columns), scores
        )
        return _Solved(coefs, scores, endings)

    @cached_property
    def _basis(self) -> tuple[Array, Array]:
        """Orthogonal columns of mean square 1 that span the inputs, and the way back to those."""
        left, values, right, _ = standardised_spectrum(self._rows, self.center)
        root = np.sqrt(len(self.y))
        return padded(np.vstack([np.ones(len(left)), root * left.T])), root * right / values[:, None]

    def _unpenalised_scales(self) -> Array:
        scales = np.zeros((1, self.blocks, len(self._basis[0])))
        scales[0, 0], scales[0, :, 0] = np.inf if self.blocks > 1 else 0.0, self._intercept_scales()
        return scales

    def _unpenalised(self, null: Array) -> tuple[Array, bool, float]:
        """Maximum likelihood; if there is none, a slight ridge on the standardised inputs."""
        (columns, back), once = self._basis, self._once
        start, scales = null[:, :, : len(columns)], self._unpenalised_scales()
        solved = self._solve(self._family, columns, once, scales, np.zeros((1, 2)), start, TOLERANCE)
        if solved.endings[0, 0] != UNSURE:
            coef = self._in_basis = solved.coefs[0]
            return np.column_stack([coef[:, 0], coef[:, 1:] @ back]), False, CONVERGED
        slight = Penalty(np.array([SEPARATION_RIDGE]), "sum", 0.0, True)
        scales, penalties = self._penalties(self._family, once, null, slight)
        solved = self._solve(self._family, self._columns, once, scales, penalties, null, TOLERANCE, 0.0)
        return solved.coefs[0], True, solved.endings[0, 0]

    def _trace(self, model: int) -> float:
        coef, columns = self._coefs[model], self._columns / np.r_[1, self._scales[0, 1:]][:, None]
        score, moving = coef @ self._columns, (coef != 0) | (self._scales == 0)
        if not self.penalty.l1_ratio or self.blocks == 1:
            inputs = columns[1:][moving[:, 1:].any(axis=0)]
            # Rotating the inputs changes no ridge, and leaves no more of them than rows.
            columns = np.vstack([columns[0], np.linalg.qr(inputs, mode="r")])
            moving = np.column_stack([moving[:, 0], np.ones((self.blocks, len(columns) - 1), dtype=bool)])
        work = work_for(self.blocks, columns)
        self._family.slopes(padded(self._once), score, work.residual)
        block, column = np.array(np.nonzero(moving), dtype=np.uint64)
        ridge = self._strengths[model] * (1 - self.penalty.l1_ratio) * (column > 0)
        free = Free(block, column, ridge, ridge, work.free.held)
        lower = np.tril(information(self._family, columns, free, work.unit, work.rows))
        hessian = lower + np.tril(lower, -1).T
        return float(np.trace(np.linalg.solve(hessian + np.diag(ridge), hessian)))


def stride_for(columns: Array, l1_ratio: float) -> float:
    """Among many inputs, short steps along a lasso's path keep the free ones few."""
    return 0.7 if l1_ratio and 4 * len(columns) > columns.shape[1] else 0.01
