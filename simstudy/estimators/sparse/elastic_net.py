"""The elastic net."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit
from simstudy.core.result import Result
from simstudy.estimators.glm.kernels.families import GAUSSIAN, one_score, padded
from simstudy.estimators.glm.kernels.newton import UNSURE
from simstudy.estimators.glm.kernels.paths import follow_paths, work_for
from simstudy.estimators.glm.regression import TOLERANCE, stride_for
from simstudy.estimators.linear.least_squares import residual_variance
from simstudy.estimators.penalties import Alpha, Penalised
from simstudy.estimators.sparse.lasso import LassoSolver
from simstudy.estimators.sparse.penalised import Moments, PenalisedSolver
from simstudy.kernels.scaling import Scaling


class _ElasticNetSolver(PenalisedSolver):
    """Gives the penalised core a training set's rows, or if it is tall, fewer with its cross-products."""

    def wants_gram(self, n: int, p: int) -> bool:
        return 2 * p < n

    def solve(self, training: Moments, cross: Array, penalties: Array) -> Array:
        from scipy.linalg.blas import dsyrk

        table, ratio = _short_table(training), self.penalty.l1_ratio
        # In this unit of the response, the core's tolerance is a relative one.
        unit = np.sqrt(training.squares[-1] / len(table)) or 1.0
        columns, family = padded(table[:, :-1].T), one_score(GAUSSIAN, table[:, -1] / unit)
        lasso, ridge = ratio / unit, 1 - ratio
        scales = np.where(training.squares[:-1] > 0, 1.0, np.inf)[None, None]
        largest = np.abs(cross[:-1]).max(initial=0.0) / ratio if ratio else penalties[0]
        path = np.append(largest, penalties)[None] * (lasso + ridge)
        given = path, lasso / (lasso + ridge), np.zeros(scales.shape), stride_for(columns, ratio), TOLERANCE
        work = (
            work_for(1, columns, dsyrk(1.0, columns.T, trans=1).T)
            if len(columns) < 4 * len(table)
            else work_for(1, columns)
        )
        no_scores = np.empty((len(penalties), 1, 1, 0))
        coefs, endings = follow_paths(
            family, columns, np.ones(family.y.shape), scales, *given, work, no_scores
        )
        return np.where(endings == UNSURE, np.nan, unit * coefs[:, 0])

    def doubtful(self, training: Moments, total: float, penalties: Array, coef: Array) -> Array:
        """None, as the ridge keeps a solution out of the directions that cross-products blur."""
        return np.empty(0, dtype=np.int64)

    def df(self, coef: Array, penalties: Array) -> Array:
        X = self.data.X
        Z = Scaling.of(X)(X) if self.penalty.standardize else X - X.mean(axis=0)
        root, df = np.asarray(np.linalg.qr(Z, mode="r")), np.ones(len(coef))
        for model, active in enumerate(np.abs(coef) > 0):
            squares = np.linalg.svd(root[:, active], compute_uv=False) ** 2
            df[model] += np.sum(squares / (squares + penalties[model] * (1 - self.penalty.l1_ratio)))
        return df

    def means_for(self, responses: Array) -> Result | None:  # type: ignore[override]
        return None


def _short_table(training: Moments) -> Array:
    from scipy.linalg.lapack import dpstrf

    block, weights = training.block, training.weights
    if not len(training.gram) and len(block) <= 2 * block.shape[1]:
        return np.asarray(block[:-1] * np.sqrt(weights[:-1, None]))
    gram = (block.T * weights) @ block + (training.gram if len(training.gram) else 0.0)
    length = np.sqrt(training.squares)
    inverse = np.divide(1, length, out=np.zeros(len(length)), where=length > 0)
    # With pivots, Cholesky's factor also exists for a singular matrix.
    root, pivots, rank, _ = dpstrf(gram * inverse * inverse[:, None])
    root[rank:] = 0.0
    return np.asarray(np.triu(root).take(np.argsort(pivots), axis=1) * length)


@dataclass
class ElasticNet(Penalised):
    """Minimises RSS / (2n) + alpha (l1_ratio |beta|_1 + (1 - l1_ratio) |beta|^2 / 2), as in scikit-learn.

    Its df is the trace of the ridge's hat matrix on the inputs that it keeps, with the intercept.

    Args:
        alpha: The penalty, above 0. A list is a path, with one model for each value, and "auto" is a path
            from the data.
        l1_ratio: The lasso's share of the penalty, from 0 to 1.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units.

    Example:
        >>> x = np.array([-1.0, 1.0])
        >>> ss.estimators.ElasticNet(alpha=1).fit(np.column_stack([x, x]), 3 * x).coef_.round(2)
        array([1., 1.])
    """

    alpha: Alpha = 1.0
    l1_ratio: float = 0.5
    standardize: bool = False

    def __post_init__(self) -> None:
        self.check_penalty(above=0)

    def train(self, data: Data, context: Context) -> Fit:
        fit: Fit = self.solver(data, context).full
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        kind = LassoSolver if self.l1_ratio == 1 else _ElasticNetSolver
        return kind(self, data, context, self.penalty, np.arange(data.X.shape[1]))

    def noise_variance(self, data: Data) -> float:
        return residual_variance(data)
