import functools
import json

import numpy as np
import xarray as xr

import simstudy as ss
from simstudy.engine.results import netcdf


def noisy(rng, n, snr, rho=0):
    if (x := rng.random()) < 0.2:
        raise ValueError(f"failed at snr {snr}")
    return {"estimate": x * snr + rho}


def index(folder, jobs):
    listed = [{"folder": name, "overrides": overrides} for name, overrides in jobs.items()]
    (folder / "sweep.json").write_text(json.dumps({"jobs": listed}))


def test_a_sweep_loads_as_the_grid_would_with_unstarted_jobs_not_run(tmp_path):
    jobs = {f"{snr}-{rho}": {"function.snr": snr, "function.rho": rho} for snr in (4, 1) for rho in (0, 0.5)}
    index(tmp_path, jobs)
    options = {"replicates": 30, "n_jobs": 1, "progress": False}
    for name, values in list(jobs.items())[:3]:
        function = functools.partial(noisy, snr=values["function.snr"], rho=values["function.rho"])
        ss.simulate(function, grid={"n": [2, 1]}, output=tmp_path / name, **options)
    joined = ss.load(tmp_path)
    grid = ss.simulate(noisy, grid={"snr": [4, 1], "rho": [0, 0.5], "n": [2, 1]}, **options)
    started = (grid.snr == 4) | (grid.rho == 0)
    xr.testing.assert_equal(joined.estimate, grid.estimate.where(started))
    xr.testing.assert_equal(joined.status, grid.status.where(started, 3))
    texts = [each.text.values[each.message.where(started, 0)] for each in (joined, grid)]
    np.testing.assert_array_equal(*texts)
    assert json.loads(joined.attrs["grid_dims"]) == ["snr", "rho", "n"]
    xr.testing.assert_equal(ss.load(tmp_path, snr=1, n=[1]).estimate, joined.estimate.sel(snr=1, n=[1]))
    assert [cell.estimate.shape for cell in ss.load_cells(tmp_path)] == [(1, 1, 1, 30)] * 6


def saved(folder, n, k, models, replicates):
    shape = 1, replicates, len(models), 2
    dims = "n", "replicate", "model", "procedure"
    coords = {"n": [n], "replicate": range(replicates), "model": models, "procedure": ["loo", "kfold"]}
    coords |= {"k": ("procedure", [np.nan, k]), "estimator": ("model", [m[0] for m in models]), "loss": "log"}
    variables = {"estimate": (dims, np.full(shape, n + k / 10)), "status": (dims, np.zeros(shape, np.int8))}
    netcdf.save(xr.Dataset(variables, coords, {"grid_dims": '["n"]'}), folder / "results.nc")


def test_jobs_may_differ_in_their_axes_and_coordinates(tmp_path):
    jobs = {f"{n}-{k}": {"dgp.n": n, "methods.kfold.k": k} for n in (20, 10) for k in (5, 2)}
    for name, values in jobs.items():
        n, k = values.values()
        saved(tmp_path / name, n, k, ["z1", "b1"] if n == 20 else ["z1", "a1"], k)
    index(tmp_path, jobs)
    joined = ss.load(tmp_path)
    assert joined.estimate.dims == ("n", "kfold_k", "replicate", "model", "procedure")
    assert joined.estimate.sel(model="z1", procedure="loo", replicate=0).values.tolist() == [
        [20.5, 20.2],
        [10.5, 10.2],
    ]
    assert joined.model.values.tolist() == ["z1", "b1", "a1"]
    assert joined.estimator.values.tolist() == ["z", "b", "a"]
    assert joined.k.sel(procedure="kfold", n=10).values.tolist() == [5, 2]
    assert joined.loss.item() == "log"
    assert joined.status.sel(n=10, kfold_k=2, procedure="loo").values[[0, 4]].tolist() == [
        [0, 2, 0],
        [3, 2, 3],
    ]


def test_a_sweep_holds_the_environments_of_all_its_jobs(tmp_path):
    old, new = {"numpy": "2.0"}, {"numpy": "2.1"}
    for seed, environments in enumerate([[old], [new, old]]):
        results = xr.Dataset({"x": ("replicate", [1.0])}, attrs={"environments": json.dumps(environments)})
        netcdf.save(results, tmp_path / str(seed) / "results.nc")
    index(tmp_path, {"0": {"seed": 0}, "1": {"seed": 1}})
    assert json.loads(ss.load(tmp_path).attrs["environments"]) == [old, new]
