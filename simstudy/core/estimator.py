"""An estimator, and the solver that binds it to one data set and answers for whole batches of splits."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.fit import Fit, usable_variance
from simstudy.core.result import NONE, Result
from simstudy.core.splits import SplitBatch, require_rows
from simstudy.errors import NotApplicable
from simstudy.losses import Loss, Output
from simstudy.settings import Component
from simstudy.streams import Stream

#: Predictions and fits kept for other losses and methods. Past this many bytes they are computed again.
MEMORY = 2**28

Flexibility = Mapping[str, Literal["rises", "falls"]]


def rising(setting: str) -> Flexibility:
    return {setting: "rises"}


def falling(setting: str) -> Flexibility:
    return {setting: "falls"}


class Context:
    """What a fit may need beyond its data. Outside a study there is no `loss` or `stream`."""

    __slots__ = ("_seed", "loss", "outputs", "remember", "replicate", "stream")

    def __init__(
        self,
        loss: Loss | None = None,
        stream: Stream | None = None,
        replicate: int = 0,
        outputs: Sequence[Output] = (),
        remember: bool = False,
    ) -> None:
        self.loss, self.stream, self.replicate = loss, stream, replicate
        #: Whether a batch may be asked for again, and for which outputs.
        self.remember, self.outputs = remember, outputs
        self._seed: int | None = None

    @property
    def seed(self) -> int:
        """For the randomness of fitting in this replicate."""
        if self._seed is None:
            self._seed = int(self.stream.at(self.replicate).integers(2**31)) if self.stream else 0
        return self._seed

    def inner(self, loss: Loss) -> "Context":
        inner = Context(loss, self.stream, self.replicate)
        inner._seed = self._seed
        return inner

    def independent(self) -> "Context":
        """For a fit that must not share its randomness with the others."""
        return Context(self.loss, self.stream, -1 - self.replicate)


class Estimator(Component):
    """A way of fitting one model, or a path of them along a complexity setting.

    A subclass keeps each argument as an attribute, as a dataclass does, and takes one of two forms.

    - `fit(X, y)` and `predict(X)`, and perhaps `predict_proba(X)`, `log_density(X, y)` and `df`. Any object
      with these is an estimator, whatever its base. Each split gets a fresh copy.
    - `train`, as the built-ins have. It may fit a whole path, and gains a fast path from its own `solver`.

    Attributes:
        flexibility: For each setting, whether flexibility "rises" or "falls" with it. The one-SE rule needs
            this for a path or a swept setting.
        path_setting: The setting for which a list makes a path.
        responses: What `train` takes: any of "numeric", "complex", "classes" and "two classes".
        offers: What it can give: the "probability" of classes, the "density" of numbers, a "class density"
            of its own, and for a classifier without probabilities, a fitted "mean".
        columns_used: The columns of `Data` that it uses.
        linear_smoother: Its fitted values are M y, with M free of y.
        least_squares: It is unpenalised least squares on inputs fixed in advance.
        searches: It searches among subsets, so that its fit jumps as y moves and `df` leaves the search out.
        uses_loss: Its fits depend on the study's loss, so that the study must have a single one.
    """

    flexibility: Flexibility = MappingProxyType({})
    path_setting: str | None = None
    responses = frozenset({"numeric"})
    offers = frozenset({"density"})
    columns_used = frozenset[str]()
    linear_smoother = least_squares = searches = uses_loss = False

    @property
    def classifier(self) -> bool:
        """Whether it takes only classes, so that its own prediction is a label."""
        return self.responses <= {"classes", "two classes"}

    def train(self, data: Data, context: Context) -> Fit:
        """Fit every model of the path from scratch. Rows may repeat."""
        raise NotImplementedError(f"{type(self).__name__} needs either fit and predict, or train")

    def solver(self, data: Data, context: Context) -> "Solver":
        """What answers for the splits of one data set: by default, a loop of refits."""
        return Solver(self, data, context)

    def path(self, p: int) -> Sequence[Any] | None:
        """The path's values for `p` inputs, or None for a single model."""
        values = getattr(self, self.path_setting) if self.path_setting else None
        return values if isinstance(values, list) else None

    def complexity(self, setting: str, value: Any) -> Any:
        """The number that stands for a setting's value, where that is no number itself."""
        return value

    def amount(self, setting: str, value: float) -> tuple[float, str]:
        """What a setting's value stands for, and its unit. Amounts in different units are not ranked."""
        return value, ""

    def check(self, data: Data) -> None:
        """Raise if it cannot be fitted to these inputs and columns."""
        data.require_complete()
        if "sample_weight" in data.columns and "sample_weight" not in self.columns_used:
            raise NotApplicable(f"{type(self).__name__} does not take sample_weight")

    def noise_variance(self, data: Data) -> float:
        """The default estimate of sigma^2, from the unpenalised fit on this estimator's full basis."""
        raise NotApplicable("this estimator has no default estimate of the noise variance: set sigma2")

    def models(self, data: Data) -> int:
        """The length of its path for these data."""
        return 1 if self.path(1) is None else len(self.path(data.X.shape[1]) or ())


class Solver:
    """Answers by refitting. A fast path overrides `fit_all`, `means` or `means_for` with exact algebra."""

    def __init__(self, estimator: Estimator, data: Data, context: Context) -> None:
        self.estimator, self.data, self.context = estimator, data, context
        self._full: Fit | None = None
        self._known: dict[tuple[object, ...], Result | Exception] = {}
        self._fits: dict[tuple[bytes, ...], list[Fit]] = {}
        self._room = MEMORY

    def fit_all(self) -> Fit:
        return self.estimator.train(self.data, self.context)

    def means(self, splits: SplitBatch) -> Result | None:
        """What `Fit.predict` of each split's fit gives at its test rows, or None to refit them all."""
        return None

    def means_for(self, responses: Array) -> Result | None:
        """Fitted means (models, responses, rows) after refitting to each response, or None to refit."""
        return None

    @property
    def full(self) -> Any:
        """The fit to all rows."""
        if self._full is None:
            self._full = self.fit_all()
            self._full.data = self.data
        return self._full

    def fit(self, data: Data) -> Fit:
        fit = self.estimator.train(data, self.context)
        fit.data = data
        return fit

    def fits(self, splits: SplitBatch, keep: bool = False) -> Iterator[Fit]:
        """Each split's own fit. With `keep`, and room for them, later calls get these again."""
        content = splits.content() if keep or self._fits else ()
        if content not in self._fits:
            fits = (self.fit(self.training_set(splits, split)) for split in range(len(splits)))
            if not keep:
                return fits
            # A fit holds its training set, and a model of unknown size.
            if (size := len(splits) * (8 * math.prod(self.data.table.shape) + 2**21)) > self._room:
                return fits
            self._fits[content], self._room = list(fits), self._room - size
        return iter(self._fits[content])

    def training_set(self, splits: SplitBatch, split: int) -> Data:
        rows = splits.train(split)
        require_rows(len(rows))
        data = self.data.take(rows)
        if splits.counts is not None and data.copy_ids is None and splits.counts[split].max() > 1:
            data.copy_ids = rows
        return data

    def repair(self, means: Array, splits: SplitBatch, broken: Iterable[int]) -> Result:
        """Overwrite the splits on which a fast path broke down with plain refits."""
        incidents = NONE
        for split in broken:
            fit, span = self.fit(self.training_set(splits, split)), splits.span(split)
            means[:, span] = fit.predict(self.data.X[splits.test[span]])
            incidents += fit.incidents
        return Result(means, incidents)

    def predict(self, splits: SplitBatch, output: Output) -> Result:
        """Models by tested rows."""
        if not self.context.remember:
            means = self.means(splits)
            if means is not None:
                return means if output == "mean" else self._from_means(splits, means, output)
            return _raised(self._by_refitting(splits, (output,))[output])
        content = splits.content()
        if (known := self._known.get((output, content))) is not None:
            return _raised(known)
        outputs, means = dict.fromkeys((output, *self.context.outputs)), self.means(splits)
        answers: Mapping[Output, Result | Exception] = (
            self._by_refitting(splits, outputs)
            if means is None
            else {x: self._from_means(splits, means, x) for x in outputs}
        )
        for name, answer in answers.items():
            if isinstance(answer, Result):
                answer.values.setflags(write=False)
                self._room -= answer.values.nbytes + sum(map(len, content))
            if self._room > 0:
                self._known[name, content] = answer
        return _raised(answers[output])

    def respond(self, responses: Array, output: Output) -> Result:
        """Predictions at the training inputs (models, responses, rows) after refitting to each response."""
        found = None if output == "density" else self.means_for(responses)
        if found is not None:
            converted = self.data.response.convert(found.values.reshape(len(found.values), -1), output)
            return Result(converted.reshape(found.values.shape), found.incidents)
        predictions, incidents = [], NONE
        for y in responses:
            fit = self.fit(self.data.changed(y=y))
            predictions.append(fit.output(fit.data, output))
            incidents += fit.incidents
        return Result(np.stack(predictions, axis=1), incidents)

    def _by_refitting(
        self, splits: SplitBatch, outputs: Iterable[Output]
    ) -> dict[Output, Result | Exception]:
        """Each output from one set of fits. One that cannot be had does not spoil the others."""
        errors: dict[Output, Result | Exception] = {}
        pieces: dict[Output, list[Array]] = {output: [] for output in outputs}
        incidents = NONE
        for split, fit in enumerate(self.fits(splits)):
            test = self.data.take(splits.test[splits.span(split)])
            for output in list(pieces):
                try:
                    pieces[output].append(fit.output(test, output))
                except Exception as error:
                    errors[output] = error
                    del pieces[output]
            incidents += fit.incidents
            if not pieces:
                break
        return errors | {x: Result(np.concatenate(piece, axis=1), incidents) for x, piece in pieces.items()}

    def _from_means(self, splits: SplitBatch, means: Result, output: Output) -> Result:
        """For a density, each split's fit has the mean square of its training residuals as its variance."""
        data = self.data
        if output != "density":
            return Result(data.response.convert(means.values, output), means.incidents)
        errors = data.y[splits.test] - means.values
        variance = self._variance_by_identity(splits, errors)
        if variance is None:
            variance = np.hstack([self._variance_by_residuals(part) for part in splits.chunks(splits.n)])
        variance = np.repeat(usable_variance(variance, data), splits.sizes, axis=1)
        return Result(-data.response.normal_log_loss(np.abs(errors) ** 2, variance), means.incidents)

    def _variance_by_identity(self, splits: SplitBatch, errors: Array) -> Array | None:
        """In least squares, holding out rows lowers the RSS by their residuals times their errors."""
        if not self.estimator.least_squares or splits.counts is not None:
            return None
        residuals = self.data.y - self.full.predict(self.data.X)
        whole = np.sum(residuals**2, axis=1, keepdims=True)
        rest = whole - splits.means(residuals[:, splits.test] * errors) * splits.sizes
        cancelled = (rest < 1e-3 * whole).any() or (whole < 1e-9 * np.var(self.data.y)).any()
        return None if cancelled else rest / (splits.n - splits.sizes)

    def _variance_by_residuals(self, splits: SplitBatch) -> Array:
        counts = splits.training_counts()
        owner, rows = np.nonzero(counts)
        trained = SplitBatch(
            splits.n, rows.copy(), np.searchsorted(owner, np.arange(len(splits) + 1)), counts
        )
        means = self.means(trained)
        assert means is not None
        squares = np.abs(self.data.y[rows] - means.values) ** 2
        return np.asarray(trained.means(squares * counts[owner, rows]) / trained.means(counts[owner, rows]))


def _raised(answer: Result | Exception) -> Result:
    if isinstance(answer, Exception):
        raise answer
    return answer
