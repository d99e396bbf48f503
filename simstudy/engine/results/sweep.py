"""The jobs of a sweep, joined into one Dataset."""

import json
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simstudy.engine.grid import Grid
from simstudy.engine.results.reading import Saved
from simstudy.engine.store.folder import REQUEST, RESULTS
from simstudy.engine.work import Status
from simstudy.errors import InputError
from simstudy.names import CODED_NOTES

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


class Job(NamedTuple):
    #: Its value on each of the sweep's dimensions.
    labels: dict[str, Any]
    saved: Saved


def started_jobs(path: Path) -> tuple[dict[str, list[Any]], list[Job]]:
    """The swept values by dimension, and the jobs that have started. Any other folder is a single job."""
    if not is_sweep(path):
        return {}, [Job({}, Saved(path))]
    if not (listed := listed_jobs(path / INDEX)):
        raise InputError(f"{path / INDEX} is damaged. Delete it and repeat the command that made it.")
    started = [
        (overrides, Saved(path / folder))
        for folder, overrides in listed
        if (path / folder / REQUEST).exists() or (path / folder / RESULTS).exists()
    ]
    if not started:
        raise InputError(f"No job of the sweep in {path} has started yet.")
    keys = list(dict.fromkeys(key for _, overrides in listed for key in overrides))
    axes, jobs = {}, [Job({}, saved) for _, saved in started]
    for key in keys:
        values = _distinct([overrides.get(key) for _, overrides in listed])
        dim = _dimension(key, keys, [job.saved.frame for job in jobs])
        axes[dim] = Grid({key: values}).coordinates()[key]
        for job, (overrides, _) in zip(jobs, started, strict=True):
            job.labels[dim] = axes[dim][values.index(overrides.get(key))]
    return axes, jobs


def join(axes: Mapping[str, list[Any]], jobs: Sequence[tuple[dict[str, Any], "xr.Dataset"]]) -> "xr.Dataset":
    """One Dataset over `axes`, from each job's labels and results. Where there is no job, nothing has run."""
    import pandas as pd
    import xarray as xr

    parts = [results.squeeze(list(results.sizes.keys() & axes), drop=True) for _, results in jobs]
    parts = [part.drop_vars(axes, errors="ignore") for part in parts]
    unlabelled = {dim for part in parts for dim in part.dims} - {dim for part in parts for dim in part.coords}
    texts = np.unique(np.concatenate([[""], *(part["text"] for part in parts if "text" in part)]))
    parts = [_recoded(part, texts) for part in parts]
    parts = [part.assign_coords({dim: part[dim].values for dim in part.dims}) for part in parts]
    coordinates = {name for part in parts for name in part.coords if name not in part.dims}
    shared = xr.Dataset({name: whole for name in coordinates if (whole := _agreed(parts, name)) is not None})
    parts = [part.reset_coords().drop_vars(shared.data_vars, errors="ignore") for part in parts]

    # In order of first appearance, where an outer join would sort the labels.
    labels = {
        dim: pd.unique(np.concatenate([part[dim] for part in parts if dim in part.dims]))
        for dim in {dim for part in parts for dim in part.dims}
    }
    parts = [_padded(part, labels) for part in parts]
    absent = {name: fill for part in parts for name, fill in _fills(part, Status.NOT_APPLICABLE).items()}
    stacked = xr.concat(parts, "_job", data_vars="all", join="exact", fill_value=absent)
    places = [tuple(axes[dim].index(label[dim]) for dim in axes) for label, _ in jobs]
    index = xr.Coordinates.from_pandas_multiindex(pd.MultiIndex.from_tuples(places, names=list(axes)), "_job")
    unrun = _fills(stacked, Status.NOT_RUN)
    joined = stacked.assign_coords(index).unstack("_job", fill_value=unrun)
    joined = joined.reindex({dim: range(len(axis)) for dim, axis in axes.items()}, fill_value=unrun)

    joined = joined.transpose(*axes, ...).assign_coords(axes).merge(_padded(shared, labels), join="exact")
    joined = joined.set_coords(coordinates).drop_vars(unlabelled, errors="ignore")
    if len(texts) > 1:
        joined["text"] = "text_code", texts.astype(object)
    joined.attrs = _joint_attrs(list(axes), [results.attrs for _, results in jobs])
    return joined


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


def _recoded(part: "xr.Dataset", texts: Any) -> "xr.Dataset":
    """With messages and warnings coded by their place in `texts`, which is sorted."""
    codes = np.searchsorted(texts, part.get("text", [""])).astype(np.int32)
    recoded = {name: part[name].copy(data=codes[part[name].values]) for name in CODED_NOTES if name in part}
    return part.drop_vars("text", errors="ignore").assign(recoded)


def _agreed(parts: Sequence["xr.Dataset"], name: Hashable) -> "xr.DataArray | None":
    """A coordinate over all the jobs' labels, unless two jobs differ on it."""
    import xarray as xr

    arrays = [part[name].reset_coords(drop=True) for part in parts if name in part.coords]
    whole = arrays[0]
    if whole.ndim == 1 and all(array.dims == whole.dims for array in arrays):
        whole = xr.concat(arrays, whole.dims[0]).drop_duplicates(...)
    elif whole.ndim:
        return None
    return whole if all(whole.reindex_like(array).equals(array) for array in arrays) else None


def _padded(part: "xr.Dataset", labels: Mapping[Hashable, Any]) -> "xr.Dataset":
    for dim in sorted(part.dims, key=lambda dim: dim != "replicate"):
        status = Status.NOT_RUN if dim == "replicate" else Status.NOT_APPLICABLE
        part = part.reindex({dim: labels[dim]}, fill_value=_fills(part, status), copy=False)
    return part


def _fills(results: "xr.Dataset", status: Status) -> dict[Hashable, Any]:
    """What stands for "no value" in each variable."""
    blank = {"f": np.nan, "c": np.nan, "U": "", "O": "", "b": False}
    return {
        name: status.value
        if str(name).endswith("status") and array.dtype == np.int8
        else blank.get(array.dtype.kind, 0)
        for name, array in results.items()
    }


def _joint_attrs(dims: list[str], jobs: list[dict[Any, Any]]) -> dict[str, Any]:
    """Those on which the jobs agree, the totals and the unions."""
    attrs = {name: value for name, value in jobs[0].items() if all(job.get(name) == value for job in jobs)}
    attrs |= {name: sum(job.get(name, 0) for job in jobs) for name in _TOTALS}
    attrs["created"] = max(job.get("created", "") for job in jobs)
    for name, first in (("grid_dims", dims), ("environments", [])):
        if members := first + [member for job in jobs for member in json.loads(job.get(name, "[]"))]:
            attrs[name] = json.dumps(_distinct(members))
    # No one command made these results, so none can replay them by a cell's index.
    attrs.pop("grid", None)
    return attrs | {"command": ""}


def _distinct(values: list[Any]) -> list[Any]:
    return [value for at, value in enumerate(values) if values.index(value) == at]
