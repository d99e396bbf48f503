"""Reading one output folder: from results.nc if that answers the latest command, else from the store."""

import json
import warnings
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.engine.identity.provenance import contributed
from simstudy.engine.identity.request import Request, read_request
from simstudy.engine.results import netcdf
from simstudy.engine.results.assembly import assemble
from simstudy.engine.results.memory import Footprint, check_fits
from simstudy.engine.store.folder import REQUEST, RESULTS
from simstudy.engine.store.store import Store
from simstudy.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


class Saved:
    """An output folder, or a results file."""

    def __init__(self, path: Path) -> None:
        self._file = path / RESULTS if path.is_dir() else path
        self._request_file = self._file.with_name(REQUEST)
        self._content: dict[str, Any] | None = None
        if self._file.name == RESULTS and self._request_file.exists():
            self._content = read_request(self._request_file)
        elif not self._file.exists():
            raise InputError(f"{path} holds no results: found neither {RESULTS} nor {REQUEST}.")

    @cached_property
    def frame(self) -> "xr.Dataset":
        """The coordinates and attributes, at least."""
        if not self._is_current:
            return self._request.frame
        with netcdf.opened(self._file) as dataset:
            return dataset.coords.to_dataset().load().assign_attrs(dataset.attrs)

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        dims = json.loads(self.frame.attrs.get("grid_dims", "[]"))
        return {dim: self.frame[dim].values.tolist() for dim in dims if dim in self.frame.dims}

    def read(self, chosen: dict[str, list[int]]) -> "xr.Dataset":
        """The cells at the chosen indices of some grid dimensions."""
        # A replay command counts cells over the whole grid, which a selection no longer shows.
        results = self._read(chosen).assign_attrs({"command": ""} if chosen else {})
        if results.attrs.get("format_version") == 1:  # in which a simulation without a level was at 0.9
            results.attrs.setdefault("level", 0.9)
        return results

    def _read(self, chosen: dict[str, list[int]]) -> "xr.Dataset":
        if self._is_current:
            try:
                with netcdf.opened(self._file) as dataset:
                    selected = dataset.isel(chosen)
                    check_fits(selected.nbytes)
                    return selected.load().drop_encoding()
            except netcdf.DamagedResults as error:
                self._fall_back(error)
        return self._assemble(self._request.narrowed(chosen) if chosen else self._request)

    @cached_property
    def _is_current(self) -> bool:
        if self._content is None or not self._file.exists():
            return self._content is None
        try:
            with netcdf.opened(self._file) as dataset:
                answered = dataset.attrs.get("request")
        except netcdf.DamagedResults as error:
            self._fall_back(error)
            return False
        if answered is None:  # written by something other than a run, such as an assessment
            return self._file.stat().st_mtime_ns >= self._request_file.stat().st_mtime_ns
        return bool(answered == self._content["id"])

    def _fall_back(self, error: netcdf.DamagedResults) -> None:
        if self._content is None:
            raise error
        warnings.warn(f"{error}. Reading the stored work instead.", stacklevel=2)

    @cached_property
    def _request(self) -> Request:
        assert self._content is not None
        return Request.from_json(self._content)

    @cached_property
    def _store(self) -> Store:
        assert self._content is not None
        return Store(self._file.parent / self._content["store"])

    def _assemble(self, request: Request) -> "xr.Dataset":
        store, footprint, wanted = self._store, Footprint(request), [(0, request.replicates)]
        store.verify({part.key: wanted for _, part in request.parts()})
        store.select(request)
        for file in sorted(store.damaged):
            warnings.warn(f"{file} is damaged; its work is marked as not run.", stacklevel=2)
        footprint.include_stored(store)
        footprint.check()
        results = assemble(request, store.records)
        missing = sum(store.missing(part.key, request.replicates) for _, part in request.parts())
        reused = request.replicates * sum(len(cell.parts) for cell in request.cells) - missing
        return results.assign_attrs(
            contributed(store.environments(request)),
            wall_seconds=0.0,
            cpu_seconds=0.0,
            computed=0,
            reused=reused,
            missing=missing,
        )
