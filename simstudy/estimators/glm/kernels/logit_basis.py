"""Coordinates in which a logistic regression is well conditioned and its ridge penalty diagonal."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.glm.kernels.newton import fit_weightings
from simstudy.kernels.lanes import LANES
from simstudy.kernels.orthogonal import Spectrum

Array = NDArray[Any]


class Fitted(NamedTuple):
    coef: Array
    probability: Array
    ending: Array


class Basis:
    """A constant column of unit length beside `inputs`. A coefficient b costs `ridge` b^2 / 2 at strength 1.

    `back` turns the coefficients of `inputs` into those of the original columns, if they differ: a matrix, or
    a factor for each.
    """

    def __init__(self, inputs: Array, ridge: Array, back: Array | None = None) -> None:
        self.Z = np.empty((len(inputs), len(ridge) + 1))
        self.Z[:, 0], self.Z[:, 1:] = len(inputs) ** -0.5, inputs
        self.columns = np.ascontiguousarray(self.Z.T)
        self.ridge, self.back, self.width = np.append(0.0, ridge), back, len(ridge) + 1

    @classmethod
    def of(cls, spectrum: Spectrum) -> Self:
        return cls(spectrum.left, spectrum.values**-2.0, spectrum.right / spectrum.values[:, None])

    def fit(
        self, y: Array, counts: Array, penalty: Array, start: Array, direct: bool, patient: bool = False
    ) -> Fitted:
        """See `fit_weightings`."""
        y, penalty = np.array(y, float, ndmin=2, order="C"), np.atleast_2d(penalty)
        counts = np.require(counts, np.int64, ["C", "W"])
        # NumPy's large arrays get huge pages, which a kernel's do not.
        work = np.empty((5, len(self.Z), LANES))
        return Fitted(*fit_weightings(self.Z, self.columns, y, counts, penalty, start, work, direct, patient))

    def original(self, coef: Array) -> tuple[float, Array]:
        """The score at the centre, and the coefficients of the original columns."""
        level = coef[0] * self.Z[0, 0]
        if self.back is None:
            return level, coef[1:]
        return level, coef[1:] * self.back if self.back.ndim == 1 else coef[1:] @ self.back

    def separates(self, y: Array) -> bool:
        """Whether some score is at least 0 for class 1, at most 0 for class 0, and not 0 throughout."""
        from scipy.optimize import linprog

        margins = self.Z * (2 * y[:, None] - 1) * np.sqrt(len(y))
        best = linprog(-margins.sum(axis=0), A_ub=-margins, b_ub=np.zeros(len(y)), bounds=(-1, 1))
        # With orthogonal columns, the margins of a separating score at the bounds sum to 1 or more.
        return bool(best.fun is not None and best.fun < -0.5)

    def effective_df(self, probability: Array, strength: float) -> float:
        """The trace of the hat matrix of the last Newton step."""
        weight = probability * (1 - probability)
        if self.width == 1 or not weight.any():
            return 1.0
        inputs = self.Z[:, 1:] - weight @ self.Z[:, 1:] / weight.sum()
        scaled = inputs * np.sqrt(weight)[:, None] / np.sqrt(strength * self.ridge[1:])
        squares = np.linalg.svd(scaled, compute_uv=False) ** 2
        return float(1 + np.sum(squares / (1 + squares)))
