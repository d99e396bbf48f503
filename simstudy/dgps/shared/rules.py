"""Which fits and losses the closed forms cover."""

from typing import TypeGuard

from simstudy.core.estimator import Estimator
from simstudy.core.fit import Fit, LinearFit, LogitFit
from simstudy.core.response import TIE
from simstudy.estimators.linear.least_squares import OLS
from simstudy.losses import Loss, Squared


def is_linear(fit: Fit) -> TypeGuard[LinearFit]:
    """Whether the fit predicts a linear function of the inputs as they are given."""
    return isinstance(fit, LinearFit) and _predicts_as(fit, LinearFit)


def is_logit(fit: Fit) -> TypeGuard[LinearFit]:
    """Whether the fit's log odds are a linear function of the inputs as they are given."""
    return isinstance(fit, LogitFit) and _predicts_as(fit, LogitFit)


def cut_point(fit: LinearFit) -> float:
    """The score above which the label is 1."""
    return 4 * TIE if isinstance(fit, LogitFit) else 0.5 + TIE


def is_squared(loss: Loss) -> bool:
    """Whether it is the squared error of a fitted mean. The Brier score needs a probability."""
    return isinstance(loss, Squared) and loss.needs == "mean"


def is_ols(estimator: Estimator, p: int) -> TypeGuard[OLS]:
    """Whether it is least squares on some of `p` inputs."""
    return type(estimator) is OLS and max(estimator.columns or [0]) < p


def _predicts_as(fit: LinearFit, base: type[LinearFit]) -> bool:
    kind = type(fit)
    return kind.predict is base.predict and kind.output is base.output
