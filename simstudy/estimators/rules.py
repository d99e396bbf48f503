"""The fits that are no more than a linear score and a link."""

from simstudy.core.fit import Fit, LinearFit, LogitFit
from simstudy.estimators.glm.cox import HazardFit
from simstudy.estimators.glm.multinomial import SoftmaxFit
from simstudy.estimators.glm.poisson import LogLinearFit


def linear_rule(fit: Fit) -> type[LinearFit] | None:
    """The class that predicts as this fit does from `center`, `level` and `coef` alone, if there is one."""
    kinds = LinearFit, LogitFit, LogLinearFit, SoftmaxFit, HazardFit
    return next((kind for kind in kinds if type(fit).predict is kind.predict), None)
