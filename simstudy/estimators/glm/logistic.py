"""Logistic regression, plain, or with a ridge or Firth's penalty."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Data
from simstudy.core.estimator import Context, Solver, rising
from simstudy.core.fit import Fit
from simstudy.errors import SettingError
from simstudy.estimators.glm.firth import FirthFit
from simstudy.estimators.glm.logistic_fit import FACTORED, LogisticFit, StandardisedLogisticFit
from simstudy.estimators.glm.multinomial import of_present_classes, solver_for_classes
from simstudy.estimators.penalties import Penalty


@dataclass
class Logistic(Standalone):
    """Logistic regression: minimises the summed log loss plus |beta|^2 / (2 C).

    For more than two classes it is multinomial, with a row of coefficients for each, as in scikit-learn.
    No fit is dropped. With C infinite, a separated training set has no maximum likelihood, and is fitted
    with C = 10,000 on its standardised inputs. One class is predicted with certainty. Both are counted
    in `separated_fits`.

    Args:
        C: The inverse of the penalty, above 0; infinity is maximum likelihood. A list is a path, with one
            model for each value.
        columns: The inputs to use, numbered from 0. None is all of them, and `[]` the intercept alone.
        standardize: Whether to scale the inputs to mean 0 and variance 1 within each training set.
            The coefficients stay in the inputs' own units. It changes nothing if C is infinite.
        firth: Whether to use Firth's (1993) penalty in place of C, for two classes, as R's logistf does.
            The fit then exists under separation too. Its probabilities lean towards one half.

    Example:
        >>> x, y = [0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1]
        >>> ss.estimators.Logistic().fit(x, y).predict_proba([1]).round(2)
        array([[0.25, 0.75]])
    """

    C: float | list[float] = math.inf
    columns: list[int] | None = None
    standardize: bool = False
    firth: bool = False

    path_setting = "C"
    flexibility = rising("C")
    offers = frozenset({"probability"})

    def __post_init__(self) -> None:
        self.C = checks.path("C", self.C, checks.number, above=0, infinite=True)
        self.columns = checks.columns("columns", self.columns)
        checks.flag("standardize", self.standardize)
        if checks.flag("firth", self.firth) and math.inf != self.C:
            raise SettingError("C", self.C, "cannot be given with firth=True, which is a penalty of its own")
        self.responses = frozenset({"two classes" if self.firth else "classes"})

    def train(self, data: Data, context: Context) -> Fit:
        penalty = Penalty(1 / np.array(checks.listed(self.C)), "sum", 0.0, self.standardize)
        return of_present_classes(data, penalty, self.columns, self._for_two)

    def solver(self, data: Data, context: Context) -> Solver:
        p = data.X.shape[1] if self.columns is None else len(self.columns)
        # Only a factored Hessian shows that a split has lost rank, which matters without a penalty.
        too_wide = p >= FACTORED and math.inf in checks.listed(self.C)
        return (Solver if too_wide else solver_for_classes)(self, data, context)

    def _for_two(self, data: Data) -> Fit:
        X, strengths = (
            data.X if self.columns is None else data.select(self.columns).X,
            [1 / C for C in checks.listed(self.C)],
        )
        kind = StandardisedLogisticFit if self.standardize else LogisticFit
        fit = FirthFit(X, data.y) if self.firth else kind(X, data.y, strengths)
        return fit if self.columns is None else fit.widen(self.columns, data.X.shape[1])
