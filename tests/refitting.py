"""Every kind of split, and the plain loop that fast paths are held against."""

import numpy as np

from simstudy.adapters.data import Readers, read, response_of
from simstudy.core.data import Data
from simstudy.core.estimator import Context
from simstudy.core.splits import SplitBatch


def split_kinds(rng, n):
    """Lists of training and test rows, by name."""
    rows = np.arange(n)

    def complements(blocks):
        return [(np.setdiff1d(rows, block), block) for block in blocks]

    return {
        "halves": complements(np.array_split(rng.permutation(n), 2)),
        "unequal_folds": complements(np.array_split(rng.permutation(n), 7)),
        "loo": complements(rows[:, None]),
        "many_pairs": complements([rng.choice(n, n // 5, replace=False) for _ in range(35)]),
        "bootstrap": [(np.sort(rng.integers(n, size=n)), rows) for _ in range(5)],
        "rolling": [
            (rows[:stop], rows[stop + 1 : stop + 4]) for stop in range(n // 2, n - 2, max(n // 8, 1))
        ],
    }


def data_of(X, y, **declared):
    """With the response settled, as in a study."""
    data = Data(X, y, **declared)
    return read(data, response_of(data, Readers()))


def solver(estimator, X, y, **declared):
    return estimator.solver(data_of(X, y, **declared), Context())


def fast(estimator, X, y, pairs, output="mean"):
    """Models by tested rows, as a study computes them."""
    response = "classes" if output in ("label", "probability") else None
    return solver(estimator, X, y, response=response).predict(SplitBatch.of(len(y), pairs), output).values


def refitted(predict, X, y, pairs):
    """The same from `predict(X_train, y_train, X_test)`, which gives rows, or models by rows."""
    return np.concatenate(
        [np.atleast_2d(predict(X[train], y[train], X[test])) for train, test in pairs], axis=1
    )
