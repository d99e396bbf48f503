"""Any object with `fit` and `predict` as an `Estimator`."""

import copy
import zlib
from typing import Any

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Estimator
from simstudy.core.fit import Fit
from simstudy.core.result import Incidents
from simstudy.core.table import Table
from simstudy.errors import InputError, NotApplicable
from simstudy.generators import keyed
from simstudy.losses import Output
from simstudy.responses.survival import grid_of
from simstudy.settings import parameters


class Plain(Estimator):
    """Fits a fresh copy of `prototype` to each training set, as a numeric matrix with coded classes."""

    def __init__(self, prototype: Any) -> None:
        self.prototype, self.flexibility = prototype, getattr(prototype, "flexibility", {})
        methods = {"probability": "predict_proba", "density": "log_density", "survival": "predict_survival"}
        self.offers = frozenset(output for output, name in methods.items() if hasattr(prototype, name))
        probable = "probability" in self.offers
        self.responses = frozenset({"classes"} if probable else {"numeric", "complex", "classes"})
        if isinstance(prototype, Estimator) and type(prototype).train is not Estimator.train:
            self.responses, self.offers = prototype.responses, prototype.offers
        elif "density" in self.offers and not probable:
            self.offers |= {"class density"}
        #: By keyword of `fit`, the column that it takes.
        self.routes = {name: name for name in list(parameters(prototype.fit))[2:]}
        self.columns_used = frozenset(self.routes.values())
        if "event" in self.routes:
            self.responses |= {"survival"}
        self.unseeded = unseeded(getattr(prototype, "__dict__", {}))

    def check(self, data: Data) -> None:
        """Missing values are its own affair."""
        self.inputs(data.take(np.arange(1)))

    def noise_variance(self, data: Data) -> float:
        if isinstance(self.prototype, Estimator):
            return self.prototype.noise_variance(data)
        return super().noise_variance(data)

    def train(self, data: Data, context: Context) -> Fit:
        if self.classifier and (data.y == data.y[0]).all():
            return OneClassFit(int(data.y[0]), data.response.classes)
        # Keyed by content, a fit is the same whoever asks for it, and independent of the other splits' fits.
        has_numbers = not isinstance(data.inputs, Table) or (data.inputs.is_frame and not data.inputs.levels)
        return self.fitted(
            data,
            zlib.crc32(data.y.tobytes() + (data.X[:, :1].tobytes() if has_numbers else b""), context.seed),
        )

    def fitted(self, data: Data, seed: int) -> Fit:
        return PlainFit(self, data, seed)

    def fresh_copy(self, seed: int) -> Any:
        """A `random_state` left at None is set."""
        model = copy.deepcopy(self.prototype)
        for index, name in enumerate(self.unseeded):
            setattr(model, name, (seed + index) % 2**31)
        return model

    def inputs(self, data: Data) -> Any:
        return data.X.copy()


def unseeded(settings: dict[str, Any]) -> list[str]:
    return [name for name, value in settings.items() if name.endswith("random_state") and value is None]


class OneClassFit(Fit):
    """What a classifier learns from a single class, where many would raise."""

    incidents = Incidents(counts={"separated_fits": np.ones(1)})

    def __init__(self, code: int, classes: int) -> None:
        self.value = np.float64(code) if classes == 2 else np.eye(classes)[code]

    def predict(self, X: Array) -> Array:
        return np.full((1, len(X), *self.value.shape), self.value)

    def output(self, data: Data, output: Output) -> Array:
        return self.data.response.convert(self.predict(data.y), output)


class PlainFit(Fit):
    """`shown` is what the model was given for each code of a class; by default the code itself."""

    gaussian = False

    def __init__(self, estimator: Plain, data: Data, seed: int, shown: Array | None = None) -> None:
        self.estimator, self.data, self.seed, self.shown = estimator, data, seed, shown
        self.refitted()
        df = getattr(self.model, "df", None)
        self.df = None if df is None else np.array([df() if callable(df) else df], dtype=float)

    def refitted(self, **attributes: Any) -> Any:
        """Fit a fresh copy with these attributes as `model`, and return it."""
        data, routes = self.data, self.estimator.routes
        self.model = self.estimator.fresh_copy(self.seed)
        for name, value in attributes.items():
            setattr(self.model, name, value)
        columns = {key: data.columns[name].copy() for key, name in routes.items() if name in data.columns}
        self._call(0, "fit", data, self._response(), **columns)
        return self.model

    def _response(self) -> Array:
        y = self.data.y.astype(
            int if self.estimator.classifier or self.shown is not None else self.data.y.dtype
        )
        return y if self.shown is None else np.asarray(self.shown[y])

    def predict(self, X: Array) -> Array:
        return self.output(Data(X, np.zeros(len(X))), "mean")

    def output(self, data: Data, output: Output) -> Array:
        if output == "density":
            return self._column("log_density", data, data.y.copy())
        if output == "survival":
            return self._curves(data, grid_of(self.data))[None]
        response = self.data.response
        if response.classes and output != "label" and "probability" in self.estimator.offers:
            return self._probabilities(data)
        if output == "score" and hasattr(self.model, "decision_function"):
            return self._column("decision_function", data) * self._sign
        if self.shown is not None:
            return self._codes(self._answer("predict", data))[None].astype(float)
        values = self._column("predict", data)
        if output != "label" or response.classes == 2:
            return response.convert(values, output) if output == "label" else values
        if (values != np.round(values)).any():
            raise NotApplicable("with more than two classes, predict must give their codes")
        return values

    def coefficients(self) -> Array | None:
        coef, intercept = (np.ravel(getattr(self.model, name, [])) for name in ("coef_", "intercept_"))
        if len(intercept) != 1 or len(coef) != self.data.X.shape[1]:
            return None
        return np.asarray(np.r_[intercept, coef][None] * self._sign)

    @property
    def _sign(self) -> int:
        """A model's scores are for the later of the labels that it was shown."""
        return -1 if self.shown is not None and self.shown[0] > self.shown[1] else 1

    def parameter_count(self) -> Array | None:
        """Only a normal density, whose log is a line in the squared residual, has a variance beyond `df`."""
        if self.df is None or self.data.response.classes or "density" not in self.estimator.offers:
            return self.df
        squares = np.abs(self.data.y - self.output(self.data, "mean")[0]) ** 2
        with np.errstate(all="ignore"):
            normal = np.corrcoef(squares, self.output(self.data, "density")[0])[0, 1] < -1 + 1e-9
        return super().parameter_count() if normal else self.df

    def _call(self, purpose: int, method: str, data: Data, *arguments: Any, **keywords: Any) -> Any:
        with keyed(2 * self.seed + purpose):
            return getattr(self.model, method)(self.estimator.inputs(data), *arguments, **keywords)

    def _answer(self, method: str, data: Data, *arguments: Any) -> Array:
        answer = np.asarray(self._call(1, method, data, *arguments))
        if answer.shape not in ((len(data),), (len(data), 1)):
            raise InputError(
                f"{method} must give one value for each of {len(data)} rows; got shape {answer.shape}"
            )
        return answer.ravel()

    def _column(self, method: str, data: Data, *arguments: Any) -> Array:
        answer = self._answer(method, data, *arguments)
        if np.isnan(answer).any():
            raise InputError(f"{method} gave NaN")
        return np.ascontiguousarray(answer[None], dtype=complex if answer.dtype.kind == "c" else float)

    def _curves(self, data: Data, times: Array) -> Array:
        curves = np.asarray(self._given_curves(data, times.copy()), dtype=float)
        if curves.shape != (len(data), len(times)):
            raise InputError(
                f"predict_survival must give {len(data)} by {len(times)} probabilities; got {curves.shape}"
            )
        if not ((np.abs(curves - 0.5) <= 0.5 + 1e-6).all() and (np.diff(curves) <= 1e-6).all()):
            raise InputError(
                "predict_survival must give chances of being alive: from 0 to 1, and never rising"
            )
        return curves

    def _given_curves(self, data: Data, times: Array) -> Any:
        return self._call(1, "predict_survival", data, times)

    def _codes(self, labels: Any) -> Array:
        if self.shown is None:
            return np.asarray(labels, dtype=int)
        matches = np.asarray(labels)[:, None] == self.shown
        if not matches.any(axis=1).all():
            raise InputError(f"a classifier must predict the labels that it was given, {self.shown.tolist()}")
        return np.asarray(matches.argmax(axis=1))

    def _probabilities(self, data: Data) -> Array:
        if not hasattr(self.model, "predict_proba"):
            raise NotApplicable("this loss needs probabilities, which this estimator lacks")
        given = np.asarray(self._call(1, "predict_proba", data), dtype=float)
        given = np.column_stack([1 - given, given]) if given.ndim == 1 else given
        if (
            given.shape != (len(data), len(self._labels(given)))
            or not (np.abs(given - 0.5) <= 0.5 + 1e-6).all()
        ):
            raise InputError(
                f"predict_proba must give {len(data)} by {len(self._labels(given))} probabilities; "
                f"got shape {given.shape}"
            )
        return self.by_class(given)

    def by_class(self, given: Array) -> Array:
        """From the model's probabilities to fitted means."""
        probabilities = np.zeros((1, len(given), self.data.response.classes))
        probabilities[0][:, self._codes(self._labels(given))] = given
        return probabilities if probabilities.shape[2] > 2 else np.ascontiguousarray(probabilities[..., 1])

    def _labels(self, given: Array) -> Any:
        """Those of the columns of the model's probabilities."""
        classes = self.data.response.classes
        labels = getattr(self.model, "classes_", None)
        if labels is None:
            codes = np.arange(classes) if given.shape[-1] == classes else np.unique(self.data.y).astype(int)
            labels = codes if self.shown is None else np.sort(self.shown[codes])
        return labels
