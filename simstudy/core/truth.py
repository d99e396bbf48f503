"""The true errors of a fit: in closed form where the DGP has one, else from a test sample."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from simstudy.adapters.dgps import as_dgp
from simstudy.core.clusters import mean_by_cluster
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.fit import Fit, gaussian_log_loss
from simstudy.core.law import Law
from simstudy.errors import NotApplicable
from simstudy.generators import keyed
from simstudy.losses import SQUARED, Loss, Metric, Output
from simstudy.streams import Stream

#: A value per model, and its Monte Carlo standard error.
Measured = tuple[Array, Array]

_BATCHES = 10


class Truth:
    """What the DGP knows in one replicate. Every model is measured on the same test sample."""

    _others: dict[str, "Truth"] | None = None

    def __init__(
        self, dgp: DGP, data: Data, streams: Callable[[str], Stream], replicate: int, size: int
    ) -> None:
        self.dgp, self.data, self.streams, self.replicate, self.size = dgp, data, streams, replicate, size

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
        return sample, self.dgp.conditional(sample)

    def others(self) -> dict[str, "Truth"]:
        if self._others is None:
            self._others = {}
            for name, dgp in self.dgp.other_targets().items():
                self._others[name] = Truth(as_dgp(dgp), self.data, self.streams, self.replicate, self.size)
        return self._others

    def error(self, fit: Fit, loss: Loss, output: Output) -> Measured:
        """Err_T."""
        exact = self.exact_error(fit, loss, output)
        return (
            (exact, exact * 0.0)
            if exact is not None
            else self.measure(self.test_values(fit, loss, output), loss)
        )

    def exact_error(self, fit: Fit, loss: Loss, output: Output) -> Array | None:
        if output != "density":
            return self.dgp.true_error(fit, loss, self.data)
        squared = self.dgp.true_error(fit, SQUARED, self.data) if fit.gaussian else None
        return None if squared is None else gaussian_log_loss(squared, fit.variance, self.data)

    def test_values(self, fit: Fit, loss: Loss, output: Output) -> Array:
        """Expected losses by test row; for a metric, its value on the whole sample and then on each batch."""
        sample, law = self.test
        if not isinstance(loss, Metric):
            return _losses(fit, loss, output, sample, law)[0]
        predictions = fit.output(sample, output)
        edges = np.linspace(0, len(sample), _BATCHES + 1).astype(int)
        parts = (
            [slice(None), *map(slice, edges[:-1], edges[1:])] if len(sample) >= _BATCHES else [slice(None)]
        )
        return np.column_stack([loss.score(sample.y[part], predictions[:, part]) for part in parts])

    def measure(self, values: Array, loss: Loss) -> Measured:
        """The mean of `test_values`, or of a difference of them, with its Monte Carlo error."""
        groups = self.test[0].groups
        if isinstance(loss, Metric):
            value, mcse = values[:, 0], _mean_of(np.ma.masked_invalid(values[:, 1:]))[1]
        else:
            value, mcse = _mean_of(values) if groups is None else mean_by_cluster(values, groups)[:2]
        return value, mcse if self.dgp.population() is None else value * 0.0

    def in_sample_values(self, fit: Fit, loss: Loss, output: Output) -> Array:
        """Err_in, exactly (one column) or for each of many draws of new responses."""
        if self.law is None or isinstance(loss, Metric):
            raise NotApplicable("Err_in needs a pointwise loss, and a DGP that gives its conditional law")
        losses, exact = _losses(fit, loss, output, self.data, self.law)
        if exact:
            return np.asarray(losses.mean(axis=1, keepdims=True))
        rng, draws = self.rng("responses"), max(self.size // len(self.data), 20)
        fixed = None if output == "density" else fit.output(self.data, output)
        means = []
        for _ in range(draws):
            y = self.law.draw(rng)
            losses = -fit.output(self.data.replace(y=y), output) if fixed is None else loss(y, fixed)
            means.append(losses.mean(axis=1))
        return np.column_stack(means)


def mean_with_error(values: Array) -> Measured:
    """Of the columns of `in_sample_values`."""
    return (values[:, 0], values[:, 0] * 0.0) if values.shape[1] == 1 else _mean_of(values)


def _losses(fit: Fit, loss: Loss, output: Output, data: Data, law: Law | None) -> tuple[Array, bool]:
    """The loss at each row, and whether the response could be integrated out."""
    if output == "density":
        squared = law.expected(SQUARED, fit.predict(data.X)) if law is not None and fit.gaussian else None
        if squared is None:
            return -fit.output(data, output), False
        return gaussian_log_loss(squared, fit.variance[:, None], data), True
    predictions = fit.output(data, output)
    expected = None if law is None else law.expected(loss, predictions)
    return (loss(data.y, predictions), False) if expected is None else (expected, True)


def _mean_of(values: Array) -> Measured:
    count = np.ma.count(values, axis=1)
    with np.errstate(all="ignore"):
        mcse = np.sqrt(values.var(axis=1) / (count - 1))
    return np.ma.filled(values.mean(axis=1), np.nan), np.ma.filled(mcse, np.nan)
