"""A name, a function or a scikit-learn scorer as a `Loss`."""

import copy
import importlib.util
import warnings
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Estimator
from simstudy.core.response import Response
from simstudy.errors import InputError, NotApplicable, SettingError, suggest
from simstudy.losses import SQUARED, ZERO_ONE, Log, Loss, Metric, Needs, Output, Pointwise
from simstudy.losses.counts import POISSON_LOG
from simstudy.losses.named import BUILT_IN, CONCORDANCE
from simstudy.responses import Classes, Survival
from simstudy.responses.numbers import Counts
from simstudy.settings import label

_METHODS: dict[Needs, str] = {
    "score": "decision_function",
    "probability": "predict_proba",
    "prediction": "predict",
    "label": "predict",
}
_OF_CLASSES = tuple(f"sklearn.metrics.{name}" for name in ("_classification", "_ranking", "_scorer"))
_CODES = np.arange(2)


def as_loss(loss: Any, key: str = "loss") -> Loss:
    if isinstance(loss, Loss):
        return loss
    if type(loss).__module__.startswith("sklearn.metrics"):
        return Scorer(loss)
    if callable(loss):
        return Pointwise(loss)
    if isinstance(loss, str) and loss in BUILT_IN:
        return BUILT_IN[loss]
    if isinstance(loss, str) and importlib.util.find_spec("sklearn"):
        from sklearn.metrics import get_scorer, get_scorer_names

        if loss in get_scorer_names():
            return Scorer(get_scorer(loss), loss)
    raise SettingError(key, loss, f"is not a known loss or scikit-learn scorer; {suggest(loss, BUILT_IN)}")


def matched(loss: Loss, estimator: Estimator, response: Response) -> tuple[Loss, Output]:
    """The loss as it scores this response, and what the estimator must predict for it."""
    if loss.needs in ("risk", "survival") and not isinstance(response, Survival):
        raise NotApplicable(f"the loss {loss.name} needs a survival response: give event")
    if loss.takes_density and "counts" in estimator.responses and not isinstance(response, Counts):
        raise NotApplicable('its log loss is that of counts: give whole numbers, and response="counts"')
    output = response.output_for(loss, estimator)
    return POISSON_LOG if isinstance(loss, Log) and isinstance(response, Counts) else loss, output


def plain_loss(response: Response, labels: bool) -> Loss:
    """Where nothing names one. `labels` is whether two classes are scored by their labels."""
    if isinstance(response, Survival):
        return CONCORDANCE
    return ZERO_ONE if response.classes > 2 or (response.classes and labels) else SQUARED


class Scorer(Metric):
    """scikit-learn's number, for which higher is better. The scorer is shown a model with our predictions."""

    better = "higher"

    def __init__(self, scorer: Any, name: str = "") -> None:
        # scikit-learn has no public way to read these two.
        function, options = getattr(scorer, "_score_func", scorer), getattr(scorer, "_kwargs", {})
        self.scorer, self.name = scorer, name or label(getattr(function, "__name__", "scorer"), options)
        home, self.needs = str(getattr(function, "__module__", "")), self._needs()
        if home in _OF_CLASSES and self.needs == "prediction":
            self.needs = "label"
        #: Whether it is one of scikit-learn's own, and leaves the positive class to be understood.
        self._takes_codes = home in _OF_CLASSES and all(
            options.get(x) is None for x in ("pos_label", "labels")
        )
        refuses = np.isnan(self._tried(_CODES, np.ones(4))) and not np.isnan(self._tried(_CODES))
        self.columns_used, self._shown = () if refuses else ("sample_weight",), dict[Any, Array | None]()

    @cached_property
    def least_rows(self) -> int:  # type: ignore[override]
        """A mean over rows, such as accuracy, is also defined for one."""
        alone = [self._tried(_CODES, rows=slice(row, row + 1)) for row in range(4)]
        return 1 if np.isclose(np.mean(alone), self._tried(_CODES)) else 2

    def at(self, data: Data, rows: Any = slice(None)) -> Self:
        response = data.response if isinstance(data.response, Classes) else None
        if (key := response and (*response.labels, response.ordered)) not in self._shown:
            self._shown[key] = None if response is None else self._labels(response)
        weights = data.columns.get("sample_weight") if self.columns_used else None
        bound = copy.copy(self)
        bound.function = partial(self._score, self._shown[key], None if weights is None else weights[rows])
        return bound

    def _labels(self, response: Classes) -> Array:
        """The user's own, or else 0 and 1, so that its positive class is ours."""
        if response.classes > 2 or not self._takes_codes:
            return response.labels
        own = np.nan if response.ordered else self._tried(response.labels)
        if not (np.isnan(own) or np.isclose(own, self._tried(_CODES))):
            first, second = response.labels.tolist()
            raise InputError(
                f"{self.name} would take {first} for the positive class, and the other losses {second}. Say "
                f"which: positive={first} or positive={second}, or in a study Data(..., classes=[NO, YES])"
            )
        return _CODES

    def _score(self, labels: Array | None, weights: Array | None, y: Array, prediction: Array) -> float:
        from simstudy.adapters.stand_in import StandIn

        assert self.needs is not None
        model = StandIn(_METHODS[self.needs], prediction, labels)
        try:
            given = y if labels is None else labels[y.astype(int)]
            return float(
                self.scorer(model, None, given, **({} if weights is None else {"sample_weight": weights}))
            )
        except ValueError:
            if labels is None or len(np.unique(y)) == len(labels):
                raise
            return np.nan  # it needs every class

    def _tried(self, labels: Array, weights: Array | None = None, rows: slice = slice(None)) -> float:
        """Its value on an example of two classes, or NaN if it refuses that."""
        prediction = np.array(
            [0.2, 0.9, 0.6, 0.7] if self.needs in ("score", "probability") else [0.0, 1, 1, 1]
        )
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return self._score(labels, weights, np.array([0.0, 0, 1, 1])[rows], prediction[rows])
        return np.nan

    def _needs(self) -> Needs:
        from simstudy.adapters.stand_in import Listener

        model = Listener()
        with suppress(Exception):
            self.scorer(model, None, _CODES)
        asks = [needs for needs, method in _METHODS.items() if method in model.sought]
        if not asks or asks == ["score"]:
            raise SettingError("loss", self.scorer, "must score what predict or predict_proba gives")
        return asks[0]
