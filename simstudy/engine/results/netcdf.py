"""Results as netCDF files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.engine.files import FORMAT_VERSION, StrPath, check_format, claim, write_file
from simstudy.engine.store.folder import REQUEST, is_request
from simstudy.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


def save(dataset: "xr.Dataset", path: StrPath) -> None:
    """Write atomically and compressed, with a checksum on every array of numbers."""
    import h5netcdf
    from xarray.backends import H5NetCDFStore

    claim([Path(path)], is_ours)
    encoding = {name: {"fletcher32": True, "zlib": True, "complevel": 1} for name in _numeric(dataset)}
    dataset = dataset.assign_attrs(format_version=dataset.attrs.get("format_version", FORMAT_VERSION))
    # Through memory, because HDF5 cannot close a file in good order once a write has failed.
    content = io.BytesIO()
    # Not `to_netcdf`, which asks a default Dask client for a lock and fails without a file name.
    with h5netcdf.File(content, "w") as file:
        dataset.dump_to_store(H5NetCDFStore(file), encoding=encoding)
    write_file(Path(path), content.getbuffer())


def is_ours(path: Path) -> bool:
    """Whether `save` wrote the file. Results that a user has changed and saved lack its checksums."""
    try:
        with opened(path) as dataset:
            checked = all(dataset[name].encoding.get("fletcher32") for name in _numeric(dataset))
            return checked and "format_version" in dataset.attrs
    except DamagedResults:
        return is_request(path.with_name(REQUEST))


def _numeric(dataset: "xr.Dataset") -> list[Any]:
    return [name for name, x in dataset.variables.items() if x.ndim and x.size and x.dtype.kind in "biufc"]


class DamagedResults(InputError):
    """A results file that fails its checksums or is no netCDF file."""


@contextmanager
def opened(path: Path) -> Iterator["xr.Dataset"]:
    """The file's Dataset, whose values are read on demand."""
    import xarray as xr

    try:
        with xr.open_dataset(path, engine="h5netcdf", decode_times=False, decode_timedelta=False) as dataset:
            check_format(path, dataset.attrs.get("format_version", FORMAT_VERSION))
            yield dataset
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise DamagedResults(f"{path} is damaged, or is no results file: {error}") from error
