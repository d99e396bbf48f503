"""The jobs of a sweep, joined into one Dataset."""

import itertools
import json
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.engine.grid import Grid
from simstudy.engine.results.reading import Saved
from simstudy.engine.store.folder import REQUEST, RESULTS
from simstudy.engine.work import Status
from simstudy.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

INDEX = "sweep.json"
_TOTALS = ("wall_seconds", "cpu_seconds", "computed", "reused", "missing")


def is_sweep(path: Path) -> bool:
    """Whether the latest command in a folder was a sweep."""
    files = [path / name for name in (INDEX, REQUEST, RESULTS) if (path / name).exists()]
    return bool(files) and max(files, key=lambda file: file.stat().st_mtime_ns).name == INDEX


def listed_jobs(index: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each job's folder and swept values. A file that is no index of a sweep has none."""
    try:
        return [(job["folder"], job["overrides"]) for job in json.loads(index.read_bytes())["jobs"]]
    except (ValueError, KeyError, TypeError):
        return []


class Sweep:
    """`axes` holds the swept values by dimension, and `jobs` those that have started, by position."""

    def __init__(self, path: Path) -> None:
        if not (listed := listed_jobs(path / INDEX)):
            raise InputError(f"{path / INDEX} is damaged. Delete it and repeat the command that made it.")
        keys = list(dict.fromkeys(key for _, overrides in listed for key in overrides))
        values: dict[str, list[Any]] = {key: [] for key in keys}
        self.jobs: dict[tuple[int, ...], Saved] = {}
        for folder, overrides in listed:
            for key in keys:
                values[key] += [overrides.get(key)] * (overrides.get(key) not in values[key])
            if any((path / folder / name).exists() for name in (REQUEST, RESULTS)):
                self.jobs[tuple(values[key].index(overrides.get(key)) for key in keys)] = Saved(path / folder)
        if not self.jobs:
            raise InputError(f"No job of the sweep in {path} has started yet.")
        frames = [job.frame for job in self.jobs.values()]
        self.axes = {_dimension(key, keys, frames): axis for key, axis in Grid(values).coordinates().items()}


def join(axes: Mapping[str, list[Any]], jobs: Mapping[tuple[int, ...], "xr.Dataset"]) -> "xr.Dataset":
    """One Dataset over `axes` from the results at each position. Where there are none, nothing has run."""
    import xarray as xr

    attrs = _joint_attrs(list(axes), list(jobs.values()))
    parts = [job.drop_vars(list(axes), errors="ignore") for job in jobs.values()]
    parts = [part.squeeze([dim for dim in axes if dim in part.dims]) for part in parts]
    parts, texts = _with_common_codes(parts)
    parts, shared = _without_shared_coordinates(parts)
    varying = {name for part in parts for name in part.coords if name not in part.dims}
    parts = _aligned([part.reset_coords() for part in parts])
    blank = parts[0].map(lambda array: xr.full_like(array, _fill(array, Status.NOT_RUN)))
    placed = dict(zip(jobs, parts, strict=True))
    layer = [placed.get(at, blank) for at in itertools.product(*(range(len(axis)) for axis in axes.values()))]
    for dim, axis in reversed(list(axes.items())):
        groups = (layer[start : start + len(axis)] for start in range(0, len(layer), len(axis)))
        layer = [
            xr.concat(group, dim, data_vars="all", join="exact").assign_coords({dim: axis})
            for group in groups
        ]
    joined = layer[0].set_coords(varying).assign_coords(shared)
    if len(texts) > 1:
        joined["text"] = "text_code", np.array(texts, dtype=object)
    return joined.drop_attrs(deep=False).assign_attrs(attrs)


def _dimension(key: str, keys: Sequence[str], frames: Sequence["xr.Dataset"]) -> str:
    """The last part of the key, or as much more of it as tells it from other names."""
    steps = key.split(".")
    for length in range(1, len(steps) + 1):
        name = "_".join(steps[-length:]).replace("/", "_")
        # An axis that the sweep narrows to one value, or a scalar such as the loss, gives up its name.
        own = key in (name, f"dgp.{name}", f"grid.{name}", f"grid.dgp.{name}", f"function.{name}")
        clash = any(name in frame.coords and (not own or frame[name].size > 1) for frame in frames)
        if (
            not clash
            and name != "method"
            and [each.split(".")[-length:] for each in keys].count(steps[-length:]) == 1
        ):
            return name
    return f"swept_{name}"


def _is_code(name: Hashable) -> bool:
    return name in ("message", "warning", "truth_message", "truth_warning")


def _fill(array: "xr.DataArray", status: Status) -> Any:
    if array.dtype == np.int8 and str(array.name).endswith("status"):
        return status.value
    return {"f": np.nan, "c": np.nan, "U": "", "O": ""}.get(array.dtype.kind, 0)


def _with_common_codes(parts: list["xr.Dataset"]) -> tuple[list["xr.Dataset"], list[str]]:
    own = [part["text"].values.tolist() if "text" in part else [""] for part in parts]
    texts = sorted(set().union(*own))
    code = {text: index for index, text in enumerate(texts)}
    recoded = []
    for part, each in zip(parts, own, strict=True):
        new = np.array([code[text] for text in each], np.int32)
        codes = {name: array.copy(data=new[array.values]) for name, array in part.items() if _is_code(name)}
        recoded.append(part.drop_vars("text", errors="ignore").assign(codes))
    return recoded, texts


def _without_shared_coordinates(parts: list["xr.Dataset"]) -> tuple[list["xr.Dataset"], dict[Hashable, Any]]:
    """Take out the coordinates on which the jobs agree; the others gain the sweep's dimensions."""
    import xarray as xr

    shared = {}
    for name in {name for part in parts for name in part.coords if name not in part.dims}:
        arrays = [part[name].reset_coords(drop=True) for part in parts if name in part.coords]
        pairs = (xr.align(*pair, join="inner") for pair in itertools.combinations(_distinct(arrays), 2))
        if all(first.equals(second) for first, second in pairs):
            whole = arrays[0]
            if whole.ndim == 1 and whole.dims[0] in whole.coords:
                whole = xr.concat(arrays, whole.dims[0]).drop_duplicates(whole.dims[0])
                labels = _labels(parts, whole.dims[0])
                whole = whole.reindex({whole.dims[0]: labels}, fill_value=_fill(whole, Status.NOT_APPLICABLE))
            elif whole.ndim:
                continue
            shared[name] = whole.variable
    return [part.drop_vars(shared, errors="ignore") for part in parts], shared


def _distinct(arrays: list["xr.DataArray"]) -> list["xr.DataArray"]:
    kept: list[xr.DataArray] = []
    for array in arrays:
        kept += [array] * (not any(array.equals(each) for each in kept))
    return kept


def _labels(parts: list["xr.Dataset"], dim: Hashable) -> Any:
    """In order of first appearance, where xarray's outer join would sort them."""
    import pandas as pd

    return pd.unique(np.concatenate([part[dim].values for part in parts if dim in part.dims]))


def _aligned(parts: list["xr.Dataset"]) -> list["xr.Dataset"]:
    """The same variables and labels in every part."""
    import xarray as xr

    labels = {dim: _labels(parts, dim) for dim in {dim for part in parts for dim in part.dims}}
    unlabelled = [dim for dim in labels if not any(dim in part.coords for part in parts)]
    aligned = []
    for part in parts:
        part = part.assign_coords({dim: part[dim].values for dim in part.dims if dim not in part.coords})
        for dim in [dim for dim in part.dims if not np.array_equal(part[dim], labels[dim])]:
            status = Status.NOT_RUN if dim == "replicate" else Status.NOT_APPLICABLE
            part = part.reindex(
                {dim: labels[dim]}, fill_value={name: _fill(part[name], status) for name in part}
            )
        aligned.append(part.drop_vars(unlabelled, errors="ignore"))
    examples = {name: array for part in aligned for name, array in part.items()}
    blanks = {
        name: xr.full_like(array, _fill(array, Status.NOT_APPLICABLE))
        for name, array in examples.items()
        if not all(name in part for part in aligned)
    }
    return [part.assign({name: blanks[name] for name in blanks if name not in part}) for part in aligned]


def _joint_attrs(dims: list[str], jobs: list["xr.Dataset"]) -> dict[str, Any]:
    """Those on which the jobs agree, and the totals."""
    first = jobs[0].attrs
    attrs = {
        name: value for name, value in first.items() if all(job.attrs.get(name) == value for job in jobs)
    }
    attrs |= {name: sum(job.attrs.get(name, 0) for job in jobs) for name in _TOTALS}
    attrs["created"] = max(job.attrs.get("created", "") for job in jobs)
    inner = [dim for job in jobs for dim in json.loads(job.attrs.get("grid_dims", "[]"))]
    # No one command made these results, so none can replay them by a cell's index.
    attrs.pop("grid", None)
    return attrs | {"grid_dims": json.dumps(list(dict.fromkeys(dims + inner))), "command": ""}
