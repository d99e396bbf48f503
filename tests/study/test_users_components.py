"""Components in the styles that users write, and responses in the codings that they bring."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import PoissonRegressor
from sklearn.model_selection import TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.core.splits import SplitBatch

OLS, LOO = {"ols": estimators.OLS()}, {"loo": methods.LOO()}
rng = np.random.default_rng(0)
X = rng.standard_normal((30, 2))
noisy = X[:, 0] + rng.standard_normal(30)
thirds = np.digitize(noisy, [-0.5, 0.5])


def run(dgp, models, chosen, **options):
    study = ss.Study(dgp, models, chosen, **{"replicates": 1, "test_size": 100} | options)
    return study.run(n_jobs=1, progress=False).squeeze()


class Noisier(dgps.Linear):
    def sample(self, rng, n):
        data = super().sample(rng, n)
        return ss.Data(data.X, data.y + 3 * rng.standard_normal(n))


class Shuffled(dgps.Linear):
    conditional = dgps.Linear.conditional

    def sample(self, rng, n):
        return super().sample(rng, n).take(rng.permutation(n))


def test_a_subclass_with_its_own_sample_inherits_no_truth():
    results = run(Noisier(2000, 1), OLS, {}, test_size=5000)
    assert abs(results["Err_T"] - 10) < 5 * results["Err_T_mcse"]
    assert results["Err"] == results["Err_T"]
    assert "Err_in" not in results
    assert 1 < run(Shuffled(2000, 1), OLS, {})["Err_in"] < 1.01


def test_subclasses_of_methods_see_the_same_splits_and_keep_the_same_values():
    chosen = {
        "cv": methods.KFold(4),
        "boot": methods.Bootstrap(resamples=4),
        "own_cv": type("Own", (methods.KFold,), {"__module__": __name__})(4),
        "own_boot": type("Own", (methods.Bootstrap,), {"__module__": __name__})(resamples=4),
    }
    models, gap = OLS | {"ridge": estimators.Ridge([1, 9])}, {"gap": ["ols", "ridge[alpha=9]"]}
    results = run(dgps.Linear(20, 2), models, chosen, keep=["losses"], comparisons=gap)
    assert (results["status"] == 0).all()
    for name in ("estimate", "losses"):
        np.testing.assert_array_equal(results[name][:, :2], results[name][:, 2:])


@pytest.mark.parametrize(("base", "setting"), [(estimators.Logistic, 1.0), (estimators.KNN, 5)])
def test_a_subclass_with_its_own_fit_is_scored_like_its_base(base, setting):
    class Own(base):
        def fit(self, X, y):
            return super().fit(X, y)

    models, losses = {"own": Own(setting), "base": base(setting)}, ["squared", "auc", "log", "zero_one"]
    own, plain = ss.assess(X, noisy > 0, models, {"cv": methods.KFold(2)}, losses)["estimate"].values
    np.testing.assert_allclose(own, plain, rtol=1e-6, equal_nan=False)


def test_each_separated_fit_is_counted_once():
    chosen = {"cv": methods.KFold(4), "burman": methods.KFold(4, corrected=True)}
    results = run(dgps.Hypercube(20, 2), {"logistic": estimators.Logistic()}, chosen, keep=["prediction"])
    assert list(results["separated_fits"]) == [4, 5]


def test_a_kept_prediction_is_no_log_density():
    results = ss.assess(X, noisy, OLS, LOO, ["log", "squared"], keep=["prediction"])["prediction"]
    np.testing.assert_array_equal(results.sel(loss="log"), results.sel(loss="squared"))


def test_the_covariance_penalty_of_any_estimator_defaults_to_least_squares_noise():
    models = OLS | {"tree": DecisionTreeRegressor(max_depth=1)}
    results = ss.assess(X, noisy, models, {"penalty": methods.CovariancePenalty(3)})
    rss = np.linalg.lstsq(np.c_[np.ones(30), X], noisy)[1][0]
    np.testing.assert_allclose(results["sigma2"], rss / 27)


@pytest.mark.parametrize("y", [np.sign(noisy), np.array([3, 4, 8])[thirds]])
def test_a_classifier_or_a_loss_on_classes_does_not_recode_a_regression(y):
    models, losses = OLS | {"lda": estimators.LDA()}, ["zero_one", "squared"]
    with pytest.raises(ss.InputError, match='response="classes" or response="numeric"'):
        ss.assess(X, y, models, LOO, losses)
    both = ss.assess(X, y, models, LOO, losses, response="numeric", comparisons={"gap": ["ols", "lda"]})
    assert both["estimate"][0, 0, 1].item() == ss.assess(X, y, OLS, LOO)["estimate"].item()
    assert (both["status"].sel(model=["lda", "gap"]) == 2).all()


@pytest.mark.parametrize("y", [thirds, thirds + 1, np.array(list("abc"))[thirds]])
def test_neighbours_give_probabilities_of_three_classes(y):
    chosen = {"apparent": methods.Apparent(), "aic": methods.AIC(), "cp": methods.Cp()}
    results = ss.assess(X, y, {"knn": estimators.KNN(5)}, chosen, "log", response="classes").squeeze()
    nearest = np.argsort(((X[:, None] - X) ** 2).sum(axis=2), axis=1)[:, :5]
    assert results["estimate"][0] == pytest.approx(-np.log((y[nearest] == y[:, None]).mean(axis=1)).mean())
    assert list(results["status"]) == [0, 2, 2]


def test_nothing_regresses_on_the_codes_of_three_classes():
    results = run(
        dgps.GaussianClasses(20, 2, 3), OLS | {"lda": estimators.LDA()}, LOO, loss=["squared", "log"]
    )
    assert results["status"].values.tolist() == [[2, 2], [2, 0]]


class OneOrTwo(ss.DGP):
    n = 4

    def __init__(self, first=1):
        self.first = first

    def stream_settings(self):
        return {}

    def sample(self, rng, n):
        X = rng.standard_normal((5 * n, 1))
        return ss.Data(X, self.first + (X[:, 0] > rng.standard_normal(5 * n)))


def test_n_need_not_count_rows_and_brier_is_not_doubled():
    one, zero = (
        run(OneOrTwo(first), {"lda": estimators.LDA()}, {"cv": methods.KFold(10)}, loss=["log", "brier"])
        for first in (1, 0)
    )
    assert list(one["status"]) == [0, 0]
    np.testing.assert_array_equal(one["estimate"], zero["estimate"])


def test_an_undefined_metric_or_a_complex_response_is_no_failure():
    models = {"knn": estimators.KNN(1), "logistic": estimators.Logistic(1.0)}
    options = {"loss": "calibration_slope", "comparisons": {"gap": ["majority", "logistic"]}}
    models["majority"] = estimators.Majority()
    results = run(dgps.Logistic(30, 2, [1]), models, {"boot": methods.Bootstrap(".632", 9)}, **options)
    assert list(results["status"]) == [2, 0, 2, 2]
    assert results["truth_status"].sel(model="gap") == 2
    assert ss.assess(X, noisy * 1j, {"tree": DecisionTreeRegressor()}, LOO)["status"].item() == 2


class Poisson:
    df = 3

    def fit(self, X, y):
        self.predict = PoissonRegressor(alpha=0).fit(X, y).predict

    def predict(self, X): ...

    def log_density(self, X, y):
        return stats.poisson.logpmf(y, self.predict(X))


class Normal(Poisson):
    def log_density(self, X, y):
        return stats.norm.logpdf(y, self.predict(X), 2)


def test_only_a_normal_density_is_charged_for_a_variance():
    chosen = {"aic": methods.AIC(), "apparent": methods.Apparent()}
    estimate = ss.assess(X, thirds, {"poisson": Poisson(), "normal": Normal()}, chosen, "log")["estimate"]
    np.testing.assert_allclose(30 * (estimate[:, 0] - estimate[:, 1]), [3, 4])


class OddRows:
    def estimate(self, problem, rng):
        rows = np.arange(problem.n)
        scores = problem.scores([(rows[::2], rows[1::2])])[:, 0]
        return namedtuple("Answer", "estimate se")(scores, None)


def test_a_users_tuning_method_keeps_a_group_on_one_side():
    groups, y = np.r_[np.arange(20) // 2, np.arange(10, 20)], noisy
    seen = []

    class Spy:
        def fit(self, X, y, groups):
            self.groups = groups

        def predict(self, X):
            seen.append(self.groups)
            return np.zeros(len(X))

    estimators.Tuned(Spy(), OddRows()).fit(X, y, groups=groups)
    np.testing.assert_array_equal(seen[0], groups[20::2])


def test_a_fit_that_is_not_refitted_keeps_its_own_variance():
    class FirstHalf(methods.HoldOut):
        def split(self, data, rng):
            return SplitBatch.holding_out(30, [np.arange(15, 30)])

    tuned = estimators.Tuned(estimators.OLS(), FirstHalf(), refit=False).fit(X, noisy)
    plain = estimators.OLS().fit(X[:15], noisy[:15])
    np.testing.assert_allclose(tuned.log_density(X, noisy), plain.log_density(X, noisy))


class Remembers:
    def __init__(self, rows=20):
        self.n = rows

    def sample(self, rng, n):
        self.last = rng.standard_normal(n)
        return ss.Data(self.last, self.last**2)


def test_what_a_process_stores_does_not_change_its_data():
    dgp = Remembers()
    assert run(dgp, OLS, LOO)["estimate"] == run(dgp, OLS, LOO)["estimate"]


def test_a_loss_may_work_in_place():
    def in_place(y, prediction):
        prediction -= y
        return prediction**2

    own, squared = ss.assess(X, noisy, OLS, LOO, [in_place, "squared"])["estimate"].values.ravel()
    assert own == squared


def test_a_time_series_splitter_follows_time():
    order, chosen = rng.permutation(30), {"past": methods.Splits(TimeSeriesSplit(3))}
    shuffled = ss.assess(X[order], noisy[order], OLS, chosen, time=order)
    np.testing.assert_allclose(shuffled["estimate"], ss.assess(X, noisy, OLS, chosen)["estimate"])


def test_a_categorical_response_in_a_frame_is_classes_and_mallows_scale_is_no_error():
    y = pd.DataFrame({"grade": pd.Categorical(thirds)})
    results = ss.assess(X, y, {"knn": estimators.KNN()}, LOO | {"cp": methods.Cp(scale="mallows")})
    assert results["loss"] == "zero_one"
    assert list(results["estimand"].values) == ["Err", ""]
