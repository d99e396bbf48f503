import pytest
import xarray as xr

import simstudy as ss
from simstudy.engine.results import netcdf


def test_results_are_saved_while_a_default_dask_client_is_open(tmp_path):
    distributed = pytest.importorskip("distributed")
    results = xr.Dataset({"estimate": ("model", [1.5, 2.5])}, {"model": ["a", "b"]}, {"command": ""})
    with distributed.Client(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
        netcdf.save(results, tmp_path / "results.nc")
        xr.testing.assert_equal(ss.load(tmp_path), results)
        assert netcdf.is_ours(tmp_path / "results.nc")
