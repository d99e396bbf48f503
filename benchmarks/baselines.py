"""Each workload as one would write it with scikit-learn. A function returns one replicate's check figure."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import ElasticNetCV, LassoCV, LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from simstudy import dgps


def _draw(dgp: Any, rng: np.random.Generator, n: int | None = None) -> tuple[Any, Any]:
    data = dgp.sample(rng, n or dgp.n)
    return data.X, data.y


def _cv(model: Any, X: Any, y: Any, splitter: Any) -> float:
    return float(np.mean((y - cross_val_predict(model, X, y, cv=splitter)) ** 2))


def _nested(model: Any, X: Any, y: Any, rng: np.random.Generator, repeats: int) -> float:
    """Labels are 0 and 1, so a squared error is also the 0-1 loss."""
    errors: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(repeats):
        folds = np.split(rng.permutation(len(y)), 10)
        for held in (*combinations(folds, 1), *combinations(folds, 2)):
            test = np.concatenate(held)
            model.fit(np.delete(X, test, axis=0), np.delete(y, test))
            errors[len(held)].append(np.mean((y[test] - model.predict(X[test])) ** 2))
    return float(np.mean(errors[2]))


def _forest(rng: np.random.Generator, n: int, p: int) -> float:
    forest = RandomForestRegressor(max_features=p // 3, min_samples_leaf=5, random_state=rng.integers(2**31))
    return _cv(forest, *_draw(dgps.Linear(n, p, active=5), rng), KFold(10))


def forest_cv(rng: np.random.Generator) -> float:
    return _forest(rng, 200, 10)


def large_forest_cv(rng: np.random.Generator) -> float:
    return _forest(rng, 1000, 30)


def elastic_net_cv(rng: np.random.Generator) -> float:
    """With the penalties of the workload's check figure."""
    total = 0.5 + 0.5 / np.sqrt(5)
    search = ElasticNetCV(l1_ratio=0.5 / total, alphas=total * np.geomspace(2, 0.04, 50), cv=10)
    return float(search.fit(*_draw(dgps.Linear(100, 200, active=5), rng)).mse_path_.mean(axis=1).min())


def kfold_ols(rng: np.random.Generator) -> float:
    X, y = _draw(dgps.Linear(100, 20), rng)
    LinearRegression().fit(X, y)
    for splitter in (KFold(2), KFold(5), KFold(20), LeaveOneOut()):
        _cv(LinearRegression(), X, y, splitter)
    return _cv(LinearRegression(), X, y, KFold(10))


def nested_ols(rng: np.random.Generator) -> float:
    return _nested(LinearRegression(), *_draw(dgps.Linear(100, 20), rng), rng, 200)


def nested_logistic(rng: np.random.Generator) -> float:
    model = LogisticRegression(solver="newton-cholesky")
    return _nested(model, *_draw(dgps.Logistic(100, 20, [0.5] * 4), rng), rng, 20)


def lasso_cv(rng: np.random.Generator) -> float:
    search = LassoCV(alphas=np.geomspace(1, 0.02, 50), cv=10).fit(
        *_draw(dgps.Linear(100, 200, active=5), rng)
    )
    return float(min(np.mean(search.mse_path_, axis=1)))


def knn_bootstrap(rng: np.random.Generator) -> float:
    X, y = _draw(dgps.Logistic(200, 10, [0.5] * 4), rng)
    wrong = np.full((200, 10, 200), np.nan)
    for table, rows in zip(wrong, rng.integers(200, size=(200, 200)), strict=True):
        omitted = np.setdiff1d(np.arange(200), rows)
        for model in range(10):
            fit = KNeighborsClassifier(2 * model + 1).fit(X[rows], y[rows])
            table[model, omitted] = fit.predict(X[omitted]) != y[omitted]
    return float(np.nanmean(wrong, axis=0)[0].mean())


def sklearn_tree(rng: np.random.Generator) -> float:
    dgp, tree = dgps.Linear(200, 10, active=5), DecisionTreeRegressor(max_depth=4)
    X, y = _draw(dgp, rng)
    tree.fit(X, y).score(*_draw(dgp, rng, 10_000))
    return _cv(tree, X, y, KFold(10))


def general(rng: np.random.Generator) -> float:
    return float(stats.ttest_1samp(rng.exponential(size=30), 1).pvalue > 0.05)
