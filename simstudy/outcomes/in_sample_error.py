"""Err_in, the expected loss of the fit at the training inputs, with new responses."""

import numpy as np

from simstudy.core.data import Array
from simstudy.core.outcome import Outcome
from simstudy.core.problem import Problem, Values
from simstudy.core.truth import expected_losses, mean_of
from simstudy.errors import NotApplicable


class InSampleError(Outcome):
    always = "Err_in", "Err_in_mcse"

    def measure(self, problem: Problem) -> Values:
        draws = problem.each(_by_draw)
        value, mcse = (draws[:, 0], draws[:, 0] * 0.0) if draws.shape[1] == 1 else mean_of(draws)
        return {"Err_in": value, "Err_in_mcse": mcse}


def _by_draw(problem: Problem) -> Array:
    """Err_in, exactly (one column) or for each of many draws of new responses."""
    truth, data, output = problem.truth, problem.data, problem.output
    if truth is None or truth.law is None or not problem.pointwise:
        raise NotApplicable("Err_in needs a pointwise loss, and a DGP that gives its conditional law")
    losses, exact = expected_losses(problem.fit, problem.loss, output, data, truth.law)
    if exact:
        return np.asarray(losses.mean(axis=1, keepdims=True))
    rng, fitted, means = truth.rng("responses"), problem.fitted(), []
    for _ in range(max(truth.size // len(data), 20)):
        y = truth.law.draw(rng)
        fitted = problem.fit.output(data.changed(y=y), output) if output == "density" else fitted
        means.append(problem.loss_of(y, fitted).mean(axis=1))
    return np.column_stack(means)
