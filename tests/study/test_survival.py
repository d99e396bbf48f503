"""Censored times through losses, methods, users' estimators, assess and files."""

import json

import numpy as np
import pandas as pd
import pytest
from r_values import FOLDER, R, table
from refitting import data_of
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simstudy as ss
from simstudy import dgps, methods
from simstudy.adapters.dgps import AdaptedDGP
from simstudy.cli import main
from simstudy.datafile import read_columns
from simstudy.estimators import OLS, Cox
from simstudy.losses.named import BUILT_IN
from simstudy.losses.survival import grid
from simstudy.responses import Survival

X, TIME, STATUS = table("veteran", "time", "status")
RECORDS = np.rec.fromarrays([STATUS == 1, TIME], names=["status", "days"])
BOTH, THIRDS = ["concordance", "integrated_brier"], {"cv": methods.Splits(KFold(3))}


def concordance(time, event, risk):
    data = data_of(risk, time, event=event)
    return BUILT_IN["concordance"].at(data).score(data.y, np.array([risk], float))[0]


def brier_by_definition(time, event, curves, times):
    """By row. The curve of censoring is a plain product, in which events leave first at a tie."""

    def uncensored(passed):
        ends = np.unique(time[passed & ~event])
        return np.prod(
            [1 - (~event[time == t]).sum() / ((time > t) | (time == t) & ~event).sum() for t in ends]
        )

    alive = (time[:, None] > times) / np.array([uncensored(time <= t) for t in times])
    dead = (time[:, None] <= times) * (event / np.array([uncensored(time < t) for t in time]))[:, None]
    return (alive * (1 - curves) ** 2 + dead * curves**2).mean(axis=1)


def test_concordance_matches_r_with_ties_in_time_and_risk():
    np.testing.assert_allclose(concordance(TIME, STATUS, -X[:, 4]), R["karno_concordance"], rtol=1e-11)
    np.testing.assert_allclose(Cox().fit(X, RECORDS).score(X, TIME, STATUS), R["cox_concordance"], rtol=1e-11)


@pytest.mark.parametrize("n", [2, 63, 64, 65, 700])
def test_concordance_counts_pairs(n):
    rng = np.random.default_rng(n)
    time, risk, event = (
        rng.integers(n // 2 + 2, size=n),
        rng.integers(n // 3 + 1, size=n),
        rng.random(n) < 0.6,
    )
    pairs = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    credit = (np.sign(risk[:, None] - risk) + 1) / 2
    np.testing.assert_allclose(
        concordance(time, event, risk), credit[pairs].mean() if pairs.any() else np.nan
    )


def test_cross_validation_equals_a_plain_loop():
    curves, scores = np.empty((len(X), 50)), []
    for train, test in KFold(3).split(X):
        cox = Cox().fit(X[train], TIME[train], STATUS[train])
        curves[test] = cox.predict_survival(X[test], grid(200))
        scores.append(concordance(TIME[test], STATUS[test], cox.predict(X[test])))
    expected = np.mean(scores), brier_by_definition(TIME, STATUS == 1, curves, grid(200)).mean()
    results = ss.assess(X, TIME, {"cox": Cox()}, THIRDS, BOTH, event=STATUS, horizon=200)
    np.testing.assert_allclose(results["estimate"].squeeze(), expected, rtol=1e-7)


def test_the_optimism_bootstrap_equals_a_plain_loop():
    resamples = np.random.default_rng(0).integers(len(X), size=(8, len(X)))
    gaps = []
    for rows in resamples:
        risk = Cox().fit(X[rows], TIME[rows], STATUS[rows]).predict(X)
        gaps.append(concordance(TIME, STATUS, risk) - concordance(TIME[rows], STATUS[rows], risk[rows]))
    results = ss.assess(X, RECORDS, {"cox": Cox()}, {"boot": methods.Bootstrap("optimism", resamples)})
    np.testing.assert_allclose(results["estimate"].item(), R["cox_concordance"] + np.mean(gaps), rtol=1e-9)


def test_the_no_information_error_moves_each_event_with_its_time():
    def known(y, curves, event):
        return BUILT_IN["integrated_brier"].at(uncensored.changed(y=y, columns={"event": event}))(
            y, curves[None]
        )[0]

    uncensored = data_of(X, TIME, event=np.ones(len(X)), response=Survival(5))
    own = ss.losses.Pointwise(known, "survival")
    noise = np.random.default_rng(0).standard_normal((len(X), 30))
    plus = {"plus": methods.Bootstrap(".632+", 5)}
    results = ss.assess(
        noise, TIME, {"cox": Cox()}, plus, [own, "integrated_brier"], event=STATUS >= 0, horizon=5
    )
    np.testing.assert_allclose(*results["estimate"].squeeze(), rtol=1e-10)


class Own:
    def fit(self, X, y, event):
        self.cox = Cox().fit(X, y, event)

    def predict(self, X):
        return self.cox.predict(X)

    def predict_survival(self, X, times):
        return self.cox.predict_survival(X, times)


class Step(Own, BaseEstimator):
    def __sklearn_is_fitted__(self):
        return True


def test_own_estimators_and_pipelines_get_the_events():
    pipeline = make_pipeline(StandardScaler(), Cox())
    models = {"cox": Cox(), "own": Own(), "pipeline": pipeline, "search": GridSearchCV(Cox(), {"alpha": [0]})}
    models["own in a pipeline"] = make_pipeline(StandardScaler(), Step())
    estimate = ss.assess(X, TIME, models, THIRDS, BOTH, event=STATUS)["estimate"]
    assert abs(estimate - estimate.sel(model="cox")).max(skipna=False) < 1e-7


def test_scikit_survival_works_as_it_is():
    linear = pytest.importorskip("sksurv.linear_model")
    from sksurv.svm import FastSurvivalSVM

    models = {
        "cox": Cox(),
        "theirs": make_pipeline(StandardScaler(), linear.CoxPHSurvivalAnalysis(ties="efron")),
    }
    models["times"] = make_pipeline(StandardScaler(), FastSurvivalSVM(rank_ratio=0, fit_intercept=True))
    estimate = ss.assess(X, RECORDS, models, THIRDS, BOTH)["estimate"].squeeze()
    # Its baseline hazard is Breslow's.
    np.testing.assert_allclose(estimate.sel(model="theirs"), estimate.sel(model="cox"), atol=5e-4)
    assert estimate.sel(model="times", loss="concordance") > 0.6


def test_censored_times_never_pass_for_observed_ones():
    results = ss.assess(X, RECORDS, {"cox": Cox(), "ols": OLS()}, THIRDS, ["concordance", "squared"])
    assert results["status"].squeeze().transpose("model", "loss").values.tolist() == [[0, 2], [2, 2]]
    assert "as observed" in " ".join(ss.incidents(results)["message"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"event": STATUS + 1}, "event holds 2, and must be 1 or true"),
        ({"event": STATUS + 1, "positive": 3}, "is not a value of event"),
        ({"event": 0 * STATUS}, "every time is censored"),
        ({"event": STATUS, "y": TIME - 5}, "times of 0 or more"),
        ({"event": STATUS, "response": "counts"}, "event belongs to a survival response"),
        ({"horizon": 5}, "need event"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ss.assess(**{"X": X, "y": TIME, **settings})


def test_a_file_gives_what_its_arrays_give(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = pd.read_csv(FOLDER / "veteran.csv").assign(status=np.where(STATUS, "dead", "alive"))
    pd.concat([frame, frame[:1].assign(status=None)]).to_csv("trial.csv", index=False)
    words = ["action=assess", "data.path=trial.csv", "data.target=time", "data.event=status"]
    assert main([*words, "data.positive=dead", "output=out"]) == 0
    assert "by concordance (higher is better)" in capsys.readouterr().out
    results = ss.load("out")
    np.testing.assert_allclose(results["estimate"], ss.assess(X, TIME, event=STATUS)["estimate"], rtol=1e-9)
    read = json.loads(results.attrs["read"])
    assert read["Response"] == "time, survival: 128 events and 9 censored times"
    assert read["Event"] == "dead; censored: alive"
    assert read["Rows left out"] == "1 with no response"


def test_a_population_keeps_its_events():
    population = dgps.Population(FOLDER / "veteran.csv", "time", 80, event="status")
    results = ss.Study(population, {"cox": Cox()}, THIRDS, loss=BOTH, replicates=3).run(n_jobs=1)
    assert (results["status"] == 0).all()
    assert (results["Err_T"].sel(loss="concordance") > 0.6).all()


@pytest.mark.parametrize(("censoring", "shape"), [(0, 1), (0.3, 0.5), (0.8, 3)])
def test_the_process_has_its_censoring_median_and_hazard_ratios(censoring, shape):
    dgp = dgps.Survival(10, 3, [1.0, -0.5], censoring, shape, rho=0.4)
    data = dgp.sample(np.random.default_rng(0), 40_000)
    assert abs(1 - data.columns["event"].mean() - censoring) < 3.3 * 0.5 / 200
    np.testing.assert_allclose(Cox().fit(data.X, data.y, **data.columns).coef_, [1, -0.5, 0], atol=0.05)
    lives = dgp.other_targets()["uncensored"].sample(np.random.default_rng(1), 40_000).y
    assert abs((lives > dgp.response.horizon).mean() - 0.5) < 3.3 * 0.5 / 200


def test_the_weighted_brier_score_estimates_the_true_one():
    study = ss.Study(
        dgps.Survival(300, 2, [1.0], censoring=0.5),
        {"cox": Cox()},
        {"cv": methods.KFold()},
        loss="integrated_brier",
        truths=["Err_T"],
        test_size=2000,
        replicates=100,
    )
    bias = ss.summarize(study.run(n_jobs=1), target="Err_T", measures=["bias"])
    assert abs(bias["value"]) < 3.3 * bias["mcse"] < 0.005


@pytest.mark.parametrize(
    ("event", "censored", "positive"),
    [
        ("TRUE", "FALSE", None),
        ("TRUE", "FALSE", True),
        ("1", "", None),
        ("2", "1", 2),
        ("Dead", "alive", ["dead"]),
    ],
)
def test_events_as_files_spell_them(event, censored, positive, tmp_path):
    frame = pd.read_csv(FOLDER / "veteran.csv").assign(status=np.where(STATUS, event, censored))
    frame.to_csv(tmp_path / "trial.csv", index=False)
    inputs, y, _, _ = read_columns(tmp_path / "trial.csv", "time", event="status")
    results = ss.assess(inputs, y, {"cox": Cox()}, {"all": methods.Apparent()}, positive=positive)
    np.testing.assert_allclose(results["estimate"].item(), R["cox_concordance"])
    population = dgps.Population(tmp_path / "trial.csv", "time", 80, event="status", positive=positive)
    assert (population.population().columns["event"] == STATUS).all()


class Years:
    n = 100

    def sample(self, rng, n):
        life, end = rng.exponential([[3], [6]], (2, n))
        return ss.Data(rng.standard_normal(n), np.ceil(np.minimum(life, end)), event=life <= end)


def test_a_users_process_gets_a_loss_and_a_horizon_that_suit_it():
    """1 - exp(-t / 2) first exceeds 0.8 at t = 4."""
    assert AdaptedDGP(Years()).sample(np.random.default_rng(0), 5).response.horizon == 4
    results = ss.Study(Years(), {"cox": Cox(), "own": Own()}, THIRDS, replicates=2, test_size=100).run(
        n_jobs=1
    )
    assert results["loss"] == "concordance"
    assert (results["status"] == 0).all()


def test_curves_that_rise_are_refused():
    class Backwards(Own):
        def predict_survival(self, X, times):
            return 1 - super().predict_survival(X, times)

    results = ss.assess(X, RECORDS, {"cox": Cox(), "own": Backwards()}, THIRDS, "integrated_brier")
    assert "never rising" in " ".join(ss.incidents(results)["message"])


def test_an_interval_for_a_concordance_ends_at_one():
    results = ss.assess(-TIME[:30] + 9 * np.sin(np.arange(30)), RECORDS[:30], {"cox": Cox()}, THIRDS)
    assert results["lower"] < results["estimate"] < results["upper"] == 1
