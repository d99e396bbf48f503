"""Results as netCDF files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.engine.files import FORMAT_VERSION, StrPath, check_format, replacing
from simstudy.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


def save(dataset: "xr.Dataset", path: StrPath) -> None:
    """Write atomically and compressed, with a checksum on every array of numbers."""
    encoding = {
        name: {"fletcher32": True, "zlib": True, "complevel": 1}
        for name, variable in dataset.variables.items()
        if variable.ndim and variable.size and variable.dtype.kind in "biufc"
    }
    dataset = dataset.assign_attrs(format_version=dataset.attrs.get("format_version", FORMAT_VERSION))
    # Through memory, because HDF5 cannot close a file in good order once a write has failed.
    content: Any = io.BytesIO()
    dataset.to_netcdf(content, engine="h5netcdf", encoding=encoding)
    with replacing(Path(path)) as temporary:
        temporary.write_bytes(content.getbuffer())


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
