import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut, cross_val_score
from sklearn.model_selection import KFold as SklearnKFold
from sklearn.neighbors import KNeighborsRegressor

import simstudy as ss
from simstudy import dgps, methods
from simstudy.estimators import KNN, OLS, Logistic, Polynomial, Ridge, Tuned

rng = np.random.default_rng(0)
X = rng.standard_normal((40, 2))
y = X[:, 0] ** 2 + rng.standard_normal(40)


def test_tuning_inside_cv_matches_a_grid_search():
    search = GridSearchCV(
        KNeighborsRegressor(),
        {"n_neighbors": [9, 4, 1]},
        scoring="neg_mean_squared_error",
        cv=SklearnKFold(3),
    )
    expected = -cross_val_score(search, X, y, cv=SklearnKFold(4), scoring="neg_mean_squared_error").mean()
    inner = methods.Splits(SklearnKFold(3))
    models = {
        "path": Tuned(KNN([1, 4, 9]), inner),
        "several": Tuned([KNN(9), KNN(4), KNeighborsRegressor(1)], inner),
        "grid": Tuned(KNeighborsRegressor(), inner, grid={"n_neighbors": [9, 4, 1]}),
    }
    results = ss.assess(X, y, models, {"cv": methods.Splits(SklearnKFold(4))})
    np.testing.assert_allclose(results["estimate"], expected)


def test_the_one_se_rule_takes_the_simplest_model_within_reach():
    alphas = [0.01, 3, 10, 30, 100, 1000]
    response = y + 2 * X[:, 1]
    losses = np.array(
        [
            [
                (Ridge(a).fit(X[train], response[train]).predict(X[test]) - response[test])[0] ** 2
                for train, test in LeaveOneOut().split(X)
            ]
            for a in alphas
        ]
    )
    means = losses.mean(axis=1)
    limit = means.min() + losses[means.argmin()].std(ddof=1) / np.sqrt(40)
    simplest = max(alpha for alpha, mean in zip(alphas, means, strict=True) if mean <= limit)
    assert simplest != alphas[means.argmin()]
    tuned = Tuned(Ridge(alphas), methods.LOO(), "one_se").fit(X, response)
    np.testing.assert_allclose(tuned.predict(X), Ridge(simplest).fit(X, response).predict(X))


class Spy:
    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.train = X[:, 0]

    def predict(self, X):
        Spy.seen.append((self.train, X[:, 0]))
        return np.zeros(len(X))


@pytest.mark.parametrize(
    "by",
    [
        methods.KFold(3),
        methods.LOO(),
        methods.HoldOut(),
        methods.BlockedKFold(3),
        methods.Splits(SklearnKFold(3)),
    ],
)
@pytest.mark.parametrize("grouped", [False, True])
def test_inner_splits_keep_copies_and_groups_together(by, grouped):
    Spy.seen.clear()
    labels = np.arange(40) % (10 if grouped else 40)
    ss.assess(
        labels,
        y,
        {"t": Tuned(Spy(), by)},
        {"b": methods.Bootstrap("naive", 3)},
        groups=labels if grouped else None,
    )
    inner = [(train, test) for train, test in Spy.seen if len(test) < 40]
    assert inner
    assert all(not set(train) & set(test) for train, test in inner)


def test_groups_reach_a_scikit_learn_search():
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 4]}, cv=GroupKFold(2))
    results = ss.assess(X, y, {"s": search}, {"cv": methods.KFold(2, unit="group")}, groups=np.arange(40) % 8)
    assert results["status"] == 0


def test_train_validate_test():
    Spy.seen.clear()
    model = Tuned(Spy(), methods.HoldOut(0.25), refit=False)
    ss.assess(np.arange(40), y, {"t": model}, {"test": methods.HoldOut(0.2)})
    (train, validation), (kept, test) = Spy.seen
    assert list(train) == list(kept)
    assert sorted([*train, *validation, *test]) == list(range(40))
    assert (len(train), len(validation), len(test)) == (24, 8, 8)


def test_tuning_respects_which_way_is_better_and_its_own_loss():
    candidates = [Logistic(columns=[]), Logistic(columns=[0])]
    models = {
        "by_auc": Tuned(candidates, methods.KFold(3)),
        "by_log": Tuned(candidates, methods.KFold(3), loss="log"),
    }
    results = ss.Study(dgps.Logistic(100, 2, [3]), models, {}, loss="auc", replicates=3, test_size=200).run(1)
    assert (results["tuned"] == 1).all()


def test_a_tuned_model_has_no_degrees_of_freedom_but_an_exact_truth():
    models = {
        "tuned": Tuned([OLS([]), OLS()], methods.Cp()),
        "full": OLS(),
        "curve": Tuned(Polynomial([1, 2]), methods.GCV()),
    }
    results = ss.Study(dgps.Linear(50, 2), models, {"cp": methods.Cp()}, replicates=2, test_size=100).run(1)
    assert (results["status"].sel(model="tuned") == 2).all()
    np.testing.assert_allclose(results["Err_T"].sel(model="tuned"), results["Err_T"].sel(model="full"))


def test_it_is_one_model_under_all_losses():
    def study(losses, **own):
        tuned = Tuned(ss.estimators.KNN([1, 3, 9, 20]), methods.KFold(3), **own)
        return ss.Study(
            dgps.Logistic(40, 2, [2]), {"knn": tuned}, {}, loss=losses, replicates=9, test_size=20
        )

    with pytest.raises(ss.InputError, match=r"estimators\.knn\.loss=None: must name the one loss"):
        study(["brier", "zero_one"])
    both, alone = study(["zero_one", "brier"], loss="brier").run(1), study("brier").run(1)
    assert (both["tuned"] == alone["tuned"]).all()
