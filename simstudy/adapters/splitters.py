"""What a scikit-learn splitter, or one of the user's own, declares and needs."""

import copy
import inspect
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.method import Unit


def is_splitter(candidate: Any) -> bool:
    return hasattr(candidate, "split") and not isinstance(candidate, str)


def unit_of(splitter: Any) -> Unit | None:
    """What it keeps whole, or None if it does not say."""
    if hasattr(splitter, "get_metadata_routing") and splitter.get_metadata_routing().consumes(
        "split", ["groups"]
    ):
        return "group"
    bases = [base for base in type(splitter).__mro__ if base.__module__.startswith("sklearn.model_selection")]
    return (
        "row"
        if any(not inspect.isabstract(x) and not x.__name__.startswith(("_", "Base")) for x in bases)
        else None
    )


def follows_time(splitter: Any) -> bool:
    library = sys.modules.get("sklearn.model_selection")
    return library is not None and isinstance(splitter, library.TimeSeriesSplit)


def pairs_from(splitter: Any, data: Data, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = int(rng.integers(2**31))
    X = data.table if hasattr(splitter, "get_metadata_routing") else data.X
    y = data.response.as_given(data.y) if hasattr(splitter, "get_metadata_routing") else data.y
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        pairs = splitter.split(X, y, data.together if data.groups is None else data.groups)
    if data.time is None or not follows_time(splitter):
        return (pair for pair in pairs)
    order = np.argsort(data.time, kind="stable")
    return ((order[past], order[future]) for past, future in pairs)
