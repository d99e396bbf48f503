"""Anything that can be fitted as an `Estimator`."""

from typing import Any

from simstudy.adapters.plain import Plain
from simstudy.core.estimator import Estimator
from simstudy.errors import SettingError
from simstudy.settings import is_ours

_INTERFACE = ("fit", "predict", "predict_proba", "log_density", "df")


def as_estimator(candidate: Any, key: str = "estimator") -> Estimator:
    kind = type(candidate)
    if isinstance(candidate, type):
        raise SettingError(key, candidate, f"must be an object, not a class: write {candidate.__name__}()")
    if isinstance(candidate, Estimator):
        foreign = [vars(base) for base in kind.__mro__ if not is_ours(base.__module__)]
        if kind.train is not Estimator.train and not any(x in own for own in foreign for x in _INTERFACE):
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
        from simstudy.adapters.scikit_survival import ScikitSurvival, takes_records

        adapted = ScikitLearn(candidate)
        return (
            ScikitSurvival(candidate)
            if "event" in adapted.columns_used or takes_records(candidate)
            else adapted
        )
    return Plain(candidate)


def single_model(candidate: Any, key: str) -> Estimator:
    estimator = as_estimator(candidate, key)
    if estimator.path(1) is not None:
        raise SettingError(key, candidate, "must be one model, not a path")
    return estimator
