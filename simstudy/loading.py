"""Opening results, finished or not. Nothing here unpickles or runs stored code."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy import checks
from simstudy.engine.files import StrPath
from simstudy.engine.grid import locate
from simstudy.engine.results.reading import Saved
from simstudy.engine.results.sweep import Sweep, is_sweep, join
from simstudy.errors import InputError
from simstudy.expected import with_expected_error

if TYPE_CHECKING:
    import xarray as xr


def load(path: StrPath, /, **cells: Any) -> "xr.Dataset":
    """The results of the latest command in an output folder, or of a results file.

    Of an unfinished run it returns what exists, the rest marked "not run". The folder of a sweep gives
    its jobs as one Dataset. `cells` reads only some values of grid axes, as `.sel` would: `n=[50, 100]`.
    """
    source = _Source(Path(path))
    results = source.read(source.select(cells))
    return results.squeeze([dim for dim, value in cells.items() if not checks.is_list(value)])


def load_cells(path: StrPath, /, **cells: Any) -> Iterator["xr.Dataset"]:
    """Like `load`, one cell at a time, for results too large for memory.

    The grid's dimensions stay, with length 1, so `xarray.merge` joins what is computed from each.
    """
    source = _Source(Path(path))
    axes = source.axes | source.select(cells)
    combinations = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return (
        source.read({dim: [value] for dim, value in cell.items()})
        for cell in combinations
        if source.jobs_with({dim: [value] for dim, value in cell.items()})
    )


class _Source:
    """The jobs of a sweep, or the single job of any other folder."""

    def __init__(self, path: Path) -> None:
        sweep = Sweep(path) if is_sweep(path) else None
        self._swept = sweep.axes if sweep else {}
        self._jobs = sweep.jobs if sweep else {(): Saved(path)}

    @property
    def axes(self) -> dict[str, list[Any]]:
        inner: dict[str, list[Any]] = {}
        for job in self._jobs.values():
            for dim, labels in job.axes.items():
                inner[dim] = list(dict.fromkeys(inner.get(dim, []) + labels))
        return self._swept | {dim: labels for dim, labels in inner.items() if dim not in self._swept}

    def select(self, cells: Mapping[str, Any]) -> dict[str, list[Any]]:
        axes = self.axes if cells else {}
        return {dim: [axes[dim][at] for at in indices] for dim, indices in locate(axes, cells).items()}

    def jobs_with(
        self, wanted: dict[str, list[Any]]
    ) -> dict[tuple[int, ...], tuple[Saved, dict[str, list[int]]]]:
        """The jobs that hold wanted cells, by their place in the selection, with those cells' indices."""
        found = {}
        for position, job in self._jobs.items():
            values = {dim: axis[at] for (dim, axis), at in zip(self._swept.items(), position, strict=True)}
            chosen = {
                dim: [job.axes[dim].index(value) for value in labels if value in job.axes[dim]]
                for dim, labels in wanted.items()
                if dim not in values and dim in job.axes
            }
            if all(chosen.values()) and all(values[dim] in wanted[dim] for dim in values.keys() & wanted):
                found[tuple(wanted.get(dim, self._swept[dim]).index(values[dim]) for dim in values)] = (
                    job,
                    chosen,
                )
        return found

    def read(self, wanted: dict[str, list[Any]]) -> "xr.Dataset":
        jobs = {
            at: with_expected_error(job.read(chosen)) for at, (job, chosen) in self.jobs_with(wanted).items()
        }
        if not jobs:
            raise InputError(f"No job with {wanted} has started yet.")
        return (
            join({dim: wanted.get(dim, axis) for dim, axis in self._swept.items()}, jobs)
            if self._swept
            else jobs[()]
        )
