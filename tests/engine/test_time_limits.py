"""Replicates that hang. HANG makes them do so without changing their code."""

import importlib
import os
import re
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import xarray as xr

import simstudy as ss
from simstudy.engine import progress
from simstudy.engine.run import dispatch
from simstudy.errors import SettingError

HANGING = """
import ctypes, os, subprocess, sys, time
import simstudy as ss

def hang():
    how = os.environ.get("HANG")
    if how:
        open(f"hung-{os.getpid()}", "w").close()
    if how == "compiled":
        ctypes.PyDLL(None).sleep(600)  # holds the interpreter, as most compiled code does
    if how == "program":
        subprocess.run(["sh", "-c", "touch program-$$; exec sleep 600"])
    while how == "importing":
        try:
            import not_installed
        except ImportError:
            pass
    while how == "python" and not os.path.exists("go"):
        time.sleep(0.01)

def draw(rng, n):
    x = rng.random()
    if os.environ.get("HANG") == "draw" and x == BAD:
        time.sleep(600)
    return x

def steady(rng, data):
    return {"x": data}

plain = ss.Simulation(draw, {"a": steady}, {"n": [5]}, replicates=30)
BAD = plain.data(0, 17)

def stuck(rng, data):
    if data == BAD:
        hang()
    return {"x": data}

job = ss.Simulation(draw, {"a": steady, "b": stuck}, {"n": [5]}, replicates=30)
if __name__ == "__main__":
    job.run(n_jobs=2)
"""


def processes_named_by(project, pattern):
    pids = [int(file.name.partition("-")[2]) for file in project.folder.glob(pattern)]
    assert pids
    return [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]


@pytest.mark.parametrize(("how", "n_jobs"), [("compiled", 1), ("importing", 2), ("program", 1)])
def test_a_timeout_fails_one_part_until_the_next_run(project, same, monkeypatch, capsys, how, n_jobs):
    job = project.load("hanging", HANGING).job
    clean = job.run(n_jobs=1)
    with monkeypatch.context() as patch:
        patch.setenv("HANG", how)
        results = job.run(n_jobs, "out", timeout="1s")
    expected = xr.zeros_like(clean.status)
    expected.loc[{"replicate": 17, "procedure": "b"}] = 1
    xr.testing.assert_equal(results.status, expected)
    xr.testing.assert_equal(results.x, clean.x.where(expected == 0))
    assert re.search(r"longer than timeout=1 seconds\n.*\.replay\(0, 17\)", capsys.readouterr().err)
    project.wait_for_end_of(processes_named_by(project, "program-*" if how == "program" else "hung-*"))
    same(again := job.run(n_jobs=1, output="out"), clean)
    assert again.attrs["computed"] == 1


def test_a_timeout_of_the_draw_fails_every_part_of_its_replicate(project, monkeypatch):
    job = project.load("hanging", HANGING).job
    monkeypatch.setenv("HANG", "draw")
    status = job.run(n_jobs=1, timeout=1).status.squeeze("n").transpose("replicate", "procedure")
    assert np.argwhere(status.values).tolist() == [[17, 0], [17, 1]]


SLOW_TO_IMPORT = """
import time
import numba
from numba.extending import overload

time.sleep(1.5)

def double(x): ...

@overload(double)
def _(x):
    time.sleep(1.5)
    return lambda x: 2 * x

compiled = numba.njit(lambda x: double(x))
"""


def test_importing_and_compiling_do_not_count_against_a_timeout(project):
    project.write("slow_to_import", SLOW_TO_IMPORT)

    def f(rng):
        return {"x": importlib.import_module("slow_to_" + suffix.lower()).compiled(1.0)}

    suffix = "IMPORT"
    assert ss.simulate(f, replicates=2, n_jobs=1, timeout=1).x.values.tolist() == [2, 2]
    assert "slow_to_import" not in sys.modules


def test_a_time_limit_stops_compiled_code_and_keeps_what_came_before(project, same, monkeypatch, capsys):
    job = project.load("hanging", HANGING).job
    monkeypatch.setattr(dispatch, "_GRACE_SECONDS", 300)
    with monkeypatch.context() as patch:
        patch.setenv("HANG", "compiled")
        for clock in ("dispatch", "supervisor"):
            patch.setattr(f"simstudy.engine.run.{clock}.time", SimpleNamespace(monotonic=late_once_hung))
        partial = job.run(n_jobs=1, output="out", time_limit=600)
    assert (partial.attrs["computed"], partial.attrs["missing"]) == (34, 26)
    assert "At the time limit, b, n=5, replicate 17 has run for" in capsys.readouterr().err
    project.wait_for_end_of(processes_named_by(project, "hung-*"))
    same(resumed := job.run(n_jobs=1, output="out"), job.run(n_jobs=1))
    assert resumed.attrs["reused"] == 34


def late_once_hung():
    """However long a worker takes to start, the limit comes when it hangs."""
    return time.monotonic() + (600 if list(Path().glob("hung-*")) else 0)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_progress_line_names_a_replicate_that_hangs(project, monkeypatch, n_jobs):
    job, lines = project.load("hanging", HANGING).job, []

    def say(line):
        lines.append(line)
        if "has run for" in line:
            (project.folder / "go").touch()

    monkeypatch.setenv("HANG", "python")
    monkeypatch.setattr(dispatch, "_LONG_SECONDS", 1)
    monkeypatch.setattr(progress, "say", say)
    rescue = threading.Timer(120, (project.folder / "go").touch)
    rescue.start()
    assert not job.run(n_jobs=n_jobs).status.any()
    rescue.cancel()
    assert any("; b, n=5, replicate 17 has run for" in line for line in lines)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, compiled code must return first")
def test_a_worker_stuck_in_compiled_code_ends_with_its_parent(project):
    project.write("hanging", HANGING)
    process = project.start("hanging.py", HANG="compiled")
    project.wait_until(lambda: list(project.folder.glob("hung-*")))
    workers = processes_named_by(project, "hung-*")
    assert workers
    process.kill()
    project.wait_for_end_of(workers)


def test_a_study_that_cannot_be_sent_keeps_its_time_limit_but_no_timeout(capsys):
    lock = threading.Lock()
    job = ss.Simulation(lambda rng: {"x": lock.locked()}, replicates=3)
    assert job.run(n_jobs=1, time_limit="1h").attrs["computed"] == 3
    assert "time_limit will wait for the replicate in hand" in capsys.readouterr().err
    with pytest.raises(SettingError, match=r"timeout=5.*cannot be sent.*lock"):
        job.run(n_jobs=1, timeout=5)


@pytest.mark.parametrize("timeout", [0, -1, "soon", True])
def test_a_timeout_must_be_a_length_of_time(timeout):
    with pytest.raises(SettingError, match="timeout"):
        ss.simulate(lambda rng: {"x": 1}, timeout=timeout)


def test_a_new_worker_blames_no_replicate_for_a_generator_that_it_has_yet_to_key(monkeypatch):
    own, unkeyed = np.random.default_rng(1), np.random.default_rng(1).random(2)

    def f(rng):
        x = own.random()
        time.sleep(600 if str(x) in os.environ.get("HANG", "") else 0)
        return {"x": x}

    clean = ss.simulate(f, replicates=20, n_jobs=1)
    monkeypatch.setenv("HANG", f"{clean.x[9].item()} {unkeyed[1]}")
    assert np.flatnonzero(ss.simulate(f, replicates=20, n_jobs=1, timeout=1).status).tolist() == [9]
