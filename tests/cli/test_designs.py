from pathlib import Path

import numpy as np
import pandas as pd

import simstudy as ss

FUNCTIONS = """
def generate(rng, n, theta):
    return rng.normal(theta, size=n)

def fit(rng, x, n):
    return {"estimate": x.mean(), "se": n**-0.5, "ends": x[:2]}

def twice(theta):
    return 2 * theta
"""


def test_a_design_in_yaml_runs_in_shards_and_is_exported(project):
    project.write("fits.py", FUNCTIONS)
    project.experiment(
        "function: fits.generate\nanalyses: {'=fit': fits.fit}\nreplicates: 6\ntruth: fits.twice\n"
        "design: [{half: 2, theta: 0.5}, {half: 3, theta: 1}, {half: 9, theta: 1}]\n"
        "derive: {n: 2 * half}\nwhere: n < 10\n"
    )
    for words in ("shards=2 shard=1", "shards=2 shard=0", "report=false", "action=export", "action=export"):
        ran = project.command("experiment=study n_jobs=1", words)
        assert ran.status == 0, ran.err
    results, folder = ss.load("results/study"), Path("results/study")
    assert (results.attrs["computed"], results.truth[:2].values.tolist()) == (0, [1, 2])
    rows, summary = (
        pd.read_csv(folder / name, float_precision="round_trip") for name in ("replicates.csv", "summary.csv")
    )
    np.testing.assert_array_equal(rows.estimate, results.estimate.values.ravel())
    assert (set(rows.procedure), rows.n.unique().tolist()) == ({"'=fit"}, [4, 6, 18])
    bias = summary.query("measure == 'bias'").value
    np.testing.assert_allclose(bias, (results.estimate - results.truth)[:2].mean("replicate").squeeze())
    assert len(pd.read_csv(folder / "replicates_ends.csv")) == 2 * len(rows)
    (folder / "summary.csv").write_text("mine")
    assert "will not overwrite" in project.command("experiment=study action=export").err


def test_a_design_gives_a_dgp_the_settings_that_it_requires(project):
    project.write("cells.csv", "p,fixed_x\n2,TRUE\n3,FALSE\n")
    project.experiment(
        "dgp: {_target_: simstudy.dgps.Linear}\nestimators: {ols: ols}\nreplicates: 3\n"
        "design: cells.csv\nderive: {n: 10 * p}\n"
    )
    ran = project.command("experiment=study n_jobs=1")
    assert ran.status == 0, ran.err
    results = ss.load("results/study")
    assert (results.n.values.tolist(), results.fixed_x.values.tolist()) == ([20, 30], [True, False])
