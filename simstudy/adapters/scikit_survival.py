"""A survival model as an `Estimator`: scikit-survival's, or any within a pipeline or a search."""

from typing import Any

import numpy as np

from simstudy.adapters.plain import PlainFit
from simstudy.adapters.scikit_learn import ScikitLearn
from simstudy.adapters.survival import records
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Estimator
from simstudy.core.fit import Fit
from simstudy.losses import Output


def takes_records(estimator: Any) -> bool:
    """Whether it is, or holds, a survival model of scikit-survival's or of ours."""
    return any(
        "survival" in part.responses
        if isinstance(part, Estimator)
        else any(base.__name__ == "SurvivalAnalysisMixin" for base in type(part).__mro__)
        for part in (estimator, *estimator.get_params().values())
    )


class ScikitSurvival(ScikitLearn):
    def __init__(self, prototype: Any) -> None:
        super().__init__(prototype)
        last = _last_step(prototype)
        curves = hasattr(last, "predict_survival_function") or hasattr(last, "predict_survival")
        self.responses, self.offers = frozenset({"survival"}), frozenset({"survival"} if curves else ())
        if takes_records(prototype):
            self.routes = {key: name for key, name in self.routes.items() if name != "event"}

    def fitted(self, data: Data, seed: int) -> Fit:
        return _RecordsFit(self, data, seed)


class _RecordsFit(PlainFit):
    def _response(self) -> Array:
        apart = "event" in self.estimator.routes.values()
        return self.data.y.copy() if apart else records(self.data.columns["event"], self.data.y)

    def output(self, data: Data, output: Output) -> Array:
        values = super().output(data, output)
        # Some models predict a time, and scikit-survival has no public way to say which.
        is_risk = getattr(_last_step(self.model), "_predict_risk_score", True)
        return values if is_risk or output == "survival" else -values

    def _given_curves(self, data: Data, times: Array) -> Any:
        model, X = self.model, self.estimator.inputs(data)
        while (inner := _inner(model)) is not None:
            model, X = inner, model[:-1].transform(X) if len(getattr(model, "steps", ())) > 1 else X
        if hasattr(model, "predict_survival"):
            return model.predict_survival(X, times)
        steps = model.predict_survival_function(X)
        passed = np.searchsorted(steps[0].x, times, "right")
        return np.array([np.r_[1.0, step.a * step.y + step.b][passed] for step in steps])

    def coefficients(self) -> Array | None:
        coef = np.ravel(getattr(self.model, "coef_", []))
        return np.r_[np.nan, coef][None] if len(coef) == self.data.X.shape[1] else None


def _inner(model: Any) -> Any:
    """What a pipeline, or a search among settings, predicts by."""
    if hasattr(model, "steps"):
        return model.steps[-1][1]
    return getattr(model, "best_estimator_", model.estimator) if hasattr(model, "cv") else None


def _last_step(model: Any) -> Any:
    return model if (inner := _inner(model)) is None else _last_step(inner)
