"""The built-in metrics of a whole sample. Each is NaN where the sample does not define it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.errors import NotApplicable
from simstudy.jit import kernel

Array = NDArray[Any]


def auc(y: Array, score: Array) -> float:
    """The chance that a row of class 1 outranks one of class 0, a tie counting one half."""
    return _concordance(y, score, np.argsort(score))


def calibration_slope(y: Array, probability: Array) -> float:
    """The slope of a logistic regression of the response on the predicted log odds."""
    logit = _logit(probability)
    events, others = logit[y == 1], logit[y == 0]
    if not (len(events) and len(others)) or events.min() >= others.max() or events.max() <= others.min():
        return np.nan
    return _recalibrate(y, logit - logit.mean(), True)[1]


def calibration_intercept(y: Array, probability: Array) -> float:
    """Calibration in the large: the intercept of that regression when its slope is held at 1."""
    return _recalibrate(y, _logit(probability), False)[0] if 0 < y.sum() < len(y) else np.nan


def r2(y: Array, prediction: Array) -> float:
    """One minus the squared error relative to that of the sample's own mean."""
    if (y == y[0]).all():
        return np.nan
    return float(1 - np.mean(np.abs(y - prediction) ** 2) / np.var(y))


def _logit(probability: Array) -> Array:
    if probability.ndim > 1:
        raise NotApplicable("calibration is defined for two classes")
    clipped = np.clip(probability, np.finfo(float).eps, 1 - np.finfo(float).eps)
    return np.asarray(np.log(clipped / (1 - clipped)))


@kernel
def _concordance(y: Array, score: Array, order: Array) -> float:
    pairs = events = others = tied_events = tied_others = 0.0
    for rank, row in enumerate(order):
        tied_events += y[row]
        tied_others += 1 - y[row]
        if rank + 1 == len(order) or score[order[rank + 1]] != score[row]:
            pairs += tied_events * (others + tied_others / 2)
            events, others = events + tied_events, others + tied_others
            tied_events = tied_others = 0.0
    return pairs / (events * others)


@kernel
def _recalibrate(y: Array, logit: Array, free_slope: bool) -> tuple[float, float]:
    """Newton's method, halving any step that lowers the likelihood."""
    a = np.log(y.sum() / (len(y) - y.sum())) - (0.0 if free_slope else logit.mean())
    b = 0.0 if free_slope else 1.0
    best, step_a, step_b = np.inf, 0.0, 0.0
    for _ in range(500):
        deviance = g_a = g_b = h_aa = h_ab = h_bb = 0.0
        for row in range(len(y)):
            x = logit[row]
            eta = a + b * x
            odds = np.exp(-abs(eta))
            residual, weight = y[row] - (1.0 if eta > 0 else odds) / (1 + odds), odds / (1 + odds) ** 2
            deviance += max(eta, 0.0) + np.log1p(odds) - y[row] * eta
            g_a, g_b = g_a + residual, g_b + residual * x
            h_aa, h_ab, h_bb = h_aa + weight, h_ab + weight * x, h_bb + weight * x * x
        if deviance > best * (1 + 1e-12):
            step_a, step_b = step_a / 2, step_b / 2
            a, b = a - step_a, b - step_b
            continue
        best = deviance
        step_b = (h_aa * g_b - h_ab * g_a) / (h_aa * h_bb - h_ab * h_ab) if free_slope else 0.0
        step_a = (g_a - h_ab * step_b) / h_aa
        a, b = a + step_a, b + step_b
        if abs(step_a) + abs(step_b) < 1e-7 * (1 + abs(a) + abs(b)):
            return a, b
    return np.nan, np.nan
