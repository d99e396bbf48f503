"""The estimators and methods that `assess` uses when it is given none."""

from typing import Any

import numpy as np

from simstudy import estimators as models
from simstudy import methods as schemes
from simstudy.adapters.imputing import imputed
from simstudy.core.data import Data
from simstudy.core.method import Unit
from simstudy.kernels.scaling import Scaling
from simstudy.losses.survival import martingale_residuals
from simstudy.responses import COUNTS, NUMERIC

_STEPS, _FEW_ROWS = 6, 500
#: Past so many rows, a forest's resamples grow no larger.
_MOST_DRAWS = 5000


def estimators(data: Data) -> dict[str, Any]:
    """A baseline that ignores the inputs, standardised models from strong penalties to weak, and a forest."""
    X = imputed(data).X
    n, classes, Z = len(data), data.response.classes, Scaling.of(X)(X)
    p, event = max(1, int(Z.any(axis=0).sum())), data.columns.get("event")
    residuals = data.y - data.y.mean() if event is None else martingale_residuals(data.y, event)
    # A lasso keeps no input above `steepest`, and a ridge penalty of n p leaves about one degree of freedom.
    tall, steepest = 2 * p < n, float(np.abs(residuals @ Z).max()) / n or 1.0
    weakest = 0.05 if not tall else 0.002 if data.response is NUMERIC else 0.01
    lasso = _rounded(steepest * np.geomspace(0.5, weakest, _STEPS))
    ridge = np.geomspace(n * p, n * (0.001 if tall else 0.001 * p), _STEPS)
    if event is not None:
        return {
            "no_inputs": models.Cox(columns=[]),
            "lasso": models.Cox(lasso, l1_ratio=1, standardize=True),
            "ridge": models.Cox(_rounded(ridge / n * event.mean()), standardize=True),
        } | ({"cox": models.Cox()} if 2 * p < event.sum() else {})
    # As in R's forests: deep trees for classes; for numbers, a third of the inputs and larger leaves.
    settings: dict[str, Any] = {} if classes else {"max_features": 1 / 3, "min_samples_leaf": 3}
    # A constant input would take the place of another among those drawn for a cut.
    settings["columns"] = None if p == X.shape[1] else np.flatnonzero(Z.any(axis=0)).tolist()
    forest = {"forest": models.Forest(**settings, max_samples=_MOST_DRAWS if n > _MOST_DRAWS else None)}
    if classes > 2:
        neighbours = models.KNN([k for k in (45, 15, 5, 1) if k == 1 or k <= n / 4], True)
        return {"majority": models.Majority(), "lda": models.LDA(), "knn": neighbours} | forest
    if classes:
        linear: dict[str, Any] = {
            "majority": models.Majority(),
            "lasso": models.LogisticLasso(lasso, standardize=True),
        }
        linear["logistic"] = models.Logistic(_rounded(4 / ridge), standardize=True)
        return linear | ({"lda": models.LDA()} if tall else {}) | forest
    if data.response is COUNTS:
        return {
            "mean": models.Poisson(columns=[]),
            "lasso": models.Poisson(lasso, l1_ratio=1, standardize=True),
            "ridge": models.Poisson(_rounded(ridge / n * (data.y.mean() or 1)), standardize=True),
        } | forest
    return (
        {
            "mean": models.OLS(columns=[]),
            "lasso": models.Lasso(lasso, standardize=True),
            "ridge": models.Ridge(_rounded(ridge), standardize=True),
        }
        | ({"ols": models.OLS()} if p + 10 <= n else {})
        | forest
    )


def methods(data: Data) -> dict[str, Any]:
    """Cross-validation for each model and a corrected estimate for the pick, by groups and in time."""
    chosen: dict[str, Any] = {}
    if data.groups is not None or data.time is None:
        unit: Unit = "row" if data.groups is None else "group"
        k = max(2, min(10, len(data) if data.groups is None else len(np.unique(data.groups))))
        chosen["kfold"] = schemes.KFold(
            k, stratify=bool(data.response.classes) or "event" in data.columns, unit=unit
        )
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
