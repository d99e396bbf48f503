"""Opening results, finished or not. Nothing here unpickles or runs stored code."""

import itertools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy import checks
from simstudy.engine.files import StrPath
from simstudy.engine.grid import locate
from simstudy.engine.results.sweep import Job, join, started_jobs
from simstudy.errors import InputError
from simstudy.expected import with_expected_error
from simstudy.names import EXCLUDED

if TYPE_CHECKING:
    import xarray as xr

Axes = dict[str, list[Any]]


def load(path: StrPath, /, **cells: Any) -> "xr.Dataset":
    """The results of the latest command in an output folder, or of a results file.

    Args:
        path: The folder or file. The folder of a sweep gives its jobs as one Dataset.
        **cells: Only these values of grid axes are read, as `.sel` would select them: `n=[50, 100]`.
            A design's column, or a setting derived along one dimension, keeps that dimension, as in `pick`.

    Returns:
        The results. Of an unfinished run, what exists, with the rest marked "not run".
    """
    swept, jobs = started_jobs(Path(path))
    wanted = _selected(_axes(swept, jobs), cells, jobs) if cells else {}
    results = _read(swept, jobs, wanted)
    return results.squeeze([dim for dim, x in cells.items() if dim in wanted and not checks.is_list(x)])


def load_cells(path: StrPath, /, **cells: Any) -> Iterator["xr.Dataset"]:
    """Like `load`, one cell at a time, for results too large for memory.

    Args:
        path, **cells: As for `load`.

    Returns:
        A Dataset for each cell. The grid's dimensions stay, with length 1, so that `xarray.merge` joins
        what is computed from each.
    """
    swept, jobs = started_jobs(Path(path))
    axes = _axes(swept, jobs)
    axes |= _selected(axes, cells, jobs)
    singles = itertools.product(*([[label] for label in axis] for axis in axes.values()))
    each_cell = (dict(zip(axes, labels, strict=True)) for labels in singles)
    return (_read(swept, jobs, cell) for cell in each_cell if any(_runs(job, cell) for job in jobs))


def _axes(swept: Axes, jobs: list[Job]) -> Axes:
    """The sweep's axes, then those of the jobs' own grids."""
    axes = dict(swept)
    for job in jobs:
        for dim, labels in job.saved.axes.items():
            if dim not in swept:
                axes[dim] = list(dict.fromkeys(axes.get(dim, []) + labels))
    return axes


def _selected(axes: Axes, cells: Mapping[str, Any], jobs: list[Job]) -> Axes:
    settings = {name: found for name, found in _settings(jobs).items() if name not in axes}
    known = axes | {name: list(dict.fromkeys(values.values())) for name, (_, values) in settings.items()}
    chosen = {name: [known[name][at] for at in indices] for name, indices in locate(known, cells).items()}
    wanted = {dim: labels for dim, labels in chosen.items() if dim in axes}
    for name in chosen.keys() - axes.keys():
        dim, values = settings[name]
        wanted[dim] = [label for label in wanted.get(dim, axes[dim]) if values.get(label) in chosen[name]]
        if not wanted[dim]:
            raise InputError(f"No cell has {dict(cells)}.")
    return wanted


def _settings(jobs: list[Job]) -> dict[str, tuple[str, dict[Any, Any]]]:
    """Those that lie along one dimension, the same in all jobs: that dimension, and the values by label."""
    first, *others = (job.saved.frame for job in jobs)
    found = {}
    for name in json.loads(first.attrs.get("settings", "[]")):
        held: Any = first.variables.get(name)
        if (
            held is not None
            and held.ndim == 1
            and all(name in x and held.equals(x[name].variable) for x in others)
        ):
            dim = str(held.dims[0])
            found[name] = dim, dict(zip(first[dim].values.tolist(), held.values.tolist(), strict=True))
    return found


def _indices(job: Job, wanted: Axes) -> dict[str, list[int]]:
    """Where the wanted labels lie on the axes of the job's own grid."""
    own = {dim: job.saved.axes[dim] for dim in wanted if dim in job.saved.axes and dim not in job.labels}
    return {dim: [axis.index(label) for label in wanted[dim] if label in axis] for dim, axis in own.items()}


def _holds(job: Job, wanted: Axes) -> bool:
    in_sweep = all(job.labels[dim] in wanted[dim] for dim in job.labels.keys() & wanted)
    return in_sweep and all(_indices(job, wanted).values())


def _runs(job: Job, cell: Axes) -> bool:
    excluded = job.saved.frame.coords.get(EXCLUDED)
    return _holds(job, cell) and (excluded is None or not excluded.isel(_indices(job, cell)).all())


def _read(swept: Axes, jobs: list[Job], wanted: Axes) -> "xr.Dataset":
    parts = [
        (job.labels, with_expected_error(job.saved.read(_indices(job, wanted))))
        for job in jobs
        if _holds(job, wanted)
    ]
    if not parts:
        raise InputError(f"No job with {wanted} has started yet.")
    return join({dim: wanted.get(dim, axis) for dim, axis in swept.items()}, parts) if swept else parts[0][1]
