"""A file that simstudy did not write, or that was edited since, is never overwritten."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
import xarray as xr

import simstudy as ss
from simstudy.errors import InputError

REPORT = ["report.json", "report.html", "claims.csv", "figures/bias.png", "tables/performance.tex"]
RUN = "experiment=study n_jobs=1 output=."
# The default report takes far longer to draw.
SCRIPT = """
from matplotlib.figure import Figure
import simstudy as ss

def report(results, page):
    page.figure("bias", Figure())
    page.table("performance", ss.summarize(results, measures="mean"))
"""


@pytest.fixture
def project(project):
    project.write("experiments/study.py", SCRIPT)
    return project


@pytest.mark.parametrize("name", ["config.yaml", "results.nc", "request.json", *REPORT])
@pytest.mark.parametrize("content", ["mine", '{"files": ["report.html"]}'])
def test_a_file_in_the_way_is_named_and_kept(project, name, content):
    project.write(name, content)
    ran = project.command(RUN)
    assert (ran.status > 0, name in ran.err, Path(name).read_text()) == (True, True, content)
    assert Path("store").exists() == ("/" in name)


@pytest.mark.parametrize("name", ["config.yaml", "tables/performance.tex"])
def test_an_edited_file_is_the_users(project, name):
    assert project.command(RUN).status == project.command(RUN, "seed=1").status == 0
    project.write(name, edited := Path(name).read_text().replace("1", "2"))
    assert name in project.command(RUN, "seed=2").err
    assert Path(name).read_text() == edited
    Path(name).unlink()
    assert project.command(RUN, "seed=2").status == 0


def test_other_files_outlive_runs_and_pruning(project):
    mine = ["figures/mine.png", "store/notes.work", "store/old.damaged", "store/requests/mine.json"]
    for name in mine:
        project.write(name, "mine")
    for words in ("seed=1", "seed=2", "seed=2 action=prune delete=true"):
        project.run("output=.", words)
    assert all(Path(name).read_text() == "mine" for name in mine)


def test_a_sweep_and_an_assessment_keep_the_users_files(project):
    project.write("d.csv", "x,y\n" + "".join(f"{i},{i * 7 % 11 / 2}\n" for i in range(30)))
    for name, words in [
        ("sweep.json", f"-m {RUN} seed=1,2"),
        ("results.nc", "action=assess data.path=d.csv data.target=y output=."),
    ]:
        project.write(name, '{"jobs": 3}')
        assert name in project.command(words).err
        assert Path(name).read_text() == '{"jobs": 3}'


def test_results_that_the_user_has_added_to_are_kept(tmp_path):
    job = ss.Simulation(lambda rng: {"x": rng.random()}, replicates=3)
    job.run(n_jobs=1, output=tmp_path)
    stored = xr.load_dataset(tmp_path / "results.nc")
    stored.assign(double=2 * stored.x).to_netcdf(tmp_path / "results.nc")
    with pytest.raises(InputError, match="will not overwrite"):
        job.run(n_jobs=1, output=tmp_path)


def test_a_folder_whose_files_have_no_checksums_can_be_run_again(project):
    """That is how format 1 wrote config.yaml and the report."""
    project.command(RUN)
    index = json.loads(Path("report.json").read_text())
    project.write("report.json", json.dumps(index | {"files": list(index["files"])}))
    project.write("config.yaml", Path("config.yaml").read_text().partition("\n")[2])
    shutil.rmtree("store")
    os.utime("claims.csv", (later := time.time() + 60, later))
    assert project.command(RUN, "seed=1").status == 2
    Path("claims.csv").unlink()
    assert project.command(RUN, "seed=1").status == 0


def test_a_comment_added_to_the_config_is_kept(project):
    project.command(RUN)
    project.write("config.yaml", Path("config.yaml").read_text() + "# for figure 2\n")
    assert project.command(RUN).status == 2
