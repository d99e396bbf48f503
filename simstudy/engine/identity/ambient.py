"""Settings of the process that the user has declared. They count in fingerprints, and workers get them."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

from simstudy.engine.identity.walk import hashed

#: The environment variables of the job in hand, and whether each is one of its settings.
_variables: dict[str, bool] = {}
_OF_PRINTING = ("display", "print_changed_only")


@contextmanager
def declared(variables: Collection[str], copied: Collection[str]) -> Iterator[None]:
    """Those that were `copied` from the caller may differ between machines, so they do not count."""
    _variables.update({name: name not in copied for name in variables})
    try:
        yield
    finally:
        _variables.clear()


class Ambient(NamedTuple):
    variables: Mapping[str, str]
    #: The settings of scikit-learn that the caller has changed.
    sklearn: Mapping[str, Any]

    @classmethod
    def now(cls) -> "Ambient":
        changed = {}
        if (sklearn := sys.modules.get("sklearn")) is not None:
            with ThreadPoolExecutor(1) as thread:  # a new thread has the defaults
                defaults = thread.submit(sklearn.get_config).result()
            changed = {name: value for name, value in sklearn.get_config().items() if value != defaults[name]}
        return cls({name: os.environ[name] for name in _variables}, changed)

    def apply(self) -> None:
        os.environ.update(self.variables)
        if self.sklearn:
            import_module("sklearn").set_config(**self.sklearn)

    def identity(self) -> dict[str, Any]:
        """A variable may hold a secret, so only its digest is stored."""
        variables = {
            f"the variable {name}": hashed(x) for name, x in self.variables.items() if _variables[name]
        }
        return variables | {
            f"scikit-learn's {name}": x for name, x in self.sklearn.items() if name not in _OF_PRINTING
        }
