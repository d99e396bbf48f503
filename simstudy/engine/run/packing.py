"""Sends a workload to other processes, with the user's code as it is loaded.

A worker that imported that code could find it edited since, and its results would get the old fingerprint.
cloudpickle alone sends each function with a private copy of the globals that it spells out. Here the
functions of a module share a copy of the module, which also has what a formula or an import will look for.
"""

import builtins
import functools
import importlib
import io
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import CellType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from simstudy.engine.identity import bytecode
from simstudy.engine.identity.fingerprint import named_by_strings
from simstudy.engine.identity.origin import home, is_users
from simstudy.engine.identity.walk import Scope, along, is_code
from simstudy.engine.run.workload import Workload
from simstudy.errors import InputError
from simstudy.generators import python_generator
from simstudy.settings import global_generator

_CACHE = type(functools.cache(len))
_ATTRIBUTES = ("__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__", "__dict__")
#: Each process has its own. A copy of a global generator would give every worker the same numbers.
_OF_THE_PROCESS = (global_generator(), python_generator(), os.environ, sys.stdout, sys.stderr)
#: A module's copy, a name in it, and its value.
Global = tuple[Any, str, Any]


def pack(workload: Workload) -> bytes:
    reach = workload.reach
    named = [(scope, name) for scope, name, _ in named_by_strings(reach)]
    # A formula may also be put together from data, so with one, all imported libraries go along.
    for scope in reach.scopes.values() if named else ():
        named += [(scope, name) for name, value in scope.items() if isinstance(value, ModuleType)]
    terms = [(scope, name) for scope, name in named if is_users(_name(scope)) and is_code(scope[name])]
    named += [
        (scope, name) for scope in reach.modules.values() for name in scope if not _is_history(scope, name)
    ]
    named = [(scope, name) for scope, name in named if is_users(_name(scope)) and name[:2] != "__"]
    with ExitStack() as registered:
        for name in reach.homes & sys.modules.keys() - {"__main__"}:
            if name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        stuck: dict[int, tuple[Scope, str]] = {}
        while True:
            pickler = _Pickler(stream := io.BytesIO(), stuck)
            # A script holds much that a replicate never asks for.
            sent = [
                (scope, name)
                for scope, name in named
                if id(scope[name]) not in stuck or _name(scope) != "__main__"
            ]
            try:
                pickler.dump({name: scope[name] for scope, name in terms if id(scope[name]) not in stuck})
                installed = list(map(pickler.copy_of, reach.modules.values()))
                pickler.dump((workload, [pickler.member(*each) for each in sent], installed))
                return stream.getvalue()
            except Exception as error:
                met = {id(scope[name]): (scope, name) for scope, name in pickler.members}
                if not (
                    more := {key: x for key, x in met.items() if key not in stuck and not _can_go(x[0][x[1]])}
                ):
                    raise InputError(
                        f"The study cannot be sent to worker processes ({error}). Run it with n_jobs=1."
                    ) from error
                stuck |= more


def unpack(packed: bytes) -> tuple[Workload, dict[str, ModuleType]]:
    """The workload, and the modules that must be `installed` while it computes."""
    load = pickle.Unpickler(io.BytesIO(packed)).load
    # A fitted statsmodels model evaluates its formula as it arrives, among the names of its callers.
    workload, members, modules = eval("(lambda: (lambda: load())())()", load() | {"load": load})
    _define(members)
    return workload, {module.__name__: module for module in modules}


@contextmanager
def installed(modules: dict[str, ModuleType]) -> Iterator[None]:
    """Let imports find these modules, for now only, as the worker may serve other runs too."""
    before = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules.keys() - before.keys():
            del sys.modules[name]
        sys.modules.update(before)


class _Recipe:
    """Arrives as the result of a call."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.call = function, arguments

    def __reduce__(self) -> Any:
        return self.call


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """`stuck` lists globals, such as locks, that cannot be sent. With None, no globals are sent at all."""

    def __init__(self, stream: Any, stuck: dict[int, tuple[Scope, str]] | None) -> None:
        super().__init__(stream)
        self.stuck, self.members = stuck, list[tuple[Scope, str]]()
        self._copies: dict[int, _Recipe] = {}

    def copy_of(self, scope: Scope) -> _Recipe:
        about: Scope = {name: scope[name] for name in ("__file__", "__package__") if name in scope}
        about |= {"__path__": list(scope["__path__"])} if "__path__" in scope else {}
        return self._copies.setdefault(id(scope), _Recipe(_module, _name(scope), about))

    def member(self, scope: Scope, name: str) -> Global:
        self.members.append((scope, name))
        return self.copy_of(scope), name, self._imported(scope[name]) or scope[name]

    def reducer_override(self, value: Any) -> Any:
        for index, each in enumerate(_OF_THE_PROCESS):
            if value is each:
                return _of_this_process, (index,)
        if imported := self._imported(value):
            return imported.call
        if isinstance(value, FunctionType) and is_users(home(value)):
            return self._function(value)
        if isinstance(value, ModuleType) and is_users(value.__name__):
            return _same, (self.copy_of(vars(value)),)
        if isinstance(value, _CACHE) and is_users(home(value.__wrapped__)):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, CellType):  # filled afterwards, as it may hold the function that it belongs to
            with suppress(ValueError):
                return _cell, (), {"cell_contents": value.cell_contents}, None, None, _set_attributes
        recipe = super().reducer_override(value)
        if isinstance(value, type) and is_users(home(value)) and isinstance(recipe, tuple) and recipe[2:]:
            # cloudpickle drops `conditional = Linear.conditional` as inherited, though it declares something.
            recipe[2][0].update({name: x for name, x in vars(value).items() if isinstance(x, FunctionType)})
        return recipe

    def _imported(self, value: Any) -> _Recipe | None:
        scope, name = (self.stuck or {}).get(id(value), ({}, ""))
        return None if _name(scope) == "__main__" else _Recipe(_import, _name(scope), name)

    def _function(self, function: FunctionType) -> Any:
        chains = () if self.stuck is None else bytecode.read(function.__code__).globals
        found = [each for chain in chains for each in along(function.__globals__, chain)]
        members = [self.member(scope, name) for scope, name, _ in found if is_users(_name(scope))]
        # `import scipy.stats` must happen there too.
        submodules = [value for scope, _, value in found if not is_users(_name(scope))]
        state = {name: getattr(function, name) for name in _ATTRIBUTES}, members, submodules
        arguments = (
            function.__code__,
            self.copy_of(function.__globals__),
            function.__name__,
            function.__closure__,
        )
        return _function, arguments, state, None, None, _complete


def _name(scope: Scope) -> str:
    return str(scope.get("__name__") or "__main__")


def _is_history(scope: Scope, name: str) -> bool:
    """Whether it is one of a notebook's earlier inputs and outputs."""
    return "get_ipython" in scope and (name[0] == "_" or name in ("In", "Out", "exit", "quit", "get_ipython"))


def _can_go(value: Any) -> bool:
    try:
        _Pickler(io.BytesIO(), None).dump(value)
    except Exception:
        return False
    return True


def _module(name: str, about: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(about, __builtins__=builtins)
    return module


def _function(code: Any, module: ModuleType, name: str, closure: Any) -> FunctionType:
    return FunctionType(code, vars(module), name, None, closure)


def _complete(function: FunctionType, state: tuple[dict[str, Any], list[Global], Any]) -> None:
    _set_attributes(function, state[0])
    _define(state[1])


def _define(members: list[Global]) -> None:
    for module, name, value in members:
        setattr(module, name, value)


def _set_attributes(target: Any, attributes: dict[str, Any]) -> None:
    _define([(target, *each) for each in attributes.items()])


def _import(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _of_this_process(index: int) -> Any:
    return _OF_THE_PROCESS[index]


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def _cell() -> CellType:
    return CellType()


def _same(value: Any) -> Any:
    return value
