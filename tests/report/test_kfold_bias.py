from pathlib import Path

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.report import write_report

SCRIPT = Path(__file__).parents[2] / "experiments" / "kfold_bias.py"
NEARLY_UNBIASED = "Leave-one-out is nearly unbiased for Err(n)"


def test_the_claim_holds_and_fails_for_a_leaking_method(tmp_path):
    """K = 3 does not divide n, and p and sigma are not the shipped ones."""
    results = ss.Study(
        dgp=dgps.Linear(n=100, p=10, sigma=2),
        estimators={"ols": estimators.OLS()},
        keep=["controls"],
        methods={"kfold": methods.KFold(k=3), "loo": methods.LOO(), "leak": methods.Apparent()},
        grid={"dgp": {"n": [100]}},
        replicates=2000,
    ).run(n_jobs=1)
    first, *_ = write_report(results, tmp_path, SCRIPT).claims.values()
    assert first.verdict == "supported"

    results["estimate"].loc[{"procedure": "kfold"}] = results["estimate"].sel(procedure="leak", drop=True)
    first, *_ = write_report(results, tmp_path, SCRIPT).claims.values()
    assert (first.verdict, first.where) == ("contradicted", "n=100, procedure=kfold")


def test_twenty_folds_do_not_pass_for_nearly_unbiased(tmp_path):
    results = ss.Study(
        dgp=dgps.Linear(n=100, p=20),
        estimators={"ols": estimators.OLS()},
        keep=["controls"],
        methods={"kfold": methods.KFold(k=20), "loo": methods.LOO()},
        grid={"dgp": {"n": [80, 100, 140, 200]}},
        truths=["Err_T"],
        replicates=4000,
    ).run(n_jobs=1)

    def verdict():
        return write_report(results, tmp_path, SCRIPT).claims[NEARLY_UNBIASED].verdict

    assert verdict() == "supported"
    results["estimate"].loc[{"procedure": "loo"}] = results["estimate"].sel(procedure="kfold", drop=True)
    assert verdict() != "supported"
