"""Least squares on a subset of the inputs that is chosen anew on every training set."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.errors import NotApplicable
from simstudy.estimators.sparse.kernels.branch_and_bound import best_subsets
from simstudy.estimators.sparse.kernels.givens import factorise, subset_coefficients
from simstudy.estimators.sparse.kernels.stepwise import forward
from simstudy.estimators.sparse.selector import Selection, Selector
from simstudy.kernels.lanes import LANES

#: The most inputs that `BestSubset` searches.
MOST_INPUTS = 40
#: The most subsets that one search visits. With p inputs it needs fewer than 2^(p - 1).
MOST_SUBSETS = 2**25


@dataclass
class BestSubset(Selector):
    """Least squares on the subset of inputs with the smallest RSS, found by branch and bound.

    Its df is size + 1, which leaves out the cost of the search. Of tied subsets, the one whose last input
    comes first wins. The time is exponential in the number of inputs, which may not exceed 40.

    Args:
        size: How many inputs to choose. A list is a path, with one model for each value. None is the path
            from 0 to all inputs.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 6))
        >>> np.flatnonzero(ss.estimators.BestSubset(size=2).fit(X, X[:, 1] - X[:, 4]).coef_)
        array([1, 4])
    """

    def solver(self, data: Data, context: Context) -> Solver:
        if (p := data.X.shape[1]) > MOST_INPUTS:
            raise NotApplicable(
                f"BestSubset searches at most {MOST_INPUTS} inputs, and there are {p}: use ForwardStepwise"
            )
        return super().solver(data, context)

    def select(
        self, Z: Array, origin: Array, responses: Array, weights: Array, sizes: Array
    ) -> Iterator[Selection]:
        used, p = len(weights), len(origin)
        rows = int(np.count_nonzero(weights, axis=1).min())
        if rows <= p and sum(comb(p, size) for size in range(min(sizes.max() + 1, rows))) > MOST_SUBSETS:
            raise _too_long(f"{rows} rows give it no useful bounds for {p} inputs")
        lanes = np.zeros((2, len(Z), LANES))
        lanes[0, :, :used], lanes[1, :, :used] = responses.T, weights.T
        root, floors, total = factorise(Z, origin, lanes[0], lanes[1])
        wanted = np.zeros(p + 1, dtype=bool)
        wanted[sizes[sizes <= p]] = True
        subsets, spare = best_subsets(root, floors, total, wanted, MOST_SUBSETS)
        if not spare:
            raise _too_long("too many fit almost equally well")
        coef, columns = subset_coefficients(root, floors, subsets), np.arange(p + 1)
        chosen = (2 * subsets.T[:, :, None] + 1) >> columns & 1 == 1
        for lane, last in enumerate((p - (subsets[::-1, :used] >= 0).argmax(axis=0)).tolist()):
            yield columns, coef[lane, : last + 1], chosen[lane, : last + 1]


def _too_long(reason: str) -> NotApplicable:
    return NotApplicable(
        f"BestSubset cannot finish within its limit of {MOST_SUBSETS:,} subsets, as {reason}: "
        "ask for smaller sizes, or use ForwardStepwise"
    )


@dataclass
class ForwardStepwise(Selector):
    """Least squares on inputs that are added one at a time, each the one that lowers the RSS most.

    Its df is size + 1, which leaves out the cost of the search. Of tied inputs the first enters.

    Args:
        size: How many inputs to choose. A list is a path, with one model for each value. None is the path
            from 0 to all inputs.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 100))
        >>> np.flatnonzero(ss.estimators.ForwardStepwise(size=2).fit(X, X[:, 1] - X[:, 40]).coef_)
        array([ 1, 40])
    """

    def select(
        self, Z: Array, origin: Array, responses: Array, weights: Array, sizes: Array
    ) -> Iterator[Selection]:
        steps = min(int(sizes.max()), len(origin))
        for y, weight in zip(responses, weights, strict=True):
            columns, coef = forward(Z, origin, np.array(y), np.array(weight, dtype=float), steps)
            yield columns, coef[:, : len(columns)], np.tri(len(columns), dtype=bool)
