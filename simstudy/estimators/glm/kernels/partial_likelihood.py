"""Cox's partial likelihood with Efron's rule for ties, as a family. The rows are sorted once.

With d events at one time, whose risks add up to D in a risk set of S, Efron's l-th denominator is S - D l /
d. A row that a resample holds twice ties with itself.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.lane_tools import EXPONENTS, exponential
from simstudy.kernels.lanes import LANES, load_run, store_run

Array = NDArray[Any]


class PartialLikelihood(NamedTuple):
    """`order` runs from the longest time down, with the censored rows first among equals.

    The events of the g-th longest event time are `order[first[g]:stop[g]]`, and its risk set
    `order[:stop[g]]`. In `by_time`, place 2g is for the rows that survive that time and no later one, and 2g
    + 1 for its events.
    """

    order: Array
    first: Array
    stop: Array
    place: Array
    event: Array
    risk: Array
    expected: Array
    squares: Array
    sums: Array
    by_time: Array
    unrest: float = 2.0

    @kernel
    def slopes(self, counts: Array, score: Array, residual: Array) -> None:
        order, first, stop, place, event, risk, expected, squares, sums, by_time, _ = self
        largest, least = -np.inf, np.inf
        for i in range(len(order)):
            largest = max(largest, score[0, i] if counts[0, i] else -np.inf)
            least = min(least, score[0, i] if counts[0, i] * event[i] else np.inf)
        for i in range(0, score.shape[1], LANES):
            store_run(risk, 0, i, load_run(counts, 0, i) * exponential(load_run(score, 0, i) - largest))
        total = 0.0
        for at in range(len(order)):
            sums[at + 1] = total = total + risk[0, order[at]]
        # Risks too far apart for floating point must not pass for a solution.
        hazard = 0.0 if largest - least < EXPONENTS else np.nan
        for g in range(len(first) - 1, -1, -1):
            at_risk, tied = sums[stop[g]], 0.0
            for own in range(first[g], stop[g]):
                tied += counts[0, order[own]]
            dying, part = at_risk - sums[first[g]], 1 / tied
            rise = spared = plain = mixed = shared = 0.0
            for turn in range(int(tied)):
                share = turn * part
                inverse = 1 / (at_risk - share * dying)
                rise, spared, square = rise + inverse, spared + share * inverse, inverse * inverse
                plain, mixed, shared = plain + square, mixed + share * square, shared + share * share * square
            hazard += rise
            by_time[2 * g], by_time[2 * g + 1] = hazard, hazard - spared
            squares[g, 0], squares[g, 1], squares[g, 2] = plain, mixed, shared
        for i in range(len(order)):
            expected[i] = by_time[place[i]]
            residual[0, i] = counts[0, i] * event[i] - risk[0, i] * expected[i]

    @inner
    def bend(self, change: Array, out: Array) -> None:
        order, first, stop, place, _, risk, expected, squares, sums, by_time, _ = self
        total = 0.0
        for at in range(len(order)):
            sums[at + 1] = total = total + risk[0, order[at]] * change[0, order[at]]
        total = 0.0
        for turn in range(len(first)):
            g = np.uint64(len(first) - 1 - turn)
            at_risk = sums[stop[g]]
            dying = at_risk - sums[first[g]]
            total += squares[g, 0] * at_risk - squares[g, 1] * dying
            by_time[g + g] = total
            by_time[g + g + np.uint64(1)] = total - (squares[g, 1] * at_risk - squares[g, 2] * dying)
        for i in range(len(order)):
            out[0, i] = risk[0, i] * (expected[i] * change[0, i] - by_time[place[i]])


def partial_likelihood(time: Array, event: Array) -> PartialLikelihood:
    order, n = np.lexsort((event, -time)), len(time)
    times, tied = np.unique(-time[event], return_counts=True)
    stop, place = np.searchsorted(-time[order], times, "right"), 2 * np.searchsorted(times, -time) + event
    # Unsigned indices spare a kernel the check for negative ones.
    rows, starts, stops, places = (each.astype(np.uint64) for each in (order, stop - tied, stop, place))
    scratch = np.zeros((1, -(-n // LANES) * LANES)), np.zeros(n), np.zeros((len(times), 3)), np.zeros(n + 1)
    return PartialLikelihood(
        rows, starts, stops, places, event.astype(float), *scratch, np.zeros(2 * len(times) + 1)
    )


def cumulative_hazard(family: PartialLikelihood, counts: Array, score: Array) -> Array:
    """For a score equal to the largest in training: 0, then just after each event time, from the shortest."""
    family.slopes(counts, score, np.zeros(score.shape))
    return family.by_time[::-2].copy()
