"""From files and words to a config and its folders, without running anything."""

import math
from pathlib import Path

import pytest

from simstudy.cli import command, jobs, usage

SCENARIOS = """\
scenarios:
  plain: {}
  noisy: {dgp.sigma: 3}
  other:
    dgp: {_target_: simstudy.dgps.Linear, n: 30, p: 2}
    methods: {loo: null}
"""


def resolve(words="", experiment="study"):
    [only] = command.resolve(usage.parse([f"experiment={experiment}", *words.split()]))
    return only


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text,
        lambda text: "# My study\n" + text,
        lambda text: text.partition("\n")[2],
        lambda text: "---\n" + text.replace("\n", "\r\n"),
    ],
)
def test_the_header_does_not_matter(project, edit):
    expected = resolve().config
    project.experiment(edit(project.study))
    assert resolve().config == expected
    assert expected["replicates"] == 6


def test_numbers_that_yaml_takes_for_text(project):
    project.experiment(project.study.replace("p: 3", "p: 3, rho: -.5, snr: inf"))
    assert resolve().config["dgp"].items() >= {"rho": -0.5, "snr": math.inf}.items()
    assert jobs.job_of(resolve("replicates=1e3 dgp.snr=1")).replicates == 1000


def test_the_users_files_hide_shipped_ones(project):
    project.write("conf/method/kfold.yaml", "{_target_: simstudy.methods.KFold, k: 3, repeats: 2}")
    shipped = resolve(experiment="kfold_bias")
    assert shipped.config["methods"]["kfold"]["repeats"] == 2
    project.write("conf/experiment/kfold_bias.yaml", project.study)
    assert resolve(experiment="kfold_bias").config == resolve().config


def test_a_projects_config_changes_only_the_defaults_that_it_names(project):
    project.write("conf/config.yaml", "n_jobs: 3\nreplicates: 9\n")
    asked = resolve()
    assert (asked.options["n_jobs"], asked.options["action"], asked.config["replicates"]) == (3, "run", 6)


def test_overriding_a_swept_setting_narrows_its_axis(project):
    assert resolve("dgp.n=25").config["grid"] == {"dgp": {"n": [25]}}
    assert resolve("dgp.n=[25,35]").config["grid"] == {"dgp": {"n": [25, 35]}}
    assert resolve("dgp={_target_:simstudy.dgps.Hypercube,n:25}").config["grid"] == {"dgp": {"n": [25]}}
    assert resolve("grid.dgp.n=25").config["grid"] == {"dgp": {"n": [25]}}
    assert resolve("grid.dgp.n=null dgp.n=25").config["grid"] == {"dgp": {}}


def test_an_override_reaches_every_scenario(project):
    project.experiment(project.study + SCENARIOS)
    asked = resolve("dgp.sigma=2 methods.loo=apparent")
    scenarios = asked.config["scenarios"]
    assert [tree["dgp"]["sigma"] for tree in (asked.config, scenarios["noisy"], scenarios["other"])] == [
        2
    ] * 3
    assert scenarios["other"]["methods"] == {"loo": None}
    assert ["'noisy'" in note for note in asked.notes] == [True]
    assert (
        resolve("scenarios.noisy.dgp.sigma=5 dgp.sigma=2").config["scenarios"]["noisy"]["dgp"]["sigma"] == 5
    )


def test_entries_are_added_by_name_and_removed_with_their_axes(project):
    project.experiment(project.study + "  methods: {kfold: {k: [2, 5]}}\n")
    config = resolve("methods.cv.k=3 methods.cv=kfold ~methods.kfold methods.loo=null").config
    assert config["methods"] == {"cv": {"_target_": "simstudy.methods.KFold", "k": 3}}
    assert config["grid"]["methods"] == {}


def test_presets_lie_between_the_file_and_the_command_line(project):
    presets = "presets:\n  smoke: {dgp: {n: 15, snr: 1}}\n  paper: {replicates: 9000, methods.kfold.k: 2}\n"
    project.experiment(project.study.replace("replicates: 6", "replicates: 500") + presets)
    smoke = resolve("dgp.snr=9 preset=smoke").config
    assert (smoke["replicates"], smoke["grid"]["dgp"]["n"], smoke["dgp"]["snr"]) == (8, [15], 9)
    assert resolve("preset=smoke replicates=50").config["replicates"] == 50
    paper = resolve("preset=paper").config
    assert (paper["replicates"], paper["methods"]["kfold"]["k"]) == (9000, 2)


def test_references_follow_overrides(project):
    project.experiment(project.study.replace("p: 3", "p: '${vars.p}', active: '${dgp.p}'") + "vars: {p: 3}\n")
    assert resolve("vars.p=7").config["dgp"]["active"] == 7


def test_variations_get_safe_folders_of_their_own_and_share_the_store(project):
    variations = ["seed=1", "seed=2", "dgp.noise=T", "dgp.noise=t", "dgp.noise=../../a", "dgp.noise=a/b"]
    variations += ["dgp.noise=a_b", "dgp.noise='1'", "dgp.noise=1", f"dgp.noise={'x' * 300}", "preset=smoke"]
    requests = [resolve(words) for words in variations]
    assert len({each.folder.name.lower() for each in requests}) == len(variations)
    assert {each.folder.parent for each in requests} == {Path("results/study")}
    assert {each.store for each in requests} == {Path("results/study/store")}
    assert max(len(each.folder.name) for each in requests) < 100
    assert resolve("seed=1 dgp.snr=2").folder == resolve("+dgp.snr=2.0 seed=1").folder
    assert resolve("n_jobs=2 shards=3 shard=1 action=status report=false").folder == Path("results/study")
    assert (resolve("output=out seed=1").folder, resolve("output=out").store) == (
        Path("out"),
        Path("out/store"),
    )


def test_a_copy_that_keeps_the_name_does_not_overwrite_the_original(project):
    project.experiment(project.study + "name: kfold_bias\n")
    assert resolve().folder == Path("results/kfold_bias/experiment=study")


def test_nested_targets_pipelines_and_functions_are_built(project):
    project.write("own.py", "def huber(y, prediction, delta):\n    return delta * abs(y - prediction)\n")
    project.experiment(
        project.study.replace(
            "methods:\n",
            """\
  tuned:
    _target_: simstudy.estimators.Tuned
    estimator: {_target_: simstudy.estimators.Ridge, alpha: [1, 10]}
    by: {_target_: simstudy.methods.KFold, k: 3}
  pipe:
    _target_: sklearn.pipeline.make_pipeline
    _args_:
      - {_target_: sklearn.preprocessing.StandardScaler}
      - {_target_: sklearn.linear_model.Ridge}
loss: {_target_: own.huber, delta: 2}
methods:
""",
        )
    )
    words = "estimators.tuned.by.k=4 estimators.pipe.ridge__alpha=7 estimators.pipe._args_.0.with_std=false"
    built = jobs.built(resolve(words).config)
    pipe = built["estimators"]["pipe"]
    assert (built["estimators"]["tuned"].by.k, pipe[0].with_std, pipe[1].alpha) == (4, False, 7)
    assert built["loss"](3, 1) == 4
    assert jobs.built(resolve("loss=[squared,own.huber]").config)["loss"][1].__name__ == "huber"
