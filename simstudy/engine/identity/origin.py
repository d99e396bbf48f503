"""Whose code a module is: ours, a library's or the user's."""

import functools
import importlib.machinery
import importlib.util
import re
import site
import sys
import sysconfig
from pathlib import Path
from types import FunctionType
from typing import Any

from simstudy.settings import is_ours


def home(definition: Any) -> str:
    """The module of a function or class."""
    # `functools.wraps` overwrites a function's `__module__`, but not its globals.
    scope = definition.__globals__ if isinstance(definition, FunctionType) else {}
    return str(scope.get("__name__") or definition.__module__ or "__main__")


def is_users(module: str) -> bool:
    """Whether it is a script, a notebook, or Python source outside the installed libraries."""
    top = module.partition(".")[0]
    if top in ("__main__", "simstudy"):
        return not is_ours(module)
    if top in sys.builtin_module_names:
        return False
    loaded = sys.modules.get(module) or sys.modules.get(top)
    if loaded is None:
        spec = importlib.util.find_spec(top) if top else None
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    else:
        places = [getattr(loaded, "__file__", None), *getattr(loaded, "__path__", ())]
    return not any(place and _is_installed(place) for place in places)


@functools.cache
def _is_installed(file: str) -> bool:
    path = Path(file).resolve()
    homes = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return (
        file in ("frozen", "built-in")
        or file.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES))
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or any(path.is_relative_to(Path(home).resolve()) for home in homes)
        or any(path.relative_to(folder).parts[0] in _put_by_pip(folder) for folder in path.parents)
    )


@functools.cache
def _put_by_pip(folder: Path) -> frozenset[str]:
    """What `pip install --target` put in a folder, as is usual on clusters."""
    records = (each.read_text(errors="replace") for each in folder.glob("*.dist-info/RECORD"))
    return frozenset(re.split("[/,]", line)[0] for record in records for line in record.splitlines())
