"""What one part computes in one replicate: a method's estimates, its choice, or the outcomes of a fit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from simstudy.core.method import Method
from simstudy.core.outcome import Outcome
from simstudy.core.problem import Problem
from simstudy.core.result import NONE, Incidents, Reason, Result, Status, Values
from simstudy.errors import NotApplicable
from simstudy.losses import Loss
from simstudy.streams import Stream
from simstudy.study.design import Entry
from simstudy.study.replicate import Replicate

_UNUSED = np.random.default_rng(0)


@dataclass(frozen=True, eq=False)
class Models:
    """Under one loss, some estimators with the places of these models on their paths."""

    members: Sequence[tuple[Entry, Sequence[int]]]
    loss: Loss
    paired: bool = False

    def problem(self, replicate: Replicate) -> Problem:
        if not self.paired:
            return replicate.problem(self.members[0][0], self.loss)
        return Problem.across([(replicate.problem(each, self.loss), at) for each, at in self.members], True)


def estimate(
    models: Models, method: Method, stream: Stream | None, zeros: Values, replicate: Replicate
) -> Values | Result:
    """`stream` is None for a method that uses no chance; `zeros` are the counts that are always stored."""
    problem = models.problem(replicate)
    values = method.run(problem, _UNUSED if stream is None else stream.at(replicate.index))
    if (incidents := problem.incidents) is NONE and not zeros:
        return values
    return _stored(zeros | Result(values, incidents).blanked(), incidents)


def select(models: Models, method: Method, stream: Stream | None, replicate: Replicate) -> Values:
    """The method's own numbers for its pick stand at that model."""
    members, offered, count = [], list[int](), 0
    for entry, places in models.members:
        with suppress(NotApplicable):
            members.append((replicate.problem(entry, models.loss), places))
            offered += range(count, count + len(places))
        count += len(places)
    if not members:
        raise NotApplicable("no estimator applies under this loss")
    values = dict(
        method.select(Problem.across(members), _UNUSED if stream is None else stream.at(replicate.index))
    )
    chosen = np.arange(count) == offered[values.pop("choice")]
    return {"chosen": chosen} | {f"pick_{name}": np.where(chosen, x, np.nan) for name, x in values.items()}


def measure(models: Models, outcomes: Sequence[Outcome], replicate: Replicate) -> Values | Result:
    """An outcome that is not defined leaves the others standing, unless it is required."""
    problem, notes = models.problem(replicate), NONE
    values: Values = {}
    for outcome in outcomes:
        try:
            values |= outcome.measure(problem)
        except NotApplicable as reason:
            if outcome.required:
                raise
            notes = Incidents(dict.fromkeys(range(problem.models), Reason(str(reason), Status.OK)))
    if (incidents := problem.incidents) is NONE and notes is NONE:
        return values
    incidents = incidents.uncounted() + notes
    return _stored(Result(values, incidents).blanked(), incidents)


def _stored(values: Values, incidents: Incidents) -> Values | Result:
    """The engine stacks plain dicts much faster."""
    return Result(values, incidents) if incidents.reasons else values
