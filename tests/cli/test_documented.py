"""The experiment files that the docs show run as they stand."""

import re

import pytest

import simstudy as ss
from simstudy.engine.work import Status
from simstudy.project import SHIPPED

PAGES = [
    (SHIPPED / "docs" / name).read_text(encoding="utf-8") for name in ("configuration.md", "own-data.md")
]
FILES = [
    text for page in PAGES for text in re.findall(r"^```yaml\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
]


@pytest.mark.parametrize("text", FILES, ids=range(len(FILES)))
def test_an_example_runs(project, text):
    rows = [f"{row},{row % 13},{row % 13 + row % 3 / 2}" for row in range(120)]
    project.write("houses.csv", "\n".join(["id,area,price", *rows]))
    project.experiment(text)
    few_trees = "estimators.forest.n_estimators=1" if "forest" in text else "replicates=2"
    project.run("preset=smoke output=out", few_trees)
    status = ss.load("out")["status"]
    assert (status == Status.OK).any()
    assert not (status == Status.FAILED).any()
