"""Changes that no reading of code can see. Most come from the environment variable KNOB."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simstudy as ss
from simstudy.engine.identity import provenance
from simstudy.errors import InputError


@pytest.fixture(autouse=True)
def knob(project, monkeypatch):
    """Sets KNOB. Its `calls()` are the draws of the replicates that ran since it was last asked."""

    def turn(value):
        monkeypatch.setenv("KNOB", str(value))

    turn(1)
    monkeypatch.setattr(sys, "drawn", [], raising=False)
    turn.calls = lambda: [sys.drawn.pop() for _ in range(len(sys.drawn))]
    return turn


def draw(rng, n=1):
    sys.drawn.append(x := rng.random())
    return x


def scaled(rng, x):
    return {"x": x * float(os.environ["KNOB"])}


def steady(rng, x):
    return {"x": x}


def cut(rng, x):
    return {"x": x < float(os.environ["KNOB"])}


def timed(rng, x):
    began = time.perf_counter()
    return scaled(rng, x) | {"seconds": time.perf_counter() - began, "when": time.time()}


def run(*analyses, replicates=100, output="out", grid=None, **options):
    named = {each.__name__: each for each in analyses}
    return ss.simulate(draw, named, grid, replicates, n_jobs=1, output=output, **options)


def test_an_unseen_change_recomputes_its_part_alone_and_undoing_it_brings_the_work_back(knob, same, capsys):
    first = run(scaled, steady)
    knob(2)
    second = run(scaled, steady)
    assert (second.attrs["computed"], second.attrs["reused"]) == (100, 100)
    assert "Recomputing scaled: something outside its code and settings changed" in capsys.readouterr().err
    same(second, run(scaled, steady, output=None))
    Path("out/results.nc").unlink()
    same(ss.load("out"), second)
    assert run(scaled, steady).attrs["computed"] == 0
    knob(1)
    same(again := run(scaled, steady), first)
    assert again.attrs["computed"] == 0


def from_database():
    with sqlite3.connect("values" + os.extsep + "db") as database:
        return database.execute("select value from setting").fetchone()[0]


def to_database(value):
    with sqlite3.connect("values.db") as database:
        database.executescript(
            f"drop table if exists setting; create table setting as select {value} as value"
        )


def relink(value):
    Path(f"v{value}").mkdir()
    Path(f"v{value}/value").write_text(str(value))
    Path("latest").unlink(missing_ok=True)
    Path("latest").symlink_to(f"v{value}")


UNSEEN = {
    "a file with a computed name": (
        lambda value, _: Path("part-1.txt").write_text(str(value)),
        lambda: float(Path(f"part-{len('a')}.txt").read_text()),
    ),
    "a file added to a folder": (
        lambda value, _: os.makedirs(f"inputs/{value}"),
        lambda: max(map(int, os.listdir("inputs"))),
    ),
    "a row of a database": (lambda value, _: to_database(value), from_database),
    "a link to another folder": (
        lambda value, _: relink(value),
        lambda: int(next(Path("latest").iterdir()).read_text()),
    ),
    "a shell script": (
        lambda value, _: Path("value.sh").write_text(f"echo {value}"),
        lambda: int(subprocess.check_output("sh value.sh", shell=True)),
    ),
    "a library's function": (
        lambda value, patch: patch.setattr(np, "cbrt", lambda _: value),
        lambda: np.cbrt(1),
    ),
    "a library's option": (
        lambda value, patch: patch.setattr(__import__("decimal").getcontext(), "prec", value),
        lambda: len(str(__import__("decimal").Decimal(1) / 3)) - 2,
    ),
    "the command line": (
        lambda value, patch: patch.setattr(sys, "argv", [str(value)]),
        lambda: int(sys.argv[0]),
    ),
    "a file's time": (
        lambda value, _: (Path("stamp").touch(), os.utime("stamp", (value, value))),
        lambda: os.path.getmtime("stamp"),
    ),
    "a name added to the builtins": (
        lambda value, patch: patch.setattr("builtins.SETTING", value, raising=False),
        lambda: SETTING,  # noqa: F821
    ),
}


@pytest.mark.parametrize("name", UNSEEN)
def test_any_unseen_change_is_noticed(monkeypatch, name):
    change, read = UNSEEN[name]
    job = ss.Simulation(lambda rng: {"x": read()}, replicates=3)
    for value in (3, 7):
        change(value, monkeypatch)
        assert job.status("out").missing == (3 if value == 3 else 0)
        assert job.run(n_jobs=1, output="out").x.values.tolist() == [value] * 3


@pytest.mark.parametrize(("replicates", "most"), [(10, 1), (100, 2), (500, 10), (5000, 100)])
def test_the_check_keeps_to_its_budget_and_is_not_counted(knob, replicates, most):
    for count in (replicates // 2, replicates):
        run(steady, replicates=count)
    knob.calls()
    assert run(steady, replicates=replicates).attrs["computed"] == 0
    assert 1 <= len(knob.calls()) <= most


def test_each_run_checks_other_replicates_and_reading_computes_nothing(knob):
    job = ss.Simulation(draw, {"steady": steady}, replicates=5000)
    job.run(n_jobs=1, output="out")
    knob.calls()
    job.status("out"), job.prune("out"), ss.load("out"), list(ss.load_cells("out"))
    assert not knob.calls()
    for _ in range(5):
        job.run(n_jobs=1, output="out")
    assert len(set(knob.calls())) > 40


def test_a_timing_is_named_and_left_out_but_hides_no_change(knob, capsys):
    run(timed, replicates=500)
    knob.calls()
    assert run(timed, replicates=500).attrs["computed"] == 0
    assert len(knob.calls()) <= 10
    assert "for timed: seconds" in capsys.readouterr().err
    knob(2)
    assert run(timed, replicates=500).attrs["computed"] == 500


@pytest.mark.parametrize(("factor", "computed"), [(1 + 1e-12, 0), (1 + 1e-6, 100)])
def test_rounding_is_no_change(knob, factor, computed):
    run(scaled)
    knob(factor)
    assert run(scaled).attrs["computed"] == computed


@pytest.mark.parametrize(("replicates", "shards", "odd"), [(20, 2, 0), (20, 2, 1), (400, 8, 3)])
def test_collecting_recomputes_the_shard_that_disagrees(knob, same, replicates, shards, odd):
    shares = []
    for shard in range(shards):
        knob(2 if shard == odd else 1)
        shares.append(run(scaled, replicates=replicates, shards=shards, shard=shard).attrs["computed"])
        assert len(knob.calls()) == shares[-1]
    knob(1)
    collected = run(scaled, replicates=replicates)
    assert collected.attrs["computed"] == shares[odd]
    same(collected, run(scaled, replicates=replicates, output=None))


def test_shards_that_each_supersede_their_share_add_up_and_are_never_mixed_with_the_old(knob, same):
    run(scaled)
    knob(2)
    run(scaled, shards=3, shard=0)
    whole, partial = run(scaled, output=None), ss.load("out")
    assert 0 < partial.x.count() < 100
    np.testing.assert_array_equal(partial.x, whole.x.where(partial.status == 0))
    run(scaled, shards=3, shard=1), run(scaled, shards=3, shard=2)
    same(collected := run(scaled), whole)
    assert collected.attrs["computed"] == 0


def test_a_change_to_most_replicates_is_sought_in_every_cell(knob, same):
    """One replicate of each cell is checked first, and a tenth of the cells would pass on that alone."""
    grid = {"n": list(range(30))}
    run(cut, replicates=12, grid=grid)
    knob(0.1)
    same(run(cut, replicates=12, grid=grid), run(cut, replicates=12, grid=grid, output=None))


def test_a_lone_mismatch_from_another_cpu_is_a_tie_and_more_are_a_change(knob, monkeypatch):
    values = np.sort(run(steady, replicates=40, output=None).x.values.ravel())
    for below, computed in ((1, 0), (20, 40)):
        knob(0)
        run(cut, replicates=40, output=f"out{below}")
        with monkeypatch.context() as patch:
            patch.setattr(provenance, "_cpu", lambda: "another")
            patch.setattr("simstudy.engine.run.checking._BUDGET", 1)
            patch.setattr("simstudy.engine.run.checking._ENOUGH", 40)
            knob(values[below])
            assert run(cut, replicates=40, output=f"out{below}").attrs["computed"] == computed


def test_results_record_every_set_of_versions_and_a_notice_names_the_upgrade(knob, monkeypatch, capsys):
    old = np.__version__
    run(scaled, replicates=50)
    monkeypatch.setattr(np, "__version__", "9.9")
    extended = run(scaled)
    assert extended.attrs["reused"] == 50
    assert [each["numpy"] for each in json.loads(extended.attrs["environments"])] == [old, "9.9"]
    assert json.loads(ss.load("out").attrs["versions"])["numpy"] == f"{old}, 9.9"
    monkeypatch.setattr(np, "__version__", "10.0")
    knob(2)
    assert json.loads(run(scaled).attrs["versions"])["numpy"] == "10.0"
    assert "numpy changed from" in capsys.readouterr().err


def test_work_that_cannot_be_checked_is_neither_used_nor_lost(monkeypatch):
    job = ss.Simulation(lambda rng: {"x": os.path.getsize(os.environ["KNOB"])}, replicates=30)
    Path("1").touch()
    job.run(n_jobs=1, output="out")
    Path("1").unlink()
    with pytest.raises(InputError, match=r"cannot be checked.*\n.*FileNotFoundError"):
        job.run(n_jobs=1, output="out")
    Path("1").touch()
    assert job.run(n_jobs=1, output="out").attrs["computed"] == 0


def test_pruning_deletes_superseded_work_unless_a_folder_shows_it(knob):
    for value, output in ((1, "a"), (2, "b"), (3, "b")):
        knob(value)
        run(scaled, output=output, store="store")
    ss.Simulation(draw, {"scaled": scaled}, replicates=100).prune("b", "store", delete=True)
    for value, computed in ((3, 0), (1, 0), (2, 100)):
        knob(value)
        assert run(scaled, output="b", store="store").attrs["computed"] == computed


def test_a_file_whose_path_is_joined_in_the_code_is_watched(capsys):
    file = (here := Path.cwd()) / "data" / "cap.txt"
    file.parent.mkdir()
    job = ss.Simulation(lambda rng: {"x": len((here / "data" / "cap.txt").read_text())}, replicates=5)
    for content in "ab":
        file.write_text(content)
        assert job.run(n_jobs=1, output="out").attrs["computed"] == 5
    assert "cap.txt changed" in capsys.readouterr().err


def test_a_table_on_an_axis_is_labelled_without_its_rows():
    tables = [pd.DataFrame({"patient": [name]}) for name in ("Smith", "Jones")]
    results = ss.simulate(
        lambda rng, table: {"x": len(table)}, grid={"table": tables}, replicates=1, output="out"
    )
    assert len(set(results["table"].values)) == 2
    assert not any(b"Smith" in file.read_bytes() for file in Path("out").rglob("*.*"))


def logging(rng, log="log.txt"):
    with open(log, "a") as file:
        file.write("a line\n")
    return {"x": rng.random()}


def test_a_log_file_is_no_input():
    job = ss.Simulation(logging, replicates=30)
    Path("log.txt").write_text("begun")
    for shard in range(3):
        job.run(n_jobs=1, output="out", shards=3, shard=shard)
    assert [job.run(n_jobs=1, output="out").attrs["computed"] for _ in range(2)] == [0, 0]


def test_a_file_edited_during_the_run_leaves_no_mixed_work(knob):
    def reading(rng, path="input.txt"):
        sys.drawn.append(None)
        if len(sys.drawn) == 10:
            Path(path).write_text("7")
        return {"x": int(Path(path).read_text())}

    Path("input.txt").write_text("3")
    job = ss.Simulation(reading, replicates=30)
    with pytest.raises(InputError, match=r"input\.txt changed during the run"):
        job.run(n_jobs=1, output="out")
    assert (ss.load("out").status == 3).all()
    assert (job.run(n_jobs=1, output="out").x == 7).all()


def test_one_corrected_cell_of_a_file_is_seen_by_the_same_study():
    def write(last):
        Path("d.csv").write_text("x,y\n" + "".join(f"{i},{i % 7 / 2}\n" for i in range(60)) + f"9,{last}\n")

    def study():
        models = {"ols": ss.estimators.OLS()}, {"loo": ss.methods.LOO()}
        return ss.Study(ss.dgps.Population("d.csv", "y", 5), *models, replicates=5)

    write(1)
    (held := study()).run(n_jobs=1, output="out")
    write(500)
    again = held.run(n_jobs=1, output="out")
    assert again.attrs["reused"] == 0
    np.testing.assert_array_equal(again.Err_T, study().run(n_jobs=1).Err_T)
    assert study().run(n_jobs=1, output="out").attrs["computed"] == 0
