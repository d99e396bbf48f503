"""The built-in estimators on their own, and inside scikit-learn."""

import copy
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from simstudy import checks
from simstudy.adapters.data import Readers, read, response_of
from simstudy.adapters.losses import matched, plain_loss
from simstudy.adapters.survival import unpacked
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Estimator
from simstudy.core.fit import Fit, LinearFit
from simstudy.core.table import Table
from simstudy.errors import InputError, NotApplicable
from simstudy.losses import LOG
from simstudy.losses.named import CONCORDANCE
from simstudy.responses import NUMERIC, Classes
from simstudy.settings import settings_of, with_settings

Declared = Literal["numeric", "classes"] | None


class Standalone(Estimator):
    """Gives an estimator with `train` scikit-learn's interface. For a path, the models are the last axis."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **columns: Any) -> Self:
        """Fit to inputs and a response, with any further columns that it uses, and return the estimator."""
        if unused := columns.keys() - self.columns_used - {"event", "response", "classes"}:
            raise InputError(f"{type(self).__name__} does not take {min(unused)}")
        # scikit-learn expects classes in sorted order, whatever the order of a categorical.
        data = unpacked(Data(X, y, sample_weight=sample_weight, **columns))
        self._training = data.changed(declared="classes") if isinstance(data.declared, tuple) else data
        self._fits: dict[bool, Fit] = {}
        self._fitted(self.classifier)
        return self

    def declare(self, response: Declared) -> None:
        """For an estimator that takes numbers or classes, the setting that confines it to one of them."""
        if response is not None:
            self.responses = frozenset({checks.choice("response", response, ("numeric", "classes"))})
            self.offers -= {"probability" if response == "numeric" else "density"}

    def predict(self, X: Any) -> Array:
        """The predicted class of each row if the response is labels, else the fitted mean."""
        fit = self._fitted(self.classifier)
        if not self.classifier and self._training.y.dtype.kind in "fc" and fit.data.response.classes <= 2:
            return self._public(fit.output(self._new(X), "mean"))
        return self._public(fit.data.response.as_given(fit.output(self._new(X), "label")))

    @property
    def predict_proba(self) -> Callable[[Any], Array]:
        """`predict_proba(X)` gives rows by `classes_`. An estimator without probabilities lacks it."""
        if "probability" not in self.offers:
            raise AttributeError(f"{type(self).__name__} gives no probabilities")

        def predict_proba(X: Any) -> Array:
            share = self._fitted(True).output(self._new(X), "probability")
            return self._public(share if share.ndim == 3 else np.stack([1 - share, share], axis=2))

        return predict_proba

    def log_density(self, X: Any, y: ArrayLike) -> Array:
        """For each row, that of a normal law around the fitted mean, with the residuals' variance.

        For counts the law is Poisson's.
        """
        fit = self._fitted(False)
        (loss, output), new = matched(LOG, self, fit.data.response), self._new(X).changed(y=Data(X, y).y)
        values = fit.output(new, output)
        return self._public(values if output == "density" else -loss(new.y, values))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """As in scikit-learn: the accuracy of a classifier, or R² of a regression.

        For survival it is the concordance, and y is scikit-survival's records.
        """
        if "event" in self._training.columns:
            data = read(Data(X, y), self._fitted(False).data.response)
            return float(CONCORDANCE.at(data).score(data.y, self.predict(X)[None])[0])
        from sklearn.metrics import accuracy_score, r2_score

        score = r2_score if not self.classifier and self._training.y.dtype.kind in "fc" else accuracy_score
        return float(score(y, self.predict(X), sample_weight=sample_weight))

    def smoother_matrix(self, X: Any) -> Array:
        """M such that the fitted values at `X` are M y."""
        if not self.linear_smoother:
            raise NotApplicable(f"{type(self).__name__} is not a linear smoother")
        data = read(Data(X, np.zeros(np.shape(X)[0])), NUMERIC)
        matrices = self.solver(data, Context()).respond(np.eye(len(data)), "mean").values.transpose(0, 2, 1)
        return self._public(matrices)

    @property
    def df(self) -> Array | None:
        """The degrees of freedom of the fit, with the intercept."""
        df = self._fitted(self.classifier).df
        return None if df is None else self._public(df)

    @property
    def coef_(self) -> Array:
        """The coefficients of a linear model. As in scikit-learn, a single classifier has one row of them."""
        coef = self._linear().coef
        one_row = self.classifier and self.path(1) is None and coef.ndim == 2
        return coef.copy() if one_row else self._public(coef.copy())

    @property
    def intercept_(self) -> Array:
        """The intercept of a linear model."""
        intercept = self._linear().intercept
        return intercept if self.classifier and intercept.ndim == 1 else self._public(intercept)

    @property
    def classes_(self) -> Array:
        """The labels of the training set, sorted."""
        response = self._fitted(True).data.response if "probability" in self.offers else None
        if not isinstance(response, Classes):
            raise AttributeError(f"{type(self).__name__} was not fitted to classes")
        return response.labels

    @property
    def n_features_in_(self) -> int:
        return int(self._fitted(self.classifier).data.table.shape[1])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings; with `deep`, also those of nested components, as `estimator__alpha`."""
        settings = settings_of(self)
        nested = {name: x for name, x in settings.items() if deep and hasattr(x, "get_params")}
        return settings | {
            f"{name}__{key}": x for name in nested for key, x in nested[name].get_params().items()
        }

    def set_params(self, **settings: Any) -> Self:
        """Change settings in place, with their checks, and return the estimator."""
        changed = with_settings(self, settings)
        self.__dict__ = vars(changed)
        return self

    def state(self) -> dict[str, Any]:
        return {"fit": self._training} if self.__sklearn_is_fitted__() else {}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fits")

    def __sklearn_clone__(self) -> Self:
        clone = copy.copy(self)
        clone.__dict__ = copy.deepcopy(
            {x: y for x, y in vars(self).items() if x not in ("_fits", "_training")}
        )
        return clone

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        if self.classifier:
            return Tags(
                "classifier",
                TargetTags(True),
                classifier_tags=ClassifierTags(multi_class="classes" in self.responses),
            )
        return Tags("regressor", TargetTags(True), regressor_tags=RegressorTags())

    def _fitted(self, as_classes: bool) -> Fit:
        """Neighbours may be asked for the mean of whole numbers, or for the probability of each."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError(f"{type(self).__name__} has not been fitted: call fit(X, y) first")
        if as_classes not in self._fits:
            data = read(
                self._training,
                response_of(self._training, Readers(as_classes, counts="counts" in self.responses)),
            )
            data.response.output_for(plain_loss(data.response, True), self)
            self.check(data)
            fit = self.solver(data, Context()).full
            if (reasons := fit.incidents.reasons) and (self.classifier or self.path(1) is None):
                raise NotApplicable(reasons[min(reasons)].text)
            self._fits[as_classes] = fit
        return self._fits[as_classes]

    def _linear(self) -> LinearFit:
        if not isinstance(fit := self._fitted(self.classifier), LinearFit):
            raise AttributeError(f"{type(self).__name__} is not a linear model of the inputs")
        return fit

    def _new(self, X: Any) -> Data:
        data, training = Data(X, np.zeros(np.shape(X)[0])), self._training
        if isinstance(data.inputs, Table) and isinstance(training.inputs, Table):
            data = data.changed(inputs=(coded := data.inputs.like(training.inputs)))
            coded.require_known_levels()
        if data.X.shape[1] != training.X.shape[1]:
            raise InputError(f"X has {data.X.shape[1]} features but the fit has {training.X.shape[1]}")
        data.require_complete()
        return data

    def _public(self, values: Array) -> Array:
        single: Array = values[0]
        return single if self.path(1) is None else np.moveaxis(values, 0, -1)
