"""Pointwise losses, and metrics of a whole sample."""

import copy
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from simstudy import checks
from simstudy.errors import SettingError
from simstudy.jit import kernel
from simstudy.settings import Component, parameters

if TYPE_CHECKING:
    from simstudy.core.data import Data

Array = NDArray[Any]

#: What a loss asks of a model, and what a model is asked for. "density" is the log density of the response.
Needs = Literal["prediction", "mean", "label", "probability", "score", "risk", "survival"]
Output = Literal[Needs, "density"]
Better = Literal["lower", "higher"] | float | None

EPSILON = float(np.finfo(float).eps)


class Loss(Component):
    """What predictions are scored by. A subclass defines `__call__`.

    Attributes:
        name: Its label in the results.
        needs: What it takes from a model; None if that is not known.
        better: "lower", "higher" or the ideal value; None if that is not known.
        takes_density: Whether a response of numbers is scored by its log density.
        columns_used: The columns of `Data` that it uses.
        nonnegative: Whether it is never below 0, but for a log density.
        floors: Whether it keeps probabilities away from 0 and 1. `floored` then counts those that it moves.
    """

    name: str
    needs: Output | None = "prediction"
    better: Better = "lower"
    takes_density, pointwise, nonnegative, floors = False, True, False, False
    columns_used: Sequence[str] = ()

    @property
    def on_classes(self) -> bool:
        return self.needs in ("label", "probability", "score")

    def __call__(self, y: Array, predictions: Array) -> Array:
        """From the response and predictions (models by rows), one loss per model and row."""
        raise NotImplementedError

    def floored(self, y: Array, predictions: Array) -> Array:
        """For each model, the number of predictions whose loss the floor decides."""
        raise NotImplementedError

    def at(self, data: "Data", rows: Any = slice(None)) -> Self:
        """The loss for some rows of the data, whose further columns it may need."""
        return self


@dataclass(eq=False)
class QLoss(Loss):
    """Efron's loss q(m) + q'(m)(y - m) - q(y), which `CovariancePenalty` can correct.

    Args:
        q: A concave function of an array of predictions.
        dq: Its derivative.
        name: Its label in the results.
        needs: "mean", "probability" or "label": what m is.

    Example:
        >>> cosh = QLoss(lambda m: -np.cosh(m), lambda m: -np.sinh(m), name="cosh")
    """

    q: Callable[[Array], Array]
    dq: Callable[[Array], Array]
    name: str = "q_loss"
    needs: Literal["mean", "probability", "label"] = "mean"

    nonnegative = True

    def __post_init__(self) -> None:
        checks.choice("needs", self.needs, ("mean", "probability", "label"))

    def __call__(self, y: Array, predictions: Array) -> Array:
        losses: Array = self.q(predictions) + self.dq(predictions) * (y - predictions) - self.q(y)
        return losses


# The built-in q-class losses evaluate a form of the definition that does not cancel.
class Squared(QLoss):
    def __init__(self, name: str = "squared", needs: Literal["mean", "probability"] = "mean") -> None:
        super().__init__(lambda m: m * (1 - m), lambda m: 1 - 2 * m, name, needs)

    def __call__(self, y: Array, predictions: Array) -> Array:
        if predictions.ndim == 3:
            return np.asarray(
                np.square(predictions - (y[:, None] == np.arange(predictions.shape[2]))).sum(axis=2)
            )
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

    takes_density = floors = True

    def __init__(self) -> None:
        super().__init__(
            lambda m: -m * floored_log(m) - (1 - m) * floored_log(1 - m),
            lambda m: floored_log(1 - m) - floored_log(m),
            "log",
            "probability",
        )

    def __call__(self, y: Array, predictions: Array) -> Array:
        return -floored_log(_of_true_class(y, predictions))

    def floored(self, y: Array, predictions: Array) -> Array:
        return np.asarray((_of_true_class(y, predictions) < EPSILON).sum(axis=1))


class Absolute(Loss):
    name, needs, nonnegative = "absolute", "mean", True

    def __call__(self, y: Array, predictions: Array) -> Array:
        return np.asarray(np.abs(predictions - y))


class _OfFunction(Loss):
    """A user's function, which also gets each column of the data that it has an argument for."""

    function: Callable[..., Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise SettingError("function", self.function, "must be a function of response and prediction")
        if self.needs is not None:
            checks.choice("needs", self.needs, _USER_OUTPUTS)
        self.name = self.name or getattr(self.function, "__name__", "loss" if self.pointwise else "metric")
        self.columns_used = list(parameters(self.function))[2:] if isinstance(self.function, Hashable) else []

    def at(self, data: "Data", rows: Any = slice(None)) -> Self:
        columns = {name: data.columns[name][rows] for name in self.columns_used if name in data.columns}
        if not columns:
            return self
        bound = copy.copy(self)
        bound.function = partial(self.function, **columns)
        return bound


@dataclass(eq=False)
class Pointwise(_OfFunction):
    """A loss from a function. A bare function given as `loss` becomes one of these.

    Args:
        function: `function(y, prediction)` returns one loss for each row. Classes are coded 0, 1, 2, ...
        needs: What `prediction` is; see `Metric`.
        name: Its label in the results; by default the function's.
    """

    function: Callable[..., Array]
    needs: Needs = "prediction"
    name: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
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
class Metric(_OfFunction):
    """A score of a whole sample, such as the AUC. It is undefined for a single row.

    Args:
        function: `function(y, prediction)` returns a number, or NaN where it is undefined. Classes are coded
            0, 1, 2, ...
        needs: What `prediction` is. "prediction": what `predict` gives. "mean": the same, but a classifier's
            probability of class 1. "label": a class. "probability": that of class 1, or rows by classes if
            there are more than two. "score": anything that ranks class 1 higher. Without it, no classifier
            is scored. For survival, "risk" is higher for a shorter life, and "survival" is rows by 50 times.
        better: "lower", "higher", or the ideal value. Without it, no model is chosen by the metric.
        name: Its label in the results; by default the function's.

    Example:
        >>> worst = Metric(lambda y, fit: np.abs(y - fit).max(), better="lower", name="worst_error")
    """

    function: Callable[..., float]
    needs: Needs | None = None
    better: Better = None
    name: str = ""

    pointwise, least_rows = False, 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.better, str):
            checks.choice("better", self.better, ("lower", "higher"))
        elif self.better is not None:
            checks.number("better", self.better)

    def score(self, y: Array, predictions: Array) -> Array:
        """One value for each model."""
        too_few = len(y) < self.least_rows
        return np.array(
            [np.nan if too_few or np.isnan(x).any() else self.function(y, x.copy()) for x in predictions],
            float,
        )


class ShareOfPairs(Metric):
    """It lies between 0 and 1, and so do its intervals."""

    revision = 2


class OfLogOdds(Metric):
    floors = True

    def floored(self, y: Array, predictions: Array) -> Array:
        extreme = np.minimum(predictions, 1 - predictions) < EPSILON
        return np.asarray(extreme.reshape(len(extreme), -1).sum(axis=1))


def _of_true_class(y: Array, probabilities: Array) -> Array:
    if probabilities.ndim == 3:
        return np.asarray((probabilities * (y[:, None] == np.arange(probabilities.shape[2]))).sum(axis=2))
    return np.asarray(probabilities * (y == 1) + (1 - probabilities) * (y == 0))


def floored_log(probability: Array) -> Array:
    return np.asarray(np.log(np.maximum(probability, EPSILON)))


@kernel
def _mismatch(y: Array, labels: Array) -> Array:
    losses = np.empty(labels.shape)
    for model in range(labels.shape[0]):
        for row in range(labels.shape[1]):
            # The product carries NaN through without a branch, so that the loop vectorises.
            losses[model, row] = (labels[model, row] != y[row]) + 0.0 * labels[model, row]
    return losses


_USER_OUTPUTS = get_args(Needs)
SQUARED, ABSOLUTE, ZERO_ONE = Squared(), Absolute(), ZeroOne()
LOG = Log()
BRIER = Squared("brier", "probability")
