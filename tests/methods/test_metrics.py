import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold as SklearnKFold

import simstudy as ss
from simstudy import dgps, estimators, methods, testing
from simstudy.losses import metrics


@pytest.mark.parametrize("seed", range(5))
def test_auc_matches_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(60) < 0.3) * 1.0
    score = np.round(y + rng.standard_normal(60), seed % 2)
    assert metrics.auc(y, score) == pytest.approx(roc_auc_score(y, score), abs=1e-14)
    assert np.isnan(metrics.auc(y * 0, score))


def test_calibration_solves_the_likelihood_equations():
    rng = np.random.default_rng(0)
    logit = 3 * rng.standard_normal(300) + 4
    y = (rng.random(300) < 1 / (1 + np.exp(2 - logit / 3))) * 1.0
    probability = 1 / (1 + np.exp(-logit))
    slope = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky").fit(logit[:, None], y).coef_[0, 0]
    assert metrics.calibration_slope(y, probability) == pytest.approx(slope, rel=1e-7)
    shifted = logit + metrics.calibration_intercept(y, probability)
    assert np.mean(1 / (1 + np.exp(-shifted))) == pytest.approx(y.mean(), rel=1e-9)
    assert np.isnan(metrics.calibration_slope((logit > 4) * 1.0, probability))


def test_an_intercept_only_model_has_an_auc_of_one_half_or_none():
    every = {kind.__name__: kind() for kind in testing.discover()["method"] if kind is not methods.Splits}
    every |= {kind: methods.Bootstrap(kind, 30) for kind in ("naive", "optimism", "loo", ".632")}
    every |= {"Splits": methods.Splits(SklearnKFold(10)), "burman": methods.KFold(corrected=True)}
    models = {
        "logistic": estimators.Logistic(columns=[]),
        "ols": estimators.OLS([]),
        "majority": estimators.Majority(),
        "dummy": DummyClassifier(),
    }
    results = ss.Study(
        dgps.Logistic(100, 2, [1], prevalence=0.05), models, every, loss="auc", replicates=2
    ).run(1)
    done = (results["status"] == 0) & results["chosen"].isnull()
    assert set(np.unique(results["status"])) == {0, 2}
    np.testing.assert_allclose(results["estimate"].values[done], 0.5, atol=1e-12)
    assert abs(results["pick_estimate"] - 0.5).max() < 1e-12
    assert done.sel(procedure=["KFold", "optimism", "Apparent"]).all()
    assert not done.sel(procedure=["LOO", "NestedCV", "Bootstrap"]).any()
    assert (results["undefined_splits"].sel(procedure="KFold") > 0).all()
    assert (results["Err_T"] == 0.5).all()


def test_pooling_is_there_when_asked_for():
    y = np.arange(40) < 4
    pooled = {"loo": methods.LOO(aggregate="pooled")}
    assert ss.assess(np.zeros(40), y, {"m": estimators.Majority()}, pooled, "auc")["estimate"] == 0


def test_a_function_of_a_whole_sample_is_pointed_to_metric():
    with pytest.raises(ValueError, match="Metric"):
        ss.Study(dgps.Linear(20, 1), {"ols": estimators.OLS()}, {"loo": methods.LOO()}, loss=roc_auc_score)


def test_a_users_metric_equals_the_built_in_one():
    own = ss.Metric(roc_auc_score, needs="probability", better="higher")
    study = ss.Study(
        dgps.Logistic(80, 2, [1]),
        {"m": estimators.Logistic()},
        {"cv": methods.KFold(4, stratify=True)},
        loss=["auc", own],
        replicates=2,
        test_size=500,
    )
    results = study.run(1)
    for name in ("estimate", "Err_T", "Err_T_mcse"):
        np.testing.assert_allclose(results[name].isel(loss=0), results[name].isel(loss=1))
