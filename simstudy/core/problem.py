"""What a method may ask about some models on one data set."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from simstudy.choice import UNKNOWN_SENSE, badness, simplest_within
from simstudy.core.data import Array
from simstudy.core.estimator import Estimator, Solver
from simstudy.core.fit import Fit
from simstudy.core.result import NONE, Incidents, Status, undefined
from simstudy.core.result import Values as Values
from simstudy.core.splits import SplitBatch, chunk_size
from simstudy.core.truth import Truth
from simstudy.errors import NotApplicable
from simstudy.losses import SQUARED, Loss, Metric, Output

#: A batch, or pairs of training and test rows.
Splits = SplitBatch | Iterable[tuple[ArrayLike, ArrayLike]]
Rows = Array | slice

_ALL = slice(None)


@dataclass(frozen=True)
class Reporting:
    """What the study wants from every method."""

    level: float = 0.95
    keep: tuple[str, ...] = ()
    #: The names of the truths that the study stores.
    truths: tuple[str, ...] = ()
    z: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "z", NormalDist().inv_cdf(0.5 + self.level / 2))

    def wants_split_error(self, once: bool) -> bool:
        """A single split's costs no more than Err_T, and so comes with it."""
        return "split_error" in self.truths or (once and "Err_T" in self.truths)


class Problem:
    """A list of models, one loss and one read-only data set, for one call of a method.

    The models are an estimator's path, all those of a study for a method that chooses, or the one difference
    of a comparison. Every answer has one row for each, and comes by the fast path and in bounded memory.
    `splits` is a `SplitBatch`, or any iterable of training and test indices; training rows may repeat.

    Args:
        solver: Answers for the estimator on these data.
        loss, output: What scores the predictions, and the kind of prediction that it takes.
        reporting: What the study wants from every method.
        truth: What the DGP knows; None for real data.

    Attributes:
        data, n: The `Data`, and its number of rows.
        pointwise: Whether the loss has a value for each row, unlike a metric.
        paired: Whether the single model is a difference of two.
    """

    _fitted: Array | None = None

    def __init__(
        self, solver: Solver, loss: Loss, output: Output, reporting: Reporting, truth: Truth | None = None
    ) -> None:
        self._solver, self.data, self.truth = solver, solver.data, truth
        self.loss, self.output, self.reporting = loss, output, reporting
        #: The problems of single estimators that it spans, with the places of its models on their paths.
        self.members: Sequence[tuple[Problem, Sequence[int]]] = ()
        #: The member whose answer is awaited, and so the one that raised if any did.
        self.awaited: Problem | None = None
        #: Among tied models the one of lowest rank is the best, and then the first.
        self.ranks: Array | float = 0.0
        self.paired, self._incidents, self._used_fit = False, NONE, False
        self.n, self.pointwise = len(solver.data.y), loss.pointwise

    @classmethod
    def across(cls, members: Sequence[tuple["Problem", Sequence[int]]], paired: bool = False) -> "Problem":
        """Over models of several estimators. If `paired`, it is the first model minus the second."""
        first = members[0][0]
        problem = cls(first.solver, first.loss, first.output, first.reporting, first.truth)
        problem.members, problem.paired = members, paired
        return problem

    def renewed(self) -> "Problem":
        """For the next method. That is quicker than making another."""
        self._incidents, self._used_fit = NONE, False
        return self

    @property
    def models(self) -> int:
        """How many there are."""
        if not self.members:
            return self.estimator.models(self.data)
        return 1 if self.paired else sum(len(places) for _, places in self.members)

    @property
    def level(self) -> float:
        """That of intervals."""
        return self.reporting.level

    @property
    def solver(self) -> Solver:
        if self.members:
            raise NotApplicable("this needs the fit of one estimator, not a comparison or choice of several")
        return self._solver

    @property
    def estimator(self) -> Estimator:
        return self.solver.estimator

    @property
    def fit(self) -> Fit:
        """The fit to all rows."""
        fit: Fit = self.solver.full
        self._used_fit = True
        return fit

    @property
    def df(self) -> Array:
        """The degrees of freedom of the fit to all rows."""
        if self.members and not self.paired:
            return self.each(lambda problem: problem.df)
        if self.fit.df is None:
            raise NotApplicable("this estimator has no degrees of freedom")
        return self.fit.df

    @property
    def incidents(self) -> Incidents:
        """Those of all the fits behind its answers so far."""
        if not (self._used_fit or self.members):
            return self._incidents
        found, first = self._incidents, 0
        if self._used_fit and self._solver.full.incidents is not NONE:
            found += self._solver.full.incidents
        for problem, places in self.members:
            found += problem.incidents.moved(places, first, self.models)
            first += 0 if self.paired else len(places)
        return found

    def each(self, answer: Callable[["Problem"], Array], axis: int = 0) -> Array:
        """Put a question to each estimator's own problem, and join the answers along their axis of models."""
        if not self.members:
            return answer(self)
        whole = {}
        for member in dict(self.members):
            self.awaited = member
            whole[member], self.awaited = answer(member), None
        answers = [whole[problem].take(places, axis) for problem, places in self.members]
        return np.asarray(answers[0] - answers[1]) if self.paired else np.concatenate(answers, axis)

    def predictions(self, splits: Splits, output: Output | None = None) -> Array:
        """Models by tested rows, split after split: what the loss takes, or another `output`."""
        return _joined(
            [self._unpaired(partial(Problem._predict, splits=x, output=output)) for x in self.batches(splits)]
        )

    def losses(self, splits: Splits) -> Array:
        """Models by tested rows, split after split."""
        if type(splits) is SplitBatch and not self.members and self.data.together is None:
            return self._losses(splits)
        return _joined([self.each(partial(Problem._losses, splits=x)) for x in self.batches(splits)])

    def scores(self, splits: Splits) -> Array:
        """Models by splits: the mean loss, or the metric, which is NaN where it is undefined."""
        if not isinstance(splits, SplitBatch):
            return np.concatenate([self.scores(batch) for batch in self.batches(splits)], axis=1)
        if self.pointwise:
            return splits.means(self.losses(splits))
        return np.asarray(self.weighted_scores(splits, [np.ones(len(splits.test), dtype=int)])[0])

    def weighted_scores(self, splits: SplitBatch, weightings: Sequence[Array]) -> Array:
        """`scores` from one set of fits, for each way of counting the tested rows a whole number of times."""
        if self.members:
            return self.each(lambda problem: problem.weighted_scores(splits, weightings), axis=1)
        if self.pointwise:
            losses = self.losses(splits)
            with np.errstate(invalid="ignore"):
                return np.array([splits.means(losses * each) / splits.means(each) for each in weightings])
        predictions = self.predictions(splits)
        scores = np.full((len(weightings), len(predictions), len(splits)), np.nan)
        for index, weights in enumerate(weightings):
            chosen = np.repeat(np.arange(len(splits.test)), weights)
            for split, part in enumerate(np.split(chosen, np.searchsorted(chosen, splits.starts)[1:-1])):
                scores[index, :, split] = self._score(splits.test[part], predictions[:, part])
        return scores

    def pooled_score(self, batches: Sequence[SplitBatch]) -> Array:
        """For each model, the mean loss or the metric of all held-out predictions together."""
        rows = np.concatenate([batch.test for batch in batches])
        return self.each(lambda x: x._score(rows, np.concatenate(list(map(x.predictions, batches)), axis=1)))

    def best(self, scores: Array) -> Array:
        """The index of the best model along the first axis, by the loss's sense. NaN is never the best.

        Ties go to the simplest model, as in `selection`.
        """
        if self.loss.better is None:
            raise NotApplicable(UNKNOWN_SENSE)
        turned = np.moveaxis(badness(scores, self.loss.better), 0, -1)
        return simplest_within(turned, 0.0, self.ranks)

    def fitted(self) -> Array:
        """Models by rows: the predictions of the fit to all rows, at those rows."""
        return self._unpaired(lambda problem: problem._own_fitted().copy())

    def apparent(self) -> Array:
        """For each model, the mean loss or the metric of `fitted`."""
        return self.each(lambda problem: problem._score(_ALL, problem._counted(_ALL, problem.fitted())))

    def refitted(self, responses: Array) -> Array:
        """`fitted` after refitting to each row of `responses`: models by responses by rows."""
        if self.members:
            return self._unpaired(lambda problem: problem.refitted(responses))
        predictions, incidents = self._solver.respond(np.asarray(responses), self.output)
        self._incidents += incidents
        return np.asarray(predictions)

    def loss_of(self, y: Array, predictions: Array, rows: Rows = _ALL) -> Array:
        """The loss of each model's predictions at some rows, were their response `y`."""
        if not self.pointwise:
            raise NotApplicable(f"this method needs pointwise losses, and {self.loss.name} has none")
        return -predictions if self.output == "density" else self.loss.at(self.data, rows)(y, predictions)

    def fit_to(self, splits: SplitBatch) -> Fit:
        """The fit to the training rows of the first split."""
        return next(self.solver.fits(next(self.batches(splits))))

    def split_error(self, splits: SplitBatch) -> Values:
        """`split_error`, the mean true error of the splits' own fits, if the study stores that.

        Each counts as often as it tests rows. Ask before the losses, which then come from the same fits.
        """
        if (truth := self.truth) is None or not self.reporting.wants_split_error(len(splits) == 1):
            return {}
        try:
            error = self.each(partial(Problem._split_error, splits=next(self.batches(splits)), truth=truth))
        except Exception as failure:  # the estimate stands without its truth
            error, text = np.full(self.models, np.nan), f"no split_error: {failure}"
            self._incidents += undefined(np.isnan(error), text, Status.OK)
        return {"split_error": error}

    def fit_other(self, estimator: Estimator) -> Fit:
        """Another estimator's fit to all rows, whose output "mean" is defined."""
        self.data.response.output_for(SQUARED, estimator)
        estimator.check(self.data)
        fit: Fit = estimator.solver(self.data, self._solver.context.inner(self.loss)).full
        return fit

    def exclude(self, models: ArrayLike, reason: str) -> None:
        """Mark the models where the mask is true as not applicable."""
        self._incidents += undefined(models, reason)

    def exclude_undefined(self, values: Array) -> None:
        """NaN is no failure where a metric or a density can be undefined."""
        if not self.pointwise:
            self.exclude(np.isnan(values), f"{self.loss.name} is undefined for this fit")
        elif self.output == "density":
            self.exclude(np.isnan(values), "a fit leaves no residual variance, so no density")

    @contextmanager
    def revisiting(self) -> Iterator[None]:
        """For asking again about fits that have been counted."""
        counts = self._incidents.counts
        yield
        self._incidents = Incidents(self._incidents.reasons, counts)

    def batches(self, splits: Splits) -> Iterator[SplitBatch]:
        """The door by which all splits enter. No row is trained on that belongs with a held-out one."""
        together = self.data.together
        if isinstance(splits, SplitBatch):
            yield splits if together is None else splits.apart(together)
            return
        remaining = iter(splits)
        while chunk := list(islice(remaining, chunk_size(self.n))):
            yield from self.batches(SplitBatch.of(self.n, chunk))

    def _own_fitted(self) -> Array:
        fit = self.fit
        if self._fitted is None:
            self._fitted = fit.output(self.data, self.output)
        return self._fitted

    def _unpaired(self, answer: Callable[["Problem"], Array]) -> Array:
        if self.paired:
            raise NotApplicable("a comparison has no predictions of its own")
        return self.each(answer)

    def _predict(self, splits: SplitBatch, output: Output | None = None) -> Array:
        result = self._solver.predict(splits, output or self.output)
        if result.incidents is not NONE:
            self._incidents += result.incidents
        if self.loss.floors and output is None:
            return self._counted(splits.test, result.values)
        return result.values  # type: ignore[no-any-return]

    def _counted(self, rows: Rows, predictions: Array) -> Array:
        if self.loss.floors and self.output != "density":
            floored = self.loss.floored(self.data.y[rows], predictions)
            self._incidents += Incidents(counts={"floored_predictions": floored})
        return predictions

    def _split_error(self, splits: SplitBatch, truth: Truth) -> Array:
        fits, share = self._solver.fits(splits, keep=True), partial(truth.shared_error, len(splits))
        errors, floored = zip(
            *(share(at, fit, self.loss, self.output) for at, fit in enumerate(fits)), strict=True
        )
        if self.loss.floors and self.output != "density":
            self._incidents += Incidents(counts={"floored_split_predictions": sum(floored)})
        return np.asarray(splits.sizes / len(splits.test) @ errors)

    def _losses(self, splits: SplitBatch) -> Array:
        return self.loss_of(self.data.y[splits.test], self._predict(splits), splits.test)

    def _score(self, rows: Rows, predictions: Array) -> Array:
        if isinstance(self.loss, Metric):
            return self.loss.at(self.data, rows).score(self.data.y[rows], predictions)
        return np.asarray(self.loss_of(self.data.y[rows], predictions, rows).mean(axis=1))


def _joined(pieces: list[Array]) -> Array:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)
