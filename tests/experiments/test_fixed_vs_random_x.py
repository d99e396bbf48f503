"""The verdict on Cp follows the method that was run."""

import pytest
from simstudy.experiments.fixed_vs_random_x import report

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.report import Page


@pytest.mark.parametrize(("sigma2", "verdict"), [(None, "supported"), (0.5, "contradicted")])
def test_half_the_penalty_contradicts_that_cp_is_unbiased(sigma2, verdict):
    results = ss.Study(
        dgp=dgps.Linear(n=100, p=20),
        estimators={"ols": estimators.OLS()},
        methods={"cp": methods.Cp(sigma2=sigma2)},
        grid={"dgp": {"n": [100], "p": [20]}},
        keep=["controls"],
        replicates=200,
    ).run(n_jobs=1)
    report(results, page := Page())
    verdicts = {claim.text: claim.content.verdict for claim in page.of("claim")}
    assert verdicts["Cp is unbiased for the expected Err_in"] == verdict
