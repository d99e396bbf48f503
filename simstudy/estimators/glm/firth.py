"""Firth's logistic regression on one training set, and on reweightings of it."""

import numpy as np

from simstudy.core.data import Array
from simstudy.core.fit import LogitFit
from simstudy.core.result import Incidents, Status, undefined
from simstudy.estimators.glm.classes import SEPARATED_FITS
from simstudy.estimators.glm.kernels.firth import fit_firth
from simstudy.estimators.glm.kernels.logit_basis import Basis
from simstudy.estimators.glm.kernels.newton import UNSURE
from simstudy.kernels.orthogonal import centred
from simstudy.kernels.rows import standardised_spectrum


class FirthFit(LogitFit):
    def __init__(self, X: Array, y: Array) -> None:
        Z, center = centred(X, True)
        self.inputs, self._basis = X, Basis.of(standardised_spectrum(Z[:, 1:], center))
        coefs, _, endings = self._fits(y, np.ones((1, len(y))))
        level, coef = self._basis.original(coefs[0])
        df, support = np.array([float(self._basis.width)]), np.ones((1, X.shape[1]), dtype=bool)
        super().__init__(center, np.where(endings == UNSURE, np.nan, level), coef[None], df, support)
        self.incidents = undefined(endings == UNSURE, "Firth's fit did not converge", Status.FAILED)
        self.incidents += Incidents(counts={SEPARATED_FITS: np.zeros(1)})

    def reweighted(self, y: Array, counts: Array) -> tuple[Array, Array]:
        _, probabilities, endings = self._fits(y, counts)
        return probabilities[None], endings[None]

    def means_of(self, scores: Array) -> Array:
        return scores

    def _fits(self, y: Array, counts: Array) -> tuple[Array, Array, Array]:
        return fit_firth(self._basis.columns, np.array(y, float, ndmin=2, order="C"), counts.astype(float))
