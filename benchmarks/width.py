"""Time every estimator under every kind of resampling, on many shapes, against scikit-learn's refits.

    python benchmarks/width.py [WORD ...]      # only the lines that contain every word
    python benchmarks/width.py Tree,Forest     # or either of two

Our side is one replicate of `Study.run`, less the fixed cost of a run. The other is the time of one
scikit-learn fit and prediction (for a path, its path function or one fit per value) times the splits.
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import make_smoothing_spline
from sklearn import linear_model as lm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import simstudy as ss
from simstudy import dgps, methods
from simstudy import estimators as ours

SHAPES = [
    (23, 1), (83, 12), (67, 2000), (503, 150), (3001, 1), (3001, 37), (4001, 3), (100_000, 1), (100_000, 11),
]  # fmt: skip
#: In seconds. A shorter time is lost in the noise of the fixed cost.
SHORTEST = 0.01
PENALTIES = [0.5, 0.2, 0.1, 0.05]
STANDARDISED = ("Ridge path", "Lasso path", "KNN", "Logistic", "LogisticLasso", "NadarayaWatson")
#: By loss, a model whose run shows the fixed cost: that of starting, and of drawing the data.
NO_INPUTS = {"squared": ours.OLS([]), "zero_one": ours.Majority(), "integrated_brier": ours.Cox(columns=[])}

Refit = Callable[[Any, Any, Any], Any]


def each(*models: Any) -> Refit:
    return lambda X, y, new: [model.fit(X, y).predict(new) for model in models]


def scaled(refit: Refit) -> Refit:
    def after_scaling(X: Any, y: Any, new: Any) -> Any:
        scaler = StandardScaler().fit(X)
        return refit(scaler.transform(X), y, scaler.transform(new))

    return after_scaling


def lasso_path(X: Any, y: Any, new: Any, l1_ratio: float = 1) -> Any:
    center = X.mean(axis=0)
    coef = lm.enet_path(X - center, y - y.mean(), l1_ratio=l1_ratio, alphas=PENALTIES)[1]
    return ((new - center) @ coef).T + y.mean()


def kernel_smoother(X: Any, y: Any, new: Any) -> Any:
    weights = rbf_kernel(new, X, gamma=0.5)
    return weights @ y / weights.sum(axis=1)


def spline(X: Any, y: Any, new: Any) -> Any:
    knots, first = np.unique(X[:, 0].round(4), return_index=True)
    return make_smoothing_spline(knots, y[first], lam=1.0)(new[:, 0])


def pairs(n: int, p: int) -> Iterator[tuple[str, Any, Refit | None]]:
    """Each estimator that suits the shape, with its counterpart if scikit-learn or SciPy has one."""
    for name, estimator, refit in plain_pairs(n, p):
        yield name, estimator, refit
        if name in STANDARDISED:
            yield f"standardised {name}", replace(estimator, standardize=True), refit and scaled(refit)


def plain_pairs(n: int, p: int) -> Iterator[tuple[str, Any, Refit | None]]:
    yield "OLS", ours.OLS(), each(lm.LinearRegression())
    yield "Ridge", ours.Ridge(1.0), each(lm.Ridge(1.0))
    yield "Ridge path", ours.Ridge(PENALTIES), each(*map(lm.Ridge, PENALTIES))
    yield "Lasso", ours.Lasso(0.1), each(lm.Lasso(0.1))
    yield (
        "Lasso path",
        ours.Lasso(PENALTIES),
        lasso_path,
    )
    yield "GroupLasso", ours.GroupLasso(0.1, [j // 3 for j in range(p)]), None
    sizes = list(range(1, min(p, 5) + 1))
    yield (
        "Stepwise",
        ours.ForwardStepwise(sizes),
        each(lm.OrthogonalMatchingPursuit(n_nonzero_coefs=sizes[-1])),
    )
    yield (
        "FirstColumns",
        ours.FirstColumns(sizes),
        lambda X, y, new: [lm.LinearRegression().fit(X[:, :d], y).predict(new[:, :d]) for d in sizes],
    )
    yield "KNN", ours.KNN([1, 7]), each(KNeighborsRegressor(1), KNeighborsRegressor(7))
    yield "Logistic", ours.Logistic(1.0), each(lm.LogisticRegression())
    yield (
        "LogisticLasso",
        ours.LogisticLasso(0.05),
        each(lm.LogisticRegression(C=20 / n, l1_ratio=1, solver="liblinear")),
    )
    yield "ElasticNet path", ours.ElasticNet(PENALTIES), partial(lasso_path, l1_ratio=0.5)
    saga = lm.LogisticRegression(C=20 / n, l1_ratio=0.5, solver="saga")
    yield "logistic net", ours.LogisticLasso(0.05, l1_ratio=0.5), each(saga)
    yield "Multinomial", ours.Logistic(1.0), each(lm.LogisticRegression())
    yield "Poisson ridge", ours.Poisson(0.1), each(lm.PoissonRegressor(alpha=0.1))
    yield "Poisson lasso", ours.Poisson(PENALTIES, 1), None
    yield "Cox lasso", ours.Cox(PENALTIES, 1), None
    yield "Tree", ours.Tree(), each(DecisionTreeRegressor())
    forest = {"n_estimators": 10, "max_features": 1 / 3, "min_samples_leaf": 5}
    yield "Forest", ours.Forest(**forest), each(RandomForestRegressor(**forest))
    if 5 * p < n:
        yield "Firth", ours.Logistic(firth=True), None
        yield "Poisson", ours.Poisson(), each(lm.PoissonRegressor(alpha=0))
        yield "Cox", ours.Cox(), None
    yield "LDA", ours.LDA(), each(LinearDiscriminantAnalysis())
    yield "Majority", ours.Majority(), each(DummyClassifier())
    if p <= 20:
        yield "BestSubset", ours.BestSubset(), None
    if n <= 5000:
        yield "NadarayaWatson", ours.NadarayaWatson(1.0), kernel_smoother
    if p == 1:
        yield (
            "Polynomial",
            ours.Polynomial(5),
            each(make_pipeline(PolynomialFeatures(5), lm.LinearRegression())),
        )
        yield "SmoothingSpline", ours.SmoothingSpline(1.0), spline


def schemes(n: int) -> dict[str, tuple[Any, int, int | None]]:
    """Each method, with its number of splits and of rows that one holds out (None for a resample)."""
    return {
        "7-fold": (methods.KFold(7), 7, n // 7),
        "nested": (methods.NestedCV(5, 4), 60, n // 3),
        "bootstrap": (methods.Bootstrap(".632", 50), 50, None),
        "LOO": (methods.LOO(), n, 1),
    }


def one_split(refit: Refit, data: ss.Data, held: int | None) -> float:
    """The seconds for one pass of the obvious loop: choose the rows, fit, predict and score."""
    n, rng = len(data), np.random.default_rng(0)
    fold = rng.permutation(n)

    def body() -> None:
        train = rng.integers(n, size=n) if held is None else np.flatnonzero(fold >= held)
        test = np.flatnonzero(np.bincount(train, minlength=n) == 0)
        predictions = np.asarray(refit(data.X[train], data.y[train], data.X[test]))
        np.mean((predictions - data.y[test]) ** 2)

    return seconds(body)


def seconds(action: Callable[[], Any]) -> float:
    """The best of a few tries, at least two, as the first may compile."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < 0.3):
        began = time.process_time()
        action()
        times.append(time.process_time() - began)
    return min(times)


def runner(dgp: Any, estimator: Any, chosen: dict[str, Any], **options: Any) -> Callable[[], Any]:
    study = ss.Study(dgp, {"e": estimator}, chosen, **{"truths": (), "replicates": 1} | options)
    return lambda: study.run(n_jobs=1, progress=False)


def report(label: str, run: Callable[[], Any], fixed: float, peer: float | None) -> float | None:
    """Print a line, and return its ratio if it has one that can be trusted."""
    results = run()
    tracemalloc.start()
    run()
    memory = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    if "status" in results and (results["status"] != 0).all():
        print(f"{label:52} not run: {results['text'].values[-1]}")
        return None
    own = max(seconds(run) - fixed, 1e-4)
    ratio = peer / own if peer and own > SHORTEST else None
    shown = "" if ratio is None else f"{ratio:10.1f}x" + "  SLOW" * (ratio < 2)
    print(f"{label:52} {1e3 * own:10.1f} ms {memory:8.0f} MB {shown}", flush=True)
    return ratio


def summary(ratios: list[tuple[int, int, str, float | None]]) -> None:
    frame = pd.DataFrame(ratios, columns=["n", "p", "method", "ratio"]).dropna()
    if len(frame):
        print(frame.pivot_table("ratio", ["n", "p"], "method", "median").round(1).to_string())
        print(f"{len(frame)} ratios, of which {(frame['ratio'] >= 2).sum()} are at least 2")


def wanted(label: str, words: list[str]) -> bool:
    return all(any(each in label for each in word.split(",")) for word in words)


def resampling(words: list[str]) -> None:
    ratios = []
    for n, p in SHAPES:
        for name, estimator, refit in pairs(n, p):
            dgp, loss = suited(name, estimator, n, p)
            for scheme, (method, splits, held) in schemes(n).items():
                label = f"n={n} p={p} {name} {scheme}"
                if not wanted(label, words) or too_long(name, scheme, n):
                    continue
                fixed = seconds(runner(dgp, NO_INPUTS[loss], {"m": methods.Apparent()}, loss=loss))
                peer = refit and splits * one_split(refit, dgp.sample(np.random.default_rng(0), n), held)
                ratio = report(label, runner(dgp, estimator, {"m": method}, loss=loss), fixed, peer)
                ratios.append((n, p, scheme, ratio))
    summary(ratios)


def suited(name: str, estimator: Any, n: int, p: int) -> tuple[Any, str]:
    """A DGP and a loss."""
    if isinstance(estimator, ours.Cox):
        return dgps.Survival(n, p, [1.0], rho=0.5), "integrated_brier"
    if isinstance(estimator, ours.Poisson):
        return dgps.Poisson(n, p, [0.5], rho=0.5), "squared"
    if name == "Multinomial":
        return dgps.GaussianClasses(n, p, classes=3), "zero_one"
    if estimator.classifier:
        return dgps.Logistic(n, p, [1.0], rho=0.5), "squared"
    return dgps.Linear(n, p, min(p, 5), rho=0.5), "squared"


def too_long(name: str, scheme: str, n: int) -> bool:
    """Leave-one-out without a closed form is n fits, on either side."""
    closed = name.split()[0] in (
        "OLS",
        "Ridge",
        "FirstColumns",
        "Polynomial",
        "SmoothingSpline",
        "Majority",
        "LDA",
    )
    if name.split()[0] in ("Tree", "Forest", "Cox", "Firth"):
        return n > 500 and (scheme == "LOO" or (n > 5000 and scheme != "7-fold"))
    return n > 5000 and not closed and (scheme == "LOO" or (name.endswith("KNN") and scheme != "7-fold"))


def truths(words: list[str]) -> None:
    for dgp, estimator, loss in [
        (dgps.Linear(503, 2000, 5, rho=0.5), ours.Lasso(PENALTIES), "squared"),
        (dgps.Linear(83, 12, noise="heavy_tailed"), ours.Ridge(PENALTIES), "absolute"),
        (dgps.Linear(83, 12), ours.KNN([1, 7]), "squared"),
        (dgps.Logistic(83, 12, [1.0], rho=0.5), ours.Logistic([0.1, 1]), "zero_one"),
        (dgps.Logistic(83, 12, [1.0], rho=0.5), ours.Logistic([0.1, 1]), "log"),
        (dgps.Logistic(83, 12, [1.0], rho=0.5), ours.Logistic([0.1, 1]), "auc"),
        (dgps.Logistic(83, 12, [1.0], rho=0.5), ours.Logistic([0.1, 1]), "calibration_slope"),
        (dgps.Hypercube(80, 20, "sum"), ours.BestSubset(), "zero_one"),
        (dgps.Hypercube(80, 20, "first"), ours.KNN(range(1, 50, 3)), "zero_one"),
        (dgps.GaussianClasses(83, 12, classes=3), ours.LDA(), "zero_one"),
        (dgps.Nonlinear(83), ours.SmoothingSpline(PENALTIES), "squared"),
        (dgps.Nonlinear(83), ours.NadarayaWatson(PENALTIES), "squared"),
        (dgps.Autoregressive(503, [0.5, -0.3], 8), ours.AR(), "squared"),
        (dgps.Harmonic(503, [0.5, 1, 2], [1, 0, 1]), ours.Harmonics([0.5, 1, 2]), "squared"),
        (dgps.Drift(503, 12), ours.OLS(), "squared"),
        (dgps.Clustered(503, 12), ours.KNN(5), "squared"),
    ]:
        label = f"truths {type(dgp).__name__} {type(estimator).__name__} {loss}"
        if wanted(label, words):
            few, many = (
                runner(dgp, estimator, {}, loss=loss, truths=None, replicates=count) for count in (1, 21)
            )
            print(f"{label:52} {1e3 * (seconds(many) - seconds(few)) / 20:10.2f} ms with the fit", flush=True)


def optimism_of_auc(words: list[str]) -> None:
    label, dgp, rng = (
        "n=200 p=10 Logistic optimism of AUC",
        dgps.Logistic(200, 10, [0.5] * 4),
        np.random.default_rng(0),
    )
    data = dgp.sample(rng, 200)

    def loop() -> None:
        for rows in rng.integers(200, size=(200, 200)):
            score = lm.LogisticRegression(C=1e10).fit(data.X[rows], data.y[rows]).decision_function(data.X)
            roc_auc_score(data.y[rows], score[rows]) - roc_auc_score(data.y, score)

    if wanted(label, words):
        report(
            label,
            runner(dgp, ours.Logistic(), {"m": methods.Bootstrap("optimism")}, loss="auc"),
            0,
            seconds(loop),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for section in (optimism_of_auc, truths, resampling):
            section(sys.argv[1:])
