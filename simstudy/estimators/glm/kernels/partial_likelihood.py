"""Cox's partial likelihood with Efron's rule for ties, as a family. The rows are sorted once.

With d events at one time, whose risks add up to D in a risk set of S, Efron's l-th denominator is S - D l /
d. A row that a resample holds twice ties with itself.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.glm.kernels.families import padded
from simstudy.jit import inner, kernel
from simstudy.kernels.lane_tools import exponential
from simstudy.kernels.lanes import LANES, load_run, store_run

Array = NDArray[Any]


class PartialLikelihood(NamedTuple):
    """The event times are numbered from the longest down, so that each risk set holds the one before it.

    A row `joins` the first set that holds it. Sums by time have two halves, for all its rows and for its
    events, and a row's `place` is in the second if it is an event.
    Risks are relative to the `level` of the set that they join, its largest score, so that none is lost to
    underflow. `decay` takes a sum from one level to the next.
    """

    joins: Array
    place: Array
    event: Array
    risk: Array
    expected: Array
    level: Array
    decay: Array
    squares: Array
    sums: Array
    tied: Array
    unrest: float = 2.0

    @kernel
    def slopes(self, counts: Array, score: Array, residual: Array) -> None:
        _, place, event, risk, expected, level, decay, squares, sums, tied, _ = self
        _relative_risks(self, counts, score)
        for at in range(len(sums)):
            sums[at] = tied[at] = 0.0
        for i in range(len(place)):
            sums[place[i]] += risk[0, i]
            tied[place[i]] += counts[0, i]
        at_risk, dying, events, hazard = sums[: len(level)], sums[len(level) :], tied[len(level) :], 0.0
        _risk_sets(at_risk, dying, decay)
        for g in range(len(level) - 1, -1, -1):
            rise = spared = plain = mixed = shared = 0.0
            for turn in range(int(events[g])):
                share = turn / events[g]
                inverse = 1 / (at_risk[g] - share * dying[g])
                rise, spared, square = rise + inverse, spared + share * inverse, inverse * inverse
                plain, mixed, shared = plain + square, mixed + share * square, shared + share * share * square
            at_risk[g], dying[g] = hazard + rise, hazard + rise - spared
            squares[0, g], squares[1, g], squares[2, g] = plain, mixed, shared
            hazard = (hazard + rise) * decay[0, g]
        for i in range(len(place)):
            expected[i] = sums[place[i]]
            residual[0, i] = counts[0, i] * event[i] - risk[0, i] * expected[i]

    @inner
    def bend(self, change: Array, out: Array) -> None:
        _, place, _, risk, expected, level, decay, squares, sums, _, _ = self
        for at in range(len(sums)):
            sums[at] = 0.0
        for i in range(len(place)):
            sums[place[i]] += risk[0, i] * change[0, i]
        at_risk, dying = sums[: len(level)], sums[len(level) :]
        _risk_sets(at_risk, dying, decay)
        for g in range(len(level)):
            whole, part = at_risk[g], dying[g]
            at_risk[g] = squares[0, g] * whole - squares[1, g] * part
            dying[g] = squares[1, g] * whole - squares[2, g] * part
        total = carried = 0.0
        for turn in range(len(level)):
            back = np.uint64(len(level) - 1 - turn)
            at_risk[back] = total = total * carried + at_risk[back]
            dying[back], carried = total - dying[back], decay[0, back]
        for i in range(len(place)):
            out[0, i] = risk[0, i] * (expected[i] * change[0, i] - sums[place[i]])


@inner
def _relative_risks(family: PartialLikelihood, counts: Array, score: Array) -> None:
    joins, risk, level, decay = family.joins, family.risk, family.level, family.decay
    for g in range(len(level)):
        level[g] = -np.inf
    for i in range(len(joins)):
        own, before = score[0, i] if counts[0, i] else -np.inf, level[joins[i]]
        level[joins[i]] = own if own > before else before
    first = 0
    while first < len(level) - 1 and level[first] == -np.inf:
        first += 1
    largest = level[first]
    for g in range(len(level)):
        before, largest = largest, level[g] if level[g] > largest else largest
        level[g], decay[0, g] = largest, before - largest
    for i in range(len(joins)):
        risk[0, i] = score[0, i] - level[joins[i]]
    for i in range(0, score.shape[1], LANES):
        store_run(risk, 0, i, load_run(counts, 0, i) * exponential(load_run(risk, 0, i)))
    for g in range(0, decay.shape[1], LANES):
        store_run(decay, 0, g, exponential(load_run(decay, 0, g)))


@inner
def _risk_sets(at_risk: Array, dying: Array, decay: Array) -> None:
    """From the sums of each time's censored rows to those of its risk set."""
    for g in range(len(dying)):
        at_risk[g] += dying[g]
    total = 0.0
    for g in range(len(dying)):
        at_risk[g] = total = total * decay[0, g] + at_risk[g]


def partial_likelihood(time: Array, event: Array) -> PartialLikelihood:
    """A last set, without events, takes the rows that are censored before the first."""
    times = np.unique(-time[event])
    # Unsigned indices spare a kernel the check for negative ones.
    joins, sets = np.searchsorted(times, -time).astype(np.uint64), len(times) + 1
    place = joins + np.uint64(sets) * event
    by_row = event.astype(float), padded(np.zeros((1, len(time)))), np.zeros(len(time))
    by_set = np.zeros(sets), padded(np.zeros((1, sets))), np.zeros((3, sets))
    return PartialLikelihood(joins, place, *by_row, *by_set, np.zeros(2 * sets), np.zeros(2 * sets))


def log_cumulative_hazard(family: PartialLikelihood, counts: Array, score: Array) -> Array:
    """For a score of 0: before any event, and then just after each event time, from the shortest."""
    family.slopes(counts, score, np.zeros(score.shape))
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(family.sums[: len(family.level)]) - family.level)[::-1]
