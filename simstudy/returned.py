"""What a user's function returned, as named values whose entries can be aligned."""

import copy
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.engine.run.stacking import Labelled, not_a_dict
from simstudy.engine.work import Values
from simstudy.errors import SettingError
from simstudy.names import OUTPUTS, TERM

if TYPE_CHECKING:
    import xarray as xr

#: Vectors under these names share the dimension `term`.
AXES = dict.fromkeys((*OUTPUTS, "df", "truth"), (TERM, f"{TERM}_1", f"{TERM}_2"))

_IMMUTABLE = frozenset({float, int, bool, np.float64, np.int64, np.bool_})


def snapshot(outcome: Any) -> Values:
    """A copy, since the function may fill the same dict or array again in the next replicate."""
    if type(outcome) is dict and _IMMUTABLE.issuperset(map(type, outcome.values())):
        return outcome.copy()
    if _is_pandas(outcome):
        outcome = outcome.set_index(TERM) if outcome.ndim == 2 and TERM in outcome else outcome
        names = outcome.columns if outcome.ndim == 2 else outcome.index
        if outcome.ndim == 1 and not names.isin(OUTPUTS).any():
            outcome = {"estimate": outcome}
        elif not names.is_unique:
            raise ValueError(f"the names {list(names)} must be distinct")
        outcome = dict(outcome.items())
    if not isinstance(outcome, Mapping):
        raise not_a_dict(outcome)
    values = {name: with_labels(name, value) for name, value in outcome.items()}
    # A plain vector beside a named one, as in {"estimate": fit.params, "se": np.sqrt(...)}, has its order.
    named = [
        x for name, x in values.items() if name in AXES and isinstance(x, Labelled) and x.values.ndim == 1
    ]
    for name in values.keys() & AXES.keys() if named else ():
        if not isinstance(values[name], Labelled) and np.ndim(values[name]) == 1:
            if any(each.labels != named[0].labels or len(each.values) != len(values[name]) for each in named):
                raise ValueError(f"{name!r} has no names, and does not match the named vectors beside it")
            values[name] = replace(named[0], values=np.array(values[name]))
    return values


def with_labels(name: str, value: Any) -> Any:
    """A copy. The entries of a Series or a dict, and the rows of a frame, are named along `term`."""
    if isinstance(value, Mapping):
        return Labelled.of(name, np.array(list(value.values())), {TERM: np.array(list(value))})
    if not _is_pandas(value):
        return copy.deepcopy(value)
    numbers = value.to_numpy(copy=True)
    if numbers.dtype == object:
        numbers = value.to_numpy(float, na_value=np.nan)
    # The default index 0, 1, 2, ... names nothing.
    if type(value.index).__name__ == "RangeIndex" and value.index.equals(type(value.index)(len(value))):
        return numbers
    axes = dict(zip((TERM, f"{name}_dim_1"), (index.to_numpy() for index in value.axes), strict=False))
    return Labelled.of(name, numbers, axes)


def truth_array(by_cell: Mapping[tuple[int, ...], Any], sizes: Mapping[str, int]) -> "xr.DataArray":
    """From the declared truth at some positions: numbers, or vectors that all have names or all have none."""
    import xarray as xr

    entries: dict[tuple[int, ...], dict[Any, float]] = {}
    kinds = set()
    for position, given in by_cell.items():
        value = with_labels(
            "truth", given.to_series() if isinstance(given, xr.DataArray) and given.ndim else given
        )
        numbers = np.asarray(value.values if isinstance(value, Labelled) else value)
        if numbers.ndim > 1 or numbers.dtype.kind not in "biuf":
            raise SettingError("truth", given, "must be a number, or a vector of them")
        names = value.labels[TERM] if isinstance(value, Labelled) else range(numbers.size)
        entries[position] = dict(zip(names, numbers.ravel(), strict=True))
        kinds.add("named" if isinstance(value, Labelled) else "vector" if numbers.ndim else "number")
        if len(kinds) > 1:
            raise SettingError("truth", given, "must be of one kind in all cells")
    terms = list({name: None for each in entries.values() for name in each})
    values = np.full([*sizes.values(), len(terms)], np.nan)
    for position, each in entries.items():
        values[position] = [each.get(name, np.nan) for name in terms]
    if kinds == {"number"}:
        return xr.DataArray(values[..., 0], dims=list(sizes))
    return xr.DataArray(values, {TERM: terms} if kinds == {"named"} else {}, [*sizes, TERM])


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)
