"""One data set, and the fits that its estimators, methods and losses share."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from simstudy.adapters.imputing import able_to_take
from simstudy.adapters.losses import matched
from simstudy.core.data import Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.problem import Problem, Reporting
from simstudy.core.truth import Truth
from simstudy.errors import NotApplicable
from simstudy.losses import Loss
from simstudy.streams import Stream
from simstudy.study.design import Entry


@dataclass(frozen=True)
class Sharing:
    """What the replicates of a cell have in common."""

    reporting: Reporting
    fitting: Stream
    losses: Sequence[Loss]
    #: The estimators that will be asked for a batch of splits more than once.
    asked_again: Collection[Entry]
    #: Whether missing inputs are imputed for the estimators that would refuse them.
    imputes: bool


class Replicate:
    __slots__ = ("_ready", "_solvers", "data", "index", "sharing", "truth")

    def __init__(self, index: int, data: Data, truth: Truth | None, sharing: Sharing) -> None:
        self.index, self.data, self.truth, self.sharing = index, data, truth, sharing
        self._ready: dict[tuple[Entry, Loss], Problem] = {}
        self._solvers: dict[Entry, Solver] = {}

    def problem(self, entry: Entry, loss: Loss) -> Problem:
        """That of an estimator's path. It keeps the fits of the earlier parts, but not their incidents."""
        return (self._ready.get((entry, loss)) or self._prepare(entry, loss)).renewed()

    def _prepare(self, entry: Entry, loss: Loss) -> Problem:
        estimator, sharing = entry.estimator, self.sharing
        scored, output = matched(loss, estimator, self.data.response)
        if entry not in self._solvers:
            if sharing.imputes:
                estimator = able_to_take(estimator, self.data)
            estimator.check(self.data)
            remember, outputs = entry in sharing.asked_again, []
            for other in sharing.losses if remember else ():
                with suppress(NotApplicable):
                    outputs.append(matched(other, estimator, self.data.response)[1])
            context = Context(loss, sharing.fitting, self.index, outputs, remember)
            self._solvers[entry] = estimator.solver(self.data, context)
        problem = Problem(self._solvers[entry], scored, output, sharing.reporting, self.truth)
        self._ready[entry, loss] = problem
        return problem
