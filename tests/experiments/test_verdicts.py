"""Every shipped experiment runs from its config to its report, and reverses none of the gallery's verdicts.

After changing a claim, rebuild the gallery: python results/gallery/build.py NAME
"""

import json
import re
import runpy
from dataclasses import asdict
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import simstudy as ss
from simstudy.cli import main
from simstudy.engine.work import Status
from simstudy.report import Page
from simstudy.report.writing import INDEX

ROOT = Path(__file__).parents[2]
GALLERY = json.loads((ROOT / "results" / "gallery" / "verdicts.json").read_bytes())
# A few seconds of one core each. The seed is the gallery's, so the outcome does not vary between runs.
REPLICATES = {
    "aic_vs_bic": 150,
    "bias_variance": 80,
    "bootstrap": 150,
    "clustered_cv": 120,
    "comparing_learners": 130,
    "covariance_penalty": 100,
    "cv_ranking": 250,
    "cv_target": 250,
    "dependent_data": 200,
    "fixed_vs_random_x": 120,
    "holdout": 1500,
    "internal_validation": 30,
    "kfold_bias": 1000,
    "loo_variance": 100,
    "nested_cv_coverage": 40,
    "one_se_rule": 200,
    "optimism": 120,
    "order_selection": 60,
    "out_of_bag": 50,
    "selection_bias": 80,
    "shrinkage": 70,
    "subset_choice": 300,
    "survival_validation": 60,
    "t_interval": 1000,
    "tuning_bias": 70,
}
TOO_FEW_REPLICATES = "the interval crosses a limit"


def run(name, folder, *overrides):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main([f"experiment={name}", *overrides, "n_jobs=1", "output=out"]) == 0
    return folder / "out"


@pytest.fixture(scope="module")
def output_of(tmp_path_factory):
    """The output folder of an experiment's first replicates, which are run once."""
    return cache(lambda name: run(name, tmp_path_factory.mktemp(name), f"replicates={REPLICATES[name]}"))


def assert_complete(output):
    results = ss.load(output)
    assert results.attrs["description"]
    assert (results["status"] == Status.OK).any()
    assert not results["status"].isin([Status.FAILED, Status.NOT_RUN]).any()
    assert len(pd.read_csv(output / "claims.csv")) > 0
    assert list((output / "figures").glob("*.pdf"))
    assert (output / "report.html").is_file()


def items_of(results, script):
    """The claims and skipped items as a report's index lists them, without rendering the figures."""
    page = Page()
    with page.section():
        runpy.run_path(str(script))["report"](results, page)
    claims = [{"kind": "claim", "text": item.text} | asdict(item.content) for item in page.of("claim")]
    return claims + [{"kind": "skipped", "text": item.text} for item in page.of("skipped")]


def departures(items, name):
    """How a report differs from the gallery's, beyond claims that its fewer replicates leave open."""
    found = {item["text"]: item for item in items if item["kind"] == "claim"}
    shipped = {each["claim"]: each for each in GALLERY[name]}
    faults = [f"skipped: {item['text']}" for item in items if item["kind"] == "skipped"]
    faults += [f"not in the gallery: {claim}" for claim in found if claim not in shipped]
    faults += [f"not made: {claim}" for claim in shipped if claim not in found]
    for claim, finding in found.items():
        if finding["verdict"] == "inconclusive" and not finding["reason"].startswith(TOO_FEW_REPLICATES):
            faults.append(f"{finding['reason']}: {claim}")
        if claim not in shipped:
            continue
        if {finding["verdict"], shipped[claim]["verdict"]} == {"supported", "contradicted"}:
            faults.append(f"reversed: {claim}")
        if finding["cells"] != shipped[claim]["cells"]:
            faults.append(f"{finding['cells']} cells, not {shipped[claim]['cells']}: {claim}")
    return faults


def test_every_shipped_experiment_is_checked():
    shipped = {path.stem for path in (ROOT / "conf" / "experiment").glob("*.yaml")}
    assert set(REPLICATES) == set(GALLERY) == shipped


def test_the_gallery_leaves_open_only_the_claim_whose_note_says_why():
    claims = [each for experiment in GALLERY.values() for each in experiment]
    assert [each["claim"] for each in claims if each["verdict"] == "inconclusive"] == [
        "For the logistic lasso on 90 rows, nested CV intervals keep their level for Err_T"
    ]


@pytest.mark.parametrize("name", REPLICATES)
def test_the_report_is_complete_and_reverses_no_verdict_of_the_gallery(name, output_of):
    output = output_of(name)
    assert_complete(output)
    items = json.loads((output / INDEX).read_bytes())["items"]
    assert departures(items, name) == []
    decided = [item for item in items if item["kind"] == "claim" and item["verdict"] != "inconclusive"]
    assert decided, "with so few replicates no verdict could be reversed"
    drawn = {f"{name}-{path.name}" for path in (output / "figures").glob("*.png")}
    assert drawn == {path.name for path in (ROOT / "results" / "gallery").glob(f"{name}-*.png")}


@pytest.mark.parametrize("name", REPLICATES)
def test_the_smoke_preset_is_valid(name, tmp_path, capsys):
    run(name, tmp_path, "preset=smoke", "action=status")
    assert re.match(r"0 done, 0 failed, [1-9][\d,]* missing", capsys.readouterr().out)


# A study with its own smoke entry, and a simulation without one.
@pytest.mark.parametrize("name", ["internal_validation", "t_interval"])
def test_the_smoke_preset_runs(name, tmp_path):
    output = run(name, tmp_path, "preset=smoke")
    assert_complete(output)
    assert ss.load(output).sizes["replicate"] <= 8


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("bias = cv / err - 1", "bias = 1 - cv / err", "reversed: With 10 folds or fewer"),
        ('bias.sel(family="LOO")', 'bias.sel(family="LOOO")', "no results for this cell: Leave-one-out"),
        ('model="ols"', 'model="osl"', "skipped: Figure"),
        ("k=[2, 5, 10]", "k=[2, 5]", "8 cells, not 12: With 10 folds or fewer"),
        ("CV overestimates", "CV underestimates", "not in the gallery: With 10 folds or fewer"),
    ],
    ids=["sign", "label", "model", "cells", "wording"],
)
def test_a_mistake_in_a_script_is_seen(right, wrong, fault, output_of, tmp_path):
    source = (ROOT / "experiments" / "kfold_bias.py").read_text(encoding="utf-8")
    assert source.count(right) == 1
    (copy := tmp_path / "kfold_bias.py").write_text(source.replace(right, wrong), encoding="utf-8")
    faults = departures(items_of(ss.load(output_of("kfold_bias")), copy), "kfold_bias")
    assert any(each.startswith(fault) for each in faults), faults
