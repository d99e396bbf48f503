"""Choosing and naming cells of results, also when a run lacks some of them."""

import json
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from simstudy import checks
from simstudy.choice import Rule
from simstudy.errors import InputError, suggest
from simstudy.names import EXCLUDED
from simstudy.settings import without_noise

OK, FAILED, NOT_APPLICABLE, NOT_RUN = range(4)
Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)

_FILLS = {
    "status": NOT_RUN,
    "truth_status": NOT_RUN,
    "comparison": False,
    "_used": False,
    "count": 0,
    EXCLUDED: False,
}
_DESCRIPTIVE = frozenset(
    {
        "estimator",
        "complexity",
        "complexity_rank",
        "comparison",
        "family",
        "entry",
        "estimand",
        "better",
        "null",
        EXCLUDED,
    }
)


class Absent(InputError):
    """The results lack a variable or a coordinate that was asked for."""


def is_study(results: xr.Dataset) -> bool:
    """Whether they are of a `Study` or of `assess`, and not of `simulate`, whose axes may have any name."""
    axes = json.loads(results.attrs.get("grid_dims", "[]"))
    axes += json.loads(results.attrs.get("settings", "[]"))
    has_methods = "procedure" in results.coords and results["procedure"].size
    marks = ("family", "procedure_family") if has_methods else ("family", "complexity_rank")
    return any(name in results.coords and name not in axes for name in marks)


def can_choose(results: xr.Dataset, rule: Rule) -> bool:
    """Whether the results say all that `selection` needs for this rule."""
    if "better" in results.coords and (results["better"] == "unknown").all():
        return False
    ranked = "complexity_rank" not in results.coords or bool(results["complexity_rank"].notnull().all())
    return rule == "min" or (ranked and "se" in results)


def pick(results: Labelled, /, **labels: Any) -> Labelled:
    """Like `.sel`, but a label that the run lacks gives missing values instead of an error.

    Args:
        results: A Dataset or a DataArray.
        **labels: For each coordinate, one label or a list. One label drops its dimension. A coordinate that
            only describes a dimension (`estimator="ridge"`, `k=[5, 10]`) keeps that dimension.

    Returns:
        The chosen cells.

    Raises:
        Absent: If there is no such coordinate.

    Example:
        >>> pick(xr.DataArray([0.5, 0.25], {"n": [20, 40]}), n=[40, 80]).values.tolist()
        [0.25, nan]
    """
    for name, wanted in labels.items():
        held = coordinate(results, name)
        many = checks.is_list(wanted) and getattr(wanted, "ndim", 1) > 0
        values = [np.asarray(value).item() for value in (wanted if many else [wanted])]
        if held.dtype.kind == "f":
            values = [
                value if value in held.values.ravel().tolist() else without_noise(value) for value in values
            ]
        if held.ndim == 0:
            results = results.drop_vars(name).expand_dims({name: [held.item()]})
        elif name not in results.dims:
            results = _matching(results, name, values)
            continue
        results = _at(results, name, values)
        if not many:
            results = results.isel({name: 0})
    return results


def along(results: Labelled, name: str) -> Labelled:
    """Make a coordinate the dimension, in place of the one that it describes.

    Args:
        results: A Dataset or a DataArray.
        name: A coordinate such as "k" or "complexity". No two entries may share a value of it.

    Returns:
        The entries that have a value of it, in rising order if that is numeric.
    """
    held = coordinate(results, name)
    if name not in results.dims:
        if held.ndim == 0:
            return results.expand_dims(name)
        dim = dimension(results, name)
        results = results.isel({dim: held.notnull().values}).swap_dims({dim: name})
        if not results.get_index(name).is_unique:
            raise InputError(
                f"several entries of {dim} share a value of {name}; pick one estimator or family"
            )
    return results.sortby(name) if held.dtype.kind in "iuf" else results


def setting(results: xr.Dataset, key: str, default: Any = None) -> Any:
    """A setting of the run, swept or not, from its grid or its stored config.

    Args:
        results: Those of the run.
        key: The setting's dotted name, such as "dgp.p".
        default: What stands for a setting that the config lacks.

    Returns:
        Its value. That is a DataArray for an axis of the grid, and for a setting that a scenario changes.

    Raises:
        Absent: If the config lacks it and there is no default.
    """
    path = key.split(".")
    if path[:-1] in ([], ["dgp"]) and any(
        path[-1] in json.loads(results.attrs.get(x, "[]")) for x in ("grid_dims", "settings")
    ):
        return coordinate(results, path[-1]).reset_coords(drop=True)
    config = json.loads(results.attrs.get("config") or "{}")
    found = _nested(config, path, default)
    if "scenario" in results.coords:
        labels = results["scenario"].reset_coords(drop=True)
        values = [_nested(config, ["scenarios", label, *path], found) for label in labels.values.ravel()]
        if any(value != found for value in values):
            return labels.copy(
                data=np.reshape([np.nan if each is None else each for each in values], labels.shape)
            )
    if found is None:
        raise Absent(f"the stored config has no setting {key}")
    return found


def _nested(tree: Any, path: list[str], default: Any) -> Any:
    for part in path:
        tree = tree.get(part) if isinstance(tree, dict) else None
    return default if tree is None else tree


def coordinate(results: xr.Dataset | xr.DataArray, name: str) -> xr.DataArray:
    if name not in results.coords and name not in results.dims:
        raise Absent(f"the results have no coordinate {name!r}; {suggest(name, results.coords)}")
    return results[name]


def dimension(results: xr.Dataset | xr.DataArray, name: str) -> str:
    """The one dimension that the coordinate `name` lies along."""
    dims = coordinate(results, name).dims
    if len(dims) != 1:
        raise InputError(f"{name!r} must lie along one dimension, but lies along {list(dims)}")
    return str(dims[0])


def variable(results: xr.Dataset, name: str) -> xr.DataArray:
    if name not in results.data_vars:
        raise Absent(f"the results have no variable {name!r}; {suggest(name, results.data_vars)}")
    return results[name]


def shared_coords(parts: Iterable[xr.Dataset | xr.DataArray]) -> dict[Hashable, xr.DataArray]:
    """The coordinates of aligned operands. One along a dimension wins over a scalar; others must agree."""
    found: dict[Hashable, list[xr.DataArray]] = {}
    for part in parts:
        for name, held in part.coords.items():
            if "replicate" not in held.dims:
                found.setdefault(name, []).append(held.reset_coords(drop=True))
    shared = {}
    for name, versions in found.items():
        widest = max(versions, key=lambda each: each.ndim)
        if all(each.ndim < widest.ndim or each.equals(widest) for each in versions):
            shared[name] = widest
    return shared


def spread(array: xr.DataArray, sizes: Mapping[Any, int]) -> Any:
    """The plain values, broadcast without a copy to these dimensions in this order."""
    held: Any = array.variable
    return held.set_dims(dict(sizes)).values


def settings_along(results: xr.Dataset, dim: str) -> list[str]:
    """The columns of a design, and the settings derived from them alone, that vary along its dimension."""
    return [
        str(name)
        for name, held in results.coords.items()
        if held.dims == (dim,)
        and name not in (dim, EXCLUDED, "without_replacement")
        and len(pd.unique(held.values)) > 1
    ]


def label_text(value: Any) -> str:
    value = np.asarray(value).item()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def place(cells: xr.Dataset | xr.DataArray, position: Mapping[Any, Any], scalars: bool = False) -> str:
    """One cell in words, such as "n=100, procedure=loo"; `scalars` adds the labels already selected."""
    named = {dim: cells[dim].values[index] for dim, index in position.items()}
    if scalars:
        fixed = {
            name: held for name, held in cells.coords.items() if held.ndim == 0 and name not in _DESCRIPTIVE
        }
        named = {name: held.values for name, held in fixed.items() if held.notnull() and held != ""} | named
    return ", ".join(f"{name}={label_text(value)}" for name, value in named.items())


def _at(results: Labelled, dim: str, values: list[Any]) -> Labelled:
    positions = results.get_index(dim).get_indexer(pd.Index(values, dtype=object))
    if (positions >= 0).all():
        return results.isel({dim: positions})
    texts = {name: "" for name, held in results.coords.items() if held.dtype.kind in "UO" and name != dim}
    return results.reindex({dim: values}, fill_value=_FILLS | texts)


def _matching(results: Labelled, name: str, values: list[Any]) -> Labelled:
    dim = dimension(results, name)
    pairs = list(zip(results[dim].values.tolist(), results[name].values.tolist(), strict=True))
    kept = [(label, held) for label, held in pairs if held in values]
    present = [held for _, held in kept]
    kept += [(f"{name}={label_text(value)}", value) for value in values if value not in present]
    picked = _at(results, dim, [label for label, _ in kept])
    return picked.assign_coords({name: (dim, [held for _, held in kept])})
