import os
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import simstudy as ss
from simstudy import limits
from simstudy.datafile import read_columns, read_table
from simstudy.engine.grid import Grid
from simstudy.errors import InputError

GIB = 2**30


def limit_seen(setup="", **variables):
    script = f"{setup}\nfrom simstudy.limits import memory_limit\nprint(memory_limit())"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
    return float(subprocess.check_output([sys.executable, "-c", script], env=environment | variables))


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_MEM_PER_NODE": "1024", "SLURM_CPUS_ON_NODE": "4"},
        {"SLURM_MEM_PER_CPU": "1024"},
        {"SLURM_MEM_PER_CPU": "256", "SLURM_CPUS_ON_NODE": "4"},
        {"SLURM_MEM_PER_GPU": "512", "SLURM_GPUS_ON_NODE": "2", "SLURM_CPUS_ON_NODE": "4"},
    ],
)
def test_slurms_memory_is_seen_however_it_was_given(variables):
    assert limit_seen(**variables) == GIB


def test_slurms_zero_means_the_whole_node():
    assert limit_seen(SLURM_MEM_PER_NODE="0") == limit_seen() > GIB


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_ulimit_is_seen(kind):
    assert limit_seen(f"import resource; resource.setrlimit(resource.{kind}, ({GIB}, {GIB}))") == GIB


@pytest.mark.parametrize(
    "files",
    [
        {"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": "7"},
        {
            "proc/self/cgroup": "0::/slurm/job_1/step_0",
            "sys/fs/cgroup/slurm/job_1/step_0/memory.max": "max",
            "sys/fs/cgroup/slurm/job_1/memory.max": "7",
            "sys/fs/cgroup/slurm/job_2/memory.max": "3",
        },
        {
            "proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/slurm/job_1",
            "sys/fs/cgroup/memory/slurm/job_1/memory.limit_in_bytes": "7",
        },
    ],
)
def test_the_limit_of_a_control_group_or_its_parent_is_seen(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(limits._cgroup_limits(tmp_path)) == [7]


def test_cells_are_counted_before_they_are_made():
    assert len(Grid({"a": range(1000), "b": range(100)}).axes["a"]) == 1000
    with pytest.raises(InputError, match=r"grid=100100: .* limit of 100,000 cells"):
        Grid({"a": range(1001), "b": range(100)})
    with pytest.raises(InputError, match="limit of 100,000 cells"):
        ss.Simulation(lambda rng, n: {}, grid={"n": range(10**12)})


def test_the_axes_of_a_study_are_counted_together():
    grid = {
        "dgp": {"n": range(10, 1010)},
        "estimators": {"knn": {"k": range(1, 101)}},
        "methods": {"cv": {"k": range(2, 30)}},
    }
    with pytest.raises(InputError, match="2,800,000, and the limit"):
        ss.Study(ss.dgps.Linear(9, 1), {"knn": ss.estimators.KNN()}, {"cv": ss.methods.KFold()}, grid)


def test_the_categories_of_a_frame_are_limited():
    frame = pd.DataFrame({"zip": pd.Categorical(range(5001))})
    with pytest.raises(InputError, match="'zip' has 5,001 categories"):
        ss.assess(frame, frame.index / 7)


def test_categories_are_limited_but_groups_are_not(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("zip,x,y\n" + "".join(f"z{row % 5001},{row % 7},{row}\n" for row in range(12000)))
    with pytest.raises(InputError, match=r"t\.csv, column 'zip' has 5,001 categories"):
        read_columns(path, "y")
    assert read_columns(path, "y", groups="zip").groups.nunique() == 5001


def test_indicators_must_fit_in_memory(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 4e9)
    limits.check_levels({"a": 1000, "b": 1500}, rows=100_000)
    with pytest.raises(InputError, match=r"2,080 MB.*'b'"):
        limits.check_levels({"a": 1000, "b": 1600}, rows=100_000)


def test_a_large_file_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 1e12)
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(2 * 10**9)
    with pytest.raises(InputError, match="holds at least 2,000 MB of data, and the limit is 1,000 MB"):
        read_table(tmp_path / "t.csv")


def test_a_compressed_file_counts_as_what_it_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 30e6)
    pd.DataFrame({"x": np.zeros(250_000)}).to_parquet(tmp_path / "t.parquet")
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", " " * 2_000_000)
    for name in ("t.parquet", "t.xlsx"):
        with pytest.raises(InputError, match="holds at least 2 MB of data, and the limit is 1 MB with 30 MB"):
            read_table(tmp_path / name)
