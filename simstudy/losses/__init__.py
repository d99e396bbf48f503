"""Pointwise losses, and metrics of a whole sample."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from simstudy import checks
from simstudy.errors import SettingError, suggest
from simstudy.jit import kernel
from simstudy.losses import metrics
from simstudy.settings import Component

Array = NDArray[Any]

#: What a loss takes from a model. "prediction": whatever `predict` gives. "mean": the same, but for a
#: classifier P(class 1). "label": a class. "probability": of class 1, or with more classes of each.
#: "score": anything that ranks class 1 higher. "density": the log density of the observed response.
Output = Literal["prediction", "mean", "label", "probability", "score", "density"]

_EPSILON = float(np.finfo(float).eps)


class Loss(Component):
    """Called with the response and predictions (models by rows), it gives one loss per model and row."""

    name: str
    needs: Output = "prediction"
    better: str | float = "lower"
    takes_density = False

    @property
    def on_classes(self) -> bool:
        return self.needs in ("label", "probability", "score")

    def __call__(self, y: Array, predictions: Array) -> Array:
        raise NotImplementedError

    def badness(self, values: Array) -> Array:
        """`values` on a scale where lower is better."""
        if isinstance(self.better, str):
            return values if self.better == "lower" else -values
        return np.abs(values - self.better)


@dataclass(eq=False)
class QLoss(Loss):
    """Efron's loss q(m) + q'(m)(y - m) - q(y) for a concave `q` with derivative `dq`."""

    q: Callable[[Array], Array]
    dq: Callable[[Array], Array]
    name: str = "q_loss"
    needs: Output = "mean"

    def __post_init__(self) -> None:
        checks.choice("needs", self.needs, ("mean", "probability", "label"))

    def __call__(self, y: Array, predictions: Array) -> Array:
        losses: Array = self.q(predictions) + self.dq(predictions) * (y - predictions) - self.q(y)
        return losses


# The built-in q-class losses evaluate a form of the definition that does not cancel.
class Squared(QLoss):
    def __init__(self, name: str = "squared", needs: Output = "mean") -> None:
        super().__init__(lambda m: m * (1 - m), lambda m: 1 - 2 * m, name, needs)

    def __call__(self, y: Array, predictions: Array) -> Array:
        if predictions.ndim == 3:
            by_class: Array = np.square(predictions - (y[:, None] == np.arange(predictions.shape[2])))
            return np.asarray(by_class.sum(axis=2) + (y >= predictions.shape[2]))
        errors: Array = predictions - y[None]
        if errors.dtype.kind == "c":
            errors = np.abs(errors)
        errors *= errors
        return errors


class ZeroOne(QLoss):
    def __init__(self) -> None:
        super().__init__(lambda m: np.minimum(m, 1 - m), lambda m: np.sign(0.5 - m), "zero_one", "label")

    def __call__(self, y: Array, predictions: Array) -> Array:
        return _mismatch(y, predictions)


class Log(QLoss):
    """Cross-entropy, with probabilities kept within machine precision of 0 and 1."""

    takes_density = True

    def __init__(self) -> None:
        super().__init__(
            lambda m: -m * _log(m) - (1 - m) * _log(1 - m),
            lambda m: _log(1 - m) - _log(m),
            "log",
            "probability",
        )

    def __call__(self, y: Array, predictions: Array) -> Array:
        if predictions.ndim == 3:
            return -_log((predictions * (y[:, None] == np.arange(predictions.shape[2]))).sum(axis=2))
        return -_log(predictions * (y == 1) + (1 - predictions) * (y == 0))


class Absolute(Loss):
    name, needs = "absolute", "mean"

    def __call__(self, y: Array, predictions: Array) -> Array:
        return np.asarray(np.abs(predictions - y))


@dataclass(eq=False)
class Pointwise(Loss):
    """A user's `function(y, prediction)` that returns one loss per row."""

    function: Callable[[Array, Array], Array]
    needs: Output = "prediction"
    name: str = ""

    def __post_init__(self) -> None:
        checks.choice("needs", self.needs, _USER_OUTPUTS)
        self.name = self.name or getattr(self.function, "__name__", "loss")
        example = np.array([0.0, 1.0, 1.0, 0.0])
        losses = example
        with suppress(Exception), np.errstate(all="ignore"):
            losses = self.function(example, np.array([0.0, 1.0, 0.0, 1.0]))
        self._checked(losses, example)

    def __call__(self, y: Array, predictions: Array) -> Array:
        losses = np.full(predictions.shape[:2], np.nan)
        for model, prediction in enumerate(predictions):
            if not np.isnan(prediction).any():
                losses[model] = self._checked(self.function(y, prediction.copy()), y)
        return losses

    def _checked(self, losses: Array, y: Array) -> Array:
        if np.shape(losses) != y.shape:
            rule = "must return one loss per row; wrap a function of a whole sample in simstudy.Metric"
            raise SettingError("loss", self.name, rule)
        return losses


@dataclass(eq=False)
class Metric(Loss):
    """`function(y, prediction)` of a whole sample, which returns NaN where it is undefined.

    `better` is "lower", "higher", or the ideal value (1 for a calibration slope).
    """

    function: Callable[[Array, Array], float]
    needs: Output = "prediction"
    better: str | float = "lower"
    name: str = ""

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise SettingError("function", self.function, "must be a function of response and prediction")
        checks.choice("needs", self.needs, _USER_OUTPUTS)
        if isinstance(self.better, str):
            checks.choice("better", self.better, ("lower", "higher"))
        else:
            checks.number("better", self.better)
        self.name = self.name or getattr(self.function, "__name__", "metric")

    def score(self, y: Array, predictions: Array) -> Array:
        """One value per model."""
        return np.array(
            [np.nan if np.isnan(each).any() else self.function(y, each.copy()) for each in predictions], float
        )


def _log(probability: Array) -> Array:
    return np.asarray(np.log(np.maximum(probability, _EPSILON)))


@kernel
def _mismatch(y: Array, labels: Array) -> Array:
    losses = np.empty(labels.shape)
    for model in range(labels.shape[0]):
        for row in range(labels.shape[1]):
            # The product carries NaN through without a branch, so that the loop vectorises.
            losses[model, row] = (labels[model, row] != y[row]) + 0.0 * labels[model, row]
    return losses


_USER_OUTPUTS = tuple(output for output in get_args(Output) if output != "density")
SQUARED, ABSOLUTE, ZERO_ONE, LOG, BRIER = (
    Squared(),
    Absolute(),
    ZeroOne(),
    Log(),
    Squared("brier", "probability"),
)
BUILT_IN: dict[str, Loss] = {
    loss.name: loss
    for loss in (
        *(SQUARED, ABSOLUTE, ZERO_ONE, LOG, BRIER),
        Metric(metrics.auc, "score", "higher"),
        Metric(metrics.calibration_slope, "probability", 1),
        Metric(metrics.calibration_intercept, "probability", 0),
        Metric(metrics.r2, "mean", "higher"),
    )
}


def as_loss(loss: Any, key: str = "loss") -> Loss:
    """From a name, a pointwise function or a `Loss`."""
    if isinstance(loss, Loss):
        return loss
    if callable(loss):
        return Pointwise(loss)
    if not isinstance(loss, str) or loss not in BUILT_IN:
        raise SettingError(key, loss, f"is not a known loss; {suggest(loss, BUILT_IN)}")
    return BUILT_IN[loss]
