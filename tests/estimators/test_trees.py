import numpy as np
import pytest
from class_designs import design
from refitting import data_of, split_kinds
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from simstudy.core.estimator import Context, Solver
from simstudy.core.splits import SplitBatch
from simstudy.estimators import KNN, Forest, Tree
from simstudy.estimators.trees.kernels.growing import resample


def single(X):
    """scikit-learn's trees work in single precision."""
    return X.astype(np.float32).astype(float)


@pytest.mark.parametrize(
    "settings", [{"max_depth": 3}, {"min_samples_leaf": 12}, {"min_samples_leaf": 0.04, "max_depth": 5}]
)
def test_a_regression_tree_equals_scikit_learns_on_tied_inputs(settings):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X, new = single(X), single(X + np.random.default_rng(0).standard_normal(X.shape))
    ours = Tree(**settings).fit(X, y).predict(new)
    # Two cuts can be equally good, and scikit-learn's seed then decides between them.
    theirs = (DecisionTreeRegressor(**settings, random_state=seed).fit(X, y) for seed in range(20))
    assert any(np.allclose(ours, each.predict(new), rtol=1e-12, atol=0) for each in theirs)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_classification_tree_equals_scikit_learns(classes):
    rng = np.random.default_rng(0)
    X, new = single(rng.standard_normal((2, 3000, 5)))
    y = np.array(list("abcd"))[(X[:, :classes] + rng.gumbel(size=(3000, classes))).argmax(axis=1)]
    ours, theirs = Tree(4, 40).fit(X, y), DecisionTreeClassifier(max_depth=4, min_samples_leaf=40).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-12)
    assert (ours.predict(new) == theirs.predict(new)).all()


def test_a_deep_tree_on_many_rows_equals_scikit_learns():
    rng = np.random.default_rng(0)
    x, y = rng.permutation(20_000)[:, None] / 4, rng.standard_normal(20_000)
    theirs = DecisionTreeRegressor(min_samples_leaf=2).fit(x, y)
    np.testing.assert_allclose(Tree(None, 2).fit(x, y).predict(x + 0.1), theirs.predict(x + 0.1), atol=1e-12)


def test_a_cut_that_gains_nothing_is_made():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert Tree().fit(X, [0, 1, 1, 0]).predict(X).tolist() == [0, 1, 1, 0]


def test_a_forest_is_the_mean_of_scikit_learns_trees_on_its_resamples():
    rng = np.random.default_rng(0)
    X, new = single(rng.standard_normal((2, 300, 4)))
    y = X[:, 0] * X[:, 1] + rng.standard_normal(300)
    fit, weights = Forest(20, None, 15).solver(data_of(X, y), Context()).full, np.empty((20, 300))
    for key, own in zip(fit._keys, weights, strict=True):
        resample(key, 300, own)
    trees = [DecisionTreeRegressor(min_samples_leaf=15).fit(X, y, own) for own in weights]
    np.testing.assert_allclose(fit.predict(new)[0], np.mean([x.predict(new) for x in trees], 0), atol=1e-12)
    omitted = weights == 0
    by_omitting = (omitted * [x.predict(X) for x in trees]).sum(axis=0) / omitted.sum(axis=0)
    np.testing.assert_allclose(fit.out_of_bag()[0], by_omitting, atol=1e-12)
    assert abs(omitted.mean() - (1 - 1 / 300) ** 300) < 0.015


@pytest.mark.parametrize("task", ["regression", "classes"])
def test_a_forest_has_scikit_learns_error_within_monte_carlo_error(task):
    X, y = (load_diabetes if task == "regression" else load_wine)(return_X_y=True)
    X = np.c_[X, np.zeros((len(X), 3))]

    def error(kind, seed):
        settings = {"max_features": 3, "min_samples_leaf": 4} if task == "regression" else {}
        model = kind(20, random_state=seed, **settings)
        model.fit(X[::2], y[::2] if task == "regression" else np.array(list("abc"))[y[::2]])
        if task == "regression":
            return np.mean((model.predict(X[1::2]) - y[1::2]) ** 2)
        return np.mean((model.predict_proba(X[1::2]) - np.eye(3)[y[1::2]]) ** 2)

    kinds = Forest, RandomForestRegressor if task == "regression" else RandomForestClassifier
    ours, theirs = (np.array([error(kind, seed) for seed in range(40)]) for kind in kinds)
    assert abs(ours.mean() - theirs.mean()) < 3.3 * np.sqrt((ours.var() + theirs.var()) / 39)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("kind", ["plain", "binary", "offset", "rare", "wide"])
def test_fast_paths_equal_refitting(kind, classes):
    rng = np.random.default_rng(0)
    X, y = design(kind, rng, classes or 3)
    data = data_of(X, y if classes else y + rng.standard_normal(len(y)), classes=classes)
    for estimator in (
        Tree([None, 1, 3]),
        Tree(4, [1, 0.2]),
        Forest(7, columns=[4, 1]),
        Forest(5, [1, 0.5], 2, 4, 0.7),
    ):
        for name, pairs in split_kinds(rng, len(y)).items():
            splits = SplitBatch.of(len(y), pairs[:5])
            fast, plain = estimator.solver(data, Context()), Solver(estimator, data, Context())
            np.testing.assert_array_equal(*(x.predict(splits, "mean").values for x in (fast, plain)), name)


def test_each_model_of_a_path_is_the_single_one():
    X, y = load_diabetes(return_X_y=True)
    for setting, values in {
        "max_depth": [3, None, 1],
        "min_samples_leaf": [9, 2],
        "max_features": [1, 4],
    }.items():
        singles = [Forest(5, **{setting: value}).fit(X, y).predict(X + 0.01) for value in values]
        np.testing.assert_array_equal(Forest(5, **{setting: values}).fit(X, y).predict(X + 0.01).T, singles)
    with pytest.raises(ValueError, match="cannot be a path beside"):
        Tree([1, 2], [1, 2])


def test_units_change_nothing():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    plain = Forest(10, 3).fit(X[:300], y[:300]).predict(X[300:])
    scaled = Forest(10, 3).fit(X[:300] * 0.1 - 7, y[:300] * 0.37 + 5).predict(X[300:] * 0.1 - 7)
    np.testing.assert_allclose(scaled, plain * 0.37 + 5, rtol=1e-12)


@pytest.mark.parametrize("kind", [Tree, Forest, KNN])
def test_declared_classifiers_are_stratified_and_scored_by_scikit_learn(kind):
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(kind(response="classes"), X, y, cv=3).min() > 0.9
    assert cross_val_score(kind(response="classes"), X, y == 2, cv=3, scoring="roc_auc").min() > 0.9
