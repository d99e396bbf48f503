"""The apparent error, and its corrections by degrees of freedom under squared loss."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from simstudy import checks
from simstudy.adapters.estimators import as_estimator, single_model
from simstudy.core.data import Array
from simstudy.core.method import Method
from simstudy.core.problem import Problem, Values
from simstudy.errors import NotApplicable, SettingError
from simstudy.losses import Squared

CpScale = Literal["loss", "mallows"]
#: `Any` stands for an estimator, which needs no base class.
NoiseVariance = float | Literal["true"] | Any | None


@dataclass
class Apparent(Method):
    """The training error: the fit to all rows, scored on those rows. It is biased down. Cost: one fit."""

    estimand = "Err_in"

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        return {"estimate": problem.apparent()}


class InSample(Method):
    """A correction of the apparent error, which needs the fit itself and not only its losses."""

    estimand = "Err_in"

    takes_differences = False

    def require_regression(self, problem: Problem) -> None:
        if (
            not isinstance(problem.loss, Squared)
            or problem.estimator.classifier
            or problem.data.response.classes > 2
        ):
            raise NotApplicable(f"{type(self).__name__} is defined here for regression under squared loss")


@dataclass
class UsesNoiseVariance(InSample):
    """A correction that needs sigma^2. `Cp` describes the setting."""

    sigma2: NoiseVariance = None

    def __post_init__(self) -> None:
        if self.sigma2 is True or self.sigma2 == "true":  # YAML reads an unquoted true as a boolean.
            self.sigma2 = "true"
        elif isinstance(self.sigma2, str):
            raise SettingError("sigma2", self.sigma2, 'must be a number, "true" or an estimator')
        elif isinstance(self.sigma2, Real):
            checks.number("sigma2", self.sigma2, above=0)
        elif self.sigma2 is not None:
            single_model(self.sigma2, "sigma2")

    def noise_variance(self, problem: Problem) -> float:
        if self.sigma2 is None:
            return problem.estimator.noise_variance(problem.data)
        if isinstance(self.sigma2, Real):
            return float(self.sigma2)
        if not isinstance(self.sigma2, str):
            return residual_variance(problem, self.sigma2)
        if problem.truth is None or problem.truth.law is None:
            raise NotApplicable('sigma2="true" needs a DGP that gives its conditional law')
        return float(np.mean(problem.truth.law.variance))

    def penalised(self, problem: Problem, penalty: Array) -> Values:
        """The apparent error plus `penalty` times sigma^2."""
        sigma2 = np.full(len(penalty), self.noise_variance(problem))
        return {"estimate": problem.apparent() + penalty * sigma2, "df": problem.df, "sigma2": sigma2}


@dataclass
class Cp(UsesNoiseVariance):
    """Mallows' err + 2 df sigma^2 / n, unbiased for the expected Err_in of any linear smoother.

    After a search among subsets, df leaves the search out and Cp is too low; see `CovariancePenalty`.
    Cost: one fit.

    Args:
        sigma2: The variance of the noise: a number, "true" for the DGP's, or an estimator, whose
            RSS / (n - df) is used. None takes the default of the estimator being assessed, whatever else is
            in the study: for a linear model, from the unpenalised fit on its full basis.
        scale: "loss" is the scale of mean squared error. "mallows" gives RSS / sigma^2 - n + 2 df, which only
            ranks models.

    Example:
        >>> methods = {"known": Cp(sigma2="true"), "estimated": Cp(sigma2=ss.estimators.OLS())}
    """

    scale: CpScale = "loss"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("scale", self.scale, get_args(CpScale))
        if self.scale == "mallows":
            self.estimand = ""

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        self.require_regression(problem)
        values = self.penalised(problem, 2 * problem.df / problem.n)
        if self.scale == "mallows":
            # Models are chosen by this, since those with variances of their own share no Mallows scale.
            values["on_loss_scale"] = values["estimate"]
            values["estimate"] = problem.n * (values["estimate"] / values["sigma2"] - 1)
        return values


@dataclass
class SURE(UsesNoiseVariance):
    """Stein's unbiased estimate: `Cp` with df the divergence of the fit, which covers the lasso.

    It needs normal noise and a fit that is continuous in y. `risk` is the estimate less sigma^2: the squared
    distance from the true means. Cost: one fit.

    Args:
        sigma2: A number, "true", an estimator or None, as for `Cp`.
    """

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        self.require_regression(problem)
        if problem.estimator.searches:
            raise NotApplicable("Stein's lemma needs a fit that is continuous in y, and a search is not")
        values = self.penalised(problem, 2 * problem.df / problem.n)
        return values | {"risk": values["estimate"] - values["sigma2"]}


@dataclass
class RandomXCp(UsesNoiseVariance):
    """`Cp` plus the extra variance of least squares at new inputs: unbiased for Err if those are normal.

    Cost: one fit. Source: Rosset and Tibshirani, "From fixed-X to random-X regression".

    Args:
        sigma2: A number, "true", an estimator or None, as for `Cp`.
    """

    estimand = "Err"

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        self.require_regression(problem)
        if not problem.estimator.least_squares:
            raise NotApplicable("random-X Cp is derived for least squares on inputs fixed in advance")
        n, df = problem.n, problem.df
        problem.exclude(df >= n - 1, "Err is infinite with so few residual degrees of freedom")
        scale = (1 + 1 / n) * (n - 2) if has_intercept(problem) else n - 1
        return self.penalised(problem, scale / np.maximum(n - df - 1, 1) - (1 - df / n))


@dataclass
class GCV(InSample):
    """Generalised cross-validation, err / (1 - df/n)^2: leave-one-out with every leverage at the mean."""

    estimand = "Err"

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        self.require_regression(problem)
        spare = 1 - problem.df / problem.n
        problem.exclude(spare < 1e-9, "the fit leaves no residual degrees of freedom")
        return {"estimate": problem.apparent() / np.maximum(spare, 1e-9) ** 2, "df": problem.df}


def has_intercept(problem: Problem) -> bool:
    return bool(getattr(problem.estimator, "intercept", not np.iscomplexobj(problem.data.y)))


def residual_variance(problem: Problem, estimator: Any) -> float:
    """RSS / (n - df) of another estimator."""
    fit = problem.fit_other(as_estimator(estimator))
    if fit.df is None or fit.df[0] > problem.n - 1:
        raise NotApplicable(
            "the estimator that should give sigma2 has no residual degrees of freedom: set sigma2 to a number"
        )
    return float(
        np.sum(np.abs(problem.data.y - fit.output(problem.data, "mean")[0]) ** 2) / (problem.n - fit.df[0])
    )
