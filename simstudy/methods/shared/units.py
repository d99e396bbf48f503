"""The units that a scheme deals into splits: single rows, or groups of rows that must stay together."""

from functools import lru_cache
from typing import get_args

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data
from simstudy.core.method import Method, Unit
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable
from simstudy.jit import kernel
from simstudy.methods.shared.intervals import check_interval
from simstudy.methods.shared.pooling import check_aggregate


class Resampling(Method):
    """A method that deals rows, or groups of them, into splits at random."""

    unit: Unit

    def __post_init__(self) -> None:
        checks.choice("unit", self.unit, get_args(Unit))
        check_aggregate(vars(self).get("aggregate"))
        check_interval(vars(self).get("interval"))

    @property
    def uses_groups(self) -> bool:
        return self.unit == "group"


class Units:
    """Numbers the distinct `labels` in ascending order. Without labels every row is a unit."""

    __slots__ = ("codes", "count", "members", "numbers", "starts")

    def __init__(self, n: int, labels: Array | None = None) -> None:
        self.count, self.codes = n, None
        if labels is not None:
            self.codes = np.unique(labels, return_inverse=True)[1]
            self.members = np.argsort(self.codes, kind="stable")
            self.starts = np.r_[0, np.bincount(self.codes).cumsum()]
            self.count = len(self.starts) - 1
        self.numbers = np.arange(self.count)

    @classmethod
    def of(cls, data: Data, unit: Unit) -> "Units":
        """Inside `Tuned`, even "row" keeps together the copies of a row and the rows of a group."""
        if unit == "row":
            together = data.together
            return _rows(len(data.y)) if together is None else cls(len(data.y), together)
        if data.groups is None:
            raise NotApplicable('unit="group" needs data with groups')
        return cls(len(data.y), data.groups)

    @classmethod
    def in_time(cls, data: Data) -> "Units":
        """Moments in time: the column `time`, or else the order of the rows."""
        return cls(len(data.y), data.columns.get("time", data.together))

    def require(self, least: int, why: str) -> None:
        if self.count < least:
            noun = "rows" if self.codes is None else "groups of rows"
            raise NotApplicable(f"{why} needs at least {least} {noun}, and there are {self.count}")

    def rows(self, splits: SplitBatch) -> SplitBatch:
        """From splits of units to splits of rows."""
        if self.codes is None:
            return splits
        test, edges = join_blocks(self.members, self.starts, splits.test)
        counts = None if splits.counts is None else np.ascontiguousarray(splits.counts[:, self.codes])
        rows = SplitBatch(len(self.codes), test, edges[splits.starts], counts)
        rows.in_units = True
        return rows

    def sums(self, values: Array) -> Array:
        """From columns for the rows to columns for the units."""
        if self.codes is None:
            return values
        return np.add.reduceat(values[:, self.members], self.starts[:-1], axis=1)

    def totals(self, splits: SplitBatch, values: Array) -> tuple[Array, Array]:
        """For splits of units and values by tested row: each tested unit's total and number of rows."""
        if self.codes is None:
            return values, np.ones(len(splits.test))
        sizes = np.diff(self.starts)[splits.test]
        return np.add.reduceat(values, sizes.cumsum() - sizes, axis=1), sizes.astype(float)

    def shuffled(self, rng: np.random.Generator, strata: Array | None = None) -> Array:
        """The units in random order; with `strata` by row, then sorted by their mean stratum."""
        order = rng.permutation(self.count)
        if strata is None:
            return order
        if self.codes is not None:
            strata = np.bincount(self.codes, strata) / np.diff(self.starts)
        return np.asarray(order[np.argsort(strata[order], kind="stable")])

    def folds(
        self, rng: np.random.Generator, k: int, repeats: int = 1, strata: Array | None = None
    ) -> SplitBatch:
        """Random partitions of the units into `k` folds whose sizes differ by at most one."""
        starts = fold_starts(self.count, k, repeats)
        if repeats == 1 and strata is None:
            rng.shuffle(test := self.numbers.copy())
        elif strata is None:
            test = rng.permuted(np.tile(self.numbers, (repeats, 1)), axis=1).ravel()
        else:
            orders = np.array([self.shuffled(rng, strata) for _ in range(repeats)])
            test = orders[:, np.argsort(np.arange(self.count) % k, kind="stable")].ravel()
        # Large folds are much quicker to read in the order of memory.
        if self.count > 1000 * k:
            for fold in np.split(test, starts[1:-1]):
                fold.sort()
        return SplitBatch(self.count, test, starts)


_rows = lru_cache(maxsize=2)(Units)


@lru_cache(maxsize=64)
def fold_starts(count: int, k: int, repeats: int = 1) -> Array:
    sizes = count // k + (np.arange(k) < count % k)
    return np.asarray(np.r_[0, np.tile(sizes, repeats).cumsum()])


def pairs_of_folds(folds: SplitBatch, k: int) -> tuple[SplitBatch, Array, Array]:
    """Splits that hold out two of a partition's k folds; those folds in turn; and where each begins."""
    members = _members_of_pairs(k, len(folds) // k)
    test, edges = join_blocks(folds.test, folds.starts, members)
    return SplitBatch(folds.n, test, edges[::2].copy()), members, edges


@lru_cache(maxsize=4)
def _members_of_pairs(k: int, repeats: int) -> Array:
    return np.asarray(
        (np.column_stack(np.triu_indices(k, 1)) + k * np.arange(repeats)[:, None, None]).ravel()
    )


def tested_count(count: int, fraction: float) -> int:
    """The size of a test set: the nearest whole number, which must leave something on both sides."""
    size = int(count * fraction + 0.5)
    if not 0 < size < count:
        raise NotApplicable(f"test_fraction={fraction} of {count} leaves nothing to test or to train on")
    return size


@kernel
def join_blocks(values: Array, starts: Array, chosen: Array) -> tuple[Array, Array]:
    """The `chosen` blocks `values[starts[b]:starts[b + 1]]` end to end, and where each begins."""
    edges = np.zeros(len(chosen) + 1, dtype=np.int64)
    for i, block in enumerate(chosen):
        edges[i + 1] = edges[i] + starts[block + 1] - starts[block]
    joined = np.empty(edges[-1], dtype=np.int64)
    for i, block in enumerate(chosen):
        source, target = np.uint64(starts[block]), np.uint64(edges[i])
        for offset in range(np.uint64(edges[i + 1] - edges[i])):
            joined[target + offset] = values[source + offset]
    return joined, edges


@kernel
def times_drawn(drawn: Array) -> Array:
    """For each row of draws with replacement, as many as there are units, how often it holds each."""
    counts = np.zeros(drawn.shape, dtype=np.int64)
    for resample in range(len(drawn)):
        for i in range(drawn.shape[1]):
            counts[resample, np.uint64(drawn[resample, i])] += 1
    return counts
