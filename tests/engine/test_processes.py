"""Runs that are killed, signalled or lose workers. PAUSE slows replicates without changing their code."""

import os
import signal
import socket
import time

import numpy as np
import psutil
import pytest
import xarray as xr

import simstudy as ss
from simstudy.engine.job import Job
from simstudy.engine.run import dispatch
from simstudy.engine.work import Cell, Part

SLOW = """
import os, sys, time
import numpy as np
import simstudy as ss

def slow(rng, n):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    open(f"busy-{os.getpid()}", "a").close()
    return {"x": rng.normal(size=n).mean(), "legacy": np.random.rand()}

job = ss.Simulation(slow, grid={"n": [2, 3]}, replicates=1500)
if __name__ == "__main__":
    job.run(n_jobs=int(sys.argv[1]), output="out")
"""


def draw(rng):
    return rng.random()


def steady(rng, data):
    return {"x": data}


def crashing_at(value):
    def fragile(rng, data):
        if data == value:
            os.kill(os.getpid(), signal.SIGKILL)
        return {"x": data}

    return fragile


def busy(project):
    return [int(file.name[5:]) for file in project.folder.glob("busy-*")]


def resumes(project, same):
    job = project.load("slow").job
    resumed = job.run(n_jobs=1, output="out")
    assert resumed.attrs["reused"] > 0
    assert resumed.attrs["computed"] > 0
    same(resumed, job.run(n_jobs=1))


def test_kill_9_at_random_moments_then_resume(project, same):
    project.write("slow", SLOW)
    for n_jobs, delay in zip("21", np.random.default_rng(0).uniform(0, 0.5, 2), strict=True):
        files = len(list(project.folder.rglob("*.work")))
        process = project.start("slow.py", n_jobs, PAUSE="0.05")
        project.wait_until(lambda files=files: len(list(project.folder.rglob("*.work"))) > files)
        time.sleep(delay)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        project.wait_for_end_of(children)
    assert 0 < (ss.load("out").status == 3).sum() < 3000
    resumes(project, same)


@pytest.mark.parametrize(
    ("number", "n_jobs", "code"),
    [
        (signal.SIGTERM, "2", 143),
        (signal.SIGINT, "1", -signal.SIGINT),
        (signal.SIGUSR2, "2", 128 + signal.SIGUSR2),
    ],
)
def test_a_signal_to_the_whole_group_saves_and_exits(project, same, number, n_jobs, code):
    handlers = (
        "signal.signal(signal.SIGINT, signal.default_int_handler); signal.signal(signal.SIGUSR2, print)"
    )
    project.write("slow", f"import signal; {handlers}{SLOW}")
    process = project.start("slow.py", n_jobs, PAUSE="0.05")
    project.wait_until(lambda: list(project.folder.rglob("*.work")))
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, number)
    assert process.wait() == code
    said = process.stderr.read()
    assert "The work so far is saved" in said
    assert "KeyError" not in said
    project.wait_for_end_of(children)
    assert not (ss.load("out").status == 1).any()
    resumes(project, same)


def test_a_time_limit_saves_and_returns_what_exists(project, same, monkeypatch):
    monkeypatch.setenv("PAUSE", "0.01")
    partial = project.load("slow", SLOW).job.run(n_jobs=1, output="out", time_limit="1s")
    assert partial.attrs["missing"] == (partial.status == 3).sum() > 0
    assert not (project.folder / "out/results.nc").exists()
    monkeypatch.delenv("PAUSE")
    resumes(project, same)


def test_an_interrupt_that_a_replicate_disguises_is_no_failure(tmp_path):
    def disguising(rng):
        try:
            if rng.random() < 0.001:
                signal.raise_signal(signal.SIGTERM)
        except BaseException as error:
            raise SystemError("returned a result with an exception set") from error
        return {"x": 1}

    with pytest.raises(SystemExit, match="143"):
        ss.simulate(disguising, replicates=20_000, n_jobs=1, output=tmp_path)
    assert not (ss.load(tmp_path).status == 1).any()


def only_the_crash_failed(results, clean):
    expected = xr.zeros_like(clean.status)
    expected[17, 1] = 1
    xr.testing.assert_equal(results.status, expected)
    xr.testing.assert_equal(results.x, clean.x.where(expected == 0))
    assert "died" in results.text.values[1]


def test_a_replicate_that_kills_its_worker_costs_that_replicate_alone():
    clean = ss.simulate(draw, {"a": steady, "b": steady}, replicates=30, n_jobs=1)
    analyses = {"a": steady, "b": crashing_at(clean.x[17, 0].item())}
    before = set(psutil.Process().children())
    only_the_crash_failed(ss.simulate(draw, analyses, replicates=30, n_jobs=2), clean)
    assert all(
        "resource_tracker" in str(each.cmdline()) for each in set(psutil.Process().children()) - before
    )


class Waiting(Cell):
    """Built-in work, which takes until a second process has joined in."""

    def __init__(self, folder):
        self.position, self.identity, self.folder = {}, {}, folder
        self.parts = [Part("pid", {}, lambda replicate: {"pid": os.getpid(), "replicate_seen": replicate})]

    def draw(self, replicate):
        (self.folder / str(os.getpid())).touch()
        time.sleep(0.1 * (len(os.listdir(self.folder)) < 2))
        return replicate


class WaitingJob(Job):
    seed = 0

    def __init__(self, folder, replicates):
        self.folder, self.replicates = folder, replicates

    def cells(self, seed):
        return [Waiting(self.folder)]

    def frame(self):
        return xr.Dataset()


def test_workers_join_a_long_run_only(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(dispatch, "_START_SECONDS", 60)
        assert set(WaitingJob(tmp_path, 6).run(n_jobs=2).pid.values) == {os.getpid()}
    results = WaitingJob(tmp_path, 5000).run(n_jobs=2, progress=False)
    np.testing.assert_array_equal(results.replicate_seen, np.arange(5000))
    assert len(os.listdir(tmp_path)) == 2


def test_dask_survives_a_killed_worker_and_a_replicate_that_kills_workers(project, same):
    from distributed import Client

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    quiet = {"DASK_LOGGING__DISTRIBUTED": "critical", "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    local += ["--dashboard-address", "127.0.0.1:0"]
    project.start("-m", "dask", "scheduler", "--port", str(port), *local, **quiet)
    workers = project.start(
        "-m", "dask", "worker", address, "--nworkers", "2", "--nthreads", "2", *local, PAUSE="0.001", **quiet
    )
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            script = SLOW.replace("n_jobs=int(sys.argv[1])", "backend='dask', scheduler=sys.argv[1]")
            project.write("slow", script)
            process = project.start("slow.py", address)
            project.wait_until(lambda: busy(project))
            os.kill(busy(project)[0], signal.SIGKILL)
            assert process.wait() == 0, process.stderr.read()
            same(ss.load("out"), project.load("slow").job.run(n_jobs=1))

            clean = ss.simulate(draw, {"a": steady, "b": steady}, replicates=19, n_jobs=1)
            analyses = {"a": steady, "b": crashing_at(clean.x[17, 0].item())}
            only_the_crash_failed(ss.simulate(draw, analyses, replicates=19, client=client), clean)
    finally:
        os.killpg(workers.pid, signal.SIGKILL)
