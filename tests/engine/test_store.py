import errno
import json
import os
import pickle
import shutil
import warnings
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import simstudy as ss
from simstudy.engine.files import FORMAT_VERSION
from simstudy.engine.results import netcdf
from simstudy.engine.store import spans
from simstudy.errors import InputError


def draw(rng, n, shift=0):
    return rng.normal(size=n) + shift


def mean(rng, data):
    if data[0] > 1.5:
        raise ValueError(f"outlier of about {data[0]:.0f}")
    if data[0] < -1.5:
        warnings.warn("low", stacklevel=1)
    return {"estimate": data.mean(), "noise": rng.random() + np.random.randn()}  # noqa: NPY002


def median(rng, data):
    np.random.seed(1)  # noqa: NPY002
    return {"estimate": np.median(data), "tail": data[data > 1]}


def job(replicates=100, analyses=None, grid=None, seed=0):
    analyses = analyses or {"mean": mean, "median": median}
    return ss.Simulation(draw, analyses, grid or {"n": [3, 6]}, replicates, seed)


def run(job, output=None, **options):
    return job.run(n_jobs=1, output=output, **options)


def counts(results):
    return results.attrs["computed"], results.attrs["reused"]


def test_extending_and_shrinking_compute_only_what_is_missing(tmp_path, same):
    assert counts(run(job(100), tmp_path)) == (400, 0)
    extended, fewer = run(job(250), tmp_path), run(job(7), tmp_path)
    assert (counts(extended), counts(fewer)) == ((600, 400), (0, 28))
    same(extended, run(job(250)))
    same(fewer, run(job(7)))
    same(fewer, ss.load(tmp_path))


def test_new_values_axes_analyses_and_labels_reuse_what_is_stored(tmp_path, same):
    run(job(analyses={"old label": mean}), tmp_path)
    wider = job(grid={"shift": [1, 0], "n": [9, 6, 3]})
    results = run(wider, tmp_path)
    assert counts(results) == (1000, 200)
    same(results, run(wider))


def test_seven_shards_make_the_whole_without_overlap(tmp_path, same):
    computed = [run(job(250), tmp_path, shards=7, shard=shard).attrs["computed"] for shard in range(7)]
    assert sum(computed) == 1000
    assert not (tmp_path / "results.nc").exists()
    same(ss.load(tmp_path), run(job(250)))
    collected = run(job(250), tmp_path)
    assert counts(collected) == (0, 1000)
    same(collected, run(job(250)))


def test_overlapping_shards_count_no_replicate_twice_and_gaps_are_filled(tmp_path, same):
    # Writers that start together cannot see each other's work: each gets a store, and the files are pooled.
    tasks = [(20, shard) for shard in [*range(1, 20), 3, 4]] + [(3, 1), (7, 2)]
    (tmp_path / "all/store").mkdir(parents=True)
    for index, (shards, shard) in enumerate(tasks):
        run(job(700), tmp_path / str(index), shards=shards, shard=shard)
        for file in (tmp_path / str(index)).rglob("*.work"):
            shutil.copy(file, tmp_path / "all/store")
    status = job(700).status(tmp_path / "all")
    results = run(job(700), tmp_path / "all")
    assert 0 < status.missing == results.attrs["computed"] < 2800 / 20
    assert status.done + status.failed == results.attrs["reused"] == 2800 - status.missing
    assert job(700).status(tmp_path / "all").failed == (results.status == 1).sum() > 0
    same(results, run(job(700)))


@pytest.mark.parametrize(("replicates", "shards"), [(1, 5), (3, 20), (100, 7), (1000, 20), (100_003, 64)])
def test_shards_are_disjoint_complete_and_balanced(replicates, shards):
    sizes = np.zeros((40, shards))
    for cell in range(40):
        shares = [spans.share(replicates, cell, shards, shard) for shard in range(shards)]
        sizes[cell] = list(map(spans.total, shares))
        assert spans.merged(span for share in shares for span in share) == [(0, replicates)]
    assert (sizes.sum(axis=1) == replicates).all()
    for loads in (sizes, sizes.sum(axis=0, keepdims=True)):
        assert (np.ptp(loads, axis=1) <= np.maximum(1, loads.mean(axis=1) / 15)).all()


def test_load_shows_the_latest_command_even_if_it_is_unfinished(tmp_path):
    run(job(), tmp_path)
    run(job(seed=1), tmp_path, shards=4, shard=1)
    whole = run(job(seed=1))
    for path in (tmp_path, tmp_path / "results.nc"):
        partial = ss.load(path)
        absent = partial.status == 3
        assert absent.sum() == partial.attrs["missing"] == 300
        xr.testing.assert_equal(partial.estimate, whole.estimate.where(~absent))


@pytest.mark.parametrize("damage", ["empty", "truncated", "version", "index", "values"])
def test_a_damaged_file_is_named_and_recomputed(tmp_path, same, capsys, damage):
    run(job(50), tmp_path)
    victims = list(tmp_path.rglob("*.work"))
    run(job(100), tmp_path, collect=False)
    for file in victims:
        content = bytearray(file.read_bytes())
        if damage in ("empty", "truncated"):
            del content[0 if damage == "empty" else -1 :]
        else:
            content[{"version": 14, "index": 60, "values": -3}[damage]] ^= 2
        file.write_bytes(content)
    with pytest.warns(UserWarning, match="is damaged"):
        assert (ss.load(tmp_path).status == 3).sum() == 200
    assert victims[0].name in str(job().status(tmp_path))
    results = run(job(), tmp_path)
    assert victims[0].name in capsys.readouterr().err
    assert counts(results) == (200, 200)
    same(results, run(job()))


def test_a_flipped_bit_in_the_results_never_loads(tmp_path, same):
    results = run(job(), tmp_path)
    file = tmp_path / "results.nc"
    content = bytearray(file.read_bytes())
    with h5py.File(file) as stored:
        chunk = stored["estimate"].id.get_chunk_info(0)
    content[chunk.byte_offset + chunk.size // 2] ^= 1
    file.write_bytes(content)
    with pytest.warns(UserWarning, match="Reading the stored work instead"):
        same(ss.load(tmp_path), results)
    with pytest.raises(InputError, match="is damaged"):
        ss.load(shutil.copy(file, tmp_path / "copy.nc"))


def test_a_full_disk_leaves_a_store_that_resumes(tmp_path, same, monkeypatch):
    run(job(50), tmp_path)
    before, sync = set(tmp_path.rglob("*.work")), os.fsync

    def full(descriptor):
        if list(tmp_path.rglob("*.work.*.tmp")):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match=r"No space left.*repeat the command"):
            run(job(), tmp_path)
    assert set(tmp_path.rglob("*.work*")) == before
    same(run(job(), tmp_path), run(job()))


def test_a_failure_of_the_machine_is_tried_again(tmp_path, same, monkeypatch):
    def hungry(rng):
        if (x := rng.random()) < float(os.environ["SHORTAGE"]):
            raise MemoryError
        return {"x": x}

    simulation = ss.Simulation(hungry, replicates=200)
    for shortage in ("0.6", "0.3", "0"):
        monkeypatch.setenv("SHORTAGE", shortage)
        results = run(simulation, tmp_path)
        same(results, run(simulation))
        assert simulation.status(tmp_path).failed == results.status.sum()
    assert 0 < results.attrs["computed"] < 100


def test_old_work_is_kept_until_pruned_and_other_outputs_keep_theirs(tmp_path):
    store = tmp_path / "store"
    for seed, output in ((1, "a"), (2, "a"), (3, "b"), (4, "c")):
        run(job(seed=seed), tmp_path / output, store=store)

    def missing():
        return [job(seed=seed).status(tmp_path / "a", store).missing for seed in (1, 2, 3, 4)]

    assert missing() == [0, 0, 0, 0]
    shutil.rmtree(tmp_path / "c")
    listed = job(50, seed=2).prune(tmp_path / "a", store)
    assert missing() == [0, 0, 0, 0]
    assert listed.unused == {f"{label}, n={n}": 200 for label in ("mean", "median") for n in (3, 6)}
    pruned = job(50, seed=2).prune(tmp_path / "a", store, delete=True)
    assert missing() == [400, 0, 0, 400]
    assert pruned.shared_with == [(tmp_path / "b").resolve()]
    assert pruned.freed_bytes == listed.freed_bytes > 0


@pytest.mark.parametrize("collect", [True, False])
def test_cells_load_one_at_a_time_or_by_selection(tmp_path, collect):
    simulation = job(20, grid={"n": [3, 6], "shift": [0, 0.5, 1]})
    whole = run(simulation).estimate
    run(simulation, tmp_path, collect=collect)
    cells = [cell.estimate for cell in ss.load_cells(tmp_path)]
    assert [cell.shape for cell in cells] == [(1, 1, 20, 2)] * 6
    xr.testing.assert_equal(xr.merge(cells, join="outer", compat="no_conflicts").estimate, whole)
    xr.testing.assert_equal(ss.load(tmp_path, n=6, shift=[1, 0]).estimate, whole.sel(n=6, shift=[1, 0]))
    with pytest.raises(InputError, match="n=4: is not on this axis"):
        ss.load(tmp_path, n=4)


def test_pruning_keeps_the_work_behind_the_latest_results(tmp_path, same):
    finished = run(job(seed=1), tmp_path / "out")
    share = run(job(seed=2), tmp_path / "out", shards=2, shard=0).attrs["computed"]
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    job(seed=3).prune(moved, delete=True)
    assert [job(seed=seed).status(moved).missing for seed in (1, 2)] == [0, 400 - share]
    same(run(job(seed=1), moved), finished)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("finished", [True, False])
def test_a_run_stored_in_any_format_opens_without_unpickling(tmp_path, monkeypatch, finished, version):
    """The fixtures must never be regenerated. Their analyses are `data` and `1 / data`, on the data n."""
    folder = shutil.copytree(Path(__file__).with_name(f"format_{version}"), tmp_path / "run")
    job().prune(folder, delete=True)
    if not finished:
        (folder / "results.nc").unlink()
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    results = ss.load(folder)
    np.testing.assert_array_equal(results.estimate[:, 2], [[0, np.nan], [4, 0.25]])
    assert results.status.sum("replicate").values.tolist() == [[0, 3], [0, 0]]
    assert results.text.values[results.message[0, 0, 1]] == "ZeroDivisionError: division by zero"
    assert results.powers.sel(n=4, procedure="itself", power="cube").values.tolist() == [64] * 3


def test_newer_formats_are_refused(tmp_path):
    results = run(job(5), tmp_path)
    refusal = pytest.raises(InputError, match=r"format version 3.*Upgrade")
    netcdf.save(results.assign_attrs(format_version=3), tmp_path / "newer.nc")
    with refusal:
        ss.load(tmp_path / "newer.nc")
    newer = tmp_path / "store/newer.work"
    newer.write_bytes(b"simstudy-work 3 3 %d\nnew" % zlib.crc32(b"3new"))
    for action in (lambda: run(job(5), tmp_path), lambda: job(5).prune(tmp_path)):
        with refusal:
            action()
    newer.unlink()
    (tmp_path / "request.json").write_text(json.dumps({"format_version": 3}))
    for action in (lambda: run(job(5), tmp_path), lambda: ss.load(tmp_path)):
        with refusal:
            action()
