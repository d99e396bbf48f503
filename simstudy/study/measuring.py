"""The truths about one estimator's fit to all rows, in one replicate."""

from collections.abc import Collection

import numpy as np

from simstudy.core.comparison import Comparison
from simstudy.core.data import Array
from simstudy.core.fit import Gap
from simstudy.core.problem import Problem, Values
from simstudy.core.truth import Measured, Truth, mean_with_error
from simstudy.errors import NotApplicable
from simstudy.study.estimating import with_notes
from simstudy.study.replicate import Pair, Replicate, Subject

TRUTHS = ("Err_T", "Err_in", "bias_variance")


class Measuring:
    def __init__(self, subject: Subject | Pair, truths: Collection[str], keep_support: bool) -> None:
        self.subject, self.truths, self.keep_support = subject, truths, keep_support

    def __call__(self, replicate: Replicate) -> Values:
        problem = replicate.problem(self.subject)
        try:
            values = self._truths(problem, replicate.truth) if replicate.truth else {}
            if not problem.paired:
                values |= self._about_fit(problem, replicate.truth)
            if "Err_T" in values:
                problem.exclude_undefined(values["Err_T"])
        finally:
            notes = problem.take_notes()
        if not notes:
            return values
        message = values.pop("message", None)
        values = with_notes(values, [note for note in notes if isinstance(note, Gap)], self.subject.models)
        return values if message is None else {"message": message} | values

    def _truths(self, problem: Problem, truth: Truth) -> Values:
        """Err_T stands even where one of the other truths is not defined."""
        values: Values = {}
        if "Err_T" in self.truths:
            values["Err_T"], values["Err_T_mcse"] = _error(problem, truth)
            for name, other in truth.others().items():
                values[f"Err_T_{name}"], values[f"Err_T_{name}_mcse"] = _error(problem, other)
        for name, measure in (("Err_in", _in_sample), ("bias_variance", _bias_variance)):
            try:
                if name in self.truths:
                    values |= measure(problem, truth)
            except NotApplicable as reason:
                values["message"] = str(reason)
        return values

    def _about_fit(self, problem: Problem, truth: Truth | None) -> Values:
        fit = problem.fit
        values = dict(fit.records) if fit.records else {}
        if fit.support is not None:
            true = None if truth is None else truth.dgp.true_support()
            if true is not None and len(true) == fit.support.shape[1]:
                values["true_model"] = (fit.support == true).all(axis=1)
            if self.keep_support:
                values["support"] = fit.support
        return values


def _error(problem: Problem, truth: Truth) -> Measured:
    if not isinstance(problem, Comparison):
        return truth.error(problem.fit, problem.loss, problem.output)
    if all(truth.exact_error(side.fit, side.loss, side.output) is not None for side, _ in problem.sides):
        exact = problem.difference(lambda side: truth.error(side.fit, side.loss, side.output)[0])
        return exact, exact * 0.0

    def values(side: Problem) -> Array:
        exact = truth.exact_error(side.fit, side.loss, side.output)
        return truth.test_values(side.fit, side.loss, side.output) if exact is None else exact[:, None]

    return truth.measure(problem.difference(values), problem.loss)


def _in_sample(problem: Problem, truth: Truth) -> Values:
    def draws(side: Problem) -> Array:
        return truth.in_sample_values(side.fit, side.loss, side.output)

    value, mcse = mean_with_error(
        problem.difference(draws) if isinstance(problem, Comparison) else draws(problem)
    )
    return {"Err_in": value, "Err_in_mcse": mcse}


def _bias_variance(problem: Problem, truth: Truth) -> Values:
    """Of the fitted mean under squared loss. A fit to a second training set makes each part unbiased."""
    sample, law = truth.test
    if law is None or problem.paired:
        raise NotApplicable(
            "the bias-variance decomposition needs one model, and a DGP that gives its conditional law"
        )
    if not truth.dgp.same_signal:
        raise NotApplicable(
            "this DGP draws a new regression function in every replicate, so bias is not defined"
        )
    solver = problem.solver
    data = solver.estimator.view(truth.dgp.sample(truth.rng("second_sample"), truth.dgp.n), "mean")
    other = solver.estimator.solver(data, solver.context.independent()).full
    first, second = (fit.output(sample, "mean") - law.mean for fit in (problem.fit, other))
    return {
        "squared_bias": np.real(first * np.conj(second)).mean(axis=1),
        "variance": (np.abs(first - second) ** 2).mean(axis=1) / 2,
        "noise_variance": np.full(len(first), np.mean(law.variance)),
    }
