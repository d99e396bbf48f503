"""A fitted object of another library or of the user's, answering as a `Fit`."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.fit import Fit, Tally, convert
from simstudy.errors import InputError, NotApplicable
from simstudy.generators import keyed
from simstudy.losses import Output

if TYPE_CHECKING:
    from simstudy.adapters.estimators import Foreign


class OneClassFit(Fit):
    """What a classifier learns from a single class, where many would raise."""

    probabilistic = classifier = True
    notes = (Tally("separated_fits", np.ones(1)),)

    def __init__(self, label: int, classes: int) -> None:
        self.value = np.float64(label) if classes == 2 else np.eye(classes)[label]

    def predict(self, X: Array) -> Array:
        return np.full((1, len(X), *self.value.shape), self.value)


class ForeignFit(Fit):
    gaussian = False

    def __init__(self, estimator: "Foreign", model: Any, data: Data, seed: int) -> None:
        self.estimator, self.model, self.data, self.seed = estimator, model, data, seed
        self.classifier = estimator.classifier
        self.options = {"check_input": False} if estimator.unchecked else {}
        columns = {name: data.columns[name].copy() for name in estimator.columns if name in data.columns}
        with self._global_generator(0):
            model.fit(
                self._inputs(data),
                data.y.astype(int if self.classifier else data.y.dtype),
                **columns,
                **self.options,
            )
        df = getattr(model, "df", None)
        self.df = None if df is None else np.array([df() if callable(df) else df], dtype=float)

    def predict(self, X: Array) -> Array:
        return self.output(Data(X, np.zeros(len(X))), "mean")

    def output(self, data: Data, output: Output) -> Array:
        with self._global_generator(1):
            return self._output(data, output)

    def parameter_count(self) -> Array | None:
        """Only a normal density, whose log is a line in the squared residual, has a variance beyond `df`."""
        if self.df is None or self.classifier or not hasattr(self.model, "log_density"):
            return self.df
        squares = np.abs(self.data.y - self.output(self.data, "mean")[0]) ** 2
        with np.errstate(all="ignore"):
            normal = np.corrcoef(squares, self.output(self.data, "density")[0])[0, 1] < -1 + 1e-9
        return super().parameter_count() if normal else self.df

    def _output(self, data: Data, output: Output) -> Array:
        model, X, classes = self.model, self._inputs(data), self.data.classes
        if output == "density":
            return _column(model.log_density(X, data.y.copy()), data, "log_density")
        if output == "probability" or (output in ("mean", "score") and self.estimator.probabilistic):
            return convert(self._probabilities(X, len(data)), output, True, True)
        if output == "score" and classes == 2 and hasattr(model, "decision_function"):
            return _column(model.decision_function(X), data, "decision_function")
        values = _column(model.predict(X, **self.options), data, "predict")
        if (
            classes > 2
            and output != "prediction"
            and (output != "label" or (values != np.round(values)).any())
        ):
            raise NotApplicable("with more than two classes, this loss does not fit these predictions")
        return convert(values, output, False, False) if output == "label" and classes == 2 else values

    def _inputs(self, data: Data) -> Any:
        if self.estimator.encodes and data.frame is not None:
            return data.frame.copy()
        return data.X.astype(np.float32 if self.estimator.unchecked else data.X.dtype)

    def _probabilities(self, X: Any, rows: int) -> Array:
        given, classes = np.asarray(self.model.predict_proba(X), dtype=float), self.data.classes
        if given.ndim == 1:
            given = np.column_stack([1 - given, given])
        labels = getattr(self.model, "classes_", None)
        if labels is None:
            labels = np.arange(classes) if given.shape[-1] == classes else np.unique(self.data.y)
        if given.shape != (rows, len(labels)) or not (np.abs(given - 0.5) <= 0.5 + 1e-6).all():
            raise InputError(
                f"predict_proba must give {rows} by {len(labels)} probabilities; got shape {given.shape}"
            )
        probabilities = np.zeros((1, rows, classes))
        probabilities[0][:, np.asarray(labels, dtype=int)] = given
        return probabilities if classes > 2 else np.ascontiguousarray(probabilities[..., 1])

    def _global_generator(self, purpose: int) -> AbstractContextManager[None]:
        return nullcontext() if self.estimator.unchecked else keyed(2 * self.seed + purpose)


def _column(values: Any, data: Data, name: str) -> Array:
    array = np.asarray(values)
    if array.shape not in ((len(data),), (len(data), 1)):
        raise InputError(f"{name} must give one value for each of {len(data)} rows; got shape {array.shape}")
    if np.isnan(array).any():
        raise InputError(f"{name} gave NaN")
    return np.ascontiguousarray(array.reshape(1, -1), dtype=complex if array.dtype.kind == "c" else float)
