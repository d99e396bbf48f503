"""A random forest."""

import math
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Declared
from simstudy.core.data import Array
from simstudy.errors import NotApplicable
from simstudy.estimators.trees.grove import Grown, count_or_share
from simstudy.estimators.trees.kernels.growing import Ranked
from simstudy.estimators.trees.kernels.keys import child_keys

Inputs = float | Literal["auto", "sqrt", "log2"] | None


@dataclass
class Forest(Grown):
    """Breiman's random forest, with scikit-learn's meanings: the mean of `Tree`s on bootstrap resamples.

    For classes it averages the trees' probabilities. One of `max_features`, `min_samples_leaf` and
    `max_depth` may be a list of numbers, which is a path with one model for each value.

    Args:
        n_estimators: The number of trees.
        max_features: How many inputs are drawn for each cut: a number, a share as a float, "sqrt", "log2", or
            None for all. "auto" is scikit-learn's default: "sqrt" for classes, and all for numbers.
        min_samples_leaf: The fewest distinct rows of a resample in a leaf, or as a float their least share.
        max_depth: The most cuts above a leaf, or None for no limit.
        max_samples: The draws in a resample: a number, a share of the rows as a float, or None for all.
        random_state: A number that gives other trees. In a study, each replicate has its own in any case.
        columns: The inputs to use, numbered from 0. None is all of them.
        response: "classes" makes it a classifier and "numeric" a regressor, as scikit-learn needs to know.
            None follows the data.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((200, 3))
        >>> forest = ss.estimators.Forest().fit(X, np.where(X[:, 0] > 0, "high", "low"))
        >>> forest.predict([[2, 0, 0]]).tolist()
        ['high']
    """

    n_estimators: int = 100
    max_features: Inputs | list[float] = "auto"
    min_samples_leaf: float | list[float] = 1
    max_depth: int | list[int | None] | None = None
    max_samples: float | None = None
    random_state: int = 0
    columns: list[int] | None = None
    response: Declared = None

    flexibility = MappingProxyType(
        {"max_features": "rises", "min_samples_leaf": "falls", "max_depth": "rises"}
    )

    def __post_init__(self) -> None:
        self.declare(self.response)
        self.n_estimators = checks.whole("n_estimators", self.n_estimators, 1, 10**6)
        if isinstance(self.max_features, str):
            checks.choice("max_features", self.max_features, ("auto", "sqrt", "log2"))
        elif self.max_features is not None:
            self.max_features = checks.path("max_features", self.max_features, count_or_share)
        if self.max_samples is not None:
            self.max_samples = count_or_share("max_samples", self.max_samples)
        self.random_state = checks.whole("random_state", self.random_state, 0, 2**32)
        self.check_limits()

    def growths(self, training: Ranked, classes: int, seed: int) -> tuple[Array, list[tuple[int, int]]]:
        p, n = training.values.shape
        draws = (
            max(1, round(self.max_samples * n)) if isinstance(self.max_samples, float) else self.max_samples
        )
        keys = child_keys(np.uint64(seed ^ (self.random_state << 24)), self.n_estimators)
        settings: Any = self.max_features
        return keys, [(draws or n, _inputs(each, p, classes)) for each in checks.listed(settings)]


def _inputs(setting: Any, p: int, classes: int) -> int:
    if isinstance(setting, int) and setting > p:
        raise NotApplicable(f"max_features={setting} is more than the {p} inputs")
    named = {
        "sqrt": math.sqrt(p),
        "log2": math.log2(max(p, 1)),
        "auto": math.sqrt(p) if classes else p,
        None: p,
    }
    return max(1, int(setting * p if isinstance(setting, float) else named.get(setting, setting)))
