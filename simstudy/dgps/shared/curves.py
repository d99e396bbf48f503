"""The regression functions of `Nonlinear`."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from simstudy.core.data import Array

CurveName = Literal["sine", "polynomial", "bump", "step", "doppler", "friedman1", "friedman2", "friedman3"]

_UNIT = (0.0, 1.0)
_CIRCUIT = ((0.0, 100.0), (40 * np.pi, 560 * np.pi), _UNIT, (1.0, 11.0))


class Curve(NamedTuple):
    """A function with one argument per input, and the range of each."""

    function: Callable[..., Array]
    ranges: tuple[tuple[float, float], ...] = (_UNIT,)
    #: Whether quadrature gives its moments, and how many times the usual number of nodes it needs.
    regular: bool = True
    detail: int = 1


def polynomial(coefficients: list[float]) -> Curve:
    return Curve(np.polynomial.Polynomial(coefficients), ((-1.0, 1.0),))


def _friedman1(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    return np.asarray(10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e)


def _reactance(frequency: Array, inductance: Array, capacitance: Array) -> Array:
    return np.asarray(frequency * inductance - 1 / (frequency * capacitance))


CURVES: dict[CurveName, Curve] = {
    "sine": Curve(lambda x: np.sin(2 * np.pi * x)),
    "polynomial": polynomial([0.0, -3.0, 0.0, 4.0]),
    "bump": Curve(lambda x: np.exp(-100 * (x - 0.5) ** 2)),
    "step": Curve(lambda x: (x > 0.5) * 1.0),
    "doppler": Curve(lambda x: np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05)), detail=4),
    "friedman1": Curve(_friedman1, (_UNIT,) * 5),
    "friedman2": Curve(lambda r, *rest: np.hypot(r, _reactance(*rest)), _CIRCUIT, regular=False),
    "friedman3": Curve(lambda r, *rest: np.arctan2(_reactance(*rest), r), _CIRCUIT, regular=False),
}
