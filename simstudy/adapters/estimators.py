"""Any object with `fit` and `predict`, such as a scikit-learn estimator, as an `Estimator`."""

import copy
import inspect
import zlib
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from simstudy.adapters.fits import ForeignFit, OneClassFit
from simstudy.core.data import Data
from simstudy.core.estimator import Estimator
from simstudy.core.fit import Fit
from simstudy.core.solver import Context
from simstudy.errors import NotApplicable, SettingError
from simstudy.losses import Loss, Output


def as_estimator(candidate: Any, key: str = "estimator") -> Estimator:
    kind = type(candidate)
    if isinstance(candidate, Estimator) and all(
        getattr(kind, name) is getattr(Estimator, name)
        for name in ("fit", "predict", "predict_proba", "log_density", "df")
    ):
        return candidate
    if isinstance(candidate, type):
        raise SettingError(key, candidate, f"must be an object, not a class: write {candidate.__name__}()")
    if not (hasattr(candidate, "fit") and hasattr(candidate, "predict")):
        raise SettingError(key, candidate, "must have the methods fit(X, y) and predict(X)")
    if isinstance(candidate, Estimator) and candidate.path(1) is not None:
        raise SettingError(
            key, candidate, "has its own fit or predict, so it is one model: sweep it by a grid"
        )
    return Foreign(candidate)


class Foreign(Estimator):
    """Fits a fresh copy of `prototype` to each training set. A `random_state` left at None is set."""

    multiclass = complex_response = True

    def __init__(self, prototype: Any) -> None:
        self.prototype = prototype
        self.from_sklearn = hasattr(prototype, "get_params") and hasattr(prototype, "__sklearn_tags__")
        settings = prototype.get_params() if self.from_sklearn else getattr(prototype, "__dict__", {})
        self.unseeded = [
            name for name, value in settings.items() if name.endswith("random_state") and value is None
        ]
        self.classifier = self.probabilistic = hasattr(prototype, "predict_proba")
        if isinstance(prototype, Estimator):
            self.classifier = self.probabilistic = prototype.classifier
            self.multiclass, self.complex_response = prototype.multiclass, prototype.complex_response
        if self.from_sklearn:
            self.classifier = prototype.__sklearn_tags__().estimator_type == "classifier"
        #: Whether it encodes a data frame itself.
        self.encodes = any(
            hasattr(part, "transformers") or hasattr(part, "categories") for part in settings.values()
        )
        arguments = inspect.signature(prototype.fit).parameters
        self.columns = [name for name in ("groups", "time") if name in arguments]
        # A search over settings hands `groups` on to its splitter.
        if "Group" in type(getattr(prototype, "cv", None)).__name__:
            self.columns = ["groups"]
        #: scikit-learn's trees can skip their checks of data that are known to be finite.
        self.unchecked = self.from_sklearn and "check_input" in arguments and hasattr(prototype, "get_depth")
        if type(prototype).__module__.startswith("sklearn."):
            self.complex_response = any(hasattr(part, "fit") for part in settings.values())
        # A plain copy is quicker than a clone, and as good unless `fit` would go on from an earlier fit.
        self._resumes = self.from_sklearn and any(
            name.endswith("warm_start") and settings[name] for name in settings
        )
        self._settings_passed = False

    def output_for(self, loss: Loss, data: Data) -> Output:
        output = super().output_for(loss, data)
        own = output == "density" or not (self.classifier or isinstance(self.prototype, Estimator))
        if loss.takes_density and own and hasattr(self.prototype, "log_density"):
            return "density"
        if output == "density":
            raise NotApplicable("log loss on a numeric response needs the method log_density(X, y)")
        if output == "probability" and not hasattr(self.prototype, "predict_proba"):
            raise NotApplicable(f"the loss {loss.name} needs the method predict_proba(X)")
        return output

    def noise_variance(self, data: Data) -> float:
        if isinstance(self.prototype, Estimator):
            return self.prototype.noise_variance(data)
        return super().noise_variance(data)

    def train(self, data: Data, context: Context) -> Fit:
        if self.classifier and (data.y == data.y[0]).all():
            return OneClassFit(int(data.y[0]), data.classes)
        # Keyed by content, a fit is the same whoever asks for it, and independent of the other splits' fits.
        seed = zlib.crc32(data.y.tobytes() + data.X[:, :1].tobytes(), context.seed)
        with self._validation():
            fit = ForeignFit(self, self._seeded_copy(seed), data, seed)
        self._settings_passed = True
        return fit

    def _seeded_copy(self, seed: int) -> Any:
        if self._resumes:
            from sklearn.base import clone

        model = clone(self.prototype) if self._resumes else copy.deepcopy(self.prototype)
        for index, name in enumerate(self.unseeded):
            if self.from_sklearn and "__" in name:
                model.set_params(**{name: (seed + index) % 2**31})
            else:
                setattr(model, name, (seed + index) % 2**31)
        return model

    def _validation(self) -> AbstractContextManager[Any]:
        """scikit-learn need not check the same settings for every fit."""
        if not (self.from_sklearn and self._settings_passed):
            return nullcontext()
        from sklearn import config_context

        context: AbstractContextManager[Any] = config_context(skip_parameter_validation=True)
        return context
