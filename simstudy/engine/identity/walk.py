"""Follows one value to everything that it holds, and the user's code to everything that it names."""

import copyreg
import ctypes
import functools
import gc
import hashlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from simstudy.engine.identity import bytecode
from simstudy.engine.identity.origin import home, is_users
from simstudy.generators import COMPILED, generator_in
from simstudy.settings import Component, is_ours, parameters, settings_of

#: The globals of a module.
Scope = dict[str, Any]

_PLAIN = frozenset({type(None), bool, int, float, complex, str})
#: In a longer list, texts are data, and not names of files or functions.
_MOST_NAMES = 1000
_ANY_GLOBAL = {("globals",), ("eval",), ("exec",), ("sys", "modules")}
# Notes beside a scikit-learn fit that vary between equal fits, then Python's own notes on classes.
_NOT_STATE = (
    "_sklearn_version",
    "refit_time_",
    "_random_seed",
    "_bin_mapper",
    "_abc_impl",
    "_is_protocol",
    "__annotate_func__",
    "__doc__",
)


@dataclass
class Reach:
    """What was met on the way."""

    #: Texts by the names that a notice uses, such as {"the code of helper": "#9f2c..."}.
    facets: dict[str, str] = field(default_factory=dict)
    strings: set[str] = field(default_factory=set)
    #: The user's modules that define a function or class, and the libraries that do.
    homes: set[str] = field(default_factory=set)
    libraries: set[str] = field(default_factory=set)
    #: With the name under which each was found.
    generators: dict[int, tuple[str, Any]] = field(default_factory=dict)
    #: For each cached function that draws from a generator outside it, the name of that.
    cached_draws: dict[str, str] = field(default_factory=dict)
    #: Those of the user's functions, and those of the modules that are reached as a whole.
    scopes: dict[int, Scope] = field(default_factory=dict)
    modules: dict[int, Scope] = field(default_factory=dict)
    #: Whether any string may be evaluated, or looked up among the globals.
    evaluates: bool = False

    def add(self, other: "Reach", prefix: str = "") -> None:
        self.facets |= {prefix + name: text for name, text in other.facets.items()}
        self.strings |= other.strings
        self.homes |= other.homes
        self.libraries |= other.libraries
        self.generators |= {key: each for key, each in other.generators.items() if key not in self.generators}
        self.cached_draws |= other.cached_draws
        self.scopes |= other.scopes
        self.modules |= other.modules
        self.evaluates |= other.evaluates


class Parts(NamedTuple):
    """An object taken apart: its class or function, its settings, and the rest of its state."""

    kind: Any
    settings: dict[str, Any]
    state: dict[str, Any]


class Walk:
    """`text` is equal for equal values. `tables` keeps the texts of arrays; with None they are not read."""

    def __init__(self, value: Any, name: str, tables: dict[int, tuple[Any, str]] | None) -> None:
        self.reach, self._tables = Reach(), tables
        self._done: dict[int, tuple[Any, str]] = {}
        self._open: dict[int, int] = {}
        self.text = self._text(value, name)

    def _text(self, value: Any, name: str) -> str:
        if type(value) in _PLAIN or isinstance(value, np.number | np.bool_ | np.str_):
            value = value.item() if isinstance(value, np.generic) else value
            if isinstance(value, str):
                self.reach.strings.add(value)
            return short(repr(value))
        if id(value) in self._open:
            return f"{len(self._open) - self._open[id(value)]} levels up"
        if id(value) not in self._done:
            if isinstance(value, type | FunctionType | ModuleType):
                return self._definition(value)
            self._open[id(value)] = len(self._open)
            self._done[id(value)] = value, short(self._object(value, name))
            del self._open[id(value)]
        return self._done[id(value)][1]

    def _all(self, values: Iterable[Any], name: str) -> str:
        listed = list(values)
        if len(listed) > _MOST_NAMES and _PLAIN.issuperset(map(type, listed)):
            return hashed(repr(listed))
        return ", ".join([self._text(item, name) for item in listed])

    def _named(self, values: dict[str, Any]) -> str:
        return ", ".join([f"{name}={self._text(values[name], name)}" for name in sorted(values, key=str)])

    def _object(self, value: Any, name: str) -> str:
        kind = type(value)
        if generator := generator_in(value):  # it is keyed, so its state has no effect
            self.reach.generators.setdefault(id(generator), (name, generator))
            return "a generator"
        if value is sys.modules or (kind in (dict, type(os.environ)) and _is_environment(value)):
            return "the environment"
        if kind in (list, tuple):
            return f"[{self._all(value, name)}]" if kind is list else f"({self._all(value, name)})"
        if kind in (dict, MappingProxyType):
            return f"{{{self._all(value, name)}: {self._all(value.values(), name)}}}"
        if isinstance(value, set | frozenset):
            return f"{{{', '.join(sorted(self._text(item, name) for item in value))}}}"
        if kind in (bytes, bytearray):
            return hashed(value)
        if isinstance(value, os.PathLike | ctypes.CDLL):
            return self._text(value._name if isinstance(value, ctypes.CDLL) else os.fspath(value), name)
        if _is_table(value):
            return self._table(value, name)
        if (inner := _wrapped(value)) is not None:
            if hasattr(value, "cache_info"):
                self._look_into_cache(value, name)
            if kind.__module__.startswith("numba.") and is_users(home(inner[0])):
                self.reach.generators[id(COMPILED)] = "numba", COMPILED
            return f"{kind.__name__}({self._all(inner, name)})"
        if parts := taken_apart(value):
            return f"{self._text(parts.kind, name)}({self._named(parts.settings | parts.state)})"
        recipe = _recipe(value)
        if isinstance(recipe, str):  # it is pickled by name
            return f"{getattr(value, '__module__', None)}.{recipe}"
        steps = [list(step) if isinstance(step, Iterator) else step for step in recipe]
        return f"{self._text(kind, name)}({self._all(steps, name)})"

    def _table(self, table: Any, name: str) -> str:
        if self._tables is None:
            return ""
        if id(table) not in self._tables:
            if hasattr(table, "columns"):
                content = [table.columns, table.index, *(column.array for _, column in table.items())]
            elif not isinstance(table, np.ndarray):
                levels = [getattr(table.dtype, each, None) for each in ("categories", "ordered")]
                labels = [table.name, table.index] if hasattr(table, "iloc") else getattr(table, "names", ())
                content = [str(table.dtype), *levels, *labels, np.asarray(table)]
            elif table.dtype.names:  # the gaps between fields hold whatever was in memory
                content = [table.dtype.names, *(table[each] for each in table.dtype.names)]
            else:
                content = [str(table.dtype), table.tolist() if table.dtype.hasobject else table.tobytes()]
            self._tables[id(table)] = table, hashed(f"{table.shape}{self._all(content, name)}")
        return self._tables[id(table)][1]

    def _look_into_cache(self, wrapper: Any, name: str) -> None:
        """What a cached function has returned is no part of it, but may be a generator."""
        function = wrapper.__wrapped__
        for chain in bytecode.read(function.__code__).globals if hasattr(function, "__code__") else ():
            for _, source, value in along(function.__globals__, chain):
                if generator_in(value):
                    self.reach.cached_draws[function.__name__] = source
        for held in gc.get_referents(wrapper):
            for item in held.values() if type(held) is dict else [held]:
                if generator := generator_in(item):
                    self.reach.generators.setdefault(id(generator), (name, generator))

    def _definition(self, value: Any) -> str:
        """The name of a function, class or module. What it does is a facet of its own."""
        is_module = isinstance(value, ModuleType)
        module = value.__name__ if is_module else home(value)
        # The user's modules go without their names, as a script is also `__main__`.
        if is_users(module):
            self.reach.homes.add(module)
            text = self._free(module if is_module else value.__name__)
        else:
            self.reach.libraries.add(module.partition(".")[0])
            text = module if is_module else f"{_public(module)}.{value.__qualname__}"
        self._done[id(value)] = value, text
        if is_users(module) and is_module:
            self._whole(vars(value))
        elif is_users(module):
            self.reach.facets[f"the code of {text}"] = ""
            content = self._class(value) if isinstance(value, type) else self._function(value)
            self.reach.facets[f"the code of {text}"] = hashed(content)
        elif isinstance(value, type) and issubclass(value, Component):
            revisions = sum(vars(base).get("revision", 1) - 1 for base in value.__mro__)
            self.reach.facets[f"simstudy's {value.__name__}"] = hashed(str(revisions))
        elif isinstance(value, FunctionType) and (value.__closure__ or "<" in value.__qualname__):
            self._done[id(value)] = value, short(f"{text}({self._closure(value)})")  # a wrapper of anything
        return self._done[id(value)][1]

    def _free(self, name: str) -> str:
        names = (
            name if count == 1 else f"{name} ({count})" for count in range(1, len(self.reach.facets) + 2)
        )
        return next(each for each in names if f"the code of {each}" not in self.reach.facets)

    def _class(self, kind: type) -> str:
        members = {
            name: member
            for name, member in vars(kind).items()
            if name not in (*_NOT_STATE, "__repr__")
            and (not name.startswith("__") or isinstance(member, FunctionType | classmethod | staticmethod))
        }
        return f"{self._all(kind.__bases__, '')}: {self._named(members)}"

    def _closure(self, function: FunctionType) -> str:
        reading, values = bytecode.read(function.__code__), []
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name in reading.closure:
            with suppress(ValueError):  # not assigned yet
                values.append(self._text(cells[name].cell_contents, ""))
        defaults = self._all([function.__defaults__, function.__kwdefaults__], "")
        return f"{reading.digest}, {values}, {defaults}"

    def _function(self, function: FunctionType) -> str:
        reading, scope = bytecode.read(function.__code__), function.__globals__
        self.reach.scopes[id(scope)] = scope
        self.reach.strings |= reading.strings
        self.reach.evaluates |= "eval" in reading.names
        used = [self._global(scope, chain) for chain in reading.globals]
        for module, name in reading.imports:
            with suppress(Exception):  # then the replicates fail, and say why
                used.append(self._import(importlib.util.resolve_name(module, scope.get("__package__")), name))
        if any(chain[:2] in _ANY_GLOBAL for chain in reading.globals):
            self._whole(scope)
        return f"{self._closure(function)}, {used}, {self._named(vars(function))}"

    def _import(self, module: str, name: str) -> str:
        top = module.partition(".")[0]
        if not is_users(module):
            self.reach.libraries.add(top)
            return ""
        scope = vars(importlib.import_module(module))
        if not name:
            return self._all([sys.modules[module], sys.modules[top]], module)
        if name not in scope:
            importlib.import_module(f"{module}.{name}")
        self.reach.modules[id(scope)] = scope
        return self._global(scope, (name,))

    def _global(self, scope: Scope, chain: bytecode.Chain) -> str:
        found = list(along(scope, chain))
        if not found:
            return ""
        _, name, value = found[-1]
        text = self._text(value, name)
        if isinstance(value, type | FunctionType | ModuleType):
            return text
        # Modules may hold equal names, so each facet takes in all the values that go by its name.
        facet = f"the value of {name}"
        self.reach.facets[facet] = hashed(self.reach.facets.get(facet, "") + text)
        return name

    def _whole(self, scope: Scope) -> None:
        """A script also holds results, timings and its command line: of those, only what a string names."""
        self.reach.modules[id(scope)] = self.reach.scopes[id(scope)] = scope
        self.reach.evaluates, facet = True, f"the module {scope.get('__name__')}"
        if facet not in self.reach.facets:
            self.reach.facets[facet], is_script = "", scope.get("__name__") == "__main__"
            names = [name for name in sorted(scope) if not is_script or is_code(scope[name])]
            self.reach.facets[facet] = hashed(
                str([(name, self._global(scope, (name,))) for name in names if name[:2] != "__"])
            )


def along(scope: Scope, chain: bytecode.Chain) -> Iterator[tuple[Scope, str, Any]]:
    """What each name of a chain stands for, and in which scope, for as long as it leads through modules."""
    for name in chain:
        if name not in scope or name.startswith("__"):
            return
        value = scope[name]
        if isinstance(value, ModuleType) or is_users(scope.get("__name__") or "__main__"):
            yield scope, name, value
        if not isinstance(value, ModuleType):
            return
        scope = vars(value)


def is_code(value: Any) -> bool:
    return isinstance(value, type | FunctionType | ModuleType) or _wrapped(value) is not None


def taken_apart(value: Any) -> Parts | None:
    """For a partial function, or an object that is no more than its attributes."""
    kind: Any = type(value)
    if kind is functools.partial:
        return Parts(value.func, value.keywords, {"arguments": value.args} if value.args else {})
    if isinstance(value, Component) and is_ours(kind.__module__):
        settings, state = settings_of(value), value.state()
    else:
        whole = not hasattr(value, "__dict__") or is_code(value) or _is_table(value) or generator_in(value)
        recipe: Any = () if whole or isinstance(value, type(os.environ) | ctypes.CDLL) else _recipe(value)
        if recipe[:2] != (copyreg.__newobj__, (kind,)) or type(recipe[2]) is not dict or any(recipe[3:]):  # type: ignore[attr-defined]
            return None
        state = {
            name: _without_timings(item) if name == "cv_results_" else item
            for name, item in recipe[2].items()
            if name not in _NOT_STATE and not isinstance(getattr(kind, name, None), functools.cached_property)
        }
        settings = {name: state.pop(name) for name in parameters(kind) if name in state}
    if not is_users(kind.__module__):  # so that a release may add settings
        defaults = parameters(kind)
        settings = {
            name: x
            for name, x in settings.items()
            if type(x) not in _PLAIN or repr(x) != repr(defaults.get(name))
        }
    return Parts(kind, settings, state)


def hashed(content: str | bytes) -> str:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return "#" + hashlib.sha256(data).hexdigest()[:32]


def short(text: str) -> str:
    return text if len(text) <= 60 else hashed(text)


def _public(module: str) -> str:
    """Our own files may move."""
    return ".".join(module.split(".")[:2]) if is_ours(module) else module


def _is_table(value: Any) -> bool:
    kind = type(value)
    return kind in (np.ndarray, np.memmap) or (
        kind.__module__.startswith("pandas") and hasattr(kind, "to_numpy") and hasattr(kind, "shape")
    )


def _is_environment(mapping: Any) -> bool:
    return (
        "PATH" in mapping and isinstance(mapping["PATH"], str) and mapping["PATH"] == os.environ.get("PATH")
    )


def _wrapped(value: Any) -> list[Any] | None:
    """The functions inside a method, a property, or a library's wrapper such as a cache or numba's."""
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    wraps = isinstance(value, classmethod | staticmethod) or "__wrapped__" in getattr(value, "__dict__", ())
    return [value.__wrapped__] if wraps and not is_users(type(value).__module__) else None


def _without_timings(results: dict[str, Any]) -> dict[str, Any]:
    return {name: values for name, values in results.items() if not name.endswith("_time")}


def _recipe(value: Any) -> Any:
    """What pickling would keep; nothing for a lock, an open file and the like."""
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        return reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        return ()
