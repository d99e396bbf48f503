import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import load_diabetes, load_wine
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simstudy as ss
from simstudy import dgps, methods
from simstudy.estimators import Forest, Screened, Tree, Tuned

OOB = {"oob": methods.OutOfBag()}


@pytest.mark.parametrize("kind", [ensemble.RandomForestRegressor, ensemble.BaggingRegressor])
def test_a_regression_has_scikit_learns_number(kind):
    X, y = load_diabetes(return_X_y=True)
    theirs = kind(n_estimators=25, random_state=1, oob_score=True).fit(X, y)
    results = ss.assess(X, y, {"m": kind(n_estimators=25, random_state=1)}, OOB, ["r2", "squared"])
    expected = theirs.oob_score_, np.mean((theirs.oob_prediction_ - y) ** 2)
    np.testing.assert_allclose(results["estimate"].squeeze(), expected)


def test_a_classifier_has_scikit_learns_number_whatever_the_order_of_labels():
    X, y = load_wine(return_X_y=True)
    labels = np.where(y == 1, "b", "a")
    forest = ensemble.RandomForestClassifier(25, max_depth=1, random_state=1, oob_score=True)
    results = ss.assess(X, labels, {"m": forest}, OOB, ["accuracy", "auc"], positive="a")
    forest.fit(X, labels)
    expected = forest.oob_score_, roc_auc_score(labels == "a", forest.oob_decision_function_[:, 0])
    np.testing.assert_allclose(results["estimate"].squeeze(), expected)


def test_rows_that_every_member_drew_are_left_out_and_counted():
    X, y = load_diabetes(return_X_y=True)
    forest = ensemble.RandomForestRegressor(3, random_state=0)
    results = ss.assess(X, y + 1e6, {"theirs": forest, "ours": Forest(3)}, OOB)
    drawn = set.intersection(*map(set, forest.fit(X, y).estimators_samples_))
    assert results["undefined_splits"].sel(model="theirs") == len(drawn)
    assert (results["undefined_splits"] > 50).all()
    assert (results["estimate"] < 2 * y.var()).all()


def test_a_comparison_is_the_difference():
    X, y = load_diabetes(return_X_y=True)
    models, pair = {"f": Forest(40, [1, 5])}, ["f[max_features=1]", "f[max_features=5]"]
    estimate = ss.assess(X, y, models, OOB, comparisons={"gain": pair})["estimate"].values.ravel()
    np.testing.assert_allclose(estimate[2], estimate[0] - estimate[1])


def test_it_is_not_applicable_where_held_out_rows_have_been_seen():
    X, y = load_diabetes(return_X_y=True)
    models = {
        "tree": Tree(),
        "screened": Screened(Forest(20), 2),
        "pipeline": make_pipeline(StandardScaler(), ensemble.RandomForestRegressor(3)),
        "no_bags": ensemble.ExtraTreesRegressor(3),
        "tuned": Tuned(Forest(20, [1, 3]), methods.OutOfBag()),
    }
    status = ss.assess(X, y, models, OOB | {"boot": methods.Bootstrap("loo", 2)})["status"]
    assert (status.sel(procedure="oob") == 2).all()
    assert status.sel(model="tuned", procedure="boot") == 2
    with pytest.raises(ss.InputError, match="every method splits by row"):
        ss.assess(X, y, {"m": Forest(5)}, OOB, groups=np.arange(len(y)) // 2)


def test_it_is_close_to_the_truth_for_a_regression():
    study = ss.Study(
        dgps.Linear(100, 4), {"m": Forest(200, 2, 5)}, OOB, truths=["Err_T"], test_size=300, replicates=100
    )
    bias = ss.summarize(study.run(n_jobs=1), target="Err_T", measures=["bias"])
    assert abs(bias["value"]) < 3.3 * bias["mcse"] < 0.15
