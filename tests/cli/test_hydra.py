"""Hydra's flags, config groups and settings, as its users know them."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
import yaml

import simstudy as ss
from simstudy.engine.job import Job

DRAW = """\
import os
import signal
import time

def draw(rng, shift=0):
    if shift == 143:
        os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return {"estimate": shift + float(os.environ.get("BONUS", 0))}
"""
SIMULATION = "function: own.draw\nreplicates: 2\n"
SLURM = "defaults:\n  - override /hydra/launcher: submitit_slurm\n"


@pytest.fixture
def simulation(project):
    project.write("own.py", DRAW)
    project.experiment(SIMULATION)
    return project


@pytest.fixture
def submitit():
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")


def shown(project, *words):
    ran = project.command(*words)
    assert ran.status == 0, ran.err
    assert not Path("results").exists()
    return yaml.safe_load(ran.out)


def refusal(project, *words):
    ran = project.command(*words)
    assert (ran.status, Path("results").exists()) == (2, False), ran.err
    return ran.err


def test_cfg_prints_the_config_after_presets_and_overrides(project):
    project.experiment(project.study.replace("p: 3", "p: '${vars.p}'") + "vars: {p: 3}\n")
    config = shown(project, "experiment=study --cfg job vars.p=7 dgp.n=25 methods.aic=aic")
    assert (config["dgp"]["p"], config["grid"], "hydra" in config) == (
        "${vars.p}",
        {"dgp": {"n": [25]}},
        False,
    )
    assert config["methods"]["aic"] == {"_target_": "simstudy.methods.AIC"}
    assert shown(project, "experiment=study vars.p=7 -c job --resolve -p dgp")["p"] == 7
    assert shown(project, "experiment=kfold_bias preset=smoke --cfg=job --package=replicates") == 8
    assert list(shown(project, "--cfg hydra")) == ["hydra"]
    assert {"hydra", "dgp"} <= shown(project, "experiment=study --cfg all --resolve").keys()


def test_info_shows_the_files_and_the_config_once(project):
    assert str(Path.cwd() / "conf") in project.command("--info searchpath").out
    assert "experiment: study" in project.command("experiment=study -i defaults-tree").out
    assert "method/loo" in project.command("experiment=kfold_bias -i defaults").out
    printed = project.command("experiment=study seed=41 --info").out
    parts = ["Installed Hydra Plugins", "Config search path", "Defaults Tree", "Defaults List", "seed: 41"]
    assert [printed.count(part) for part in parts] == [1] * 5


def test_config_dir_wins_and_config_name_replaces_config(project):
    project.write("conf/config.yaml", "seed: 1\nlevel: 0.8")
    project.write("other/site.yaml", "seed: 2")
    project.write("other/method/kfold.yaml", "{_target_: simstudy.methods.KFold, k: 3}")
    project.write("other/experiment/far.yaml", "methods: {cv: kfold}")
    config = shown(project, "--config-dir other --config-name site experiment=far --cfg job")
    assert (config["seed"], config["methods"]["cv"]["k"], "level" in config) == (2, 3, False)
    project.run("-cd other -cn site")
    assert ss.load("results/study/config-name=site").attrs["seed"] == 2


def test_a_primary_config_can_be_the_experiment_or_choose_it(simulation):
    simulation.write("other/mine.yaml", SIMULATION)
    assert simulation.command("-cd other -cn mine.yaml n_jobs=1 report=false function.shift=3").status == 0
    line = ss.load("results/mine/function.shift=3").attrs["command"]
    assert "estimate: 3" in simulation.command(shlex.split(line)[3:], "action=replay cell=0 replicate=0").out

    simulation.write("conf/config.yaml", "defaults: [_self_, experiment: study]")
    assert simulation.command("n_jobs=1 report=false").status == 0
    assert ss.load("results/study").sizes["replicate"] == 2
    assert simulation.command("experiment=t_interval --cfg job -p replicates").out == "20000\n"


def test_a_group_of_the_users_is_chosen_added_removed_and_swept(project):
    project.write("conf/methods/usual.yaml", "loo: loo")
    project.write("conf/methods/mine.yaml", "cv: kfold\naic: aic")
    project.write("conf/size/big.yaml", "\ufeff# Large\n# @package _global_\ndgp: {p: 9}")
    project.experiment(
        "defaults: [/methods: usual, _self_]\ndgp: linear\nestimators: {ols: ols}\nreplicates: 2"
    )
    asked = "experiment=study --cfg job"
    assert list(shown(project, asked, "methods=[usual,mine]")["methods"]) == ["loo", "cv", "aic"]
    methods = shown(project, asked, "methods.cv.k=3 methods=mine")["methods"]
    assert (list(methods), methods["cv"]["k"]) == (["cv", "aic"], 3)
    assert "methods" not in shown(project, asked, "~methods")
    assert shown(project, asked, "size=big")["dgp"] == shown(project, asked, "+size=big")["dgp"] == {"p": 9}
    assert "did you mean 'mine'" in refusal(project, asked, "methods=mien")
    project.run("-m methods=glob(*) output=out")
    assert ss.load("out")["methods"].values.tolist() == ["mine", "usual"]


def test_a_mistake_in_a_group_or_the_primary_config_gets_its_line(project):
    project.write("conf/methods/mine.yaml", "aic: aic\nkfold: {k: five}")
    place = "in conf/methods/mine.yaml, line 2\n  methods.kfold.k='five'"
    assert place in refusal(project, "experiment=study methods=mine")
    project.write("conf/config.yaml", "seed: 1\nlevel: 90")
    assert "in conf/config.yaml, line 2\n  level=90" in refusal(project, "experiment=study")


def test_a_group_is_found_on_hydras_search_path(project):
    project.write("lab/methods/mine.yaml", "aic: aic")
    words = "experiment=study methods=mine hydra.searchpath=[file://lab] --cfg job -p methods"
    assert list(shown(project, words)) == ["kfold", "loo", "aic"]


def test_a_launcher_chosen_in_a_file_gets_the_preset_below_the_files_settings(project, submitit):
    asked = "experiment=study --cfg hydra -p hydra.launcher"
    typed = shown(project, asked, "hydra/launcher=submitit_slurm")
    assert typed["max_num_timeout"] == 20
    project.experiment(SLURM + project.study + "hydra: {launcher: {timeout_min: 5}}")
    assert shown(project, asked) == typed | {"timeout_min": 5}
    project.write(
        "conf/launcher/submitit_slurm.yaml", "# @package hydra.launcher\ncpus_per_task: 8\ntimeout_min: 9"
    )
    assert shown(project, asked) == typed | {"timeout_min": 5, "cpus_per_task": 8}


def test_a_job_variable_counts_in_the_fingerprint_but_is_not_stored(simulation):
    simulation.run("output=out +hydra.job.env_set.TOKEN=first-secret")
    assert "the variable TOKEN changed" in simulation.run("output=out +hydra.job.env_set.TOKEN=other").err
    assert not any(b"first-secret" in file.read_bytes() for file in Path("out").rglob("*.*"))


def test_an_experiment_that_hides_another_keeps_its_results_apart(simulation):
    simulation.write("other/experiment/study.yaml", SIMULATION + "seed: 9")
    simulation.run()
    simulation.run("-cd other")
    assert [ss.load(f"results/study/{x}").attrs["seed"] for x in ("", "config-dir=other")] == [0, 9]


def test_a_file_can_hold_its_sweep(simulation):
    simulation.experiment(
        SIMULATION + "hydra:\n  mode: MULTIRUN\n  sweeper:\n    params:\n      function.shift: 1,2\n"
        "      seed: range(3)\n  sweep:\n    dir: out/${now:%f}\n    subdir: ${hydra.job.num}-${seed}\n"
    )
    simulation.run("seed=5,6")
    [folder] = Path("out").iterdir()
    jobs = json.loads((folder / "sweep.json").read_text())["jobs"]
    assert [job["folder"] for job in jobs] == ["0-5", "1-6", "2-5", "3-6"]
    assert ss.load(folder)["estimate"].sel(seed=6, replicate=0).values.tolist() == [1, 2]
    line = shlex.split(ss.load(folder / "3-6").attrs["command"])[3:]
    replayed = simulation.command(line, "action=replay cell=0 replicate=0").out
    assert ("estimate: 2" in replayed, "Launching" in replayed) == (True, False)


def test_hydras_run_folder_is_the_output(simulation):
    settings = "hydra:\n  run: {dir: 'out/${hydra.job.override_dirname}'}\n  job:\n    chdir: false\n"
    settings += "    config: {override_dirname: {exclude_keys: [experiment, n_jobs, report]}}\n"
    simulation.experiment(SIMULATION + settings + "    env_set: {BONUS: 4}")
    simulation.run("seed=3")
    assert ss.load("out/seed=3")["estimate"].values.tolist() == [4, 4]
    assert "BONUS" not in os.environ
    simulation.run("output=typed")
    simulation.run("hydra.run.dir=${hydra:runtime.cwd}/also")
    assert {str(path.parent) for path in Path().rglob("results.nc")} == {"out/seed=3", "typed", "also"}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("job.chdir", "true"),
        ("output_subdir", "meta"),
        ("verbose", "true"),
        ("help.footer", "x"),
        ("job.num", "3"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused_by_name(project, key, value):
    for sweep in ("", "-m"):
        assert f"line\n  hydra.{key}=" in refusal(project, sweep, f"experiment=study hydra.{key}={value}")
    nested = yaml.safe_load(value)
    for step in reversed(key.split(".")):
        nested = {step: nested}
    for text in (f"hydra: {json.dumps(nested)}", f"hydra.{key}: {value}"):
        project.experiment(project.study + text)
        assert f"study.yaml, line 11\n  hydra.{key}=" in refusal(project, "experiment=study")


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("hydra.nothing=1", "hydra.nothing"),
        ("hydra.mode=many", "hydra.mode"),
        ("hydra/job_logging=default", "hydra.job_logging"),
        ("+hydra.callbacks.a._target_=b.c", "hydra.callbacks.a"),
        ("hydra.job.env_copy=[NOT_SET_ANYWHERE]", "NOT_SET_ANYWHERE"),
        ("hydra.sweep.dir=a", "needs -m"),
        ("-m hydra.run.dir=a", "this is a sweep"),
        ("-m hydra.mode=RUN", "this is a sweep"),
        ("hydra.run.dir=a output=b", "one of the two"),
        ("-m hydra.job.name=a,b", "cannot be swept"),
        ("-m seed=1,2 hydra.sweep.subdir=same", "must differ"),
        ("-m seed=range(1000) dgp.p=range(1,12)", "10,000 jobs"),
        ("-m seed=range(0)", "no value"),
        ("--config-dir nowhere", "no such folder"),
        ("--config-name nothing", "nothing"),
        ("--config-path conf", "--config-path"),
        ("--resolve", "need --cfg"),
        ("-m --cfg job", "not allowed"),
        ("--cfg job -p dpg", "not in the config"),
    ],
)
def test_mistakes(project, words, phrase):
    assert phrase in refusal(project, "experiment=study", words)


@pytest.mark.parametrize("line", ["defaults: 3", "defaults: [{dgp: {n: 3}}]", "defaults: [3]", "seed: '${'"])
def test_a_file_that_hydra_cannot_compose_is_named(project, line):
    project.experiment(project.study + line)
    assert "in conf/experiment/study.yaml" in refusal(project, "experiment=study")


def test_a_sweep_waits_for_the_other_jobs_when_one_is_terminated(simulation, submitit, monkeypatch):
    monkeypatch.setenv("PAUSE", "1")
    words = "-m experiment=study n_jobs=1 report=false function.shift=143,0 hydra/launcher=submitit_local"
    ran = simulation.command(words)
    assert (ran.status, "1 of 2 jobs" in ran.err) == (143, True), ran.err
    assert re.search("Not finished: .*shift=143", ran.out)
    assert Path("results/study/function.shift=0/results.nc").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
def test_a_silent_failure_of_sbatch_gets_a_message(simulation, submitit, monkeypatch):
    for program in ("sbatch", "srun"):
        simulation.write(f"bin/{program}", '#!/bin/sh\ncp "$1" submitted.sh\nexit 7\n')
        Path("bin", program).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    simulation.experiment(SLURM + SIMULATION + "hydra: {launcher: {cpus_per_task: '${n_jobs}'}}")
    ran = simulation.command("-m experiment=study seed=1,2 n_jobs=3")
    assert ran.status == 1
    assert re.search("launcher failed: .*sbatch.* status 7", ran.err)
    assert "--cpus-per-task=3" in Path("submitted.sh").read_text()


def test_timeout_reaches_the_run_and_makes_no_variation(simulation, monkeypatch):
    run, seen = Job.run, []

    def recording(self, **options):
        seen.append((options.pop("timeout"), options["output"]))
        return run(self, **options)

    monkeypatch.setattr(Job, "run", recording)
    assert "does not apply" in refusal(simulation, "action=assess timeout=5")
    simulation.run("timeout=2m")
    simulation.run()
    assert seen == [("2m", Path("results/study")), (None, Path("results/study"))]


ALIASES = "a0: &a0 [1, 2, 3]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 9))


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (ALIASES, "100,000 values"),
        ("vars: &a {x: *a}", "contains itself"),
        ("vars: " + "[" * 33 + "]" * 33, "32 levels"),
        ("vars: " + "[" * 1000 + "]" * 1000, "32 levels"),
        ("#" * 1_000_001, "1,000,000 bytes"),
    ],
    ids=["aliases", "cycle", "deep", "very deep", "long"],
)
def test_an_oversized_file_is_refused_wherever_it_is_included(project, text, phrase):
    project.write("conf/method/huge.yaml", text)
    for words in ("methods.a=huge", "+method@methods.a=huge"):
        assert re.search(f"conf/method/huge.yaml.*{phrase}", refusal(project, "experiment=study", words))
    project.run("output=out")
    project.experiment(text)
    assert phrase in refusal(project, "experiment=study")
    assert re.search(r"study +\(not valid", project.command().out)


def test_a_file_at_the_limit_of_nesting_is_read(project):
    project.experiment(project.study + "vars: " + "{a: " * 31 + "1" + "}" * 31)
    project.run()
