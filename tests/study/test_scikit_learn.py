"""The habits of scikit-learn's users give scikit-learn's numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics, model_selection
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, StackingClassifier, StackingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.analysis import selection

rng = np.random.default_rng(0)
X = rng.standard_normal((60, 3))
y = X[:, 0] + rng.standard_normal(60)
weights, groups = rng.exponential(size=60), np.arange(60) // 5
two, three = (y > 0.3).astype(int), np.digitize(y, [-0.5, 0.5])
FOLDS, MSE = KFold(3), "neg_mean_squared_error"


def assessed(model, X, y, loss, splitter=FOLDS, **more):
    return ss.assess(X, y, {"model": model}, {"cv": methods.Splits(splitter)}, loss, **more).squeeze()


def assert_same(model, X, y, scoring, **more):
    results = assessed(model, X, y, scoring, **more)
    expected = cross_val_score(model, X, y, cv=FOLDS, scoring=scoring, error_score="raise").mean()
    assert results["estimate"].item() == pytest.approx(expected, rel=1e-6), ss.incidents(results)
    return results


@pytest.mark.parametrize("labels", [[1, 2], [2, 1], ["ill", "well"], [-1, 1]])
def test_class_weights_name_the_users_labels(labels):
    assert_same(LogisticRegression(class_weight={labels[0]: 10}), X, np.array(labels)[two], "accuracy")


@pytest.mark.parametrize(
    ("scoring", "response"),
    [
        *[(x, two) for x in ("roc_auc", "f1", "average_precision", "neg_brier_score", "balanced_accuracy")],
        *[(x, np.array(list("cab"))[three]) for x in ("f1_macro", "neg_log_loss", "roc_auc_ovr", "accuracy")],
        (metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="a"), np.array(list("ab"))[two]),
        (metrics.make_scorer(metrics.hamming_loss, greater_is_better=False), two + 1),
    ],
)
def test_scorers_of_classes(scoring, response):
    assert assert_same(LogisticRegression(), X, response, scoring)["better"] == "higher"


@pytest.mark.parametrize("scoring", [MSE, "explained_variance", "neg_median_absolute_error"])
def test_scorers_of_numbers(scoring):
    assert_same(Ridge(), X, y, scoring)


def test_a_ranking_takes_the_decision_function_where_there_are_no_probabilities():
    assert_same(SVC(), X, two, "roc_auc")


def test_the_later_level_of_a_categorical_is_the_positive_class():
    status = pd.Series(pd.Categorical.from_codes(two, ["control", "case"]))
    recall = cross_val_score(LogisticRegression(), X, two, cv=FOLDS, scoring="recall").mean()
    for loss in ("recall", ss.Metric(metrics.recall_score, better="higher", needs="label")):
        results = assessed(LogisticRegression(), X, status, loss)
        assert (results["estimate"].item(), results.attrs["positive"]) == (pytest.approx(recall), "case")
    controls = cross_val_score(LogisticRegression(), X, 1 - two, cv=FOLDS, scoring="recall").mean()
    named = assessed(LogisticRegression(), X, status, "recall", positive="control")
    assert named["estimate"].item() == pytest.approx(controls)


@pytest.mark.parametrize("labels", [[1, 2], [2, 1], [1, 0], [True, False], [1, -1], ["well", "ill"]])
def test_scorers_follow_the_positive_class(labels):
    names = ["recall", "f1", "average_precision", "positive_likelihood_ratio"]
    results = assessed(LogisticRegression(), X, np.array(labels)[two], names, positive=labels[1])
    expected = [cross_val_score(LogisticRegression(), X, two, cv=FOLDS, scoring=x).mean() for x in names]
    np.testing.assert_allclose(results["estimate"], expected, equal_nan=False)


def test_labels_1_and_2_leave_the_positive_class_of_a_recall_open():
    with pytest.raises(ss.InputError, match="positive=1 or positive=2"):
        assessed(LogisticRegression(), X, two + 1, "recall")
    for options in ({"pos_label": 1}, {"labels": [1], "average": "macro"}):
        assert_same(LogisticRegression(), X, two + 1, metrics.make_scorer(metrics.recall_score, **options))


def test_a_users_scorer_sees_their_labels_and_scorers_are_named_by_their_settings():
    assert_same(
        SVC(), X, np.array(["a", "b"])[two], metrics.make_scorer(lambda y, label: np.mean(label == "b"))
    )
    scorers = [metrics.make_scorer(metrics.fbeta_score, beta=beta) for beta in (1, 2)]
    assert assessed(SVC(), X, two, scorers)["loss"].values.tolist() == [
        "fbeta_score[beta=1]",
        "fbeta_score[beta=2]",
    ]


@pytest.mark.parametrize("response", [two + 1, three, np.array(list("bca"))[three]])
def test_our_neighbours_classify_under_a_scorer_of_labels(response):
    expected = cross_val_score(KNeighborsClassifier(7), X, response, cv=FOLDS).mean()
    for model in (estimators.KNN(7), make_pipeline(estimators.KNN(7))):
        assert assessed(model, X, response, "accuracy")["estimate"].item() == pytest.approx(expected)
    assert cross_val_score(
        estimators.KNN(7), X, np.char.add("c", response.astype(str)), cv=FOLDS
    ).mean() == pytest.approx(expected)


def test_the_first_step_decides_on_the_form_of_the_inputs():
    class LikeLightGBM(Ridge):
        def fit(self, X, y, categorical_feature="auto"):
            return super().fit(X["site"].cat.codes.to_frame(), y)

        def predict(self, X):
            return super().predict(X["site"].cat.codes.to_frame())

    frame, boosting = table(X), HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3)
    assert_same(GridSearchCV(make_pipeline(LikeLightGBM()), {}, cv=2), frame, y, MSE)
    assert_same(make_pipeline(FunctionTransformer(lambda X: X[["dose"]]), Ridge()), frame, y, MSE)
    assert_same(
        clone(boosting).set_params(categorical_features=["site"]), frame.astype({"site": str}), y, MSE
    )
    assert_same(
        make_pipeline(CountVectorizer(), Ridge()), pd.Series([f"w{x:.0f}x no{x > 0}" for x in y]), y, MSE
    )
    assert assessed(make_pipeline(StandardScaler(), boosting), frame, y, MSE)["status"] == 0


@pytest.mark.parametrize(
    ("setting", "values", "ranks"),
    [
        ("max_depth", [1, -1, 3], [0, 2, 1]),
        ("min_samples_leaf", [0.1, 0.4], [1, 0]),
        ("min_samples_leaf", [5, 0.4], [np.nan] * 2),
    ],
)
def test_a_value_is_ranked_by_what_it_stands_for(setting, values, ranks):
    study = ss.Study(
        dgps.Linear(9, 1), {"tree": DecisionTreeRegressor()}, {}, {"estimators": {"tree": {setting: values}}}
    )
    np.testing.assert_array_equal(study.frame()["complexity_rank"], ranks)


def test_labels_are_not_scored_beside_probabilities():
    models, cv = {"svc": SVC(), "logistic": LogisticRegression()}, {"cv": methods.Splits(FOLDS)}
    results = ss.assess(X, two, models, cv)
    errors = [1 - cross_val_score(model, X, two, cv=FOLDS).mean() for model in models.values()]
    np.testing.assert_allclose(results["estimate"].squeeze(), errors)
    assert ss.assess(X, two, models, cv, "squared")["status"].values.ravel().tolist() == [2, 0]


def test_a_bare_metric_scores_numbers_but_chooses_nothing():
    loss, path = ss.Metric(metrics.r2_score), {"ridge": estimators.Ridge([1, 99])}
    results = ss.assess(X, y, path, {"cv": methods.Splits(FOLDS)}, loss)
    assert results["estimate"][0].item() == pytest.approx(cross_val_score(Ridge(), X, y, cv=FOLDS).mean())
    with pytest.raises(ss.InputError, match="unknown sense"):
        selection(results)
    with pytest.raises(ss.InputError, match="unknown sense"):
        assessed(estimators.Tuned(path["ridge"], methods.KFold(3)), X, y, loss)


def test_a_bare_metric_scores_no_classifier():
    results = assessed(LogisticRegression(), X, two, ss.Metric(metrics.roc_auc_score))
    assert "needs=" in ss.incidents(results)["message"][0]
    declared = assessed(LogisticRegression(), X, two, ss.Metric(metrics.roc_auc_score, needs="probability"))
    expected = cross_val_score(LogisticRegression(), X, two, cv=FOLDS, scoring="roc_auc").mean()
    assert declared["estimate"].item() == pytest.approx(expected)


@pytest.mark.parametrize("loss", [ss.Metric(metrics.explained_variance_score), "explained_variance"])
def test_a_metric_is_not_taken_of_one_row(loss):
    assert ss.assess(X, y, {"ols": estimators.OLS()}, {"loo": methods.LOO()}, loss)["status"].item() == 2


def test_missing_values_reach_an_estimator_that_takes_them():
    holed = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    assert_same(make_pipeline(SimpleImputer(), Ridge()), holed, y, MSE)
    assert_same(DecisionTreeRegressor(max_depth=2, random_state=0), holed, y, MSE)
    imputing = assessed(make_pipeline(SimpleImputer(), Ridge()), holed, y, MSE)["estimate"]
    np.testing.assert_allclose(assessed(estimators.Ridge(), holed, y, MSE)["estimate"], imputing)


def test_a_sparse_matrix_stays_sparse():
    class Sparse(Ridge):
        def fit(self, X, y):
            assert sparse.issparse(X)
            return super().fit(X, y)

    thin = sparse.csr_array(X * (X > 0))
    assert_same(make_pipeline(MaxAbsScaler(), Sparse()), thin, y, MSE)
    dense = assessed(estimators.Ridge(), thin.toarray(), y, MSE)
    assert assessed(estimators.Ridge(), thin, y, MSE)["estimate"] == dense["estimate"]


def table(X):
    return pd.DataFrame(
        {"dose": X[:, 0], "site": pd.Categorical.from_codes(np.digitize(X[:, 1], [-1, 0]), list("cab"))}
    )


ENCODING = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough"), Ridge()
)


def test_a_frame_reaches_what_encodes_it_and_others_get_indicators():
    assert_same(ENCODING, table(X), y, MSE)
    assert_same(HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3), table(X), y, MSE)
    by_name = make_pipeline(make_column_transformer(("passthrough", ["b"])), Ridge())
    assert_same(by_name, pd.DataFrame(X, columns=list("abc")), y, MSE)
    expected = cross_val_score(Ridge(), pd.get_dummies(table(X), drop_first=True), y, cv=FOLDS, scoring=MSE)
    assert assessed(Ridge(), table(X), y, MSE)["estimate"].item() == pytest.approx(expected.mean())


class Sites:
    n = 60

    def sample(self, rng, n):
        X = rng.standard_normal((n, 2))
        return ss.Data(table(X), X[:, 0] + 5 * (X[:, 1] > 0) + rng.standard_normal(n))


def test_a_process_may_return_a_frame_with_categories():
    models = {"encoding": clone(ENCODING).set_params(ridge__alpha=1e-9), "ols": estimators.OLS()}
    results = ss.Study(Sites(), models, {"cv": methods.KFold(3)}, replicates=2, test_size=500).run(n_jobs=1)
    assert (results["Err_T"] < 2).all()
    for name in ("estimate", "Err_T"):
        np.testing.assert_allclose(results[name][:, 0], results[name][:, 1], rtol=1e-6, equal_nan=False)


@pytest.mark.parametrize(
    ("model", "twin"),
    [
        (Ridge(3), Ridge(3)),
        (estimators.Ridge(3), Ridge(3)),
        (estimators.OLS(), LinearRegression()),
        (DecisionTreeRegressor(max_depth=2), DecisionTreeRegressor(max_depth=2)),
    ],
)
def test_weights_reach_the_fit_and_a_scorer_but_no_built_in_loss(model, twin):
    scores = []
    for train, test in FOLDS.split(X):
        fit = clone(twin).fit(X[train], y[train], sample_weight=weights[train])
        squares = (y[test] - fit.predict(X[test])) ** 2
        scores.append(
            [squares.mean(), -np.average(squares, weights=weights[test]), (squares * weights[test]).mean()]
        )

    def weighted(y, prediction, sample_weight):
        return sample_weight * (y - prediction) ** 2

    results = assessed(model, X, y, ["squared", MSE, weighted], sample_weight=weights)
    np.testing.assert_allclose(results["estimate"], np.mean(scores, axis=0))


def test_weights_are_not_ignored():
    assert assessed(estimators.KNN(3), X, y, MSE, sample_weight=weights)["status"] == 2
    with pytest.raises(ss.InputError, match="none of these estimators and losses takes it"):
        assessed(KNeighborsRegressor(), X, y, "squared", sample_weight=weights)
    with pytest.raises(ss.InputError, match="every method splits by row"):
        assessed(Ridge(), X, y, "squared", groups=groups)


class CodesOnly(ClassifierMixin, BaseEstimator):
    """Like XGBoost, it takes only the labels 0 to K - 1."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        if self.classes_.tolist() != list(range(len(self.classes_))):
            raise ValueError("Invalid classes inferred from unique values of `y`")
        self.tree_ = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, y)
        return self

    def predict(self, X):
        return self.tree_.predict(X)


def test_a_training_set_may_lack_a_middle_class():
    rare = np.r_[1, 2 * two[1:]]
    expected = cross_val_score(DecisionTreeClassifier(max_depth=2, random_state=0), X, rare, cv=FOLDS).mean()
    assert assessed(CodesOnly(), X, rare, "accuracy")["estimate"].item() == pytest.approx(expected)


def test_stacks():
    assert_same(StackingRegressor([("ridge", Ridge()), ("ols", estimators.OLS())], cv=2), X, y, MSE)
    assert_same(StackingClassifier([("logistic", LogisticRegression())], cv=2), X, two, "neg_log_loss")


def test_a_search_inside_a_pipeline_gets_the_groups():
    model = make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [1, 30]}, cv=GroupKFold(2)))
    params = {"gridsearchcv__groups": groups}
    expected = cross_val_score(model, X, y, groups=groups, cv=GroupKFold(3), scoring=MSE, params=params)
    results = assessed(model, X, y, MSE, GroupKFold(3), groups=groups)
    assert results["estimate"].item() == pytest.approx(expected.mean())


def test_a_poisson_tree_refuses_a_negative_response():
    with pytest.raises(ss.InputError, match="negative"):
        assessed(DecisionTreeRegressor(criterion="poisson"), X, y, "squared")


@pytest.mark.parametrize(("base", "column"), [(GroupKFold, "groups"), (TimeSeriesSplit, "time")])
def test_a_subclass_of_a_splitter_is_treated_as_its_base(base, column):
    given = {column: groups if column == "groups" else rng.permutation(60)}
    own, plain = (
        assessed(Ridge(), X, y, "squared", kind(3), **given) for kind in (type("Mine", (base,), {}), base)
    )
    np.testing.assert_array_equal([own["estimate"], own["se"]], [plain["estimate"], plain["se"]])


def test_a_splitter_that_does_not_say_what_it_keeps_whole_is_asked():
    class GroupLooking:
        def split(self, X, y, groups):
            return model_selection.GroupKFold(3).split(X, y, groups)

    with pytest.raises(ss.InputError, match="unit="):
        assessed(Ridge(), X, y, "squared", GroupLooking(), groups=groups)
    chosen = {"own": methods.Splits(GroupLooking(), unit="group"), "known": methods.Splits(GroupKFold(3))}
    own, known = ss.assess(X, y, {"ridge": Ridge()}, chosen, groups=groups)["se"].values.ravel()
    assert own == known


def test_fewer_selected_inputs_are_simpler():
    model = make_pipeline(SelectKBest(f_regression), LinearRegression())
    grid = {"estimators": {"best": {"selectkbest__k": [3, 1, 5]}}}
    study = ss.Study(
        dgps.Linear(30, 5), {"best": model}, {"cv": methods.KFold(3)}, grid, truths=[], replicates=1
    )
    results = study.run(n_jobs=1)
    wide = results.assign(se=results["se"] + 99)
    assert selection(wide, "one_se")["choice"].item() == "best[selectkbest__k=1]"


@pytest.mark.parametrize(
    ("ours", "theirs", "response", "setting"),
    [
        (estimators.Ridge(), Ridge(), y, "alpha"),
        (estimators.Logistic(), LogisticRegression(tol=1e-10), np.array(["no", "yes"])[two], "C"),
    ],
)
def test_built_in_estimators_work_inside_scikit_learn(ours, theirs, response, setting):
    first, second = (
        GridSearchCV(
            make_pipeline(StandardScaler(), model),
            {f"{type(model).__name__.lower()}__{setting}": [0.01, 1, 100]},
        ).fit(X, response)
        for model in (clone(ours), theirs)
    )
    np.testing.assert_allclose(first.cv_results_["mean_test_score"], second.cv_results_["mean_test_score"])
    for name in ("coef_", "intercept_"):
        np.testing.assert_allclose(
            *(getattr(x.best_estimator_[-1], name) for x in (first, second)), atol=1e-6, strict=True
        )
    assert first.score(X, response) == pytest.approx(second.score(X, response))


def test_one_of_ours_in_a_pipeline_is_an_estimator_of_a_study():
    ours, theirs = (
        assessed(make_pipeline(StandardScaler(), x), X, y, MSE) for x in (estimators.Ridge(), Ridge())
    )
    assert ours["estimate"].item() == pytest.approx(theirs["estimate"].item())
