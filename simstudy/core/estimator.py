"""The base of the built-in estimators."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.data import Array, Data
from simstudy.core.fit import Fit, Gap, convert
from simstudy.core.solver import Context, Solver
from simstudy.errors import InputError, NotApplicable
from simstudy.losses import Loss, Output
from simstudy.settings import Component

#: Whole numbers below this are classes under log loss, for a smoother that could also read them as counts.
FEW_CLASSES = 20


class Estimator(Component, ABC):
    """One model, or a path of them along a complexity setting.

    A subclass is a dataclass with `train`. It gains a fast path by returning its own `Solver`.
    Users call `fit` and `predict`; for a path, results have one more axis, last, for the models.
    """

    #: The setting for which a list makes a path, and whether larger values of it are more flexible.
    path_setting: ClassVar[str | None] = None
    flexibility_rises: ClassVar[bool] = True
    #: It needs classes, and its own prediction is a label.
    classifier = False
    #: Given classes, its fitted means are probabilities. Its fits say the same.
    probabilistic = False
    multiclass = False
    complex_response = False
    #: Its fitted values are M y, with M free of y.
    linear_smoother = False
    #: It is unpenalised least squares on inputs fixed in advance.
    least_squares = False
    #: It searches among subsets, so that its fit jumps as y moves and `df` leaves the search out.
    searches = False
    #: Its fits depend on the loss, so that several losses cannot share them.
    uses_loss = False

    @abstractmethod
    def train(self, data: Data, context: Context) -> Fit:
        """Fit every model of the path from scratch. Rows may repeat."""

    def solver(self, data: Data, context: Context) -> Solver:
        return Solver(self, data, context)

    def path(self, p: int) -> Sequence[Any] | None:
        """The path's values for `p` features, or None for a single model."""
        values = getattr(self, self.path_setting) if self.path_setting else None
        return values if isinstance(values, list) else None

    def state(self) -> dict[str, Any]:
        return {"fit": self._training} if hasattr(self, "_fit") else {}

    def noise_variance(self, data: Data) -> float:
        """The default estimate of sigma^2, from the unpenalised fit on this estimator's full basis."""
        raise NotApplicable("this estimator has no default estimate of the noise variance: set sigma2")

    def output_for(self, loss: Loss, data: Data) -> Output:
        """What to predict for `loss`. Log loss takes a density where there are no class probabilities."""
        if loss.takes_density and not (
            data.nominal
            or data.classes == 2
            or (data.classes and (self.classifier or (self.probabilistic and data.classes <= FEW_CLASSES)))
        ):
            return "density"
        if loss.on_classes and not data.classes:
            raise NotApplicable(f"the loss {loss.name} needs a response of classes, coded 0, 1, 2, ...")
        if loss.name == "brier" and data.classes == 3 and not data.nominal and data.y.min() == 1:
            raise NotApplicable("y holds only 1 and 2: code two classes 0 and 1, or give Data classes=3")
        return loss.needs

    def view(self, data: Data, output: Output) -> Data:
        """The data as this estimator reads them: whole numbers are classes only if someone needs classes."""
        if data.y.dtype.kind == "c" and not self.complex_response:
            raise NotApplicable("this estimator does not take a complex response")
        if self.classifier and not data.classes:
            raise NotApplicable("a classifier needs a response of classes, coded 0, 1, 2, ...")
        if data.classes <= 2:
            return data
        if not self.classifier and output not in ("label", "probability", "score"):
            if data.nominal and output == "mean":
                raise NotApplicable("this loss is not defined for more than two classes")
            return data.replace(classes=0)
        if not self.multiclass:
            raise NotApplicable("this estimator handles only two classes, coded 0 and 1")
        return data

    def fit(self, X: ArrayLike, y: ArrayLike, **columns: Any) -> Self:
        if self.classifier:
            self.classes_, y = np.unique(y, return_inverse=True)
        self._training = Data(X, y, **columns)
        self._training.require_finite()
        self._fit = self._fit_for("prediction")
        return self

    def predict(self, X: ArrayLike) -> Array:
        predictions = self._fitted().output(self._new(X), "prediction")
        return self._public(self.classes_[predictions.astype(int)] if self.classifier else predictions)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Rows by classes."""
        fit = self._fitted()
        if not fit.data.classes:
            fit = self._fit_for("probability")
        share = convert(
            fit.predict(self._new(X).X), "probability", True, self.probabilistic and fit.data.classes > 0
        )
        return self._public(share if share.ndim == 3 else np.stack([1 - share, share], axis=2))

    def log_density(self, X: ArrayLike, y: ArrayLike) -> Array:
        return self._public(self._fitted().output(Data(X, y), "density"))

    @property
    def df(self) -> Array | None:
        df = self._fitted().df
        return None if df is None else self._public(df)

    def smoother_matrix(self, X: ArrayLike) -> Array:
        """M such that the fitted values at `X` are M y."""
        if not self.linear_smoother:
            raise NotApplicable(f"{type(self).__name__} is not a linear smoother")
        data = Data(X, np.zeros(np.shape(X)[0]), classes=0)
        self._training = getattr(self, "_training", data)
        return self._public(
            self.solver(data, Context()).respond(np.eye(len(data)), "mean").transpose(0, 2, 1)
        )

    def _fit_for(self, output: Output) -> Fit:
        fit = self.solver(self.view(self._training, output), Context()).full
        for note in fit.notes:
            if isinstance(note, Gap) and (self.classifier or self.path(self._training.X.shape[1]) is None):
                raise NotApplicable(note.reason)
        return fit

    def _fitted(self) -> Fit:
        if not hasattr(self, "_fit"):
            raise AttributeError(f"{type(self).__name__} has not been fitted: call fit(X, y) first")
        return self._fit

    def _new(self, X: ArrayLike) -> Data:
        data = Data(X, np.zeros(np.shape(X)[0]), classes=0)
        if data.X.shape[1] != self._training.X.shape[1]:
            raise InputError(f"X has {data.X.shape[1]} features but the fit has {self._training.X.shape[1]}")
        return data

    def _public(self, values: Array) -> Array:
        single: Array = values[0]
        return single if self.path(self._training.X.shape[1]) is None else np.moveaxis(values, 0, -1)
