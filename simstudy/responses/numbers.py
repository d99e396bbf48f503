"""Responses that are numbers: real, counted or complex."""

import numpy as np

from simstudy.core.response import Array, Response
from simstudy.errors import InputError


class Numeric(Response):
    def coded(self, y: Array) -> Array:
        if y.dtype.kind != "f":
            raise InputError(f"y is declared {self.name}, but holds values such as {y[:1].tolist()[0]!r}")
        return y


class Counts(Numeric):
    name = "counts"

    def coded(self, y: Array) -> Array:
        y = super().coded(y)
        if len(others := y[(y < 0) | (y != np.round(y))]):
            raise InputError(f"y is declared counts, but holds {others[0]:g}")
        return y


class Complex(Response):
    name = read_as = "complex"
    parts = 2


NUMERIC, COUNTS, COMPLEX = Numeric(), Counts(), Complex()
