"""The fast path of the likelihoods: a split reweights the rows, and starts from the fit to them all."""

from functools import cached_property
from typing import Protocol

import numpy as np

from simstudy.core.data import Array
from simstudy.core.estimator import Solver
from simstudy.core.result import NONE, Incidents, Result
from simstudy.core.splits import SplitBatch, chunk_size
from simstudy.estimators.glm.classes import SEPARATED_FITS
from simstudy.estimators.glm.kernels.newton import CONVERGED, ONE_CLASS, SEPARATED
from simstudy.kernels.rows import distinct_rows


class Reweightable(Protocol):
    inputs: Array

    def reweighted(self, y: Array, counts: Array) -> tuple[Array, Array]:
        """Scores (models, problems, rows) and endings (models, problems).

        `y` is the response, or a row for each problem; `counts` has a row for each, or one for all.
        """

    def means_of(self, scores: Array) -> Array:
        """The fitted means of such scores."""


class ReweightingSolver(Solver):
    """For an estimator whose fit is `Reweightable`. Problems with a doubtful ending get a plain fit."""

    full: Reweightable

    @cached_property
    def _first_copy(self) -> Array:
        first, member = distinct_rows(self.full.inputs)
        return np.asarray(first[member])

    def means(self, splits: SplitBatch) -> Result:
        pieces, incidents = [], NONE
        for chunk in splits.chunks(max(self.full.inputs.shape)):
            (scores, counted), unsure = self._reweighted(self.data.y, chunk.training_counts())
            places = chunk.owners * len(self.data) + self._first_copy[chunk.test]
            pieces.append(
                self.full.means_of(scores.reshape(len(scores), -1, *scores.shape[3:]).take(places, 1))
            )
            incidents += counted + self.repair(pieces[-1], chunk, unsure).incidents
        return Result(np.concatenate(pieces, axis=1), incidents)

    def means_for(self, responses: Array) -> Result:
        pieces, incidents, size = [], NONE, chunk_size(max(self.full.inputs.shape))
        for chunk in np.split(responses, range(size, len(responses), size)):
            (scores, counted), unsure = self._reweighted(chunk, np.ones((1, len(self.data)), dtype=np.int64))
            pieces.append(self.full.means_of(scores.take(self._first_copy, axis=2)))
            incidents += counted
            for index in unsure:
                fit = self.fit(self.data.changed(y=chunk[index]))
                pieces[-1][:, index] = fit.predict(self.data.X)
                incidents += fit.incidents
        return Result(np.concatenate(pieces, axis=1), incidents)

    def _reweighted(self, y: Array, counts: Array) -> tuple[Result, Array]:
        scores, endings = self.full.reweighted(y, counts)
        if len(alone := np.flatnonzero(endings[0] == ONE_CLASS)):
            events = counts[alone % len(counts)] * (y if y.ndim == 1 else y[alone])
            scores[:, alone] = events.any(axis=1, keepdims=True)
        counted = (endings == SEPARATED) | (endings == ONE_CLASS)
        sure = (counted | (endings == CONVERGED)).all(axis=0) & counts.any(axis=1)
        incidents = Incidents(counts={SEPARATED_FITS: counted[:, sure].sum(axis=1, dtype=float)})
        return Result(scores, incidents), np.flatnonzero(~sure)
