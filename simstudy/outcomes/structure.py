"""What the fit chose: its inputs, and any tuned setting."""

from collections.abc import Iterable
from dataclasses import dataclass
from types import MappingProxyType

from simstudy.core.data import Data
from simstudy.core.outcome import Outcome
from simstudy.core.problem import Problem, Values
from simstudy.core.table import Table
from simstudy.names import TERM


@dataclass
class Structure(Outcome):
    """`true_model`, `separated` and the fit's own records; if asked, its `support` and `coefficients`."""

    support: bool = False
    coefficients: bool = False

    axes = MappingProxyType({"support": ("feature",), "coefficients": (TERM,)})
    revision = 2

    def measure(self, problem: Problem) -> Values:
        if problem.paired:
            return {}
        fit = problem.fit
        values = dict(fit.records) if fit.records else {}
        if "separated_fits" in fit.incidents.counts:
            values["separated"] = fit.incidents.counts["separated_fits"]
        if self.coefficients and (coefficients := fit.coefficients()) is not None:
            values["coefficients"] = coefficients
        if fit.support is not None:
            true = None if problem.truth is None else problem.truth.dgp.true_support()
            if true is not None and len(true) == fit.support.shape[1]:
                values["true_model"] = (fit.support == true).all(axis=1)
            if self.support:
                values["support"] = fit.support
        return values


def term_names(samples: Iterable[Data]) -> list[str]:
    """The intercept and the inputs of the widest sample. An array's are x0, x1, ..."""
    widest = max(samples, key=lambda each: each.X.shape[1])
    inputs = widest.inputs
    names = inputs.names if isinstance(inputs, Table) and inputs.is_frame else []
    if len({"intercept", *names}) <= widest.X.shape[1]:
        names = [f"x{index}" for index in range(widest.X.shape[1])]
    return ["intercept", *names]


class DegreesOfFreedom(Outcome):
    """`model_df`, by which the one-SE rule compares the models of different estimators."""

    def measure(self, problem: Problem) -> Values:
        return {} if problem.paired or problem.fit.df is None else {"model_df": problem.fit.df}
