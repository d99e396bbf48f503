"""Time the command line and the large cases, each in a process of its own.

python benchmarks/scale.py [CASE ...]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.datafile import read_columns

OLS = {"ols": estimators.OLS()}
CV = {"cv10": methods.KFold(10), "loo": methods.LOO()}


def wall(action: Callable[[], Any]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def command(*arguments: str, **variables: str) -> float:
    line, environment = [sys.executable, "-m", "simstudy", *arguments], os.environ | variables
    return wall(lambda: subprocess.run(line, check=True, capture_output=True, env=environment))


def main_job(folder: Path) -> None:
    cache = {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    for label, output in (("first use", "a"), ("warm", "b"), ("all reused", "b")):
        seconds = command("experiment=kfold_bias", f"output={folder / output}", **cache)
        print(f"kfold_bias, {label}: {seconds:.1f} s")
    print(f"--help: {command('--help'):.2f} s")


def write_table(file: Path, rows: int) -> Path:
    table = np.random.default_rng(0).standard_normal((rows, 21))
    np.savetxt(file, table, "%.6f", ",", header=",".join("yabcdefghijklmnopqrst"), comments="")
    return file


def default_assess(folder: Path) -> None:
    data = "action=assess", f"data.path={write_table(folder / 'data.csv', 1000)}", "data.target=y"
    for label, output in (("first use", "a"), ("warm", "b")):
        seconds = command(*data, f"output={folder / output}", NUMBA_CACHE_DIR=str(folder / "compiled"))
        print(f"action=assess, {label}: {seconds:.1f} s")


def large_file(folder: Path) -> None:
    file = write_table(folder / "data.csv", 500_000)
    seconds = wall(lambda: read_columns(file, "y"))
    print(f"reading {file.stat().st_size / 1e6:.0f} MB of CSV: {seconds:.1f} s, {peak_gigabytes():.2f} GB")


def workers(folder: Path) -> None:
    def study(replicates: int) -> ss.Study:
        return ss.Study(
            dgps.Linear(100, 20), OLS, {"nested": methods.NestedCV(10, 50)}, replicates=replicates
        )

    study(2).run(1, progress=False)
    count = int(30 * 500 / wall(lambda: study(500).run(1, progress=False)))
    one, two = (wall(lambda: study(count).run(n, folder / str(n), progress=False)) for n in (1, 2))  # noqa: B023
    print(f"1 worker {one:.1f} s, 2 workers {two:.1f} s: {one / two:.2f}x")


def million_rows(folder: Path) -> None:
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((1_000_000, 20)), rng.standard_normal(1_000_000)
    ss.assess(X[:500], y[:500], OLS, CV)
    first = wall(lambda: ss.assess(X, y, OLS, CV))
    print(f"assess, a million rows: {first:.2f} s, {peak_gigabytes():.2f} GB")

    def best(n: int) -> float:
        return min(wall(lambda: ss.assess(X[:n], y[:n], OLS, CV)) for _ in range(5))

    print(f"10 times the rows: {best(1_000_000) / best(100_000):.1f}x")


def growth(folder: Path) -> None:
    def timed(cells: int, replicates: int) -> float:
        output, grid = folder / f"{cells}-{replicates}", {"dgp": {"snr": np.arange(1.0, cells + 1)}}
        return wall(
            lambda: ss.Study(dgps.Linear(60, 5), OLS, CV, grid, replicates=replicates).run(
                1, output, progress=False
            )
        )

    timed(1, 10)
    print(f"10 times the replicates: {timed(1, 200_000) / timed(1, 20_000):.1f}x")
    few, many, output = timed(100, 100), timed(1000, 100), folder / "1000-100"
    print(f"10 times the cells: {many / few:.1f}x; 1,000 cells of 100 replicates in {many:.1f} s")
    results = ss.load(output)
    for name, action in {
        "resume": lambda: timed(1000, 100),
        "load": lambda: ss.load(output),
        "summarize": lambda: ss.summarize(results),
        "default report": lambda: ss.report.write_report(results, output),
    }.items():
        print(f"  {name}: {wall(action):.2f} s")


def covered(rng: np.random.Generator) -> dict[str, Any]:
    x = rng.exponential(size=30)
    return {"covered": abs(x.mean() - 1) < 2.045 * x.std(ddof=1) / np.sqrt(30)}


def ten_million(folder: Path) -> None:
    ss.simulate(covered, replicates=10, n_jobs=1, output=folder / "small")
    before, began = peak_gigabytes(), time.perf_counter()
    results = ss.simulate(covered, replicates=10_000_000, output=folder / "large")
    files = sum(path.is_file() for path in (folder / "large").rglob("*"))
    print(f"10 million replicates: {time.perf_counter() - began:.0f} s, {files} files")
    print(f"  peak {peak_gigabytes():.2f} GB, {before:.2f} GB before; result {results.nbytes / 1e9:.2f} GB")


CASES = {
    case.__name__: case
    for case in (main_job, default_assess, large_file, workers, million_rows, growth, ten_million)
}

if __name__ == "__main__":
    if len(sys.argv) == 2:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[sys.argv[1]](Path(scratch))
    else:
        for case in sys.argv[1:] or CASES:
            subprocess.run([sys.executable, __file__, case], check=True)
