import numpy as np
import pytest
from scipy import stats

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.core.estimator import Context
from simstudy.losses import ABSOLUTE, SQUARED
from simstudy.losses.counts import POISSON_LOG

DGP = dgps.Poisson(60, 3, [0.5, -0.3], intercept=0.7, rho=0.4)


@pytest.mark.parametrize("loss", [SQUARED, ABSOLUTE, POISSON_LOG], ids=lambda loss: loss.name)
def test_the_law_sums_over_all_counts(loss):
    dgp = dgps.Poisson(1, 1, [1.0])
    law = dgp.conditional(ss.Data([-6, 0, 1.5, 5], np.zeros(4)))
    predictions, counts = np.array([[0.5, 1, 3.2, 160], [2, -0.5, 7, 100]]), np.arange(400.0)
    expected = sum(stats.poisson.pmf(y, law.mean) * loss(np.full(4, y), predictions) for y in counts)
    np.testing.assert_allclose(law.expected(loss, predictions), expected, rtol=1e-9)


@pytest.mark.parametrize("loss", [SQUARED, POISSON_LOG], ids=lambda loss: loss.name)
def test_the_exact_error_is_that_of_a_large_sample(loss):
    rng = np.random.default_rng(0)
    training, test = DGP.sample(rng, 60), DGP.sample(rng, 400_000)
    fit = estimators.Poisson([0, 1]).train(training, Context())
    losses = loss(test.y, fit.predict(test.X))
    assert (abs(DGP.true_error(fit, loss, training) - losses.mean(1)) < 3.3 * stats.sem(losses, 1)).all()


def test_any_regression_is_scored_by_the_poisson_law():
    data = DGP.sample(np.random.default_rng(0), 60)
    models, apparent = {"knn": estimators.KNN(20)}, {"in": methods.Apparent()}
    results = ss.assess(data.X, data.y, models, apparent, "log", response="counts")
    means = estimators.KNN(20).fit(data.X, data.y).predict(data.X)
    np.testing.assert_allclose(results["estimate"].item(), -stats.poisson.logpmf(data.y, means).mean())
    with pytest.raises(ss.InputError, match='response="counts" or response="numeric"'):
        ss.assess(data.X, data.y, {"ols": estimators.OLS(), "glm": estimators.Poisson()}, apparent, "log")


def test_the_covariance_penalty_and_aic_estimate_the_in_sample_error():
    chosen = {"aic": methods.AIC(), "cov": methods.CovariancePenalty(20)}
    study = ss.Study(
        DGP, {"glm": estimators.Poisson()}, chosen, loss="log", truths=["Err_in"], replicates=400
    )
    bias = ss.summarize(study.run(n_jobs=1), target="Err_in", measures=["bias"])
    assert (abs(bias["value"]) < 3.3 * bias["mcse"]).all()
    assert (3.3 * bias["mcse"] < 4 / 60).all()
