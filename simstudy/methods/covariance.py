"""Efron's covariance penalty, by parametric bootstrap."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from simstudy import checks
from simstudy.adapters.estimators import single_model
from simstudy.core.data import Array
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import chunk_size
from simstudy.errors import NotApplicable
from simstudy.losses import QLoss, Squared
from simstudy.methods.in_sample import NoiseVariance, UsesNoiseVariance, residual_variance
from simstudy.responses.numbers import Counts


@dataclass(init=False)
class CovariancePenalty(UsesNoiseVariance):
    """err + (2/n) sum cov(lambda_i, y_i), with lambda = -q'(fit)/2, for any estimator and q-class loss.

    It estimates Err_in. The covariances come from refitting to simulated responses. Cost: `resamples` fits.
    Source: Efron, "The estimation of prediction error: covariance penalties and cross-validation".

    Args:
        resamples: The number of simulated response vectors.
        model: An estimator to simulate from, flexible enough to hold the truth, or "true" for the DGP's law.
            By default it is least squares, for two classes `Logistic(C=1)`, and for counts `Poisson()`.
            For a complex response it is the largest model of the estimator itself.
        sigma2: The variance of the simulated normal noise: a number, "true" or an estimator, as for `Cp`.
            None takes the residual variance of a given `model`; without one, the default of `Cp`, or failing
            that the residual variance of least squares. Classes, counts and `model="true"` do not use it.

    Example:
        >>> flexible = CovariancePenalty(resamples=100, model=ss.estimators.Polynomial(degree=8))
    """

    resamples: int = 200
    model: Literal["true"] | Any = None

    def __init__(
        self, resamples: int = 200, model: Literal["true"] | Any = None, sigma2: NoiseVariance = None
    ) -> None:
        self.resamples, self.sigma2 = checks.whole("resamples", resamples, 2), sigma2
        self.model = "true" if model is True else model
        if self.model is not None and self.model != "true":
            single_model(model, "model")
        self.__post_init__()

    def scheme(self) -> Any:
        return "new_responses"

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        loss = problem.loss
        if not isinstance(loss, QLoss) or problem.output == "density" or problem.data.response.classes > 2:
            raise NotApplicable("the covariance penalty needs a q-class loss, and numbers or two classes")
        mean, sigma2 = self._law(problem)
        slope_sum = product_sum = noise_sum = np.zeros(())
        at_once = chunk_size(8 * problem.n)
        for done in range(0, self.resamples, at_once):
            responses = self._draw(problem, rng, min(at_once, self.resamples - done), mean, sigma2)
            slopes, noise = -loss.dq(problem.refitted(responses)) / 2, np.conj(responses - mean)
            slope_sum, noise_sum = slope_sum + slopes.sum(axis=1), noise_sum + noise.sum(axis=0)
            product_sum = product_sum + np.einsum("mbi,bi->mi", slopes, noise)
        covariance = np.real(product_sum - slope_sum * noise_sum / self.resamples).sum(axis=1) / (
            self.resamples - 1
        )
        values = {"estimate": problem.apparent() + 2 * covariance / problem.n}
        if sigma2 is None or not isinstance(loss, Squared):
            return values
        return values | {"df": covariance / sigma2, "sigma2": np.full(len(covariance), sigma2)}

    def _law(self, problem: Problem) -> tuple[Array, float | None]:
        """The mean of the simulated responses, and their variance unless they are classes or counts."""
        from simstudy.estimators import OLS, Logistic, Poisson

        binary = problem.data.response.classes == 2
        if self.model == "true":
            if problem.truth is None or (law := problem.truth.law) is None:
                raise NotApplicable('model="true" needs a DGP that gives its conditional law')
            return law.mean, None if binary or isinstance(problem.data.response, Counts) else float(
                np.mean(law.variance)
            )
        if isinstance(problem.data.response, Counts):
            model = Poisson() if self.model is None else single_model(self.model, "model")
            return np.maximum(problem.fit_other(model).output(problem.data, "mean")[0], 0), None
        if self.model is None and np.iscomplexobj(problem.data.y):
            return problem.fit.predict(problem.data.X)[np.nanargmax(problem.df)], self.noise_variance(problem)
        model = (
            single_model(self.model, "model")
            if self.model is not None
            else Logistic(C=1)
            if binary
            else OLS()
        )
        mean = problem.fit_other(model).output(problem.data, "mean")[0]
        if binary:
            return np.clip(mean, 0, 1), None
        if self.sigma2 is not None:
            return mean, self.noise_variance(problem)
        if self.model is None:
            with suppress(NotApplicable):
                return mean, self.noise_variance(problem)
        return mean, residual_variance(problem, OLS() if self.model is None else self.model)

    def _draw(
        self, problem: Problem, rng: np.random.Generator, count: int, mean: Array, sigma2: float | None
    ) -> Array:
        if self.model == "true" and problem.truth and (law := problem.truth.law):
            return np.array([law.draw(rng) for _ in range(count)])
        if isinstance(problem.data.response, Counts):
            return rng.poisson(mean, (count, problem.n)).astype(float)
        if sigma2 is None:
            return (rng.random((count, problem.n)) < mean).astype(float)
        if np.iscomplexobj(mean):
            return np.asarray(
                mean + np.sqrt(sigma2 / 2) * rng.standard_normal((count, 2 * problem.n)).view(complex)
            )
        return np.asarray(mean + np.sqrt(sigma2) * rng.standard_normal((count, problem.n)))
