"""Linear models on many rows and few inputs, for which each training set shrinks to a triangular factor."""

from collections.abc import Callable

import numpy as np

from simstudy.core.data import Array
from simstudy.core.splits import SplitBatch
from simstudy.kernels.lane_tools import weighted_gram
from simstudy.kernels.lanes import LANES
from simstudy.kernels.orthogonal import GRAM_LIMIT
from simstudy.kernels.rows import lane_counts


def is_tall(n: int, p: int, splits: SplitBatch) -> bool:
    """Whether the splits change so many rows that one pass over all rows, for many splits at once, pays."""
    changes_many = splits.counts is not None or 16 * len(splits.test) >= n * len(splits)
    return changes_many and p <= 64 and n >= max(1000, 20 * p)


def tall_means(table: Array, splits: SplitBatch, solve: Callable[[Array], Array]) -> Array | None:
    """Fitted values of the last column of `table`, or None if some training set is too ill-conditioned.

    The columns are ones, the inputs and the response, roughly centred. `solve` takes upper triangular factors
    with the cross-products of some training sets, and gives coefficients: sets by models by columns but one.
    """
    columns, width, pieces = table.T.copy(), table.shape[1], []
    in_order = np.arange(splits.n)
    for first in range(0, len(splits), LANES):
        part, gram = splits.part(first, first + LANES), np.zeros((width, width, LANES))
        weighted_gram(columns, lane_counts(part.n, part.test, part.starts, part.given_counts), gram)
        factors = _factors(gram.transpose(2, 0, 1)[: len(part)])
        if factors is None:
            return None
        coef = solve(factors)
        for split, own in enumerate(coef):
            tested = part.test[part.span(split)]
            # One product for all rows is quicker than picking out most of them.
            every = len(tested) == part.n and (tested == in_order).all()
            pieces.append(own @ columns[:-1] if every else own @ table.take(tested, axis=0)[:, :-1].T)
    return np.concatenate(pieces, axis=1)


def _factors(grams: Array) -> Array | None:
    try:
        lower = np.linalg.cholesky(grams)
    except np.linalg.LinAlgError:
        return None
    amplification = np.einsum("sij,sjj->s", np.linalg.inv(lower) ** 2, grams)
    return lower.transpose(0, 2, 1) if (amplification < GRAM_LIMIT / 10).all() else None
