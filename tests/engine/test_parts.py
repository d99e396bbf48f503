"""The contract between a job and the engine, on a job whose every value is known."""

import numpy as np
import xarray as xr

import simstudy as ss
from simstudy.core.result import Result, undefined
from simstudy.engine.job import Job
from simstudy.engine.work import Cell, Part


def path(replicate):
    outcome = {"estimate": [replicate, np.nan if replicate == 1 else -replicate], "df": 3}
    outcome["fold_error"] = np.ones((2, 2 + replicate % 2))
    return Result(outcome, undefined([replicate == 2, False], "no df"))


class Known(Cell):
    def __init__(self, n):
        self.position, self.identity = {"n": n}, {"n": n}
        shared = {"axes": {"fold_error": ("fold",)}, "always": ("estimate", "se"), "required": "estimate"}
        self.parts = [
            Part("path", {"part": 0}, path, {"model": [2, 0], "procedure": 1}, **shared),
            Part("one", {"part": 1}, lambda r: {"estimate": 10 * n}, {"model": 1, "procedure": 0}, **shared),
            Part(
                "truth",
                {"part": 2},
                lambda r: {"Err_T": [r, r, 1 / r]},
                {"model": [0, 1, 2]},
                prefix="truth_",
            ),
        ]

    def draw(self, replicate):
        return replicate


class KnownJob(Job):
    replicates, seed = 4, 0

    def cells(self, seed):
        return [Known(0), Known(1)]

    def frame(self):
        coords = {
            "n": [5, 6],
            "model": ["a", "b", "c"],
            "procedure": ["p", "q"],
            "k": ("procedure", [np.nan, 2]),
        }
        return xr.Dataset({"Err": (("n", "model"), [[7, np.nan, np.nan]] * 2)}, coords | {"loss": "squared"})


def test_values_and_statuses_land_at_their_positions():
    results = KnownJob().run(n_jobs=1, progress=False)
    q = results.sel(n=6, procedure="q")
    assert results.estimate.dims == ("n", "replicate", "model", "procedure")
    np.testing.assert_array_equal(q.estimate.sel(model="a"), [0, np.nan, -2, -3])
    assert q.status.values.T.tolist() == [[0, 1, 0, 0], [2, 2, 2, 2], [0, 0, 2, 0]]
    assert results.text.values[q.message.values[[1, 2], [0, 2]]].tolist() == ["estimate is NaN", "no df"]
    np.testing.assert_array_equal(q.df[0], [3, np.nan, 3])
    assert q.fold_error.sel(model="c").count("fold").values.tolist() == [2, 3, 2, 3]
    assert results.estimate.sel(model="b", procedure="p").values.tolist() == [[0] * 4, [10] * 4]
    assert results.se.isnull().all()
    assert results.truth_status[0].values.tolist() == [[1] * 3] + [[0] * 3] * 3
    assert results.Err_T[0, 2].values.tolist() == [2, 2, 0.5]


def test_the_store_alone_gives_the_same_results_and_the_expected_error(tmp_path, same):
    KnownJob().run(n_jobs=1, output=tmp_path, progress=False)
    finished = ss.load(tmp_path)
    (tmp_path / "results.nc").unlink()
    same(finished, ss.load(tmp_path))
    np.testing.assert_allclose(finished.Err[0], [7, 2, (1 + 1 / 2 + 1 / 3) / 3])
