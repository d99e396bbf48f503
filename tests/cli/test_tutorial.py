"""The tutorial's files and commands, in its order and with few replicates, make the files that it names."""

import re
import subprocess
import sys
from pathlib import Path

from simstudy.project import SHIPPED

PAGE = (SHIPPED / "docs" / "tutorial.md").read_text(encoding="utf-8")
STEP = re.compile(r"(?:In `([^`]+)`:\n\n)?^```(py|yaml|bash)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_tutorial_runs(project):
    rows = [f"{row % 17},{row % 13},{row % 13 + row % 3 / 2}" for row in range(300)]
    project.write("houses.csv", "\n".join(["age,area,price", *rows]))
    for name, language, text in STEP.findall(PAGE):
        if text.startswith("python morris.py"):
            subprocess.run([sys.executable, "morris.py"], check=True, capture_output=True)
        elif language == "bash":
            small = "pilot=4" if "action=plan" in text else ""
            ran = project.command(text.removeprefix("python -m simstudy"), "n_jobs=1", small)
            assert ran.status == 0, ran.err
            assert "skipped" not in ran.out
        else:
            project.write(name, re.sub(r"(replicates|n_estimators)(: |=)\d+", r"\1\g<2>3", text))
    named = re.findall(r"results/[\w/]+\.\w+", PAGE)
    assert named
    assert [name for name in named if not Path(name).is_file()] == []
    assert r"\multicolumn{3}{c}{$\gamma$ = 1.5}" in Path("morris.tex").read_text(encoding="utf-8")
    assert "Ratio" in Path("results/houses/tables/rmse.tex").read_text(encoding="utf-8")
