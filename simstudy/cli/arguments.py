"""The words of a command line as keys and values, and the jobs that a sweep crosses them into."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Transformer
from hydra.errors import HydraException

from simstudy import limits
from simstudy.errors import InputError, SettingError

#: Their values are taken as typed, so that a file or column name needs no second layer of quotes.
_TEXT = {"output", "scheduler"} | {
    f"data.{key}" for key in ("path", "target", "groups", "time", "sheet", "decimal")
}
_NAMES = {"data.drop", "data.categories"}


class Argument(NamedTuple):
    key: str
    value: Any
    #: As it would be typed for this one value.
    word: str

    @property
    def sets_hydra(self) -> bool:
        return re.match(r"hydra\b", self.key) is not None


#: The values that each key is given: one, or several in a sweep.
Axes = dict[str, list[Argument]]


def axes(words: Sequence[str]) -> Axes:
    found: Axes = {}
    for word in words:
        choices = _choices(word)
        first = found.setdefault(choices[0].key, choices)
        if [each.value for each in first] != [each.value for each in choices]:
            raise InputError(f"{first[0].key} is given twice, as {first[0].word} and as {word}; keep one")
        if len(choices) > 1 and first[0].sets_hydra:
            raise InputError(f"{word}: Hydra's own settings cannot be swept")
    return found


def single(given: Axes) -> list[Argument]:
    """The arguments of a command that is no sweep."""
    for key, choices in given.items():
        if len(choices) > 1:
            rule = "has several values. Add -m to sweep them, or write a list as '[a,b]'"
            raise SettingError(key, [choice.value for choice in choices], rule)
    return crossed(given)[0]


def crossed(given: Axes) -> list[list[Argument]]:
    """The arguments of each job of a sweep."""
    if math.prod(map(len, given.values())) > limits.SWEEP_JOBS:
        raise InputError(f"the sweep has more than the limit of {limits.SWEEP_JOBS:,} jobs")
    return [list(job) for job in itertools.product(*given.values())]


def _choices(word: str) -> list[Argument]:
    written, _, text = word.partition("=")
    key = written.lstrip("+~")
    if word.startswith("~"):
        return [Argument(key, None, word)]
    if not text or not key:
        raise InputError(f"{word!r} is not of the form KEY=VALUE, such as experiment=kfold_bias; see --help")
    if key in _TEXT:
        quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
        return [Argument(key, None if text == "null" else text[1:-1] if quoted else text, word)]
    try:
        if key in _NAMES:
            return [Argument(key, yaml.load(text if text[:1] == "[" else f"[{text}]", yaml.BaseLoader), word)]
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        [parsed] = parser.parse_overrides([f"key={text}"])
        if not parsed.is_sweep_override():
            return [Argument(key, parsed.value(), word)]
        parsed.key_or_group = key.partition("@")[0]  # where glob(...) looks
        values = itertools.islice(parsed.sweep_iterator(Transformer.str), limits.SWEEP_JOBS + 1)
        if choices := [_choices(f"{written}={each}")[0] for each in values]:
            return choices
        raise SettingError(key, text, "gives no value to sweep")
    except (HydraException, yaml.YAMLError, RecursionError):
        if any(mark in text for mark in "[]{}(),'\""):
            raise SettingError(key, text, "cannot be read; check its brackets, commas and quotes") from None
        return [Argument(key, text, word)]  # Hydra's grammar lacks accents and the like
