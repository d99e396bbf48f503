"""What one part computes in one replicate: a method's estimates, its choice, or the outcomes of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.adapters.dgps import controls_of
from simstudy.core.data import Array
from simstudy.core.method import Method
from simstudy.core.outcome import Outcome
from simstudy.core.problem import Problem
from simstudy.core.result import NONE, Incidents, Reason, Result, Status, Values
from simstudy.engine.run.stacking import Labelled
from simstudy.errors import NotApplicable
from simstudy.losses import Loss
from simstudy.names import CONTROL, CONTROLS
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


def select(
    models: Models, ranks: Array, method: Method, stream: Stream | None, replicate: Replicate
) -> Values | Result:
    """The method's own numbers for its pick stand at that model.

    An estimator that does not apply is no candidate. Nor is one that fails on real data, where a pick among
    the rest hides nothing from a count.
    """
    passed_over = Exception if replicate.truth is None else NotApplicable
    edges = np.cumsum([0, *(len(places) for _, places in models.members)])
    offered: dict[Problem, range] = {}
    notes = NONE

    def withdraw(span: range, error: Exception) -> None:
        nonlocal notes
        notes += Incidents(dict.fromkeys(span, Reason(f"no candidate: {error}", Status.OK)))

    for (entry, _), span in zip(models.members, map(range, edges[:-1], edges[1:]), strict=True):
        try:
            offered[replicate.problem(entry, models.loss)] = span
        except passed_over as error:
            withdraw(span, error)
    while offered:
        problem = Problem.across([(each.renewed(), range(len(span))) for each, span in offered.items()])
        problem.ranks = ranks[np.concatenate(list(offered.values()))]
        try:
            values = dict(method.select(problem, _UNUSED if stream is None else stream.at(replicate.index)))
        except passed_over as error:
            if problem.awaited is None or len(offered) == 1:
                raise
            withdraw(offered.pop(problem.awaited), error)
            continue
        for each, span in offered.items():
            notes += each.incidents.moved(range(len(span)), span.start, len(ranks))
        chosen = np.arange(len(ranks)) == np.concatenate(list(offered.values()))[values.pop("choice")]
        counts = {name: chosen * values.pop(name) for name in values.keys() & {"undefined_splits"}}
        picked = counts | {f"pick_{name}": np.where(chosen, x, np.nan) for name, x in values.items()}
        return _stored({"chosen": chosen, **picked, **notes.counts}, notes)
    raise NotApplicable(notes.reasons[0].text)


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


def controls(replicate: Replicate) -> Values:
    assert replicate.truth is not None
    named = controls_of(replicate.truth.dgp, replicate.data)
    values = np.array(list(named.values()), dtype=float)
    return {CONTROLS: Labelled.of(CONTROLS, values, {CONTROL: np.array(list(named))})} if named else {}


def _stored(values: Values, incidents: Incidents) -> Values | Result:
    """The engine stacks plain dicts much faster."""
    return Result(values, incidents) if incidents.reasons else values
