"""Whole commands, as a user types them."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.project import SHIPPED

FUNCTIONS = """\
import time

def draw(rng, n, shift=0, pause=0, fragile=False):
    time.sleep(pause)
    x = rng.normal(shift, size=n)
    if fragile and x[0] > 1:
        raise ArithmeticError("too large")
    return {"estimate": x.mean(), "positive": x.mean() > 0}
"""


@pytest.fixture
def simulation(project):
    project.write("functions.py", FUNCTIONS)
    project.experiment("function: functions.draw\ngrid: {n: [4, 16]}\nreplicates: 20\n")
    return project


def python(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True).stdout


def test_help_and_the_listing_import_nothing_heavy(project):
    project.experiment("description: My own question\n")
    script = "import sys; from simstudy.cli import main; main([]); main(['--help']); print(*sys.modules)"
    *lines, modules = python("-c", script).splitlines()
    assert any(re.fullmatch(r"  study +My own question", line) for line in lines)
    assert any(line.startswith("  kfold_bias") for line in lines)
    assert not {"numpy", "hydra", "xarray", "rich"} & set(modules.split())


def test_a_config_gives_the_numbers_of_the_same_study_in_python(project):
    project.experiment(
        project.study + "scenarios: {plain: {}, noisy: {dgp.sigma: 2}}\n"
        "comparisons: {gain: ['ridge[alpha=1]', 'ridge[alpha=0.1]']}\n"
    )
    project.run("dgp.snr=1 seed=3")
    study = ss.Study(
        dgps.Linear(n=30, p=3, snr=1),
        {"ridge": estimators.Ridge([0.1, 1])},
        {"kfold": methods.KFold(5), "loo": methods.LOO()},
        grid={"dgp": {"n": [20, 30]}},
        scenarios={"plain": {}, "noisy": {"dgp": {"sigma": 2}}},
        comparisons={"gain": ["ridge[alpha=1]", "ridge[alpha=0.1]"]},
        replicates=6,
        seed=3,
    )
    folder, expected = Path("results/study/dgp.snr=1,seed=3"), study.run(n_jobs=1)
    xr.testing.assert_equal(ss.load(folder), expected)
    assert not Path("outputs").exists()

    shutil.copy(folder / "config.yaml", "conf/experiment/again.yaml")
    assert project.command("experiment=again report=false n_jobs=1 output=again").status == 0
    xr.testing.assert_equal(ss.load("again"), expected)


def test_variations_reuse_the_store_and_leave_each_other_alone(simulation):
    simulation.run()
    simulation.run("replicates=30 n=16")
    whole, varied = ss.load("results/study"), ss.load("results/study/n=16,replicates=30")
    assert (whole.sizes["replicate"], varied.attrs["reused"], varied.attrs["computed"]) == (20, 20, 10)
    assert yaml.safe_load(Path("results/study/n=16,replicates=30/config.yaml").read_text())["grid"] == {
        "n": [16]
    }


def test_shards_are_collected_by_the_plain_command(simulation):
    simulation.run("shards=3 shard=0")
    simulation.run("shards=3 shard=2")
    assert not Path("results/study/results.nc").exists()
    done, missing = map(
        int, re.match(r"(\d+) done, 0 failed, (\d+)", simulation.run("action=status").out).groups()
    )
    simulation.run()
    simulation.run("output=clean")
    collected = ss.load("results/study")
    assert (collected.attrs["reused"], collected.attrs["computed"]) == (done, missing)
    assert 0 < missing < 40
    xr.testing.assert_equal(collected, ss.load("clean"))


def test_a_stopped_run_does_not_exit_with_0(simulation):
    words = "experiment=study n_jobs=1 replicates=1e6 function.pause=0.01"
    stopped = simulation.command(words, "time_limit=0.1")
    assert (stopped.status, "not finished" in stopped.err) == (3, True)
    assert simulation.command(words, "time_limit=0.1 shards=2 shard=1").status == 3


def test_a_failure_names_the_command_that_replays_it(simulation):
    printed = simulation.run("function.fragile=true").err
    replayed = simulation.command(shlex.split(re.search(r"python -m simstudy (.*replicate=\d+)", printed)[1]))
    assert replayed.status == 1
    assert re.search(r'functions.py", line 7, in draw.*ArithmeticError: too large', replayed.err, re.DOTALL)
    simulation.run()
    stored = ss.load("results/study")["estimate"].sel(n=16, replicate=3).item()
    assert f"estimate: {stored}" in simulation.run("action=replay cell=1 replicate=3").out


def test_plan_follows_the_standard_error_of_a_mean(simulation):
    for words, variance in (("", 1 / 4), ("measure=positive", 1 / 4), ("n=16 measure=bias target=0", 1 / 16)):
        planned = simulation.run("action=plan precision=0.001 pilot=2000", words).out
        # A variance from 2,000 replicates has a relative SE of 3%.
        assert int(re.search(r"replicates=(\d+)", planned)[1]) == pytest.approx(variance * 1e6, rel=0.13)
    assert not Path("results").exists()


def test_prune_deletes_superseded_work_only(simulation):
    def stored():
        return sum(file.stat().st_size for file in Path("out/store").glob("*.work"))

    simulation.run("output=out seed=1")
    simulation.run("output=out")
    before = stored()
    assert "delete=true" in simulation.run("output=out action=prune").out
    assert stored() == before
    simulation.run("output=out action=prune delete=true")
    assert stored() < before
    assert simulation.run("output=out action=status").out.startswith("40 done")


def test_the_report_is_redrawn_from_the_results_alone_and_never_left_stale(simulation):
    simulation.run("output=out")
    Path("copy").mkdir()
    shutil.copy("out/results.nc", "copy")
    script = "from simstudy.analysis import greater, mean\ndef report(results, page):\n"
    simulation.write(
        "experiments/study.py", script + " page.claim('Above 9', greater(mean(results.estimate), 9))"
    )
    Path("functions.py").unlink()
    assert simulation.command("action=report output=copy").status == 0
    assert pd.read_csv("copy/claims.csv")["claim"].tolist() == ["Above 9"]
    assert (
        "not computed with seed=5"
        in simulation.command("experiment=study action=report output=copy seed=5").err
    )

    simulation.write("functions.py", FUNCTIONS)
    simulation.run("output=copy seed=5")
    assert not any(Path("copy", name).exists() for name in ("claims.csv", "report.html"))


@pytest.mark.parametrize("output", ["", "output=out"])
def test_a_sweep_keeps_its_jobs_apart_and_load_joins_them(simulation, output):
    printed = simulation.run("-m function.shift=0,5 seed=range(1,3) replicates=4", output).out
    folder = Path(re.search(r"ss.load\('(.*)'\)", printed)[1])
    jobs = json.loads((folder / "sweep.json").read_text())["jobs"]
    assert [job["overrides"] for job in jobs] == [
        {"function.shift": s, "seed": n} for s in (0, 5) for n in (1, 2)
    ]
    simulation.run("function.shift=5 seed=1 replicates=4 output=alone")
    alone = ss.load("alone")["estimate"]
    np.testing.assert_array_equal(ss.load(folder / jobs[2]["folder"])["estimate"], alone)
    np.testing.assert_array_equal(ss.load(folder)["estimate"].sel(shift=5, seed=1), alone)


def test_a_failed_job_does_not_stop_the_sweep(simulation):
    swept = simulation.command("-m experiment=study n_jobs=1 report=false function.pause=-1,0")
    assert (swept.status != 0, "1 of 2 jobs" in swept.err) == (True, True)
    assert Path("results/study/function.pause=0/results.nc").exists()


def test_a_launchers_jobs_find_the_users_files(simulation):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    simulation.run("-m shards=2 shard=0,1 hydra/launcher=submitit_local")
    assert simulation.run("action=status").out.startswith("40 done")


def test_the_users_copy_of_a_shipped_script_wins_in_workers_and_is_not_mixed_up_with_it(project):
    words = [
        "-m",
        "simstudy",
        "experiment=t_interval",
        "preset=smoke",
        "n_jobs=2",
        "report=false",
        "output=out",
    ]
    python(*words)
    shipped = ss.load("out")["estimate"].sel(procedure="t")
    script = (SHIPPED / "experiments" / "t_interval.py").read_text()
    project.write("experiments/t_interval.py", script.replace('"estimate": mean,', '"estimate": mean + 1,'))
    python(*words)
    xr.testing.assert_equal(ss.load("out")["estimate"].sel(procedure="t"), shipped + 1)


def test_init_writes_a_working_project_and_overwrites_nothing(project):
    assert project.command("action=init").status == 0
    assert project.command("experiment=my_study replicates=40 n_jobs=1 output=out").status == 0
    assert (ss.load("out")["status"] == 0).all()
    assert len(pd.read_csv("out/claims.csv")) == 1
    project.write("my_components.py", "mine")
    assert "kept  my_components.py" in project.command("action=init").out
    assert Path("my_components.py").read_text() == "mine"
