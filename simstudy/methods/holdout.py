"""A single random split, and splits that the user supplies."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.core.data import Data
from simstudy.core.method import Method
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import SplitBatch, chunk_size, row_indices
from simstudy.errors import InputError, NotApplicable, SettingError
from simstudy.methods.shared.pooling import check_aggregate, held_out, held_out_once
from simstudy.methods.shared.units import UNITS, Units, tested_count
from simstudy.settings import describe


@dataclass
class HoldOut(Method):
    """The mean loss on a random test set, under the fit to the other rows.

    It is unbiased for the error of that fit, which a study records as `split_error`, and not for the fit to
    all rows. The standard error is sd(losses) / sqrt(n_test). Cost: one fit.
    """

    test_fraction: float = 0.2
    stratify: bool = False
    unit: str = "row"
    aggregate: str | None = None

    estimand = "Err_T"

    def __post_init__(self) -> None:
        checks.number("test_fraction", self.test_fraction, above=0, below=1)
        checks.flag("stratify", self.stratify)
        checks.choice("unit", self.unit, UNITS)
        check_aggregate(self.aggregate)

    def scheme(self) -> Any:
        return "hold_out", self.test_fraction, self.stratify, self.unit

    def check(self, n: int) -> None:
        tested_count(n, self.test_fraction)

    def split(self, data: Data, rng: np.random.Generator) -> SplitBatch:
        units = Units.of(data, self.unit)
        size = tested_count(units.count, self.test_fraction)
        order = units.shuffled(rng, data.y.real if self.stratify else None)
        if self.stratify:
            order = order[((np.arange(size) + rng.random()) * units.count / size).astype(int)]
        return units.rows(SplitBatch.holding_out(units.count, [order[:size]]))

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        split = self.split(problem.data, rng)
        values = held_out_once(problem, split, Units.of(problem.data, self.unit).codes, None)
        error = problem.split_error(split)
        return values if error is None else values | {"split_error": error}


@dataclass
class Splits(Method):
    """Cross-validation on given splits: a scikit-learn splitter, or a list of training and test indices.

    A splitter gets the data's `groups`, and a `random_state` left at None comes from the study's stream.
    `unit="group"` takes the standard error by cluster, as is the default for a splitter of groups.
    """

    cv: Any
    unit: str | None = None
    aggregate: str | None = None

    def __post_init__(self) -> None:
        check_aggregate(self.aggregate)
        if self.unit is not None:
            checks.choice("unit", self.unit, UNITS)
        if isinstance(self.cv, str) or not hasattr(self.cv, "split"):
            self.cv = checks.each("cv", self.cv, _pair)

    def scheme(self) -> Any:
        return None if isinstance(self.cv, list) else describe(self.cv)

    def check(self, n: int) -> None:
        try:
            for train, test in self.cv if isinstance(self.cv, list) else ():
                row_indices(train, n, "training"), row_indices(test, n, "test")
        except InputError as error:
            raise NotApplicable(str(error)) from None

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        unit = self.unit or ("group" if "Group" in type(self.cv).__name__ else "row")
        clusters = Units.of(problem.data, unit).codes
        return held_out(problem, self._batches(problem.data, rng), clusters, self.aggregate)

    def _batches(self, data: Data, rng: np.random.Generator) -> Iterator[SplitBatch]:
        pairs = iter(self.cv) if isinstance(self.cv, list) else self._from_splitter(data, rng)
        while chunk := list(islice(pairs, chunk_size(len(data)))):
            yield SplitBatch.of(len(data), chunk)

    def _from_splitter(self, data: Data, rng: np.random.Generator) -> Iterator[Any]:
        splitter = copy.deepcopy(self.cv)
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = int(rng.integers(2**31))
        origin = data.columns.get("origin")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = splitter.split(data.X, data.y, origin if data.groups is None else data.groups)
        if data.time is not None and type(splitter).__name__ == "TimeSeriesSplit":
            order = np.argsort(data.time, kind="stable")
            pairs = ((order[past], order[future]) for past, future in pairs)
        for train, test in pairs:
            # Inside `Tuned`, no copy of a tested row may stay in the training set.
            yield (train if origin is None else train[~np.isin(origin[train], origin[test])]), test


def _pair(key: str, pair: Any) -> tuple[Any, Any]:
    rows = list(pair) if checks.is_list(pair) else []
    if len(rows) != 2 or not all(map(checks.is_list, rows)):
        raise SettingError(
            key, pair, "must be a scikit-learn splitter, or a list of (train, test) index pairs"
        )
    return np.asarray(rows[0]), np.asarray(rows[1])
