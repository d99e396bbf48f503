"""The true errors of a fit: in closed form where the DGP has one, else from a test sample."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from simstudy.core.clusters import mean_by_cluster
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit
from simstudy.core.law import Law
from simstudy.core.table import Table
from simstudy.errors import InputError, MissingInputs
from simstudy.generators import keyed
from simstudy.losses import SQUARED, Loss, Metric, Output
from simstudy.streams import Stream

#: A value per model, and its Monte Carlo standard error.
Measured = tuple[Array, Array]

_BATCHES = 10
#: The fewest rows in a share of the test sample.
_SHARE = 500


class Truth:
    """What the DGP knows in one replicate. Every model is measured on the same test sample."""

    _others: dict[str, "Truth"] | None = None

    def __init__(
        self, dgp: DGP, data: Data, streams: Callable[[str], Stream], replicate: int, size: int
    ) -> None:
        self.dgp, self.data, self.streams, self.replicate, self.size = dgp, data, streams, replicate, size
        #: By a fit's id and a loss, how many of the test sample's predictions were floored.
        self.floored: dict[tuple[int, Loss], Array] = {}

    def rng(self, purpose: str) -> np.random.Generator:
        return self.streams(purpose).at(self.replicate)

    @cached_property
    def law(self) -> Law | None:
        return self.dgp.conditional(self.data)

    @cached_property
    def test(self) -> tuple[Data, Law | None]:
        if (population := self.dgp.population()) is not None:
            return population, None
        with keyed(int(self.rng("test_globals").integers(2**63))):
            sample = self.dgp.test_sample(self.rng("test"), self.size, self.data)
        if isinstance(sample.inputs, Table) and isinstance(self.data.inputs, Table):
            sample = sample.changed(inputs=sample.inputs.like(self.data.inputs))
        return sample, self.dgp.conditional(sample)

    def others(self) -> dict[str, "Truth"]:
        if self._others is None:
            self._others = {}
            for name, dgp in self.dgp.other_targets().items():
                self._others[name] = Truth(dgp, self.data, self.streams, self.replicate, self.size)
        return self._others

    def error(self, fit: Fit, loss: Loss, output: Output) -> Measured:
        """Err_T."""
        exact = self.exact_error(fit, loss, output)
        if exact is None:
            return self.measure(self.test_values(fit, loss, output), loss)
        return exact, exact - exact

    def shared_error(self, count: int, index: int, fit: Fit, loss: Loss, output: Output) -> Measured:
        """Err_T of one of `count` fits whose errors are averaged, and how many predictions were floored.

        The fits share out any test sample.
        """
        if (exact := self.exact_error(fit, loss, output)) is not None:
            return exact, np.zeros(len(exact))
        (sample, law), whole = self.test, self.dgp.without_replacement or self.dgp.population() is not None
        if not whole and (count := min(count, len(sample) // _SHARE)) > 1:
            sample = sample.take(np.array_split(np.arange(len(sample)), count)[index % count])
            law = self.dgp.conditional(sample)
        if output == "density":
            error = expected_losses(fit, loss, output, sample, law)[0].mean(axis=1)
            return error, np.zeros(len(error))
        predictions = fit.output(sample, output)
        floored = loss.floored(sample.y, predictions) if loss.floors else np.zeros(len(predictions))
        if isinstance(loss, Metric):
            return loss.at(sample).score(sample.y, predictions), floored
        return _expected(loss, predictions, sample, law)[0].mean(axis=1), floored

    def exact_error(self, fit: Fit, loss: Loss, output: Output) -> Array | None:
        if output != "density":
            return self.dgp.true_error(fit, loss, self.data)
        squared = self.dgp.true_error(fit, SQUARED, self.data) if fit.gaussian else None
        return None if squared is None else self.data.response.normal_log_loss(squared, fit.variance)

    def test_values(self, fit: Fit, loss: Loss, output: Output) -> Array:
        """Expected losses by test row; for a metric, its value on the whole sample and then on each batch."""
        sample, law = self.test
        if output == "density":
            return expected_losses(fit, loss, output, sample, law)[0]
        predictions = fit.output(sample, output)
        if not self.dgp.incomplete and np.isnan(predictions).any():
            _blame_missing_inputs(sample)
        if loss.floors:
            self.floored[id(fit), loss] = loss.floored(sample.y, predictions)
        if not isinstance(loss, Metric):
            return _expected(loss, predictions, sample, law)[0]
        edges = np.linspace(0, len(sample), _BATCHES + 1).astype(int)
        parts = (
            [slice(None), *map(slice, edges[:-1], edges[1:])] if len(sample) >= _BATCHES else [slice(None)]
        )
        return np.column_stack(
            [loss.at(sample, part).score(sample.y[part], predictions[:, part]) for part in parts]
        )

    def measure(self, values: Array, loss: Loss) -> Measured:
        """The mean of `test_values`, or of a difference of them, with its Monte Carlo error."""
        groups = self.test[0].groups
        if isinstance(loss, Metric):
            value, mcse = values[:, 0], mean_of(np.ma.masked_invalid(values[:, 1:]))[1]
        else:
            value, mcse = mean_of(values) if groups is None else mean_by_cluster(values, groups)[:2]
        return value, mcse if self.dgp.population() is None else value * 0.0


def _blame_missing_inputs(sample: Data) -> None:
    try:
        sample.require_complete()
    except MissingInputs as error:
        raise InputError(f"in the test sample, {error}. To impute, give the DGP incomplete = True") from None


def expected_losses(fit: Fit, loss: Loss, output: Output, data: Data, law: Law | None) -> tuple[Array, bool]:
    """The loss at each row, and whether the response could be integrated out."""
    if output == "density":
        squared = law.expected(SQUARED, fit.predict(data.X)) if law is not None and fit.gaussian else None
        if squared is None:
            return -fit.output(data, output), False
        return data.response.normal_log_loss(squared, fit.variance[:, None]), True
    return _expected(loss, fit.output(data, output), data, law)


def _expected(loss: Loss, predictions: Array, data: Data, law: Law | None) -> tuple[Array, bool]:
    loss = loss.at(data)
    expected = None if law is None else law.expected(loss, predictions)
    return (loss(data.y, predictions), False) if expected is None else (expected, True)


def mean_of(values: Array) -> Measured:
    count = np.ma.count(values, axis=1)
    with np.errstate(all="ignore"):
        mcse = np.sqrt(values.var(axis=1) / (count - 1))
    return np.ma.filled(values.mean(axis=1), np.nan), np.ma.filled(mcse, np.nan)
