"""What the fit chose: its inputs, and any tuned setting."""

from dataclasses import dataclass
from types import MappingProxyType

from simstudy.core.outcome import Outcome
from simstudy.core.problem import Problem, Values


@dataclass
class Structure(Outcome):
    """`true_model` and the fit's own records; with `support`, also which inputs each model uses."""

    support: bool = False

    axes = MappingProxyType({"support": ("feature",)})

    def measure(self, problem: Problem) -> Values:
        if problem.paired:
            return {}
        fit = problem.fit
        values = dict(fit.records) if fit.records else {}
        if fit.support is not None:
            true = None if problem.truth is None else problem.truth.dgp.true_support()
            if true is not None and len(true) == fit.support.shape[1]:
                values["true_model"] = (fit.support == true).all(axis=1)
            if self.support:
                values["support"] = fit.support
        return values


class DegreesOfFreedom(Outcome):
    """`model_df`, by which the one-SE rule compares the models of different estimators."""

    def measure(self, problem: Problem) -> Values:
        return {} if problem.paired or problem.fit.df is None else {"model_df": problem.fit.df}
