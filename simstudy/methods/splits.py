"""Cross-validation on splits that the user supplies."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from simstudy import checks
from simstudy.adapters.splitters import follows_time, is_splitter, pairs_from, unit_of
from simstudy.core.method import Aggregate, Method, Unit
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import row_indices
from simstudy.errors import InputError, NotApplicable, SettingError
from simstudy.methods.shared.intervals import IntervalName, MeanInterval, check_interval
from simstudy.methods.shared.pooling import check_aggregate, held_out
from simstudy.methods.shared.units import Units
from simstudy.settings import describe


@dataclass
class Splits(Method):
    """Cross-validation on given splits. Cost: one fit for each.

    Args:
        cv: A scikit-learn splitter, any object with such a `split(X, y, groups)`, or a list of training and
            test indices. A splitter gets the data's `groups`, and a `random_state` left at None comes from
            the study's stream.
        unit: "group" takes the standard error by cluster, and "row" by row. By default it is "row" for a
            list, and otherwise what the splitter declares. One that declares nothing needs it if the data
            have groups.
        aggregate: "pooled", "per_split" or None, as for `KFold`.
        interval: "wald" or None, as for `KFold`. If the data have `time`, or `cv` is a `TimeSeriesSplit`, the
            default interval by row allows for serial correlation.

    Example:
        >>> halves = Splits([(range(10), range(10, 20)), (range(10, 20), range(10))])
    """

    cv: Any
    unit: Unit | None = None
    aggregate: Aggregate = None
    interval: IntervalName = None

    def __post_init__(self) -> None:
        check_aggregate(self.aggregate)
        check_interval(self.interval)
        if self.unit is not None:
            checks.choice("unit", self.unit, get_args(Unit))
        if not is_splitter(self.cv):
            self.cv = checks.each("cv", self.cv, _pair)

    @property
    def uses_groups(self) -> bool | None:
        if isinstance(self.cv, list) or self.unit == "group":
            return True
        return unit_of(self.cv) != "row"

    def scheme(self) -> Any:
        return None if isinstance(self.cv, list) else describe(self.cv)

    def check(self, n: int) -> None:
        try:
            for train, test in self.cv if isinstance(self.cv, list) else ():
                row_indices(train, n, "training"), row_indices(test, n, "test")
        except InputError as error:
            raise NotApplicable(str(error)) from None

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        listed = isinstance(self.cv, list)
        unit = self.unit or ("row" if listed else unit_of(self.cv))
        if unit is None and problem.data.groups is not None:
            raise InputError(
                f"{type(self.cv).__name__} does not say whether it keeps groups together. "
                'Give Splits unit="group" if it does, and unit="row" if not'
            )
        pairs = self.cv if listed else pairs_from(self.cv, problem.data, rng)
        serial = unit != "group" and (problem.data.time is not None or follows_time(self.cv))
        units = Units.in_time(problem.data) if serial else Units.of(problem.data, unit or "row")
        spread = MeanInterval(units.codes, self.interval, serial)
        return held_out(problem, problem.batches(pairs), spread, self.aggregate)


def _pair(key: str, pair: Any) -> tuple[Any, Any]:
    rows = list(pair) if checks.is_list(pair) else []
    if len(rows) != 2 or not all(map(checks.is_list, rows)):
        raise SettingError(
            key, pair, "must be a scikit-learn splitter, or a list of (train, test) index pairs"
        )
    return np.asarray(rows[0]), np.asarray(rows[1])
