"""The estimators and methods that `assess` uses when it is given none."""

from typing import Any

import numpy as np

from simstudy import estimators as models
from simstudy import methods as schemes
from simstudy.adapters.imputing import imputed
from simstudy.core.data import Data
from simstudy.core.method import Unit
from simstudy.kernels.scaling import Scaling

_STEPS, _FEW_ROWS = 6, 500


def estimators(data: Data) -> dict[str, Any]:
    """A baseline that ignores the inputs, then standardised models from strong penalties to weak."""
    X = imputed(data).X
    n, classes, Z = len(data), data.response.classes, Scaling.of(X)(X)
    p = max(1, int(Z.any(axis=0).sum()))
    if classes > 2:
        neighbours = [k for k in (45, 15, 5, 1) if k == 1 or k <= n / 4]
        return {"majority": models.Majority(), "lda": models.LDA(), "knn": models.KNN(neighbours, True)}
    # A lasso keeps no input above `steepest`, and a ridge penalty of n p leaves about one degree of freedom.
    tall, steepest = 2 * p < n, float(np.abs((data.y - data.y.mean()) @ Z).max()) / n or 1.0
    lasso = _rounded(steepest * np.geomspace(0.5, (0.01 if classes else 0.002) if tall else 0.05, _STEPS))
    ridge = np.geomspace(n * p, n * (0.001 if tall else 0.001 * p), _STEPS)
    if classes:
        return {
            "majority": models.Majority(),
            "lasso": models.LogisticLasso(lasso, standardize=True),
            "logistic": models.Logistic(_rounded(4 / ridge), standardize=True),
        } | ({"lda": models.LDA()} if tall else {})
    return {
        "mean": models.OLS(columns=[]),
        "lasso": models.Lasso(lasso, standardize=True),
        "ridge": models.Ridge(_rounded(ridge), standardize=True),
    } | ({"ols": models.OLS()} if p + 10 <= n else {})


def methods(data: Data) -> dict[str, Any]:
    """Cross-validation for each model and a corrected estimate for the pick, by groups and in time."""
    chosen: dict[str, Any] = {}
    if data.groups is not None or data.time is None:
        unit: Unit = "row" if data.groups is None else "group"
        k = max(2, min(10, len(data) if data.groups is None else len(np.unique(data.groups))))
        chosen["kfold"] = schemes.KFold(k, stratify=bool(data.response.classes), unit=unit)
        # Stratified folds would credit a model for the classes' chance imbalance in this sample.
        # The bootstrap's correction falls short in small samples, where the nested one is cheap.
        small = k > 2 and len(data) <= _FEW_ROWS
        chosen["picked"] = schemes.BiasCorrectedCV(k, "nested" if small else "bootstrap", unit=unit)
    if data.time is not None:
        horizon = max(1, -(-len(np.unique(data.time)) // 20))
        name = "picked_in_time" if chosen else "picked"
        chosen |= {
            "rolling": schemes.RollingOrigin(horizon=horizon),
            name: schemes.RollingChoice(horizon=horizon),
        }
    return chosen


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.2g}") for value in values]
