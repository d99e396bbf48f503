"""Shipped claims get their verdicts from the results, so a broken method overturns them."""

import pandas as pd
import pytest

from simstudy.cli import main

BROKEN = """
from simstudy import methods


class LOO:
    def estimate(self, problem, rng):
        return {"estimate": problem.apparent()}  # forgets to leave the row out


class HoldOut(methods.HoldOut):
    def estimate(self, problem, rng):
        values = super().estimate(problem, rng)
        return values | {"estimate": values["estimate"] - values["se"]}
"""


@pytest.mark.parametrize(
    ("arguments", "breakage", "claim"),
    [
        (
            ["experiment=kfold_bias", "dgp.n=200", "methods.kfold.k=10", "replicates=6000"],
            "methods.loo._target_=broken_methods.LOO",
            "Leave-one-out is nearly unbiased",
        ),
        (
            ["experiment=holdout", "dgp.n=400", "methods.holdout.test_fraction=0.5", "replicates=1000"],
            "methods.holdout._target_=broken_methods.HoldOut",
            "The hold-out estimate is unbiased",
        ),
    ],
    ids=["kfold_bias", "holdout"],
)
def test_a_broken_method_contradicts_a_supported_claim(arguments, breakage, claim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "broken_methods.py").write_text(BROKEN)

    def verdict(*changes):
        assert main([*arguments, *changes, "n_jobs=1", "output=out"]) == 0
        claims = pd.read_csv("out/claims.csv")
        return claims.verdict[claims.claim.str.startswith(claim)].item()

    assert verdict() == "supported"
    assert verdict(breakage) == "contradicted"
