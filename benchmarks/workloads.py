"""The workloads, through the public interface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

import simstudy as ss
from simstudy import dgps, estimators, methods

T_QUANTILE = stats.t.ppf(0.975, 29)


@dataclass
class Workload:
    #: From a number of replicates to the results, on one core.
    run: Callable[..., Any]
    #: From the results to the figure that the peer also reports, by replicate.
    check: Callable[[Any], Any]
    #: The fastest peer: its program, and its arguments before the number of replicates.
    peer: tuple[str, ...]
    target: float
    #: About two seconds' worth, for simstudy and for the peer.
    replicates: tuple[int, int]


def study(dgp: Any, estimator: Any, chosen: dict[str, Any], **settings: Any) -> Callable[[int, int], Any]:
    def run(replicates: int, seed: int) -> Any:
        options = {"truths": (), "replicates": replicates, "seed": seed} | settings
        return ss.Study(dgp, {"model": estimator}, chosen, **options).run(n_jobs=1, progress=False)

    return run


def t_interval(rng: np.random.Generator) -> dict[str, Any]:
    x = rng.exponential(size=30)
    return {"covered": abs(x.mean() - 1) < T_QUANTILE * x.std(ddof=1) / np.sqrt(30)}


def leave_one_out_bootstrap(results: Any) -> Any:
    """Err1 is not stored by .632+, so the same resamples are scored again."""
    run = study(KNN_DATA, estimators.KNN(1), {"loo": methods.Bootstrap("loo")}, loss="zero_one")
    return run(results.sizes["replicate"], results.attrs["seed"])["estimate"]


KNN_DATA = dgps.Logistic(200, 10, [0.5] * 4)
FOLDS = {f"cv{k}": methods.KFold(k) for k in (2, 5, 10, 20)} | {"loo": methods.LOO()}
TEN_FOLD = {"cv10": FOLDS["cv10"]}


def forest(n: int, p: int) -> Callable[[int, int], Any]:
    return study(dgps.Linear(n, p, active=5), estimators.Forest(100, p // 3, 5), TEN_FOLD)


def logistic_lasso(n: int, p: int, smallest: float) -> Callable[[int, int], Any]:
    path = estimators.LogisticLasso(np.geomspace(0.2, smallest, 50))
    return study(dgps.Logistic(n, p, [0.5] * 4), path, TEN_FOLD, loss="log")


def estimate(results: Any) -> Any:
    """The least over the models."""
    return results["estimate"].min("model")


def as_glmnet_penalises(results: Any) -> Any:
    """glmnet divides the ridge by the response's SD, which here is the root of 5."""
    total = 0.5 + 0.5 / np.sqrt(5)
    path = estimators.ElasticNet(total * np.geomspace(2, 0.04, 50), 0.5 / total)
    run = study(dgps.Linear(100, 200, active=5), path, TEN_FOLD)
    return estimate(run(results.sizes["replicate"], results.attrs["seed"]))


WORKLOADS = {
    "forest_cv": Workload(forest(200, 10), estimate, ("peers.R", "forest_cv"), 6, (150, 20)),
    "large_forest_cv": Workload(forest(1000, 30), estimate, ("peers.R", "large_forest_cv"), 4, (10, 3)),
    "cox_bootstrap": Workload(
        study(
            dgps.Survival(200, 10, [0.5] * 4, censoring=1 / 3),
            estimators.Cox(),
            {"optimism": methods.Bootstrap("optimism", 200)},
            loss="concordance",
        ),
        estimate,
        ("peers.R", "cox_bootstrap"),
        12,
        (200, 20),
    ),
    "elastic_net_cv": Workload(
        study(dgps.Linear(100, 200, active=5), estimators.ElasticNet(np.geomspace(2, 0.04, 50)), TEN_FOLD),
        as_glmnet_penalises,
        ("peers.R", "elastic_net_cv"),
        6,
        (250, 40),
    ),
    "logistic_lasso_cv": Workload(
        logistic_lasso(200, 20, 0.002), estimate, ("peers.R", "logistic_lasso_cv"), 5, (250, 50)
    ),
    "wide_logistic_lasso": Workload(
        logistic_lasso(100, 1000, 0.02), estimate, ("peers.R", "wide_logistic_lasso"), 3, (80, 25)
    ),
    "listed_subsets": Workload(
        study(dgps.Linear(40, 4, active=2), estimators.Subsets(), {"cv": methods.MonteCarloCV(80, 25 / 40)}),
        lambda results: results["estimate"].isel(model=5),
        ("peers.py", "listed_subsets", "expert"),
        2,
        (10_000, 3000),
    ),
    "kfold_ols": Workload(
        study(dgps.Linear(100, 20), estimators.OLS(), FOLDS, truths=["Err_T"]),
        lambda results: results["estimate"].sel(procedure="cv10"),
        ("peers.py", "kfold_ols", "expert"),
        3,
        (20_000, 8000),
    ),
    "nested_ols": Workload(
        study(dgps.Linear(100, 20), estimators.OLS(), {"nested": methods.NestedCV(10, 200)}),
        lambda results: results["inner_error"],
        ("peers.py", "nested_ols", "expert"),
        8,
        (400, 60),
    ),
    "nested_logistic": Workload(
        study(
            dgps.Logistic(100, 20, [0.5] * 4),
            estimators.Logistic(C=1),
            {"nested": methods.NestedCV(10, 20)},
            loss="zero_one",
        ),
        lambda results: results["inner_error"],
        ("peers.py", "nested_logistic", "expert"),
        8,
        (250, 60),
    ),
    "lasso_cv": Workload(
        study(dgps.Linear(100, 200, active=5), estimators.Lasso(np.geomspace(1, 0.02, 50)), TEN_FOLD),
        estimate,
        ("peers.R", "lasso_cv"),
        20,
        (400, 50),
    ),
    "subset_cv": Workload(
        study(dgps.Hypercube(80, 20, "sum"), estimators.BestSubset(), TEN_FOLD | {"loo": methods.LOO()}),
        lambda results: results["estimate"].sel(model="model[size=10]", procedure="cv10"),
        ("peers.R", "subset_cv"),
        45,
        (150, 20),
    ),
    "knn_bootstrap": Workload(
        study(
            KNN_DATA,
            estimators.KNN(range(1, 20, 2)),
            {"plus": methods.Bootstrap(".632+", 200)},
            loss="zero_one",
        ),
        leave_one_out_bootstrap,
        ("peers.py", "knn_bootstrap", "expert"),
        8,
        (400, 80),
    ),
    "sklearn_tree": Workload(
        study(dgps.Linear(200, 10, active=5), DecisionTreeRegressor(max_depth=4), TEN_FOLD, truths=["Err_T"]),
        lambda results: results["estimate"],
        ("peers.py", "sklearn_tree", "usual"),
        2,
        (300, 150),
    ),
    "general": Workload(
        lambda replicates, seed: ss.simulate(
            t_interval, replicates=replicates, seed=seed, n_jobs=1, progress=False
        ),
        lambda results: results["covered"],
        ("peers.R", "general"),
        11,
        (150_000, 20_000),
    ),
}
