import json
import re
import runpy
from pathlib import Path

from synthetic_results import study

from simstudy.analysis import greater, mean
from simstudy.report import plot, with_mcse, write_report

GALLERY = Path(__file__).parents[2] / "results" / "gallery"
build = runpy.run_path(str(GALLERY / "build.py"))["build"]


def test_the_gallery_shows_each_claim_and_figure(tmp_path):
    results = study(40).isel(n=0, model=0)
    means = mean(results.estimate)

    def script(results, page):
        page.claim("Large | <b>", greater(means.sel(procedure="loo"), 9))
        page.figure("means", plot(means, "procedure"))

    write_report(results, tmp_path / "toy", script)
    (tmp_path / "gone-old.png").touch()
    build(tmp_path, ["toy"], tmp_path)
    page = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert rf"| Large \| \<b\> | **contradicted** | {with_mcse(means.sel(procedure='loo'))} |" in page
    assert "(toy-means.png)" in page
    assert [path.name for path in tmp_path.glob("*.png")] == ["toy-means.png"]
    assert json.loads((tmp_path / "verdicts.json").read_bytes()) == {
        "toy": [{"claim": "Large | <b>", "verdict": "contradicted", "cells": 1}]
    }


def test_the_gallery_counts_what_a_claim_lost(tmp_path):
    def script(results, page):
        estimate = results.estimate.sel(procedure="loo")
        page.claim("Whole", greater(mean(estimate)))
        page.claim("Holed", greater(mean(estimate.where(estimate.replicate >= 3))))

    write_report(study(40).isel(n=0, model=0), tmp_path / "toy", script)
    build(tmp_path, ["toy"], tmp_path)
    lines = (tmp_path / "README.md").read_text(encoding="utf-8").splitlines()
    whole, holed = (line for line in lines if line.startswith(("| Whole", "| Holed")))
    assert "lost" not in whole
    assert "*3 lost replicates*" in holed


def test_the_shipped_page_and_its_verdicts_agree():
    page = (GALLERY / "README.md").read_text(encoding="utf-8")
    listed = json.loads((GALLERY / "verdicts.json").read_bytes())
    shown = re.findall(r"\| \*\*(\w+)\*\* \|", page)
    assert shown == [claim["verdict"] for claims in listed.values() for claim in claims]
