"""Responses that are numbers: real, counted or complex."""

from typing import TYPE_CHECKING

import numpy as np

from simstudy.core.response import Array, Response
from simstudy.errors import InputError
from simstudy.losses import Loss, Output

if TYPE_CHECKING:
    from simstudy.core.estimator import Estimator


class Numeric(Response):
    def coded(self, y: Array) -> Array:
        if y.dtype.kind != "f":
            raise InputError(f"y is declared {self.name}, but holds values such as {y[:1].tolist()[0]!r}")
        return y


class Counts(Numeric):
    """Their log loss is Poisson's around the fitted mean, unless the estimator has a law of its own."""

    name = "counts"

    def output_for(self, loss: Loss, estimator: "Estimator") -> Output:
        if loss.takes_density and self.read_as in estimator.responses:
            return "density" if "class density" in estimator.offers else "mean"
        return super().output_for(loss, estimator)

    def coded(self, y: Array) -> Array:
        y = super().coded(y)
        if len(others := y[(y < 0) | (y != np.round(y))]):
            raise InputError(f"y is declared counts, but holds {others[0]:g}")
        return y


class Complex(Response):
    name = read_as = "complex"
    parts = 2


NUMERIC, COUNTS, COMPLEX = Numeric(), Counts(), Complex()
