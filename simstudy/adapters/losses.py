"""A name, a function or a scikit-learn scorer as a `Loss`."""

import copy
import importlib.util
import re
import warnings
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.errors import SettingError, suggest
from simstudy.losses import BUILT_IN, Loss, Metric, Needs, Pointwise
from simstudy.responses import Classes

_METHODS: dict[Needs, str] = {
    "score": "decision_function",
    "probability": "predict_proba",
    "prediction": "predict",
}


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


class Scorer(Metric):
    """scikit-learn's number, for which higher is better. The scorer is shown a model with our predictions."""

    better = "higher"

    def __init__(self, scorer: Any, name: str = "") -> None:
        self.scorer = scorer
        self.name = name or re.sub(r"make_scorer\((\w+).*", r"\1", repr(scorer), flags=re.DOTALL)
        self.needs, self._manners = self._needs(), dict[Any, tuple[Array | None, bool]]()

    @cached_property
    def least_rows(self) -> int:  # type: ignore[override]
        """A mean over rows, such as accuracy, is also defined for one."""
        alone = [self._tried(np.arange(2), rows=slice(row, row + 1)) for row in range(4)]
        return 1 if np.isclose(np.mean(alone), self._tried(np.arange(2))) else 2

    def at(self, data: Data, rows: Any = slice(None)) -> Self:
        labels = data.response.labels if isinstance(data.response, Classes) else None
        if (key := None if labels is None else tuple(labels)) not in self._manners:
            self._manners[key] = self._manner(labels)
        labels, weighted = self._manners[key]
        weights = data.columns.get("sample_weight") if weighted else None
        bound = copy.copy(self)
        bound.function = partial(self._score, labels, None if weights is None else weights[rows])
        return bound

    def _manner(self, labels: Array | None) -> tuple[Array | None, bool]:
        """The labels to show it, the user's unless it takes only 0 and 1; and whether it takes weights."""
        pair = np.arange(2) if labels is None else labels[:2]
        if np.isnan(self._tried(pair)) and not np.isnan(self._tried(np.arange(2))):
            pair = np.arange(2)
        weighted = np.isnan(self._tried(pair)) or not np.isnan(self._tried(pair, weights=np.ones(4)))
        return pair if labels is not None and len(labels) == 2 else labels, bool(weighted)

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
        prediction = np.array([0.0, 1, 1, 1] if self.needs == "prediction" else [0.2, 0.9, 0.6, 0.7])
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return self._score(labels, weights, np.array([0.0, 0, 1, 1])[rows], prediction[rows])
        return np.nan

    def _needs(self) -> Needs:
        from simstudy.adapters.stand_in import Listener

        model = Listener()
        with suppress(Exception):
            self.scorer(model, None, np.arange(2))
        asks = [needs for needs, method in _METHODS.items() if method in model.sought]
        if not asks or asks == ["score"]:
            raise SettingError("loss", self.scorer, "must score what predict or predict_proba gives")
        return asks[0]
