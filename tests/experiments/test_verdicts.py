"""The first replicates of every shipped experiment reverse none of the gallery's verdicts.

After changing a claim, rebuild the gallery: python results/gallery/build.py NAME
"""

import json
import runpy
from pathlib import Path

import pytest

import simstudy as ss
from simstudy.cli import main
from simstudy.report import Page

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
    "selection_bias": 80,
    "subset_choice": 300,
    "t_interval": 1000,
    "tuning_bias": 70,
}
TOO_FEW_REPLICATES = "the interval crosses a limit"


def run(name, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        words = [f"experiment={name}", f"replicates={REPLICATES[name]}", "n_jobs=1", "report=false"]
        assert main([*words, "output=out"]) == 0
    return ss.load(folder / "out")


def page_of(results, script):
    page = Page()
    with page.section():
        runpy.run_path(str(script))["report"](results, page)
    return page


def departures(page, name):
    """How the page differs from the gallery's, beyond claims that its fewer replicates leave open."""
    found = {item.text: item.content for item in page.of("claim")}
    shipped = {each["claim"]: each for each in GALLERY[name]}
    faults = [f"skipped: {item.text}" for item in page.of("skipped")]
    faults += [f"not in the gallery: {claim}" for claim in found if claim not in shipped]
    faults += [f"not made: {claim}" for claim in shipped if claim not in found]
    for claim, finding in found.items():
        if finding.verdict == "inconclusive" and not finding.reason.startswith(TOO_FEW_REPLICATES):
            faults.append(f"{finding.reason}: {claim}")
        if claim not in shipped:
            continue
        if {finding.verdict, shipped[claim]["verdict"]} == {"supported", "contradicted"}:
            faults.append(f"reversed: {claim}")
        if finding.cells != shipped[claim]["cells"]:
            faults.append(f"{finding.cells} cells, not {shipped[claim]['cells']}: {claim}")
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
def test_no_verdict_is_the_reverse_of_the_gallerys(name, tmp_path):
    page = page_of(run(name, tmp_path), ROOT / "experiments" / f"{name}.py")
    assert departures(page, name) == []
    decided = [item for item in page.of("claim") if item.content.verdict != "inconclusive"]
    assert decided, "with so few replicates no verdict could be reversed"


@pytest.fixture(scope="module")
def kfold_bias(tmp_path_factory):
    return run("kfold_bias", tmp_path_factory.mktemp("kfold_bias"))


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
def test_a_mistake_in_a_script_is_seen(right, wrong, fault, kfold_bias, tmp_path):
    source = (ROOT / "experiments" / "kfold_bias.py").read_text(encoding="utf-8")
    assert source.count(right) == 1
    (copy := tmp_path / "kfold_bias.py").write_text(source.replace(right, wrong), encoding="utf-8")
    faults = departures(page_of(kfold_bias, copy), "kfold_bias")
    assert any(each.startswith(fault) for each in faults), faults
