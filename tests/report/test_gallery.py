import json
import re
import runpy
import shutil
import subprocess
import sys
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


def write_toy(folder, limit, figure):
    def script(results, page):
        means = mean(results.estimate)
        page.claim(f"Above {limit}", greater(means.sel(procedure="loo"), limit))
        page.figure(figure, plot(means, "procedure"), "## A caption, not a heading")

    write_report(study(40).isel(n=0, model=0), folder, script)


def contents(gallery):
    return {path.name: path.read_bytes() for path in gallery.iterdir() if path.is_file()}


def test_naming_experiments_runs_those_alone_and_gives_the_gallery_of_a_full_build(tmp_path, monkeypatch):
    results, configs = tmp_path / "results", tmp_path / "conf" / "experiment"
    gallery, full = results / "gallery", tmp_path / "full"
    for folder in (gallery, full, configs):
        folder.mkdir(parents=True)
    for name in ("changed", "kept", "removed"):
        write_toy(results / name, 9, "old")
    build(results, ["changed", "kept", "removed"], gallery)
    for name in ("added", "changed"):
        write_toy(results / name, 0, "new")
    build(results, ["added", "changed", "kept"], full)

    shutil.rmtree(results / "kept")
    for name in ("added", "changed", "kept"):
        (configs / f"{name}.yaml").touch()
    ran = []

    def run(command, **options):
        ran.append(command[-1])
        return subprocess.CompletedProcess(command, 0)

    main = runpy.run_path(str(GALLERY / "build.py"))["main"]
    monkeypatch.setitem(main.__globals__, "ROOT", tmp_path)
    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr(sys, "argv", ["build.py", "changed", "added"])
    main()
    assert ran == ["experiment=changed", "experiment=added"]
    assert contents(gallery) == contents(full)


def test_keeping_every_experiment_leaves_the_shipped_gallery_as_it_is(tmp_path):
    copy = shutil.copytree(GALLERY, tmp_path / "gallery")
    build(tmp_path, [], copy, keep=json.loads((GALLERY / "verdicts.json").read_bytes()))
    assert contents(copy) == contents(GALLERY)


def test_the_shipped_page_and_its_verdicts_agree():
    page = (GALLERY / "README.md").read_text(encoding="utf-8")
    listed = json.loads((GALLERY / "verdicts.json").read_bytes())
    shown = re.findall(r"\| \*\*(\w+)\*\* \|", page)
    assert shown == [claim["verdict"] for claims in listed.values() for claim in claims]
