"""Logistic regression with a lasso penalty."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, falling
from simstudy.core.fit import Fit, LogitFit
from simstudy.core.result import Incidents, Reason, Status
from simstudy.estimators.glm.classes import SEPARATED_FITS, log_odds
from simstudy.estimators.glm.kernels.newton import ONE_CLASS, UNSURE
from simstudy.estimators.glm.kernels.proximal import UNCHECKED, refine
from simstudy.estimators.glm.reweighting import ReweightingSolver
from simstudy.kernels.lanes import LANES
from simstudy.kernels.orthogonal import centred
from simstudy.kernels.rows import training_variances

#: A fit from scratch lowers the penalty by this factor at most, which keeps its working sets small.
STRIDE = 0.7


class LogisticLassoFit(LogitFit):
    def __init__(self, X: Array, y: Array, alphas: list[float], standardize: bool) -> None:
        self.inputs, self.alphas, self.standardize = X, alphas, standardize
        Z, self.center = centred(X, True)
        self._rows = np.ascontiguousarray(Z[:, 1:])
        self._columns = _padded(self._rows.T)
        self.level = np.full(len(alphas), log_odds(y.mean()))
        self.coef = np.zeros((len(alphas), X.shape[1]))
        alone = y.min() == y.max()
        failed = [] if alone else self._follow_path(y)
        self.support = self.coef != 0
        self.df = self.support.sum(axis=1) + 1.0
        self.level[failed] = np.nan
        reasons = dict.fromkeys(failed, Reason("the logistic lasso did not converge", Status.FAILED))
        self.incidents = Incidents(reasons, {SEPARATED_FITS: np.full(len(alphas), float(alone))})

    def reweighted(self, y: Array, counts: Array) -> tuple[Array, Array]:
        from scipy.special import expit

        ones, zeros = _padded(counts * y), _padded(counts * (1 - y))
        weights, blurred = self._weights(counts)
        weights = np.broadcast_to(weights, (len(ones), weights.shape[1]))
        alone = ~(ones.any(axis=1) & zeros.any(axis=1))
        problems = np.flatnonzero(~(alone | blurred))
        scores, endings = [], []
        for alpha, level, coef in zip(self.alphas, np.nan_to_num(self.level), self.coef, strict=True):
            _, _, score, ending = self._solve(ones, zeros, alpha * weights, problems, level, coef)
            scores.append(score[:, : len(self._rows)])
            endings.append(np.where(alone, ONE_CLASS, ending))
        return expit(scores), np.array(endings)

    def _weights(self, counts: Array) -> tuple[Array, Array]:
        """Penalties on the summed loss at alpha = 1, and the training sets that have lost too many digits."""
        variances = training_variances(self._rows, counts)
        blurred = np.isnan(variances.sum(axis=1))
        variances[variances == 0] = np.inf
        weights = (
            np.sqrt(variances, out=variances)
            if self.standardize
            else np.where(variances < np.inf, 1.0, np.inf)
        )
        weights *= np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return weights, blurred

    def _follow_path(self, y: Array) -> list[int]:
        """From the penalty at which every coefficient is zero. Returns the models that did not converge."""
        ones, zeros = _padded(y[None]), _padded(1 - y[None])
        weights, _ = self._weights(np.ones((1, len(y)), dtype=np.int64))
        alpha = np.max(np.abs((y - y.mean()) @ self._rows) / weights[0], initial=0.0)
        level, coef, ending, failed = self.level[:1].copy(), self.coef[:1].copy(), np.zeros(1), []
        for model in np.argsort(self.alphas)[::-1]:
            while alpha > self.alphas[model]:
                alpha = max(alpha * STRIDE, self.alphas[model])
                level, coef, _, ending = self._solve(
                    ones, zeros, alpha * weights, np.arange(1), level[0], coef[0]
                )
            self.level[model], self.coef[model] = level[0], coef[0]
            failed += [int(model)] * bool(ending[0] == UNSURE)
        return failed

    def _solve(
        self, ones: Array, zeros: Array, penalty: Array, problems: Array, level: float, coef: Array
    ) -> tuple[Array, Array, Array, Array]:
        """Levels, coefficients, scores and endings of the numbered problems, all from one starting point."""
        from scipy.special import expit

        start = np.full(ones.shape[1], level)
        for j in np.flatnonzero(coef):
            start += coef[j] * self._columns[j]
        residual = ones - (ones + zeros) * expit(start)
        levels = np.full(len(ones), level)
        coefs = np.tile(coef, (len(ones), 1))
        score = np.tile(start, (len(ones), 1))
        working, ending = np.zeros(coefs.shape, dtype=bool), np.full(len(ones), UNCHECKED)
        while len(problems):
            gradients = residual[problems] @ self._columns.T
            problems = refine(
                self._columns,
                ones,
                zeros,
                penalty,
                problems,
                gradients,
                working,
                coefs,
                levels,
                score,
                residual,
                ending,
            )
        return levels, coefs, score, ending


def _padded(rows: Array) -> Array:
    padded = np.zeros((len(rows), -(-rows.shape[1] // LANES) * LANES))
    padded[:, : rows.shape[1]] = rows
    return padded


@dataclass
class LogisticLasso(Standalone):
    """The logistic lasso for two classes: minimises the mean log loss plus alpha |beta|_1.

    One class is predicted with certainty, and counted in `separated_fits`.

    Args:
        alpha: The penalty, above 0, which is glmnet's lambda. A list is a path, with one model for each
            value.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 5))
        >>> np.flatnonzero(ss.estimators.LogisticLasso(alpha=0.2).fit(X, X[:, 3] > 0).coef_)
        array([3])
    """

    alpha: float | list[float] = 0.01
    standardize: bool = False

    path_setting = "alpha"
    flexibility = falling("alpha")
    responses, offers = frozenset({"two classes"}), frozenset({"probability"})

    def __post_init__(self) -> None:
        self.alpha = checks.path("alpha", self.alpha, checks.number, above=0)
        checks.flag("standardize", self.standardize)

    def train(self, data: Data, context: Context) -> Fit:
        return LogisticLassoFit(data.X, data.y, checks.listed(self.alpha), self.standardize)

    def solver(self, data: Data, context: Context) -> Solver:
        return ReweightingSolver(self, data, context)
