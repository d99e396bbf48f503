"""The estimators and methods that `assess` uses when it is given none."""

from typing import Any

import numpy as np

from simstudy import estimators as models
from simstudy import methods as schemes
from simstudy.core.data import Data
from simstudy.core.method import Unit


def estimators(data: Data) -> dict[str, Any]:
    """A baseline that ignores the inputs, then linear models from strongly to lightly penalised."""
    n, p = data.X.shape
    spread = float(np.median(data.X.var(axis=0))) or 1.0
    if data.response.classes > 2:
        return {"majority": models.Majority(), "lda": models.LDA()}
    if data.response.classes == 2:
        logistic = models.Logistic(C=_rounded(np.geomspace(0.1, 1e4, 6) / (n * spread)))
        return {"majority": models.Majority(), "logistic": logistic, "lda": models.LDA()}
    steepest = float(np.abs((data.y - data.y.mean()) @ data.X).max()) / n or 1.0
    return {
        "mean": models.OLS(columns=[]),
        "lasso": models.Lasso(_rounded(steepest * np.geomspace(0.3, 0.001 if p < n else 0.01, 6))),
        "ridge": models.Ridge(_rounded(n * spread * np.geomspace(10, 0.001, 5))),
    } | ({"ols": models.OLS()} if p + 10 <= n else {})


def methods(data: Data) -> dict[str, Any]:
    """Cross-validation that respects groups or time, and the nested interval where that is quick."""
    if data.groups is None and data.time is not None:
        moments = len(np.unique(data.time))
        return {"rolling": schemes.RollingOrigin(horizon=max(1, moments // 20))}
    unit: Unit = "row" if data.groups is None else "group"
    count = len(data) if data.groups is None else len(np.unique(data.groups))
    chosen: dict[str, Any] = {"kfold": schemes.KFold(max(2, min(10, count)), unit=unit)}
    if count >= 20 and data.X.size <= 20_000:
        chosen["nested"] = schemes.NestedCV(repeats=50, unit=unit)
    return chosen


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.2g}") for value in values]
