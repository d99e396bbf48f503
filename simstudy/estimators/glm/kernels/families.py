"""What the penalised core asks of a family: the slopes of its log likelihood, and its curvature.

A family is a named tuple of its response and its scratch arrays, with two kernels. Scores are blocks by rows:
one block, or one for each class. Rows are padded to whole lanes, with a count of zero.

- `slopes(family, counts, score, residual)` writes the derivatives by the scores, and keeps what `bend` needs.
- `bend(family, change, out)` multiplies a change of the scores by minus the second derivatives.
- `unrest` bounds the relative change of the curvature, for a change of 1 in the scores.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from simstudy.jit import inner, kernel
from simstudy.kernels.lane_tools import exponential, larger, sigmoids
from simstudy.kernels.lanes import LANES, load_run, spread, store_run

Array = NDArray[Any]

GAUSSIAN, BINOMIAL, POISSON = range(3)


def slopes(family: Any, counts: Array, score: Array, residual: Array) -> None:
    family.slopes(counts, score, residual)


def bend(family: Any, change: Array, out: Array) -> None:
    family.bend(change, out)


@overload(slopes)
def _slopes_by_type(family, counts, score, residual):  # type: ignore[no-untyped-def]
    own = family.instance_class.slopes
    return lambda family, counts, score, residual: own(family, counts, score, residual)


@overload(bend)
def _bend_by_type(family, change, out):  # type: ignore[no-untyped-def]
    own = family.instance_class.bend
    return lambda family, change, out: own(family, change, out)


def padded(rows: Array) -> Array:
    wider = np.zeros((len(rows), -(-rows.shape[1] // LANES) * LANES))
    wider[:, : rows.shape[1]] = rows
    return wider


class OneScore(NamedTuple):
    """A row's likelihood depends on its own score alone. The three laws share a type, which compiles once."""

    law: int
    y: Array
    curvature: Array
    unrest: float

    @kernel
    def slopes(self, counts: Array, score: Array, residual: Array) -> None:
        for i in range(0, score.shape[1], LANES):
            y, own = load_run(self.y, 0, i), load_run(score, 0, i)
            slope, curvature = y - own, spread(1.0)
            if self.law == BINOMIAL:
                p0, p1 = sigmoids(own)
                slope, curvature = y * p0 - (1.0 - y) * p1, p0 * p1
            elif self.law == POISSON:
                curvature = exponential(own)
                slope = y - curvature
            store_run(residual, 0, i, load_run(counts, 0, i) * slope)
            store_run(self.curvature, 0, i, load_run(counts, 0, i) * curvature)

    @inner
    def bend(self, change: Array, out: Array) -> None:
        for i in range(0, change.shape[1], LANES):
            store_run(out, 0, i, load_run(self.curvature, 0, i) * load_run(change, 0, i))


def one_score(law: int, y: Array) -> OneScore:
    return OneScore(law, padded(y[None]), padded(y[None]), float(law != GAUSSIAN))


class Multinomial(NamedTuple):
    """`y` has an indicator for each class."""

    y: Array
    probability: Array
    counts: Array
    unrest: float = 2.0

    @kernel
    def slopes(self, counts: Array, score: Array, residual: Array) -> None:
        for i in range(0, score.shape[1], LANES):
            count, largest, total = load_run(counts, 0, i), spread(-np.inf), spread(0.0)
            for k in range(len(score)):
                largest = larger(largest, load_run(score, k, i))
            for k in range(len(score)):
                store_run(self.probability, k, i, exponential(load_run(score, k, i) - largest))
                total += load_run(self.probability, k, i)
            for k in range(len(score)):
                probability = load_run(self.probability, k, i) / total
                store_run(self.probability, k, i, probability)
                store_run(residual, k, i, count * (load_run(self.y, k, i) - probability))
            store_run(self.counts, 0, i, count)

    @inner
    def bend(self, change: Array, out: Array) -> None:
        for i in range(0, change.shape[1], LANES):
            count, mean = load_run(self.counts, 0, i), spread(0.0)
            for k in range(len(change)):
                mean += load_run(self.probability, k, i) * load_run(change, k, i)
            for k in range(len(change)):
                deviation = load_run(change, k, i) - mean
                store_run(out, k, i, count * load_run(self.probability, k, i) * deviation)
