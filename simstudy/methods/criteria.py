"""Information criteria, on the scale of mean loss."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Array
from simstudy.core.problem import Problem, Values
from simstudy.errors import NotApplicable
from simstudy.losses import Log, Squared
from simstudy.losses.counts import PoissonLog
from simstudy.methods.in_sample import InSample, UsesNoiseVariance, has_intercept


@dataclass
class _Criterion(UsesNoiseVariance):
    """Under log loss, (-2 log-likelihood + charge) / 2n. Under squared loss, err + charge sigma^2 / n."""

    @abstractmethod
    def charge(self, problem: Problem, parameters: Array, observations: int) -> Array:
        """The penalty on the scale of -2 log-likelihood, counting real parameters and observations."""

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        parts = problem.data.response.parts
        observations = parts * problem.n
        if not _under_log_loss(self, problem):
            return self.penalised(
                problem, self.charge(problem, parts * problem.df, observations) / observations
            )
        if self.sigma2 is not None:
            raise NotApplicable(
                "sigma2 applies under squared loss; under log loss the variance is a parameter"
            )
        charge = self.charge(problem, _parameters(problem), observations)
        return {"estimate": problem.apparent() + charge / (2 * problem.n), "df": problem.df}


@dataclass
class AIC(_Criterion):
    """Akaike's criterion for Err_in, on the scale of mean loss, with the charge 2d for d parameters.

    Under squared loss it is err + charge sigma^2 / n. Under log loss it is err + charge / 2n, and 2n times
    that is R's `AIC()`. Cost: one fit.

    Args:
        sigma2: A number, "true", an estimator or None, as for `Cp`. For squared loss only.
    """

    def charge(self, problem: Problem, parameters: Array, observations: int) -> Array:
        return 2 * parameters


@dataclass
class AICc(_Criterion):
    """`AIC` for small samples, with the charge 2dn / (n - d - 1): exact for a Gaussian linear model.

    Args:
        sigma2: A number, "true", an estimator or None, as for `Cp`. For squared loss only.
    """

    def charge(self, problem: Problem, parameters: Array, observations: int) -> Array:
        spare = observations - parameters - 1
        problem.exclude(spare <= 0, "AICc needs n above the number of parameters plus one")
        return np.asarray(2 * parameters * observations / np.where(spare > 0, spare, np.nan))


@dataclass
class BIC(_Criterion):
    """Schwarz's criterion: `AIC` with the charge d log n. It ranks models and estimates no error.

    Args:
        sigma2: A number, "true", an estimator or None, as for `Cp`. For squared loss only.
    """

    estimand = ""

    def charge(self, problem: Problem, parameters: Array, observations: int) -> Array:
        return np.asarray(np.log(problem.n) * parameters)


@dataclass
class MDL(InSample):
    """The length, in nats a row, of a mixture code for y: Zellner's g-prior with the best g (gMDL).

    Its charge for a parameter follows the strength of the signal, where BIC's is fixed. It adds
    log(n) / 2 for g, and log C(p, k) to name a subset found by search. Under squared loss it is given as the
    variance of the Gaussian code with the same length. It ranks models and estimates no error.
    Source: Hansen and Yu, "Model selection and the principle of minimum description length".
    """

    estimand = ""

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        logarithmic, n, y = _under_log_loss(self, problem), problem.n, problem.data.y
        parts, intercept = problem.data.response.parts, has_intercept(problem)
        if problem.output == "probability":
            length = self._for_classes(problem) + _naming(problem)
            return {"estimate": length / n, "df": problem.df}
        if isinstance(problem.loss, PoissonLog) or (problem.output == "density" and not problem.fit.gaussian):
            raise NotApplicable("MDL's code is for Gaussian regression and for classes")
        m = parts * (n - intercept)
        k = (_parameters(problem) - 1 if parts == 2 else problem.df) - parts * intercept
        total = np.sum(np.abs(y - intercept * y.mean()) ** 2)
        rss = np.sum(np.abs(y - problem.fit.output(problem.data, "mean")) ** 2, axis=1)
        problem.exclude((k > m - 1) | (rss <= 1e-20 * total), "the fit leaves no residual degrees of freedom")
        with np.errstate(all="ignore"):
            s2 = rss / (m - k)
            f = (total - rss) / (k * s2)
            mixture = m / 2 * np.log(s2) + k / 2 * np.log(f) + np.log(n) / 2
            length = np.where((k > 1e-9) & (f > 1), mixture, m / 2 * np.log(total / m)) + _naming(problem)
        variance = np.exp(2 * length / m)
        estimate = parts / 2 * np.log(2 * math.pi * math.e * variance) if logarithmic else parts * variance
        return {"estimate": estimate, "df": problem.df}

    def _for_classes(self, problem: Problem) -> Array:
        """The same code in its large-sample form, from the deviance that the model explains."""
        counts = np.unique(problem.data.y, return_counts=True)[1]
        null, fitted = -np.sum(counts * np.log(counts / problem.n)), problem.n * problem.apparent()
        k, explained = problem.df - (problem.data.response.classes - 1), 2 * (null - fitted)
        with np.errstate(all="ignore"):
            mixture = fitted + k / 2 * (1 + np.log(explained / k)) + np.log(problem.n) / 2
        return np.where((k > 1e-9) & (explained > k), mixture, null)


def _under_log_loss(method: InSample, problem: Problem) -> bool:
    if problem.data.response.classes > 2 and not problem.estimator.classifier:
        raise NotApplicable("the df of a smoother is no count of parameters for more than two classes")
    if isinstance(problem.loss, Log | PoissonLog):
        return True
    if isinstance(problem.loss, Squared) and not problem.estimator.classifier and problem.output == "mean":
        return False
    raise NotApplicable(f"{type(method).__name__} needs log loss, or squared loss and a regression estimator")


def _parameters(problem: Problem) -> Array:
    no_variance = isinstance(problem.loss, PoissonLog) and problem.output != "density"
    count = None if no_variance else problem.fit.parameter_count()
    return problem.df if count is None else count


def _naming(problem: Problem) -> Array | float:
    """The cost of saying which inputs a search chose, or which of the n resolvable frequencies."""
    if not problem.estimator.searches:
        return 0.0
    support = problem.fit.support
    among, sizes = (
        (problem.n, np.nan_to_num(problem.df)) if support is None else (support.shape[1], support.sum(axis=1))
    )
    return np.array([math.log(math.comb(among, min(int(size), among))) for size in sizes])
