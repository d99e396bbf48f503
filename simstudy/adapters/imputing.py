"""An estimator that needs complete inputs, on data that may lack some."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simstudy.adapters.bagging import out_of_bag
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Estimator
from simstudy.core.fit import Fit
from simstudy.errors import MissingInputs
from simstudy.losses import Output


def able_to_take(estimator: Estimator, data: Data) -> Estimator:
    """The estimator itself if it takes missing inputs, which a test row may have though `data` have none."""
    try:
        estimator.check(data.take([0]).changed(inputs=np.full((1, data.X.shape[1]), np.nan), _complete=None))
    except MissingInputs:
        return _Imputing(estimator)
    return estimator


def imputed(data: Data) -> Data:
    return _filled(data, _means(data.X))


class _Imputing(Estimator):
    """A missing number becomes its mean in the training set, and a missing category the levels' shares."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator, self.searches = estimator, estimator.searches
        self.responses, self.offers = estimator.responses, estimator.offers

    def path(self, p: int) -> Sequence[Any] | None:
        return self.estimator.path(p)

    def check(self, data: Data) -> None:
        self.estimator.check(imputed(data))

    def noise_variance(self, data: Data) -> float:
        return self.estimator.noise_variance(imputed(data))

    def train(self, data: Data, context: Context) -> Fit:
        means = _means(data.X)
        return _ImputingFit(self.estimator.solver(_filled(data, means), context).full, means)


class _ImputingFit(Fit):
    def __init__(self, fit: Fit, means: Array) -> None:
        self.fit, self.means, self.gaussian = fit, means, False
        self.df, self.support, self.incidents, self.records = fit.df, fit.support, fit.incidents, fit.records

    def predict(self, X: Array) -> Array:
        return self.fit.predict(np.where(np.isnan(X), self.means, X))

    def output(self, data: Data, output: Output) -> Array:
        return self.fit.output(_filled(data, self.means), output)

    def out_of_bag(self) -> Array:
        return out_of_bag(self.fit, "mean")

    def coefficients(self) -> Array | None:
        return self.fit.coefficients()

    def parameter_count(self) -> Array | None:
        return self.fit.parameter_count()


def _means(X: Array) -> Array:
    """Measured from the largest value, so that a constant input stays exactly constant."""
    present, origin = ~np.isnan(X), np.nan_to_num(np.fmax.reduce(X, axis=0))
    return np.asarray(origin + np.sum(X - origin, axis=0, where=present) / np.maximum(present.sum(axis=0), 1))


def _filled(data: Data, means: Array) -> Data:
    X = np.where(np.isnan(data.X), means, data.X)
    X.setflags(write=False)
    return data.changed(inputs=X)
