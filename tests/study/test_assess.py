import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import simstudy as ss
from simstudy import estimators, methods

rng = np.random.default_rng(0)
frame = pd.DataFrame({"size": rng.random(60), "kind": rng.choice(["flat", "house", "boat"], 60)})
y = frame["size"] + (frame["kind"] == "boat") + 0.3 * rng.standard_normal(60)
OLS, CV = {"ols": estimators.OLS()}, {"cv": methods.KFold(5)}


def test_categories_are_encoded_or_left_to_a_pipeline():
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    results = ss.assess(frame, y, OLS | {"pipeline": make_pipeline(encoder, LinearRegression())}, CV)
    by_hand = np.column_stack([frame["size"], frame["kind"] == "flat", frame["kind"] == "boat"])
    assert results["estimate"].dims == ("model", "procedure")
    np.testing.assert_allclose(
        results["estimate"], ss.assess(by_hand, y.to_numpy(), OLS, CV)["estimate"].item()
    )


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2], [-1, 1], [False, True]])
def test_any_two_labels_are_classes(labels):
    codes, models = (y > 1).to_numpy(int), OLS | {"logistic": estimators.Logistic(1.0)}
    expected = ss.assess(frame, codes, models, CV, "zero_one")["estimate"]
    np.testing.assert_array_equal(
        ss.assess(frame, np.array(labels)[codes], models, CV, "zero_one")["estimate"], expected
    )


@pytest.mark.parametrize(
    ("response", "options", "loss", "procedure"),
    [
        (y, {}, "squared", "kfold"),
        (np.round(3 * y + 5), {"response": "numeric"}, "squared", "kfold"),
        (np.round(30 * y), {}, "squared", "kfold"),
        (np.where(y > 1, 2.5, 7), {}, "zero_one", "kfold"),
        (y > 1, {"groups": np.arange(60) % 7}, "zero_one", "kfold"),
        (pd.cut(y, 3), {"time": pd.date_range("2020", periods=60)}, "zero_one", "rolling"),
    ],
)
def test_defaults_suit_the_data(response, options, loss, procedure):
    results = ss.assess(frame, response, **options)
    assert (results["loss"], results["procedure"][0]) == (loss, procedure)
    assert (results["status"] == 0).all()
    assert results["estimate"].min() < results["estimate"][0].min()
    assert ss.selection(results).sel(procedure="picked")[["estimate", "lower"]].notnull().to_array().all()


@pytest.mark.parametrize(
    ("X", "response", "options", "message"),
    [
        (frame, y[:-1], {}, "X has 60 rows but y has 59"),
        (np.where(np.eye(60, 2, -3), np.inf, 1), y, {}, "X has NaN or infinite.*row 3, column 0"),
        (frame, y.where(y.index != 7, np.inf), {}, "y has NaN or infinite.*row 7"),
        (frame.assign(size=frame["size"].astype(str)), y, {}, "'size' holds numbers as text"),
        (frame, y.astype(str), {}, "y holds numbers as text"),
        (frame, y, {"groups": np.arange(60) % 7}, "every method splits by row"),
        (frame, y, {"groups": [1, 2]}, "groups has shape"),
    ],
)
def test_bad_data_are_refused(X, response, options, message):
    with pytest.raises(ValueError, match=message):
        ss.assess(X, response, OLS, CV, **options)


def test_what_an_estimator_learnt_before_does_not_leak():
    X, fresh = frame[["size"]].to_numpy(), GradientBoostingRegressor(n_estimators=5, warm_start=True)
    results = ss.assess(X, y, {"fresh": fresh, "fitted": clone(fresh).fit(X, y)}, CV)
    assert results["estimate"][0] == results["estimate"][1]


def test_a_few_whole_numbers_must_be_declared_unless_something_settles_them():
    codes = np.arange(60) % 4
    with pytest.raises(ValueError, match="4 whole numbers, from 0 to 3"):
        ss.assess(frame, codes)
    assert ss.assess(frame, codes, loss="absolute")["model"][0] == "mean"
    assert ss.assess(frame, codes, {"lda": estimators.LDA()})["loss"] == "zero_one"


def test_missing_inputs_are_imputed_within_each_training_set(caplog):
    X, response = np.column_stack([frame["size"], y**2]), y.where(y.index != 7).to_numpy()
    X[::4, 0], X[1::9, 1] = np.nan, np.nan
    models = OLS | {
        "pipeline": make_pipeline(SimpleImputer(), LinearRegression()),
        "bare": LinearRegression(),
    }
    results = ss.assess(X, response, models, CV)
    kept = np.arange(60) != 7
    assert results["estimate"][0] == pytest.approx(results["estimate"][1].item(), rel=1e-9)
    assert results["estimate"][0] == ss.assess(X[kept], response[kept], OLS, CV)["estimate"].item()
    assert results["status"][2] == 1
    assert "1 with no response" in caplog.text
    assert json.loads(results.attrs["read"])["Missing inputs"].startswith("22 in all")


@pytest.mark.parametrize("response", [y, y > 1, pd.qcut(y, 3)], ids=["numbers", "two classes", "three"])
def test_units_and_constant_columns_change_nothing(response):
    X = np.column_stack([frame["size"], np.random.default_rng(1).standard_normal((60, 2))])
    changed = np.column_stack([np.full((60, 4), 0.1), X * [1e-3, 1e4, 1] + [5, 0, 0]])
    first, second = (ss.assess(each, response)[["estimate", "pick_estimate"]] for each in (X, changed))
    xr.testing.assert_allclose(first, second, rtol=1e-6)


def test_the_headline_of_coin_flips_is_a_half():
    """Each outer fold is independent of its pick and its fit, so the expected estimate is exactly 1/2."""
    draws, picks = np.random.default_rng(2), []
    for _ in range(40):
        results = ss.assess(draws.standard_normal((40, 100)), draws.integers(2, size=40))
        picks.append(ss.selection(results)[["estimate", "upper"]])
    found = xr.concat(picks, "replicate")
    own = found.sel(procedure="picked")
    assert own.estimate.mean() == pytest.approx(0.5, abs=3 * own.estimate.std().item() / np.sqrt(40))
    assert (own.upper < 0.5).sum() <= stats.binom.ppf(0.999, 40, 0.025)
    assert found.estimate.sel(procedure="kfold").mean() < 0.43


def test_the_one_se_choice_may_be_another_estimator():
    # The input explains 1 of a variance of 10, and the SE is near 9 sqrt(2 / 60).
    _, x, noise = np.linalg.qr(np.column_stack([np.ones(60), frame["size"], y]))[0].T * np.sqrt(60)
    results = ss.assess(x, x + 3 * noise, {"mean": estimators.OLS([])} | OLS)
    cv = results.sel(procedure="kfold")
    assert 0 < cv.estimate[0] - cv.estimate[1] < cv.se[1]
    assert (ss.selection(cv).choice, ss.selection(cv, "one_se").choice) == ("ols", "mean")


def test_one_slow_estimator_is_fitted_once_for_each_fold():
    class Counting(LinearRegression):
        fits = 0

        def fit(self, X, y):
            Counting.fits += 1
            return super().fit(X, y)

    ss.assess(frame, y, {"slow": Counting()})
    assert Counting.fits == 10


def test_groups_and_time_each_get_a_pick():
    results = ss.assess(frame, y, groups=np.arange(60) % 6, time=np.arange(60) // 6)
    assert ss.selection(results).lower.sel(procedure=["picked", "picked_in_time"]).notnull().all()
