"""The counts that travel with a number: what was lost, infinite, undefined or floored behind it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from simstudy.analysis import cells

#: Variables of the results that count events in each replicate.
EVENTS = ("undefined_splits", "floored_predictions", "floored_test_predictions")
TALLIES = ("lost_replicates", "infinite_values", "wild_values", *EVENTS)
#: The coordinates by which `carrying` hands these to every statistic of the results' variables.
CARRIERS = {f"_{name}": name for name in (*EVENTS, "infinite_values")}
#: Stands in for "floored_test_predictions" where the target is `split_error`.
OF_SPLITS = "floored_split_predictions"
VOID = "_void"
#: These mark the replicates whose values are wild, and those that a cell was never meant to have.
WILD, UNPLANNED = "_wild", "_unplanned"
COORDINATES = frozenset({*CARRIERS, VOID, WILD, UNPLANNED})


def carrying(results: xr.Dataset, of_splits: bool = False) -> xr.Dataset:
    """The results with their events as coordinates too, which follow each variable through selections.

    `VOID` marks the cells that should have a value, but have none in any replicate.
    """
    if "replicate" not in results.dims:
        return results
    sources = {key: name for key, name in CARRIERS.items() if name in EVENTS}
    if of_splits:
        sources["_floored_test_predictions"] = OF_SPLITS
        results = results.drop_vars("_floored_test_predictions", errors="ignore")
    coords = {key: results[name].variable for key, name in sources.items() if _occurs(results, name)}
    if (void := void_cells(results)) is not None:
        coords[VOID] = void.expand_dims(replicate=results.sizes["replicate"]).variable
    return results.assign_coords(coords) if coords else results


def marking_infinite(first: xr.DataArray, second: xr.DataArray) -> xr.DataArray:
    """The first, which hands on to whatever is computed from it where either is infinite."""
    infinite = (abs(first) == np.inf) | (abs(second) == np.inf)
    if not infinite.any():
        return first
    return first.broadcast_like(infinite).assign_coords(_infinite_values=infinite.variable)


def void_cells(results: xr.Dataset) -> xr.DataArray | None:
    """Where every replicate failed, or lacks an estimate that its method gives in other cells."""
    if "status" not in results or "replicate" not in results["status"].dims:
        return None
    status = results["status"].reset_coords(drop=True)
    done = (status == cells.OK).any("replicate")
    void = ~done & (status == cells.FAILED).any("replicate")
    if "estimate" in results and set(results["estimate"].dims) == set(status.dims):
        given = results["estimate"].reset_coords(drop=True).notnull().any("replicate")
        void = void | (done & ~given & given.any(set(given.dims) - {"procedure"}))
    return void if void.any() else None


def held(data: xr.Dataset) -> list[str]:
    """The tallies that an estimate or a summary has. It has none that would be 0 throughout."""
    return [name for name in TALLIES if name in data.data_vars]


def largest(datasets: Iterable[xr.Dataset]) -> dict[str, int]:
    found: dict[str, int] = {}
    for data in datasets:
        for name in held(data):
            found[name] = max(found.get(name, 0), int(np.nan_to_num(data[name].values).max(initial=0)))
    return found


def in_words(counts: Mapping[str, Any]) -> list[str]:
    """Such as "3 lost replicates", for each count above 0."""
    return [counted(counts[name], name) for name in TALLIES if counts.get(name, 0) > 0]


def counted(count: float, plural: str) -> str:
    return f"{count:,.0f} {plural.replace('_', ' ').removesuffix('s' if count == 1 else '')}"


def of_cells(data: xr.Dataset) -> list[str]:
    """The tallies of some cells in words: the largest of each, after "up to" if the cells differ."""
    filled, words = data["value"].notnull() if "value" in data else True, []
    for name, count in largest([data]).items():
        prefix = "up to " if ((data[name].fillna(0) < count) & filled).any() else ""
        words += [prefix + text for text in in_words({name: count})]
    return words


def _occurs(results: xr.Dataset, name: str) -> bool:
    return name in results.data_vars and bool((results[name].values > 0).any())
