"""Err_T, the expected loss of the fit at a new row."""

import numpy as np

from simstudy.core.data import Array
from simstudy.core.outcome import Outcome
from simstudy.core.problem import Problem, Values
from simstudy.core.truth import Measured, Truth


class TrueError(Outcome):
    """Also `Err_T_<name>` for each of the DGP's other targets."""

    always, required = ("Err_T", "Err_T_mcse"), "Err_T"
    revision = 2

    def measure(self, problem: Problem) -> Values:
        truth = problem.truth
        assert truth is not None
        values: Values = {}
        values["Err_T"], values["Err_T_mcse"] = _error(problem, truth)
        if problem.loss.floors and problem.output != "density":
            values["floored_test_predictions"] = sum(
                truth.floored.get((id(side.fit), side.loss), np.zeros(side.models))[list(places)]
                for side, places in problem.members or [(problem, range(problem.models))]
            )
        for name, other in truth.others().items():
            values[f"Err_T_{name}"], values[f"Err_T_{name}_mcse"] = _error(problem, other)
        problem.exclude_undefined(values["Err_T"])
        return values


def _error(problem: Problem, truth: Truth) -> Measured:
    """A difference is taken row by row, so that its Monte Carlo error is that of the pair."""
    if not problem.members:
        return truth.error(problem.fit, problem.loss, problem.output)
    exact = {side: truth.exact_error(side.fit, side.loss, side.output) for side, _ in problem.members}

    def values(side: Problem) -> Array:
        known = exact[side]
        return truth.test_values(side.fit, side.loss, side.output) if known is None else known[:, None]

    by_row = problem.each(values)
    if all(each is not None for each in exact.values()):
        return by_row[:, 0], by_row[:, 0] * 0.0
    return truth.measure(by_row, problem.loss)
