"""Fingerprints: everything that stored work depends on, so that it is reused only when nothing changed."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Real
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from simstudy.engine.identity import bytecode
from simstudy.engine.identity.origin import is_ours, is_users, library_version
from simstudy.settings import Component, changed_settings, describe, digest, global_generator, settings_of

#: Texts by dotted name, such as {"dgp.n": "100", "dgp._code_": "9f2c..."}. Their digest is the fingerprint.
Facets = dict[str, str]

_CLASS_BOOKKEEPING = ("_abc_impl", "_is_protocol")


class Fingerprinter:
    """Looks at each object and file once, so one serves a single run."""

    def __init__(self) -> None:
        #: The user's modules whose code was met.
        self.modules: set[str] = set()
        self._facets: dict[tuple[str, int], tuple[Any, Facets]] = {}
        self._codes: dict[int, tuple[Any, str]] = {}
        self._file = functools.cache(_file_digest)
        #: The objects being walked, which cuts cycles, and library objects already walked in this value.
        self._open: set[int] = set()
        self._states: dict[int, tuple[Any, str]] = {}
        #: While inside code: the functions and classes met so far, numbered.
        self._met: dict[int, int] | None = None

    def facets(self, identity: Mapping[str, Any]) -> Facets:
        facets: Facets = {}
        for role, value in identity.items():
            if (role, id(value)) not in self._facets:
                self._states = {}
                self._facets[role, id(value)] = value, dict(_flatten(role, self._value(value, True)))
            facets |= self._facets[role, id(value)][1]
        return facets

    def _value(self, value: Any, files: bool = False) -> Any:
        """A JSON value. With `files`, a text that names a file stands for its content too."""
        if isinstance(value, str | os.PathLike):
            if files and os.path.isfile(value):
                return {"_name_": str(value), "_file_": self._file(os.fspath(value))}
            return str(value)
        if value is None or isinstance(value, Real | complex | np.bool_):
            return describe(value) if self._met is None else repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.blake2b(value, digest_size=16).hexdigest()
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if isinstance(value, ModuleType):
            return [value.__name__, "" if is_users(value.__name__) else library_version(value.__name__)]
        if id(value) in self._open:
            return "itself"
        self._open.add(id(value))
        try:
            return self._compound(value, files)
        finally:
            self._open.discard(id(value))

    def _compound(self, value: Any, files: bool) -> Any:
        if isinstance(value, Mapping | list | tuple) and is_users(type(value).__module__):
            items = dict(value) if isinstance(value, Mapping) else list(value)
            state = getattr(value, "__dict__", {})
            return self._definition(type(value)) | self._named({"_state_": items, **state}, True)
        if isinstance(value, Mapping):
            if self._met is None and all(isinstance(key, str) for key in value):
                return {key: self._value(item, files) for key, item in value.items()}
            return [[self._value(key), self._value(item, files)] for key, item in value.items()]
        if isinstance(value, list | tuple):
            return [self._value(item, files) for item in value]
        if isinstance(value, set | frozenset):
            return [self._value(item, files) for item in sorted(value, key=repr)]
        if type(value) in (np.ndarray, np.memmap):
            if value.dtype.hasobject or (
                self._met is None and value.size <= 10_000 and value.dtype.kind in "biufU"
            ):
                return self._value(value.tolist())
            return [str(value.dtype), list(value.shape), self._value(value.tobytes())]
        if isinstance(value, functools.partial):
            arguments = {"_arguments_": value.args, **value.keywords}
            return {"_function_": self._value(value.func), **self._named(arguments, True)}
        if isinstance(value, MethodType):
            return [self._value(value.__func__), self._value(value.__self__)]
        if isinstance(value, property):
            return self._value(value.fget)
        if isinstance(value, functools.cached_property):
            return self._value(value.func)
        if value is global_generator():
            return "the global generator"
        if callable(value) and "__wrapped__" in dir(value) and not is_users(type(value).__module__):
            return self._value(value.__wrapped__)  # under numba, a cache or staticmethod
        if isinstance(value, classmethod):
            return self._value(value.__func__)
        return self._instance(value)

    def _instance(self, value: Any) -> dict[str, Any]:
        kind, state = type(value), getattr(value, "__dict__", {})
        users = is_users(kind.__module__)
        if users and (state or settings_of(value)):
            cached = {
                name for name in state if isinstance(getattr(kind, name, None), functools.cached_property)
            }
            settings = {name: item for name, item in state.items() if name not in cached} | settings_of(value)
        elif is_ours(kind.__module__):
            changed = changed_settings(value)
            settings = {
                name: item
                for name, item in settings_of(value).items()
                if name in changed or hasattr(item, "__dict__")
            }
        elif hasattr(value, "get_params"):
            settings = {name: item for name, item in state.items() if name.endswith("_")} | settings_of(value)
        else:
            if id(value) not in self._states:
                self._states[id(value)] = value, digest(self._value(_pickled_state(value), users)).hex()
            settings = {"_state_": self._states[id(value)][1]}
        described = self._definition(kind) | self._named(settings, users)
        if isinstance(value, Component) and (paths := value.data_files()):
            described["_file_"] = [self._file(os.fspath(path)) for path in paths]
        return described

    def _named(self, values: Mapping[str, Any], files: bool = False) -> dict[str, Any]:
        return {name: self._value(values[name], files) for name in sorted(values)}

    def _definition(self, value: Any) -> dict[str, Any]:
        described, module = {"_name_": value.__name__}, _home(value)
        if isinstance(value, type) and issubclass(value, Component):
            described["_revision_"] = [
                vars(base)["revision"] for base in value.__mro__ if "revision" in vars(base)
            ]
        if is_users(module):
            self.modules.add(module)
            described["_code_"] = self._code(value)
            return described
        if version := library_version(module):
            described["_version_"] = version
        if isinstance(value, FunctionType) and value.__closure__:  # a library's wrapper of anything
            described["_code_"] = self._code(value)
        return described

    def _code(self, value: Any) -> Any:
        """A digest of a function or class with all that it refers to, whatever was met before it."""
        if self._met is not None:
            if id(value) in self._met:
                return self._met[id(value)]
            self._met[id(value)] = len(self._met)
            return self._class(value) if isinstance(value, type) else self._function(value)
        if id(value) not in self._codes:
            around = self._open, self._states
            self._met, self._open, self._states = {}, set(), {}
            self._codes[id(value)] = value, digest(self._code(value)).hex()
            self._met, (self._open, self._states) = None, around
        return self._codes[id(value)][1]

    def _class(self, kind: type) -> Any:
        members = {
            name: member
            for name, member in vars(kind).items()
            if name not in _CLASS_BOOKKEEPING
            and not inspect.ismemberdescriptor(member)
            and (not name.startswith("__") or isinstance(member, FunctionType | classmethod | staticmethod))
            and name not in ("__repr__", "__annotate_func__")
        }
        return [self._value(kind.__bases__), self._named(members)]

    def _function(self, function: FunctionType) -> Any:
        referred: dict[str, Any] = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                referred[name] = cell.cell_contents
        if not is_users(_home(function)):
            return self._named(referred)
        reading, scope = bytecode.read(function.__code__), function.__globals__
        referred |= {f"global {name}": scope[name] for name in reading.globals if name in scope}
        for name, dots in reading.imports:
            with suppress(ImportError):
                name = importlib.util.resolve_name("." * dots + name, scope.get("__package__"))
                users = is_users(name)
                referred[f"import {name}"] = importlib.import_module(name) if users else library_version(name)
        for module in [each for each in referred.values() if isinstance(each, ModuleType)]:
            self._add_members(module, reading.names, referred)
        # A default argument is a setting, so it may name a data file.
        defaults = self._value([function.__defaults__, function.__kwdefaults__], True)
        return [reading.digest, defaults, self._named(referred), self._named(vars(function))]

    def _add_members(self, module: ModuleType, names: tuple[str, ...], referred: dict[str, Any]) -> None:
        """Add what `module.name` may mean, for a module of the user's."""
        if not is_users(module.__name__):
            return
        self.modules.add(module.__name__)
        for name in names:
            if name in vars(module) and (key := f"{module.__name__}.{name}") not in referred:
                referred[key] = member = vars(module)[name]
                if isinstance(member, ModuleType):
                    self._add_members(member, names, referred)


def _home(definition: Any) -> str:
    # `functools.wraps` overwrites a function's `__module__`, but not its globals.
    scope = definition.__globals__ if isinstance(definition, FunctionType) else {}
    return str(scope.get("__name__") or definition.__module__ or "__main__")


def _pickled_state(value: Any) -> Any:
    """What pickling would keep of a library's object; nothing for a lock, an open file and the like."""
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:
        return None
    return recipe if isinstance(recipe, str) else [list(x) if isinstance(x, Iterator) else x for x in recipe]


def _flatten(name: str, described: Any) -> Iterator[tuple[str, str]]:
    if isinstance(described, dict) and described:
        for key, item in described.items():
            yield from _flatten(f"{name}.{key}", item)
    else:
        text = json.dumps(described, sort_keys=True)
        yield name, text if len(text) <= 60 else f"{text[:24]}... ({digest(text).hex()})"


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
