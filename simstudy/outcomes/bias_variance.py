"""The squared bias and the variance of the fitted mean."""

import numpy as np

from simstudy.core.outcome import Outcome
from simstudy.core.problem import Problem, Values
from simstudy.errors import NotApplicable
from simstudy.losses import SQUARED


class BiasVariance(Outcome):
    """A fit to a second training set makes each part unbiased."""

    def measure(self, problem: Problem) -> Values:
        truth = problem.truth
        assert truth is not None
        sample, law = truth.test
        if law is None or problem.paired:
            raise NotApplicable(
                "the bias-variance decomposition needs one model, and a DGP that gives its conditional law"
            )
        if not truth.dgp.same_signal:
            raise NotApplicable(
                "this DGP draws a new regression function in every replicate, so bias is not defined"
            )
        output = problem.data.response.output_for(SQUARED, problem.estimator)
        data = truth.dgp.sample(truth.rng("second_sample"), truth.dgp.n)
        other = problem.estimator.solver(data, problem.solver.context.independent()).full
        first, second = (fit.output(sample, output) - law.mean for fit in (problem.fit, other))
        return {
            "squared_bias": np.real(first * np.conj(second)).mean(axis=1),
            "variance": (np.abs(first - second) ** 2).mean(axis=1) / 2,
            "noise_variance": np.full(len(first), np.mean(law.variance)),
        }
