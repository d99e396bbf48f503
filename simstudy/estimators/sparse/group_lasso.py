"""The group lasso."""

from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.linear.least_squares import residual_variance
from simstudy.estimators.penalties import Alpha, Penalised
from simstudy.estimators.sparse.kernels.group_lasso import group_lasso_path
from simstudy.estimators.sparse.kernels.polish import curvature
from simstudy.estimators.sparse.penalised import Moments, PenalisedSolver
from simstudy.kernels.orthogonal import centred
from simstudy.kernels.scaling import Scaling


@dataclass
class GroupLasso(Penalised):
    """The group lasso: minimises RSS / (2n) + alpha sum_g sqrt(size_g) |beta_g|_2 (Yuan and Lin 2006).

    Its df is the divergence of the fitted values, which is unbiased under Gaussian noise.

    Args:
        alpha: The penalty, above 0. A list is a path, with one model for each value, and "auto" is a path
            from the data.
        groups: A list has one label for each input, a whole number or a text. A number is a size: 3 takes
            the inputs three at a time, and the last group may be smaller.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 4))
        >>> lasso = ss.estimators.GroupLasso(alpha=0.5, groups=["a", "a", "b", "b"])
        >>> lasso.fit(X, 3 * X[:, 0] + X[:, 1]).coef_ != 0
        array([ True,  True, False, False])
    """

    alpha: Alpha = 1.0
    groups: int | list[int | str] = 1
    standardize: bool = False

    l1_ratio = 1.0

    def __post_init__(self) -> None:
        self.check_penalty(above=0)
        if checks.is_list(self.groups):
            self.groups = checks.each("groups", self.groups, _label)
        else:
            self.groups = checks.whole("groups", self.groups, least=1)

    def train(self, data: Data, context: Context) -> Fit:
        fit: Fit = self.solver(data, context).full
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        group = self._numbered(data.X.shape[1])
        return _GroupSolver(self, data, context, self.penalty, group)

    def noise_variance(self, data: Data) -> float:
        return residual_variance(data)

    def _numbered(self, p: int) -> Array:
        """Each column's group, numbered in order of appearance."""
        if isinstance(self.groups, int):
            return np.arange(p) // self.groups
        if len(self.groups) != p:
            raise NotApplicable(f"groups has {len(self.groups)} labels but there are {p} inputs")
        numbers: dict[int | str, int] = {}
        return np.array([numbers.setdefault(label, len(numbers)) for label in self.groups])


def _label(key: str, value: object) -> int | str:
    try:
        return str(value) if isinstance(value, str) else checks.whole(key, value, least=-(2**63))
    except SettingError:
        raise SettingError(key, value, "a group's label must be a whole number or a text") from None


class _GroupSolver(PenalisedSolver):
    def solve(self, training: Moments, cross: Array, penalties: Array) -> Array:
        return group_lasso_path(*training[:4], cross, penalties, self.starts)

    def df(self, coef: Array, penalties: Array) -> Array:
        return np.array([1 + self._divergence(*model) for model in zip(coef, penalties, strict=True)])

    def _divergence(self, coef: Array, penalty: float) -> float:
        """trace((Z'Z + P)^+ Z'Z) on the active columns Z, with P the Hessian of the penalty."""
        active = np.flatnonzero(np.abs(coef) > 0)
        if not len(active):
            return 0.0
        groups, member = np.unique(self.group[active], return_inverse=True)
        X, coef = self.data.X.take(active, axis=1), coef[active]
        if self.penalty.standardize:
            scaling = Scaling.of(X)
            X, coef = scaling(X), coef / scaling.factor
        Z = centred(X, True)[0][:, 1:]
        root = curvature(coef, member, penalty * np.sqrt(np.diff(self.starts)[groups]))
        stacked = np.vstack([np.linalg.qr(Z - Z.mean(axis=0), mode="r"), root])
        left, values, _ = np.linalg.svd(stacked / np.linalg.norm(stacked, axis=0), full_matrices=False)
        return float(np.square(left[: -len(active), values > 1e-13]).sum())
