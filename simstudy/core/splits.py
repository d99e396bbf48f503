"""Splits as data: which rows each fit trains on, and which it is tested on."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.data import Array
from simstudy.errors import InputError, NotApplicable

_NO_COUNTS = np.empty((0, 0), dtype=np.int64)


class SplitBatch:
    """Several splits, which an estimator answers together. `SplitBatch.of` makes one from pairs of indices.

    Args:
        n: The number of rows.
        test, starts: Split `s` is tested on `test[starts[s]:starts[s + 1]]`.
        counts: It trains on row `i` `counts[s, i]` times. With None it trains on every row that it is not
            tested on, which takes no memory beyond `test`. All three arrays are contiguous int64.
    """

    __slots__ = ("counts", "in_units", "n", "starts", "test")

    def __init__(self, n: int, test: Array, starts: Array, counts: Array | None = None) -> None:
        self.n, self.test, self.starts, self.counts = n, test, starts, counts
        #: Whether it was dealt in whole groups or moments, so that `apart` has nothing to do.
        self.in_units = False

    @classmethod
    def holding_out(cls, n: int, blocks: Sequence[Array]) -> "SplitBatch":
        """One split for each block of test rows, which trains on all the others."""
        return cls(n, np.concatenate(blocks), np.cumsum([0, *map(len, blocks)]))

    @classmethod
    def testing_all(cls, counts: Array) -> "SplitBatch":
        """One split for each row of `counts`, which is tested on every row."""
        splits, n = counts.shape
        return cls(n, np.tile(np.arange(n), splits), np.arange(splits + 1) * n, counts)

    @classmethod
    def of(cls, n: int, pairs: Iterable[tuple[ArrayLike, ArrayLike]]) -> "SplitBatch":
        """From pairs of training and test indices, or of boolean masks."""
        trains, tests = [], []
        for train, test in pairs:
            trains.append(np.bincount(row_indices(train, n, "training"), minlength=n))
            tests.append(row_indices(test, n, "test"))
        batch = cls.holding_out(n, tests)
        if any(
            (train + np.bincount(test, minlength=n) != 1).any()
            for train, test in zip(trains, tests, strict=True)
        ):
            batch.counts = np.array(trains)
        return batch

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Array:
        return np.asarray(self.starts[1:] - self.starts[:-1])

    @property
    def owners(self) -> Array:
        """The split to which each tested row belongs."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def given_counts(self) -> Array:
        """`counts` for a kernel, which takes an empty array in place of None."""
        return _NO_COUNTS if self.counts is None else self.counts

    def span(self, split: int) -> slice:
        """Where one split stands in `test`, and in the losses and predictions for the batch."""
        return slice(self.starts[split], self.starts[split + 1])

    def train(self, split: int) -> Array:
        """One split's training rows, ascending, with their repeats."""
        if self.counts is not None:
            return np.arange(self.n).repeat(self.counts[split])
        held = np.zeros(self.n, dtype=bool)
        held[self.test[self.span(split)]] = True
        return (~held).nonzero()[0]

    def training_counts(self) -> Array:
        """`counts`, also where it is implied. It is splits by rows: take `chunks` first."""
        if self.counts is not None:
            return self.counts
        counts = np.ones((len(self), self.n), dtype=np.int64)
        counts[self.owners, self.test] = 0
        return counts

    def apart(self, together: Array) -> "SplitBatch":
        """Without the training rows that share their value of `together` with a row that is held out."""
        if self.in_units:
            return self
        given, codes = self.training_counts(), np.unique(together, return_inverse=True)[1]
        counts = given.copy()
        for split, trained in enumerate(counts):
            tested = self.test[self.span(split)]
            trained[np.isin(codes, codes[tested[trained[tested] == 0]])] = 0
        return self if np.array_equal(counts, given) else SplitBatch(self.n, self.test, self.starts, counts)

    def part(self, first: int, stop: int) -> "SplitBatch":
        starts = self.starts[first : stop + 1]
        counts = None if self.counts is None else self.counts[first:stop]
        return SplitBatch(self.n, self.test[starts[0] : starts[-1]], starts - starts[0], counts)

    def chunks(self, values_per_split: int) -> Iterator["SplitBatch"]:
        size = chunk_size(values_per_split)
        return (self.part(first, first + size) for first in range(0, len(self), size))

    def means(self, values: Array) -> Array:
        """The mean of `values` (models by tested rows) within each split."""
        means: Array = np.add.reduceat(values, self.starts[:-1], axis=-1) / self.sizes
        return means

    def content(self) -> tuple[bytes, ...]:
        return tuple(array.tobytes() for array in (self.test, self.starts, self.counts) if array is not None)


def require_rows(trained: ArrayLike) -> None:
    """`trained` is true, or a count, for each split that has training rows."""
    if not np.asarray(trained).all():
        raise NotApplicable("a split leaves no rows to train on")


def chunk_size(values_each: int) -> int:
    """How many items to treat at once: few enough to stay in cache, enough to fill a vector if they fit."""
    values_each = max(values_each, 1)
    return max(2**17 // values_each // 16 * 16, min(16, 2**23 // values_each), 1)


def row_indices(rows: ArrayLike, n: int, role: str) -> Array:
    indices = np.asarray(rows)
    if indices.dtype == bool and indices.shape == (n,):
        indices = np.flatnonzero(indices)
    if indices.ndim != 1 or not indices.size or indices.dtype.kind not in "iu":
        raise InputError(f"a split's {role} rows must be a list of row indices, not empty")
    if indices.min() < 0 or indices.max() >= n:
        raise InputError(
            f"a split's {role} rows run from {indices.min()} to {indices.max()}, outside 0 to {n - 1}"
        )
    return indices.astype(np.int64, copy=False)
