from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
        pd.read_csv(folder / name, engine="pyarrow") for name in ("replicates.csv", "summary.csv")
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


STUDY = """
dgp: {_target_: simstudy.dgps.Linear, snr: 3}
estimators: {ols: ols}
replicates: 3
design: [{n: 30, snr: 1}, {n: 60}]
derive: {p: snr + 1}
presets: {small: {dgp.n: 10}}
"""


@pytest.mark.parametrize(
    ("config", "words", "message"),
    [
        (STUDY, "dgp.n=50", "dgp.n=50: is a column of the design"),
        (STUDY, "-m dgp.n=40,50", "dgp.n=40: is a column of the design"),
        (STUDY, "preset=small", "dgp.n=10: is a column of the design"),
        (STUDY, "dgp.p=2", "derive.p=null"),
        (STUDY.replace("n: 60", "snr: 2"), "", "dgp.n=None: must be given"),
        ("function: fits.generate\ndesign: [{n: 3, theta: 1}]", "function.n=50", "is a column of the design"),
    ],
)
def test_an_override_that_the_design_would_replace_is_refused(project, config, words, message):
    project.write("fits.py", FUNCTIONS)
    project.experiment(config)
    assert message in project.command("experiment=study", words).err


def test_a_derived_setting_reads_the_dgps_own_and_can_be_removed(project):
    project.experiment(STUDY)
    project.run()
    assert ss.load("results/study").p.values.tolist() == [2, 4]
    project.run("derive.p=null dgp.p=5 output=fixed")
    assert ss.analysis.setting(ss.load("fixed"), "dgp.p") == 5
