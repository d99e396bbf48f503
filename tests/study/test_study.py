import numpy as np
import pytest
import xarray as xr
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

import simstudy as ss
from simstudy import dgps, estimators, methods

VALUES = ["estimate", "se", "lower", "upper", "Err_T", "Err_in"]


def study(**changes):
    settings = {
        "dgp": dgps.Linear(30, 3),
        "estimators": {"ols": estimators.OLS()},
        "methods": {"cv": methods.KFold(5)},
        "replicates": 4,
        "test_size": 100,
    }
    return ss.Study(**settings | changes)


def run(**changes):
    return study(**changes).run(n_jobs=1, progress=False)


def assert_same(first, second):
    for name in VALUES:
        np.testing.assert_array_equal(first[name].values.squeeze(), second[name].values.squeeze())


def test_workers_do_not_change_a_bit_of_a_large_fit(tmp_path):
    class Large(dgps.Linear):
        """Users' code always runs in the workers."""

    job = study(dgp=Large(2000, 300), methods={"cv": methods.KFold(10), "loo": methods.LOO()})
    xr.testing.assert_equal(job.run(n_jobs=1), job.run(n_jobs=2))


def test_additions_change_no_value():
    tree = DecisionTreeRegressor(max_features=1)
    small = run(estimators={"ols": estimators.OLS(), "tree": tree})
    large = run(
        dgp=dgps.Linear(99, 3.0, snr=4),
        grid={"dgp": {"n": [20, 30.0]}},
        estimators={"ridge": estimators.Ridge([1, 2]), "t": tree, "renamed": estimators.OLS()},
        methods={
            "burman": methods.KFold(5, corrected=True),
            "cv5": methods.KFold(5),
            "boot": methods.Bootstrap(resamples=5),
        },
        loss=["log", "squared"],
        comparisons={"gap": ["t", "renamed"]},
        keep=["losses", "fold_error"],
        replicates=6,
    )
    assert_same(
        small, large.sel(n=30, model=["renamed", "t"], procedure="cv5", loss="squared", replicate=slice(3))
    )
    assert not np.isin(run(seed=1)["estimate"], small["estimate"]).any()


def test_the_layout():
    results = run(
        estimators={
            "ridge": estimators.Ridge([0.1, 10, 1]),
            "tree": DecisionTreeRegressor(),
            "subset": estimators.BestSubset(),
        },
        methods={"kfold": methods.KFold(), "loo": methods.LOO()},
        grid={
            "dgp": {"n": [20, 30], "p": [1, 2]},
            "methods": {"kfold": {"k": [2, 25]}},
            "estimators": {"tree": {"max_depth": [None, 1]}},
        },
        keep=["losses", "support", "prediction", "fold_error"],
    )
    assert results["estimate"].dims == ("n", "p", "replicate", "model", "procedure")
    assert results["Err"].dims == ("n", "p", "model")
    assert list(results["model"].values[[0, 1, 4, 7]]) == [
        "ridge[alpha=0.1]",
        "ridge[alpha=10]",
        "tree[max_depth=1]",
        "subset[size=2]",
    ]
    assert list(results["complexity_rank"]) == [2, 0, 1, 1, 0, 0, 1, 2]
    assert list(results["procedure"]) == ["kfold[k=2]", "kfold[k=25]", "loo"]
    np.testing.assert_array_equal(results["k"], [2, 25, np.nan])
    impossible = ((results["n"] == 20) & (results["k"] == 25)) | (
        (results["p"] == 1) & (results["model"] == "subset[size=2]")
    )
    assert (results["status"] == 2 * impossible).all()
    xr.testing.assert_allclose(results["losses"].mean("row"), results["estimate"])
    assert (results["true_model"].sel(p=2, model="subset[size=2]") == 1).all()


def test_scenarios_change_replace_and_drop_components():
    scenarios = {
        "base": {},
        "noisy": {"dgp": {"sigma": 3}, "methods": {"cv": None, "loo": methods.LOO()}},
        "curve": {"dgp": dgps.Linear(30, 1), "estimators": {"ols": {"intercept": False}}},
    }
    results = run(scenarios=scenarios)
    assert_same(results.sel(scenario="base", procedure="cv"), run())
    assert_same(
        results.sel(scenario="noisy", procedure="loo"),
        run(dgp=dgps.Linear(30, 3, sigma=3), methods={"loo": methods.LOO()}),
    )
    assert results["status"].isel(replicate=0, model=0).values.tolist() == [[0, 2], [2, 0], [0, 2]]


def test_a_comparison_is_the_paired_difference():
    chosen = {
        "cv": methods.KFold(5),
        "cp": methods.Cp(),
        "boot": methods.Bootstrap(resamples=9),
        "holdout": methods.HoldOut(),
    }
    models = {"ridge": estimators.Ridge([1, 30]), "knn": estimators.KNN(3)}
    results = run(
        estimators=models, methods=chosen, comparisons={"gap": ["ridge[alpha=30]", "knn"]}, keep=["losses"]
    )
    gap, first, second = (results.sel(model=name, drop=True) for name in ("gap", "ridge[alpha=30]", "knn"))
    for name in ("estimate", "Err_in", "losses"):
        xr.testing.assert_allclose(gap[name], first[name] - second[name])
    assert (abs(gap["Err_T"] - first["Err_T"] + second["Err_T"]) < 1e-12).all()
    cv = gap.sel(procedure="cv")
    xr.testing.assert_allclose(cv["se"], cv["losses"].std("row", ddof=1) / np.sqrt(30))
    assert ((cv["p_value"] < 0.05) == (cv["lower"] * cv["upper"] > 0)).all()
    assert gap["p_value"].sel(procedure=["cp", "boot"]).isnull().all()


class Counting:
    fits = 0

    def fit(self, X, y):
        Counting.fits += 1

    def predict(self, X):
        return X[:, 0]


def test_bootstrap_kinds_losses_and_comparisons_share_their_fits():
    Counting.fits = 0
    run(
        estimators={"counted": Counting(), "ols": estimators.OLS()},
        methods={kind: methods.Bootstrap(kind, 7) for kind in ("naive", "optimism", "loo", ".632", ".632+")},
        loss=["squared", "absolute"],
        comparisons={"gap": ["counted", "ols"]},
        replicates=1,
    )
    assert Counting.fits == 7 + 1


def test_a_forest_gets_its_random_state_from_the_stream():
    settings = {
        "dgp": dgps.Logistic(30, 3, [1]),
        "estimators": {"f": RandomForestClassifier(2)},
        "replicates": 2,
    }
    assert_same(run(**settings), run(**settings))
    forest_cp = run(**settings, methods={"cp": methods.Cp(), "apparent": methods.Apparent()})
    assert forest_cp["status"].values.squeeze().tolist() == [[2, 0]] * 2


class Fragile(Counting):
    def fit(self, X, y):
        if len(y) < 30 and y.sum() > 0:
            raise ArithmeticError("too positive")


def test_a_failure_marks_only_its_own_entry():
    results = run(
        estimators={"ols": estimators.OLS(), "fragile": Fragile()},
        methods={"cv": methods.KFold(2), "apparent": methods.Apparent()},
        replicates=12,
    )
    failed = results["status"] == 1
    assert 0 < failed.sum() == failed.sel(model="fragile", procedure="cv").sum() < 12
    assert (results["estimate"].isnull() == failed).all()
    assert "too positive" in results["text"].values[-1]


class Halves:
    def __init__(self, axis):
        self.axis = axis

    def estimate(self, problem, rng):
        return {"estimate": problem.losses([(range(15), range(15, 30))]).mean(axis=self.axis)}


def test_a_users_method_must_answer_for_each_model():
    chosen = {
        "own": Halves(1),
        "careless": Halves(None),
        "given": methods.Splits([(range(15), range(15, 30))]),
    }
    results = run(estimators={"ridge": estimators.Ridge([1, 5])}, methods=chosen)
    np.testing.assert_allclose(
        results["estimate"].sel(procedure="own"), results["estimate"].sel(procedure="given")
    )
    assert (results["status"].sel(procedure="careless") == 1).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": {"cv": methods.KFold(31)}}, "methods.cv.*k=31.*n=30"),
        ({"grid": {"dgp": {"n": []}}}, "grid.dgp.n.*at least one"),
        ({"grid": {"dgp": {"nn": [3]}}}, "grid.dgp.nn.*did you mean 'n'"),
        ({"grid": {"dgp": {"model": [3]}}}, "already use"),
        ({"grid": {"n": [3]}}, "grid.n.*not a known key"),
        ({"grid": {"methods": {"kfold": {"k": [3]}}}}, "grid.methods.kfold.*not among"),
        ({"grid": {"methods": {"cv": {"k": [1]}}}}, "grid.methods.cv.k=1.*at least 2"),
        ({"grid": {"dgp": {"n": [30]}}, "scenarios": {"a": {"dgp": {"n": 9}}}}, "also swept"),
        ({"estimators": {"ols": estimators.OLS}}, "not a class"),
        ({"estimators": [estimators.OLS()]}, "must be a mapping"),
        ({"comparisons": {"gap": ["ols", "lasso"]}}, "'lasso' is not a model"),
        ({"loss": "mse"}, "not a known loss"),
        ({"truths": ["Err_t"]}, "did you mean 'Err_T'"),
        ({"level": 90}, "level=90.*below 1"),
        ({"replicates": 2.5}, "whole number"),
    ],
)
def test_mistakes_are_named_before_any_work(changes, message):
    with pytest.raises(ValueError, match=message):
        study(**changes)


class GlobalChance(Counting):
    def fit(self, X, y):
        self.level = np.random.normal()  # noqa: NPY002

    def predict(self, X):
        return np.full(len(X), self.level)


def test_a_fit_that_draws_from_the_global_generator_is_the_same_whoever_asks_first():
    chance = {"chance": GlobalChance()}
    alone = run(estimators=chance, keep=["prediction"])
    after = run(estimators=chance, methods={"apparent": methods.Apparent(), "cv": methods.KFold(5)})
    assert_same(alone, after.sel(procedure="cv"))
    assert len(np.unique(alone["prediction"])) == 4 * 5


def test_a_replay_names_the_cell_of_the_whole_grid():
    results = run(grid={"dgp": {"n": [40, 30, 4]}})
    assert (
        list(ss.incidents(results.sel(n=[4]))["cell"]) == list(ss.incidents(results.sel(n=4))["cell"]) == [2]
    )
