"""Logistic regression, plain or with a ridge penalty."""

import math
from dataclasses import dataclass

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Data
from simstudy.core.estimator import Context, Solver, rising
from simstudy.core.fit import Fit
from simstudy.estimators.glm.logistic_fit import FACTORED, LogisticFit, StandardisedLogisticFit
from simstudy.estimators.glm.reweighting import ReweightingSolver


@dataclass
class Logistic(Standalone):
    """Logistic regression for two classes: minimises the summed log loss plus |beta|^2 / (2 C).

    No fit is dropped. With C infinite, a separated training set has no maximum likelihood, and is fitted
    with C = 10,000 on its standardised inputs. One class is predicted with certainty. Both are counted
    in `separated_fits`.

    Args:
        C: The inverse of the penalty, above 0; infinity is maximum likelihood. A list is a path, with one
            model for each value.
        columns: The inputs to use, numbered from 0. None is all of them, and `[]` the intercept alone.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units. It changes nothing if C is infinite.

    Example:
        >>> x, y = [0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1]
        >>> ss.estimators.Logistic().fit(x, y).predict_proba([1]).round(2)
        array([[0.25, 0.75]])
    """

    C: float | list[float] = math.inf
    columns: list[int] | None = None
    standardize: bool = False

    path_setting = "C"
    flexibility = rising("C")
    responses, offers = frozenset({"two classes"}), frozenset({"probability"})

    def __post_init__(self) -> None:
        self.C = checks.path("C", self.C, checks.number, above=0, infinite=True)
        self.columns = checks.columns("columns", self.columns)
        checks.flag("standardize", self.standardize)

    def train(self, data: Data, context: Context) -> Fit:
        strengths = [1 / C for C in checks.listed(self.C)]
        kind = StandardisedLogisticFit if self.standardize else LogisticFit
        if self.columns is None:
            return kind(data.X, data.y, strengths)
        return kind(data.select(self.columns).X, data.y, strengths).widen(self.columns, data.X.shape[1])

    def solver(self, data: Data, context: Context) -> Solver:
        p = data.X.shape[1] if self.columns is None else len(self.columns)
        # Only a factored Hessian shows that a split has lost rank, which matters without a penalty.
        too_wide = p >= FACTORED and math.inf in checks.listed(self.C)
        return (Solver if too_wide else ReweightingSolver)(self, data, context)
