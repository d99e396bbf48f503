"""Anything that can be fitted as an `Estimator`."""

from typing import Any

from simstudy.adapters.plain import Plain
from simstudy.adapters.standalone import Standalone
from simstudy.core.estimator import Estimator
from simstudy.errors import SettingError

_INTERFACE = ("fit", "predict", "predict_proba", "log_density", "df")


def as_estimator(candidate: Any, key: str = "estimator") -> Estimator:
    kind = type(candidate)
    if isinstance(candidate, type):
        raise SettingError(key, candidate, f"must be an object, not a class: write {candidate.__name__}()")
    if isinstance(candidate, Estimator):
        if kind.train is not Estimator.train and all(
            getattr(kind, x, None) in (None, getattr(Standalone, x)) for x in _INTERFACE
        ):
            return candidate
        if candidate.path(1) is not None:
            raise SettingError(
                key, candidate, "has its own fit or predict, so it is one model: sweep it by a grid"
            )
    if not (hasattr(candidate, "fit") and (hasattr(candidate, "predict") or hasattr(kind, "predict"))):
        raise SettingError(key, candidate, "must have the methods fit(X, y) and predict(X)")
    if (
        hasattr(kind, "get_params")
        and hasattr(kind, "__sklearn_tags__")
        and not isinstance(candidate, Estimator)
    ):
        from simstudy.adapters.scikit_learn import ScikitLearn

        return ScikitLearn(candidate)
    return Plain(candidate)


def single_model(candidate: Any, key: str) -> Estimator:
    estimator = as_estimator(candidate, key)
    if estimator.path(1) is not None:
        raise SettingError(key, candidate, "must be one model, not a path")
    return estimator
