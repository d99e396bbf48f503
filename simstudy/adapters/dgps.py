"""Any object with `n` and `sample` as a `DGP`, whose samples are checked and read alike."""

import copy
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.adapters.data import Readers, distinct_values, read, response_of
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.errors import InputError, SettingError
from simstudy.generators import keyed
from simstudy.settings import is_ours
from simstudy.streams import Stream

_TRUTHS = ("conditional", "true_error", "expected_error", "true_support", "controls")
_OPTIONAL = ("test_sample", "population", "other_targets", *_TRUTHS)
#: Undeclared labels are those of so many rows, or of so many samples if that is less.
_TRIAL_ROWS, _TRIAL_SAMPLES = 10_000, 50
_NO_READERS = Readers()


def checked_dgp(candidate: Any) -> Any:
    if (
        isinstance(candidate, type)
        or not callable(getattr(candidate, "sample", None))
        or not hasattr(candidate, "n")
    ):
        raise SettingError(
            "dgp", candidate, "must be an object with the attribute n and the method sample(rng, n)"
        )
    checks.whole("dgp.n", candidate.n, 1)
    return candidate


def offers(dgp: Any, name: str) -> bool:
    """Whether it has this optional method. A built-in's does not hold for a subclass that changes the law."""
    if getattr(type(dgp), name, None) is getattr(DGP, name) or not hasattr(dgp, name):
        return False
    overridden: set[str] = set()
    for kind in type(dgp).__mro__:
        if is_ours(kind.__module__):
            changed = {each for each in overridden if hasattr(kind, each) and not each.startswith("__")}
            changed -= {*_OPTIONAL, "state", "stream_settings", "refresh"}
            return not ("sample" in changed or (changed and name in ("true_error", "expected_error")))
        if name in vars(kind):
            break
        overridden |= {each for each, value in vars(kind).items() if callable(value)}
    return True


def controls_of(dgp: DGP, data: Data) -> Mapping[str, float]:
    named = dgp.controls(data)
    if not isinstance(named, Mapping) or any(type(x) is not float and np.ndim(x) for x in named.values()):
        raise InputError("controls(data) must return a dict of single numbers, such as {'xbar': 0.1}")
    return named


class AdaptedDGP(DGP):
    """`readers` help to settle a response that the samples do not declare."""

    def __init__(
        self, original: Any, readers: Readers = _NO_READERS, reader: "AdaptedDGP | None" = None
    ) -> None:
        # What `sample` stores on the object must not reach the settings that key the data.
        self.original = copy.copy(original)
        self.n = int(original.n)
        self._readers, self._reader = readers, reader
        self.same_signal = getattr(original, "same_signal", True)
        self.incomplete = getattr(original, "incomplete", False)
        self._offered = {name for name in _OPTIONAL if offers(original, name)}
        self.without_replacement = "test_sample" in self._offered and getattr(
            original, "without_replacement", False
        )
        for name in self._offered.intersection(_TRUTHS):
            setattr(self, name, getattr(self.original, name))

    def __reduce__(self) -> tuple[Any, ...]:
        return AdaptedDGP, (self.original, self._readers, self._reader)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        return self._read(self.original.sample(rng, n))

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        if "test_sample" not in self._offered:
            return self.sample(rng, size)
        return self._read(self.original.test_sample(rng, size, training))

    def population(self) -> Data | None:
        return None if self.without_replacement else self._population

    def other_targets(self) -> Mapping[str, DGP]:
        targets = self.original.other_targets() if "other_targets" in self._offered else {}
        return {name: AdaptedDGP(each, self._readers, self) for name, each in targets.items()}

    def stream_settings(self) -> Any:
        own = getattr(type(self.original), "stream_settings", DGP.stream_settings) is not DGP.stream_settings
        return [type(self.original), self.original.stream_settings()] if own else self.original

    def trial(self) -> Data:
        """One sample as the DGP gives it, from a stream that no replicate uses."""
        return next(self._trials())

    def _read(self, data: Data) -> Data:
        if _checked(data).is_read:
            return data
        return read(data, response_of(data, self._readers, lambda: (self._reader or self)._values))

    @cached_property
    def _population(self) -> Data | None:
        rows = self.original.population() if "population" in self._offered else None
        return None if rows is None else self._read(rows)

    @cached_property
    def _values(self) -> Array:
        rows = self.original.population() if "population" in self._offered else None
        return distinct_values(self._trials() if rows is None else [rows])

    def _trials(self) -> Iterator[Data]:
        """A DGP that fails now and then must not fail every replicate."""
        rows, stream = 0, Stream("trial")
        for index in range(_TRIAL_SAMPLES):
            try:
                with keyed(index):
                    sample = _checked(self.original.sample(stream.at(index), self.n))
            except Exception:
                if rows or index + 1 < _TRIAL_SAMPLES:
                    continue
                raise
            yield sample
            if (rows := rows + len(sample)) >= _TRIAL_ROWS:
                return


def _checked(data: Any) -> Data:
    if not isinstance(data, Data):
        raise InputError(f"a DGP's samples must be simstudy.Data(X, y), not {type(data).__name__}")
    return data
