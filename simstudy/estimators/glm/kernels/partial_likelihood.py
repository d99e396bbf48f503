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

    A row's `place` is 2g + 1 if it is an event at time g, and 2g if it is censored and joins there.
    Risks are relative to the `level` of the set that they join, its largest score, so that none is lost to
    underflow. `decay` takes a sum from one level to the next.
    """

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
        place, event, risk, expected, level, decay, squares, sums, tied, _ = self
        _relative_risks(self, counts, score)
        for g in range(len(level)):
            sums[2 * g] = sums[2 * g + 1] = tied[2 * g] = tied[2 * g + 1] = 0.0
        for i in range(len(place)):
            sums[place[i]] += risk[0, i]
            tied[place[i]] += counts[0, i]
        _risk_sets(sums, decay)
        hazard = 0.0
        for g in range(len(level) - 1, -1, -1):
            at_risk, dying, part = sums[2 * g], sums[2 * g + 1], 1 / tied[2 * g + 1]
            rise = spared = plain = mixed = shared = 0.0
            for turn in range(int(tied[2 * g + 1])):
                share = turn * part
                inverse = 1 / (at_risk - share * dying)
                rise, spared, square = rise + inverse, spared + share * inverse, inverse * inverse
                plain, mixed, shared = plain + square, mixed + share * square, shared + share * share * square
            sums[2 * g], sums[2 * g + 1] = hazard + rise, hazard + rise - spared
            squares[g, 0], squares[g, 1], squares[g, 2] = plain, mixed, shared
            hazard = (hazard + rise) * decay[0, g]
        for i in range(len(place)):
            expected[i] = sums[place[i]]
            residual[0, i] = counts[0, i] * event[i] - risk[0, i] * expected[i]

    @inner
    def bend(self, change: Array, out: Array) -> None:
        place, _, risk, expected, level, decay, squares, sums, _, _ = self
        for at in range(len(sums)):
            sums[at] = 0.0
        for i in range(len(place)):
            sums[place[i]] += risk[0, i] * change[0, i]
        _risk_sets(sums, decay)
        total, one = 0.0, np.uint64(1)
        for turn in range(len(level)):
            g = np.uint64(len(level) - 1 - turn)
            at_risk, dying = sums[g + g], sums[g + g + one]
            own = squares[g, 0] * at_risk - squares[g, 1] * dying
            sums[g + g] = total + own
            sums[g + g + one] = total + own - (squares[g, 1] * at_risk - squares[g, 2] * dying)
            total = total * decay[0, g] + own * decay[0, g]
        for i in range(len(place)):
            out[0, i] = risk[0, i] * (expected[i] * change[0, i] - sums[place[i]])


@inner
def _relative_risks(family: PartialLikelihood, counts: Array, score: Array) -> None:
    place, risk, level, decay, one = family.place, family.risk, family.level, family.decay, np.uint64(1)
    for g in range(len(level)):
        level[g] = -np.inf
    for i in range(len(place)):
        own, before = score[0, i] if counts[0, i] else -np.inf, level[place[i] >> one]
        level[place[i] >> one] = own if own > before else before
    first = 0
    while first < len(level) - 1 and level[first] == -np.inf:
        first += 1
    largest = level[first]
    for g in range(len(level)):
        before, largest = largest, level[g] if level[g] > largest else largest
        level[g], decay[0, g] = largest, before - largest
    for i in range(len(place)):
        risk[0, i] = score[0, i] - level[place[i] >> one]
    for i in range(0, score.shape[1], LANES):
        store_run(risk, 0, i, load_run(counts, 0, i) * exponential(load_run(risk, 0, i)))
    for g in range(0, decay.shape[1], LANES):
        store_run(decay, 0, g, exponential(load_run(decay, 0, g)))


@inner
def _risk_sets(sums: Array, decay: Array) -> None:
    """From sums by place, to that of each risk set and that of its events."""
    total = 0.0
    for g in range(len(sums) // 2):
        sums[2 * g] = total = total * decay[0, g] + (sums[2 * g] + sums[2 * g + 1])


def partial_likelihood(time: Array, event: Array) -> PartialLikelihood:
    """A last set, without events, takes the rows that are censored before the first."""
    times = np.unique(-time[event])
    # Unsigned indices spare a kernel the check for negative ones.
    place, sets = (2 * np.searchsorted(times, -time) + event).astype(np.uint64), len(times) + 1
    by_row = event.astype(float), padded(np.zeros((1, len(time)))), np.zeros(len(time))
    by_set = np.zeros(sets), padded(np.zeros((1, sets))), np.zeros((sets, 3))
    return PartialLikelihood(place, *by_row, *by_set, np.zeros(2 * sets), np.zeros(2 * sets))


def log_cumulative_hazard(family: PartialLikelihood, counts: Array, score: Array) -> Array:
    """For a score of 0: before any event, and then just after each event time, from the shortest."""
    family.slopes(counts, score, np.zeros(score.shape))
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(family.sums[::2]) - family.level)[::-1]
