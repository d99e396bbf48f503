"""The out-of-bag error of a bagged ensemble."""

from dataclasses import dataclass

import numpy as np

from simstudy.adapters.bagging import out_of_bag
from simstudy.core.data import Array
from simstudy.core.estimator import Solver
from simstudy.core.method import Method
from simstudy.core.problem import Problem, Values
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable
from simstudy.losses import Output
from simstudy.methods.shared.intervals import IntervalName, MeanInterval, check_interval
from simstudy.methods.shared.pooling import held_out_once


@dataclass
class OutOfBag(Method):
    """Scores each row by the members of a bagged ensemble that did not draw it. Cost: one fit.

    It is for `Forest` and for scikit-learn's forests and bagging. It estimates Err at the size n - 1 for
    about a third of the members, and is pessimistic in small balanced samples of classes (Janitza and Hornung
    2018). A metric is of all rows together. The interval treats the losses as independent, as that of `KFold`
    does. Rows that every member drew are left out, and counted in `undefined_splits`.

    Args:
        interval: "wald" or None, as for `KFold`.

    Example:
        >>> methods = {"oob": OutOfBag()}
    """

    interval: IntervalName = None

    def __post_init__(self) -> None:
        check_interval(self.interval)

    @property
    def uses_groups(self) -> bool:
        return False

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        if problem.data.together is not None:
            raise NotApplicable("a bag holds copies of a row, or rows of its group, that it leaves out")
        bags = [(_Bagged(each), places) for each, places in problem.members or [(problem, ())]]
        rows = np.flatnonzero(np.all([bag.omitted for bag, _ in bags], axis=0))
        if len(rows) < 2:
            raise NotApplicable("the ensemble has too few members to leave rows out of bag")
        members = [(bag.problem, places) for bag, places in bags]
        bagged = Problem.across(members, problem.paired) if problem.members else members[0][0]
        splits = SplitBatch(problem.n, rows, np.array([0, len(rows)]))
        values = held_out_once(bagged, splits, MeanInterval(None, self.interval), "pooled")
        for model, reason in bagged.incidents.reasons.items():
            problem.exclude(np.arange(problem.models) == model, reason.text)
        return values | {
            **bagged.incidents.counts,
            "undefined_splits": np.full(problem.models, problem.n - len(rows)),
        }


class _Bagged(Solver):
    """Answers for any rows with their out-of-bag predictions."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.estimator, problem.data, problem.solver.context)
        self.values: Array = out_of_bag(problem.fit, problem.output)
        self.omitted = ~np.isnan(self.values[0].reshape(problem.n, -1)[:, 0])
        self.problem = Problem(self, problem.loss, problem.output, problem.reporting)

    def predict(self, splits: SplitBatch, output: Output) -> Result:
        return Result(self.values.take(splits.test, axis=1))
