"""A fitted scikit-learn model in appearance, for a scorer to ask."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from simstudy.core.data import Array


class Listener(BaseEstimator):  # type: ignore[misc]
    """It has no methods, and notes the names of those that were looked for."""

    def __init__(self) -> None:
        self.sought: list[str] = []

    def __getattr__(self, name: str) -> Any:
        self.sought.append(name)
        raise AttributeError(name)


class StandIn(BaseEstimator):  # type: ignore[misc]
    """It has one `method`, which gives `prediction` in scikit-learn's form. A regression has no `labels`."""

    def __init__(self, method: str, prediction: Array, labels: Array | None) -> None:
        self.labels = labels

        def answer(X: Any) -> Array:
            if labels is None or method == "predict":
                is_code = labels is not None and (prediction == np.round(prediction)).all()
                return labels[prediction.astype(int)] if labels is not None and is_code else prediction
            by_class = prediction if prediction.ndim == 2 else np.column_stack([1 - prediction, prediction])
            in_order = by_class[:, np.argsort(labels)]
            return (
                in_order if method == "predict_proba" else prediction * (-1 if labels[0] > labels[1] else 1)
            )

        answer.__name__ = method
        setattr(self, method, answer)
        self.classes_ = None if labels is None else np.sort(labels)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.labels is None else "classifier"
        return tags
