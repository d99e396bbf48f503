"""The fast path of the logistic models: a split reweights the rows, and starts from the fit to them all."""

from functools import cached_property
from typing import Protocol

import numpy as np

from simstudy.core.data import Array
from simstudy.core.fit import Tally
from simstudy.core.solver import Solver
from simstudy.core.splits import SplitBatch, chunk_size
from simstudy.estimators.glm.classes import SEPARATED_FITS, owners
from simstudy.estimators.glm.kernels.newton import CONVERGED, ONE_CLASS, SEPARATED
from simstudy.kernels.rows import distinct_rows


class Reweightable(Protocol):
    inputs: Array

    def reweighted(self, y: Array, counts: Array) -> tuple[Array, Array]:
        """Probabilities (models, problems, rows) and endings (models, problems).

        `y` is the response, or a row for each problem; `counts` has a row for each, or one for all.
        """


class ReweightingSolver(Solver):
    """For an estimator whose fit is `Reweightable`. Problems with a doubtful ending get a plain fit."""

    anchor: Reweightable

    @cached_property
    def _first_copy(self) -> Array:
        first, member = distinct_rows(self.anchor.inputs)
        return np.asarray(first[member])

    def means(self, splits: SplitBatch) -> Array:
        pieces = []
        for chunk in splits.chunks(max(self.anchor.inputs.shape)):
            probabilities, unsure = self._reweighted(self.data.y, chunk.training_counts())
            places = owners(chunk) * len(self.data) + self._first_copy[chunk.test]
            means = probabilities.reshape(len(probabilities), -1).take(places, axis=1)
            pieces.append(self.repair(means, chunk, unsure))
        return np.concatenate(pieces, axis=1)

    def means_for(self, responses: Array) -> Array:
        pieces, size = [], chunk_size(max(self.anchor.inputs.shape))
        for chunk in np.split(responses, range(size, len(responses), size)):
            probabilities, unsure = self._reweighted(chunk, np.ones((1, len(self.data)), dtype=np.int64))
            pieces.append(probabilities.take(self._first_copy, axis=2))
            for index in unsure:
                fit = self.fit(self.data.replace(y=chunk[index]))
                pieces[-1][:, index] = fit.predict(self.data.X)
                self.notes += fit.notes
        return np.concatenate(pieces, axis=1)

    def _reweighted(self, y: Array, counts: Array) -> tuple[Array, Array]:
        probabilities, endings = self.anchor.reweighted(y, counts)
        if len(alone := np.flatnonzero(endings[0] == ONE_CLASS)):
            events = counts[alone % len(counts)] * (y if y.ndim == 1 else y[alone])
            probabilities[:, alone] = events.any(axis=1, keepdims=True)
        counted = (endings == SEPARATED) | (endings == ONE_CLASS)
        sure = (counted | (endings == CONVERGED)).all(axis=0) & counts.any(axis=1)
        self.notes.append(Tally(SEPARATED_FITS, counted[:, sure].sum(axis=1, dtype=float)))
        return probabilities, np.flatnonzero(~sure)
