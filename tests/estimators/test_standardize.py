"""`standardize=True` is scikit-learn's `StandardScaler` before the model, in each training set."""

import numpy as np
import pytest
from refitting import data_of, fast, refitted, solver, split_kinds
from sklearn import linear_model, neighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simstudy.core.estimator import Context, Solver
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators import (
    KNN,
    GroupLasso,
    Lasso,
    Logistic,
    LogisticLasso,
    NadarayaWatson,
    Ridge,
    Screened,
    SmoothingSpline,
)
from simstudy.estimators.glm import logistic_fit
from simstudy.estimators.smoothers import knn
from simstudy.settings import describe, with_settings

#: Each with the accuracy that the reference promises for its kind of solver.
ESTIMATORS = {
    "ridge": (Ridge([0.1, 30]), 1e-8),
    "ridge_without_intercept": (Ridge(2, intercept=False), 1e-8),
    "lasso": (Lasso([0.3, 0.05]), 1e-6),
    "group_lasso": (GroupLasso([0.3, 0.05], groups=2), 1e-6),
    "logistic": (Logistic([0.1, 10]), 1e-6),
    "logistic_lasso": (LogisticLasso(0.05), 1e-6),
    "knn": (KNN([1, 3]), 1e-8),
    "nadaraya_watson": (NadarayaWatson([0.3, 2]), 1e-8),
    "spline": (SmoothingSpline([0.01, 5]), 1e-8),
}
DESIGNS = ["scaled", "offset", "constant_in_a_fold", "wide"]


def standardised(estimator):
    return with_settings(estimator, {"standardize": True})


def sample(design, estimator, n=30):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 70 if design == "wide" else 4))
    y = 1 + X[:, 0] - X[:, 1] + rng.standard_normal(n)
    if design == "offset":
        X += [1e6, -1e5, 0, 1e3]
    elif design == "constant_in_a_fold":
        X[:, 0], X[:, 2] = 0.1, 7.0
        X[n - 3, 0] = 3.0
    elif design == "outlier":
        X[n - 3, 0] = 1e5
    elif design == "heavy_tails":
        X = rng.standard_cauchy(X.shape)
    elif design == "grid":
        X = rng.integers(3, size=X.shape) * [1, 10, 0.1, 1000]
    else:
        X *= np.logspace(-6, 6, X.shape[1])
    if isinstance(estimator, SmoothingSpline):
        X = X[:, :1]
    return X, (y > 1).astype(float) if estimator.classifier else y, split_kinds(rng, n)


def scaler_then(estimator):
    """Plain refitting of the estimator as it is without the setting. scikit-learn's checks are slow."""

    def predict(X, y, new):
        mean, scale = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
        data = data_of((X - mean) / scale, y, classes=2 if estimator.classifier else None)
        return estimator.solver(data, Context()).full.predict((new - mean) / scale)

    return predict


def assert_close(found, expected, tolerance):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.fixture
def no_refits(monkeypatch):
    monkeypatch.setattr(Solver, "fit", lambda *_: pytest.fail("a split left the fast path"))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_split_is_standardised_by_itself(name, design, request):
    estimator, tolerance = ESTIMATORS[name]
    X, y, kinds = sample(design, estimator)
    if name != "logistic_lasso":  # it refits wherever its minimum may not be unique
        request.getfixturevalue("no_refits")
    for pairs in kinds.values():
        found = fast(standardised(estimator), X, y, pairs)
        assert_close(found, refitted(scaler_then(estimator), X, y, pairs), tolerance)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_held_out_outlier_does_not_set_the_scale(name):
    estimator, tolerance = ESTIMATORS[name]
    X, y, kinds = sample("outlier", estimator)
    pairs = kinds["unequal_folds"] + kinds["loo"][-4:]
    found = fast(standardised(estimator), X, y, pairs)
    assert_close(found, refitted(scaler_then(estimator), X, y, pairs), tolerance)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Ridge(3), linear_model.Ridge(3)),
        (Ridge(3, intercept=False), linear_model.Ridge(3, fit_intercept=False)),
        (Lasso(0.2), linear_model.Lasso(0.2, tol=1e-12, max_iter=10**5)),
        (Logistic(0.5), linear_model.LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12)),
        (KNN(3), neighbors.KNeighborsRegressor(3, algorithm="kd_tree")),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_it_is_a_scikit_learn_pipeline(ours, theirs, design):
    X, y, kinds = sample(design, ours)

    def predict(X, y, new):
        pipeline = make_pipeline(StandardScaler(), theirs).fit(X, y)
        return pipeline.predict_proba(new)[:, 1] if ours.classifier else pipeline.predict(new)

    pairs = [pairs[0] for pairs in kinds.values()]
    assert_close(fast(standardised(ours), X, y, pairs), refitted(predict, X, y, pairs), 1e-6)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_fit_to_all_rows(name, design):
    estimator, tolerance = ESTIMATORS[name]
    X, y, _ = sample(design, estimator)
    scaler, new = StandardScaler().fit(X), (X[:5] + X[-5:]) / 2
    ours, plain = solver(standardised(estimator), X, y), solver(estimator, scaler.transform(X), y)
    assert_close(ours.full.predict(new), plain.full.predict(scaler.transform(new)), tolerance)
    assert_close(ours.full.df, plain.full.df, tolerance)
    if hasattr(ours.full, "coef"):
        assert_close(ours.full.coef * scaler.scale_, plain.full.coef, tolerance)
    responses = np.array([y[::-1], np.roll(y, 1)])
    assert_close(ours.means_for(responses).values, plain.means_for(responses).values, tolerance)
    if estimator.linear_smoother:
        assert_close(np.trace(standardised(estimator).smoother_matrix(X)), ours.full.df, tolerance)
    if design != "wide" and hasattr(ours.full, "coef") and not estimator.classifier:
        assert_close(
            ours.estimator.noise_variance(ours.data), estimator.noise_variance(plain.data), tolerance
        )


@pytest.mark.parametrize("intercept", [True, False])
def test_weights_enter_the_scaler(intercept):
    X, y, _ = sample("scaled", Ridge())
    weights = np.random.default_rng(1).exponential(size=len(y)) * (np.arange(len(y)) % 7 > 0)
    pipeline = make_pipeline(StandardScaler(), linear_model.Ridge(3, fit_intercept=intercept))
    pipeline.fit(X, y, standardscaler__sample_weight=weights, ridge__sample_weight=weights)
    ours = Ridge(3, intercept, standardize=True).fit(X, y, sample_weight=weights)
    assert_close(ours.predict(X), pipeline.predict(X), 1e-8)
    assert_close(X @ ours.coef_ + ours.intercept_, pipeline.predict(X), 1e-8)


def test_offsets_do_not_stand_in_for_the_intercept():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((10, 20)) + 1e5, rng.standard_normal(10) + 3
    ridge = Ridge(0, intercept=False, standardize=True).fit(X, y)
    assert_close(ridge.predict(X), y - y.mean(), 1e-8)
    assert_close(ridge.df, 9, 1e-8)


@pytest.mark.parametrize("name", ["ridge", "lasso", "logistic", "knn", "nadaraya_watson"])
def test_an_input_that_varies_by_rounding_alone_is_constant(name):
    estimator, tolerance = ESTIMATORS[name]
    X, y, kinds = sample("scaled", estimator)
    padded = np.column_stack([X, np.where(y > 0.5, 0.3, 0.1 + 0.2)])
    found, expected = (fast(standardised(estimator), each, y, kinds["halves"]) for each in (padded, X))
    assert_close(found, expected, tolerance)


@pytest.mark.parametrize(
    ("estimator", "design", "n"),
    [
        (Ridge([0, 1e-9, 1]), "wide", 30),
        (Ridge([0, 1]), "constant_in_a_fold", 30),
        (Lasso([0.2, 1e-7]), "wide", 12),
        (Lasso([0.2, 0.01]), "scaled", 1000),
        (GroupLasso([0.2, 0.01], ["a", "b", "a", "b"]), "scaled", 1000),
        (Logistic([1, np.inf], columns=[3, 0]), "scaled", 30),
        (KNN([7, 1]), "scaled", 300),
        (KNN([7, 1]), "grid", 300),
        (KNN([7, 1]), "heavy_tails", 300),
        (KNN([7, 1]), "constant_in_a_fold", 300),
    ],
    ids=str,
)
def test_the_rarer_routes(estimator, design, n):
    X, y, kinds = sample(design, estimator, n)
    for pairs in kinds.values():
        found = fast(standardised(estimator), X, y, pairs[-3:])
        assert_close(found, refitted(scaler_then(estimator), X, y, pairs[-3:]), 1e-6)


@pytest.mark.parametrize(
    ("name", "module", "limit"), [("logistic", logistic_fit, "HUGE"), ("knn", knn, "PLACES")]
)
def test_the_routes_of_large_data(name, module, limit, monkeypatch):
    estimator, tolerance = ESTIMATORS[name]
    X, y, kinds = sample("wide", estimator)
    pairs = [*kinds["bootstrap"], (np.arange(len(y)), np.arange(len(y)))]
    expected = refitted(scaler_then(estimator), X, y, pairs)
    monkeypatch.setattr(module, limit, 10)
    assert_close(fast(standardised(estimator), X, y, pairs), expected, tolerance)
    assert_close(solver(standardised(estimator), X, y).full.predict(X), expected[:, -len(y) :], tolerance)


@pytest.mark.parametrize(
    ("estimator", "output"),
    [
        (KNN([1, 4, 20], standardize=True), "probability"),
        (NadarayaWatson([0.5, 1], standardize=True), "probability"),
        (Ridge([1, 10], standardize=True), "density"),
        (Screened(Ridge(5, standardize=True), keep=2), "mean"),
    ],
    ids=str,
)
def test_other_outputs_equal_refitting(estimator, output):
    X, y, kinds = sample("scaled", estimator)
    data = data_of(X, np.digitize(y, [0, 2]), classes=3) if output == "probability" else data_of(X, y)
    for pairs in kinds.values():
        splits = SplitBatch.of(len(y), pairs[:4])
        found = estimator.solver(data, Context()).predict(splits, output)
        expected = Solver(estimator, data, Context()).predict(splits, output)
        assert_close(found.values, expected.values, 1e-8)
        assert found.incidents.reasons == expected.incidents.reasons


@pytest.mark.parametrize("name", ["ridge", "lasso", "logistic", "nadaraya_watson", "spline"])
def test_a_split_without_training_rows_is_refused(name):
    estimator = standardised(ESTIMATORS[name][0])
    X, y, _ = sample("scaled", estimator)
    with pytest.raises(NotApplicable, match="no rows to train on"):
        solver(estimator, X, y).predict(SplitBatch.holding_out(len(y), [np.arange(len(y))]), "mean")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_setting_is_a_flag_that_is_off_by_default(name):
    estimator = ESTIMATORS[name][0]
    assert "standardize" not in describe(estimator)  # so streams keep their keys
    with pytest.raises(SettingError, match="standardize"):
        with_settings(estimator, {"standardize": "yes"})
