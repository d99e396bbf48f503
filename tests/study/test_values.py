"""Means of whole studies against exact algebra. Each must lie within four Monte Carlo errors."""

import numpy as np
import pytest

import simstudy as ss
from simstudy import dgps, estimators, methods


def assert_mean(values, expected):
    mcse = values.std("replicate", ddof=1) / np.sqrt(values.sizes["replicate"])
    assert (abs(values.mean("replicate") - expected) < 4 * mcse).all(), values.mean("replicate").values


@pytest.fixture(scope="module")
def results():
    chosen = {
        "kfold": methods.KFold(),
        "loo": methods.LOO(),
        "apparent": methods.Apparent(),
        "cp": methods.Cp(),
        "true_cp": methods.Cp("true"),
        "random_x": methods.RandomXCp(),
        "holdout": methods.HoldOut(0.5),
    }
    study = ss.Study(
        dgps.Linear(100, 20),
        {"ols": estimators.OLS()},
        chosen,
        grid={"methods": {"kfold": {"k": [2, 5, 10]}}},
        replicates=5000,
    )
    return study.run(n_jobs=1).sel(model="ols")


@pytest.mark.parametrize(
    ("procedure", "expected"),
    {
        "kfold[k=2]": 1.7486,
        "kfold[k=5]": 1.3616,
        "kfold[k=10]": 1.3085,
        "loo": 1.2725,
        "apparent": 0.79,
        "cp": 1.21,
        "true_cp": 1.21,
        "random_x": 1.01 * 98 / 78,
        "holdout": 1.7486,
    }.items(),
)
def test_means_of_the_estimates(results, procedure, expected):
    assert_mean(results["estimate"].sel(procedure=procedure), expected)


def test_truths(results):
    assert results["Err"] == pytest.approx(1.01 * 98 / 78)
    assert results["Err_mcse"] == 0
    assert (results["Err_T_mcse"] == 0).all()
    assert_mean(results["Err_T"], results["Err"])
    assert_mean(results["Err_in"], 1.21)
    holdout = results.sel(procedure="holdout")
    assert_mean(holdout["estimate"] - holdout["split_error"], 0)


def test_bias_and_variance_add_up():
    models = {"short": estimators.OLS([0]), "knn": estimators.KNN(3)}
    study = ss.Study(
        dgps.Linear(30, 2), models, {}, truths=["Err_T", "bias_variance"], replicates=300, test_size=200
    )
    parts = study.run(n_jobs=1)
    assert_mean(parts["squared_bias"] + parts["variance"] + parts["noise_variance"] - parts["Err_T"], 0)
    assert_mean(parts["squared_bias"].sel(model="short"), 2)


@pytest.mark.parametrize("loss", ["squared", "zero_one", "log"])
def test_efrons_theorem(loss):
    chosen = {"penalty": methods.CovariancePenalty(10, model="true")}
    study = ss.Study(
        dgps.Logistic(40, 3, [1]),
        {"m": estimators.Logistic(1.0)},
        chosen,
        loss=loss,
        truths=["Err_in"],
        replicates=600,
    )
    outcome = study.run(n_jobs=1)
    assert_mean(outcome["estimate"] - outcome["Err_in"], 0)


class Plain:
    """The same law as `Linear(30, 2)`, with nothing but `sample`."""

    n = 30

    def sample(self, rng, n):
        X = rng.standard_normal((n, 2))
        return ss.Data(X, X @ np.sqrt([2, 2]) + rng.standard_normal(n))


def test_a_test_sample_gives_the_truth_with_a_calibrated_error():
    study = ss.Study(Plain(), {"ols": estimators.OLS()}, {}, replicates=400, test_size=500)
    outcome = study.run(n_jobs=1).sel(model="ols")
    exact = []
    for replicate in range(400):
        data = study.data(0, replicate)
        coef = np.linalg.lstsq(np.column_stack([np.ones(30), data.X]), data.y)[0]
        exact.append(1 + np.sum((coef - np.sqrt([0, 2, 2])) ** 2))
    assert_mean((outcome["Err_T"] - exact) ** 2 - outcome["Err_T_mcse"] ** 2, 0)
    assert outcome["Err"] == pytest.approx(outcome["Err_T"].mean().item())
    assert outcome["Err_mcse"] > 0
    assert "Err_in" not in outcome


@pytest.mark.parametrize(
    "method",
    [
        methods.KFold(5),
        methods.LOO(),
        methods.HoldOut(),
        methods.NestedCV(3, 2),
        methods.CorrectedT(),
        methods.ConservativeZ(),
        methods.Bootstrap("loo", 20),
        methods.RollingOrigin(),
        methods.KFold(5, repeats=2),
        methods.BlockedKFold(4),
    ],
    ids=repr,
)
def test_models_that_agree_on_every_row_do_not_differ(method):
    models = {"lda": estimators.LDA(), "twin": estimators.LDA()}
    options = {"loss": "zero_one", "comparisons": {"gap": ["lda", "twin"]}, "truths": [], "replicates": 1}
    results = ss.Study(dgps.GaussianClasses(60, 2), models, {"method": method}, **options).run(n_jobs=1)
    gap = results.sel(model="gap")
    assert [gap[name].item() for name in ("status", "estimate", "p_value")] == [0, 0, 1]
