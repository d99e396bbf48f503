"""Builds the objects that a config names by `_target_`.

Hydra finds each target. Its `instantiate` is not used: it turns the dataclasses that it is passed into
configs, and its partials are a class of its own, which is slow to call and changes with Hydra's version.
"""

import copy
import functools
import inspect
import logging
import pkgutil
import sys
import traceback
from typing import Any

from hydra.utils import get_object

from simstudy.errors import InputError, SettingError, suggest
from simstudy.settings import parameters, with_settings

#: Keys whose value is a function: a dotted path is looked up, and a `_target_` gets keyword arguments.
_FUNCTIONS = ("function", "loss")
_PACKAGES = {"sklearn": "scikit-learn"}

logging.getLogger("hydra.utils").disabled = True  # it would print its own message before ours


def build(key: str, node: Any, function: bool = False) -> Any:
    """`node` with every `_target_` in it built, innermost first. `key` is its place, for messages."""
    function = function or key in _FUNCTIONS or key.endswith(tuple(f".{name}" for name in _FUNCTIONS))
    if isinstance(node, list):
        return [build(f"{key}.{index}", each, function) for index, each in enumerate(node)]
    if isinstance(node, str) and function and "." in node:
        return locate(key, node)
    if not isinstance(node, dict):
        return node
    if "_target_" not in node:
        return {name: build(f"{key}.{name}", each, function) for name, each in node.items()}
    target = locate(f"{key}._target_", node["_target_"])
    settings = {str(name): build(f"{key}.{name}", each) for name, each in node.items()}
    args = settings.pop("_args_", [])
    partial = settings.pop("_partial_", False)
    del settings["_target_"]
    settings.pop("_convert_", None)  # settings always arrive as plain lists and dicts
    # scikit-learn's `step__setting` is no argument of the constructor.
    inner = {name: settings.pop(name) for name in list(settings) if "__" in name.strip("_")}
    missing = _missing_arguments(key, target, args, settings)
    if partial or (function and missing and not isinstance(target, type)):
        return functools.partial(target, *args, **settings) if args or settings else target
    if missing:
        raise SettingError(f"{key}.{missing[0]}", None, f"must be given: {node['_target_']} has no default")
    try:
        built = with_settings(target(*args, **settings), inner)
    except SettingError as error:
        raise error.under(key) from None
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else _cause(error)
        raise SettingError(key, settings, f"{node['_target_']} cannot be built: {cause}") from error
    _check_as_scikit_learn_would(key, built, settings)
    return built


def locate(key: str, name: Any) -> Any:
    """The class or function with this dotted name."""
    if not isinstance(name, str) or "." not in name or not all(map(str.isidentifier, name.split("."))):
        raise SettingError(key, name, "must be a dotted name, such as simstudy.methods.KFold")
    try:
        found = get_object(name)
    except ImportError as error:
        raise SettingError(key, name, _why_not_found(name, error.__cause__ or error)) from None
    if inspect.ismodule(found):
        hint = suggest(name.rpartition(".")[2], _members(found))
        raise SettingError(key, name, f"is a module, not a class or function; {hint}")
    return found


def _why_not_found(name: str, cause: BaseException) -> str:
    """Hydra has one message for a mistyped name, a missing dependency and a module that fails."""
    module = name.rpartition(".")[0]
    if not isinstance(cause, ModuleNotFoundError) or cause.name is None:
        return f"importing it from {module} failed: {_cause(cause)}"
    if not f"{name}.".startswith(f"{cause.name}."):
        return f"{module} needs {_PACKAGES.get(cause.name, cause.name)}, which is not installed"
    parent, _, part = cause.name.rpartition(".")
    if parent:
        return f"{parent} has no {part!r}; {suggest(part, _members(sys.modules[parent]))}"
    package = _PACKAGES.get(part, "its package")
    return f"there is no module {part!r}; check the spelling and the current folder, or install {package}"


def _members(owner: Any) -> list[str]:
    if hasattr(owner, "__all__"):
        return list(owner.__all__)
    modules = [module.name for module in pkgutil.iter_modules(getattr(owner, "__path__", []))]
    return [name for name in dict.fromkeys([*vars(owner), *modules]) if not name.startswith("_")]


def _missing_arguments(key: str, target: Any, args: Any, settings: dict[str, Any]) -> list[str]:
    """The required arguments that are not given. One that the target does not take is an error."""
    if not callable(target):
        raise SettingError(f"{key}._target_", target, "must name a class or a function")
    if not isinstance(args, list):
        raise SettingError(f"{key}._args_", args, "must be a list")
    known = parameters(target)
    for name, value in settings.items():
        try:
            inspect.signature(target).bind_partial(**{name: value})
        except TypeError:
            rule = f"{target.__name__} has no such setting; {suggest(name, known)}"
            raise SettingError(f"{key}.{name}", value, rule) from None
        except ValueError:  # compiled code may have no signature
            break
    unset = [name for name in list(known)[len(args) :] if name not in settings]
    return [name for name in unset if known[name] is inspect.Parameter.empty]


def _check_as_scikit_learn_would(key: str, built: Any, settings: dict[str, Any]) -> None:
    """scikit-learn checks settings only in `fit`, before it looks at the data, so a fit to nothing tells."""
    if type(built).__module__.startswith("sklearn.") and hasattr(built, "fit"):
        try:
            copy.deepcopy(built).fit(None, None)
        except Exception as error:
            if type(error).__name__ == "InvalidParameterError":
                named = [
                    (f"{key}.{name}", value) for name, value in settings.items() if repr(name) in str(error)
                ]
                place, value = named[0] if named else (key, settings)
                raise SettingError(place, value, str(error)) from None


def _cause(error: BaseException) -> str:
    last = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({last.filename}, line {last.lineno})"
    return f"{type(error).__name__}: {error}{place}"
