"""Reading, changing and describing the settings of any component, ours or a user's."""

import dataclasses
import functools
import hashlib
import inspect
import json
import math
import os
from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from simstudy.errors import SettingError, suggest

T = TypeVar("T")


class Component:
    """Base of the built-in components, which are dataclasses that check settings in `__post_init__`."""

    #: Raise this when a change to the code changes the component's results, so that stores recompute.
    revision: ClassVar[int] = 1

    def state(self) -> dict[str, Any]:
        """What its results depend on beyond its settings, by the words that a notice uses for it."""
        return {}


def is_ours(module: str) -> bool:
    """The shipped experiments are examples of users' code, and have no revision numbers."""
    return module.partition(".")[0] == "simstudy" and not module.startswith("simstudy.experiments")


@functools.cache
def parameters(kind: type) -> Mapping[str, Any]:
    """The named arguments of a class, with their defaults (`inspect.Parameter.empty` for none)."""
    try:
        arguments = inspect.signature(kind).parameters.values()
    except (TypeError, ValueError):
        return {}
    return {a.name: a.default for a in arguments if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)}


def settings_of(component: Any) -> dict[str, Any]:
    """The constructor's arguments, or all attributes if the object does not keep those by name."""
    if hasattr(component, "get_params") and not isinstance(component, Component):
        return dict(component.get_params(deep=False))
    names = parameters(component.__class__)
    if _keeps_its_arguments(component):
        return {name: getattr(component, name) for name in names}
    return dict(getattr(component, "__dict__", {}))


def changed_settings(component: Any, rows: bool = True) -> dict[str, Any]:
    """The described settings that differ from their defaults."""
    defaults = parameters(component.__class__)
    described = {name: describe(value, rows) for name, value in settings_of(component).items()}
    return {
        name: value
        for name, value in described.items()
        if defaults.get(name, inspect.Parameter.empty) is inspect.Parameter.empty
        or describe(defaults[name], rows) != value
    }


def with_settings(component: T, changes: Mapping[str, Any]) -> T:
    """A new component with some settings changed. A mapping changes the settings of a nested component."""
    if not changes:
        return component
    kind: Any = type(component)
    current = settings_of(component)
    if hasattr(component, "set_params") and not isinstance(component, Component):
        return cast(T, _with_params(component, changes))
    changes = _nested(changes, current)
    for name, value in changes.items():
        if name not in parameters(kind) and not (name in current and _takes_any_keyword(kind)):
            rule = f"{kind.__name__} has no such setting; {suggest(name, parameters(kind))}"
            raise SettingError(name, value, rule)
        if not _keeps_its_arguments(component) and not _takes_any_keyword(kind):
            rule = f"can vary only if {kind.__name__} keeps each argument as an attribute of the same name"
            raise SettingError(name, value, rule)
        current[name] = _merged(name, current.get(name), value)
    changed = kind(**current)
    if not is_ours(kind.__module__):
        _require_as_given(component, changed, current, changes)
    return cast(T, changed)


def describe(value: Any, rows: bool = True) -> Any:
    """A JSON value that is equal for equal settings (1 and 1.0, list and array) and ignores code.

    It keys random streams. What is stored goes without `rows`: a table is then its shape and digest.
    """
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, Real):
        real = float(value)
        return int(real) if real.is_integer() else real if np.isfinite(real) else str(real)
    if isinstance(value, complex | bytes | os.PathLike):
        return str(value)
    if not rows and (shape := _shape_of_table(value)):
        content = _content(value) if hasattr(value, "iloc") else digest(describe(value)).hex()
        return {"shape": list(shape), "content": content}
    if isinstance(value, Mapping):
        return {str(key): describe(item, rows) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted((describe(item, rows) for item in value), key=str)
    if isinstance(value, functools.partial):
        return {"_name_": describe(value.func), **describe({"args": value.args, **value.keywords}, rows)}
    if isinstance(value, type) or inspect.isroutine(value) or isinstance(value, np.ufunc):
        return value.__name__
    if all(hasattr(value, name) for name in ("dist", "args", "kwds")):  # a frozen SciPy distribution
        return {"_name_": value.dist.name, **describe({"args": value.args, **value.kwds}, rows)}
    if isinstance(value, np.random.RandomState):
        return "global" if value is global_generator() else describe(value.get_state())
    if isinstance(value, np.random.Generator):
        return describe(value.bit_generator.state)
    if isinstance(value, list | tuple | range) or hasattr(value, "__array__"):
        return _describe_sequence(value, rows)
    return {"_name_": type(value).__name__, **changed_settings(value, rows)}


def without_noise(value: Any, scale: float = 0.0) -> Any:
    """0.3 for 0.30000000000000004: a float of ten digits, if it is that to within the rounding of `scale`."""
    if not isinstance(value, float) or not 0 < (size := max(abs(value), scale)) < math.inf:
        return value
    short = round(float(value), 9 - math.floor(math.log10(size))) + 0.0
    return short if abs(short - value) <= 1e-14 * size else value


def global_generator() -> Any:
    """The `RandomState` behind `np.random.rand`, which SciPy's distributions hold on to."""
    return np.random.rand.__self__  # type: ignore[attr-defined]


def digest(description: Any) -> bytes:
    """Sixteen bytes that identify a JSON value."""
    return hashlib.blake2b(json.dumps(description, sort_keys=True).encode(), digest_size=16).digest()


def label(name: str, settings: Mapping[str, Any]) -> str:
    """`ridge[alpha=0.1]`, or the name alone without settings."""
    shown = ",".join(f"{key}={named(value)}" for key, value in settings.items())
    return f"{name}[{shown}]" if shown else name


def named(value: Any) -> Any:
    """Its description as a label, in which a few numbers, such as coefficients, may stand for themselves."""
    return describe(value, isinstance(value, np.ndarray) and value.size <= 25 and value.dtype.kind in "biuf")


def _shape_of_table(value: Any) -> tuple[int, ...]:
    """That of an array, a frame, or a collection too long to be typed in. Other values have none."""
    if isinstance(value, list | tuple | range | Mapping | set | frozenset):
        return (len(value),) if len(value) > 100 else ()
    return np.shape(value) if hasattr(value, "__array__") and not isinstance(value, type) else ()


def _content(table: Any) -> str:
    import pandas as pd

    frame = pd.DataFrame(table.ravel() if isinstance(table, np.ndarray) else table)
    columns = [x.map(str) if x.dtype == object else x for _, x in frame.items()]
    hashes = [pd.util.hash_pandas_object(x, index=False).to_numpy().tobytes() for x in columns]
    return hashlib.blake2b(b"".join([str(list(frame)).encode(), *hashes]), digest_size=16).hexdigest()


def _describe_sequence(values: Any, rows: bool) -> Any:
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.ndim == 0:
            return describe(array.item())
        if array.size > 10_000 and array.dtype.kind in "biuf":
            content = hashlib.blake2b(np.ascontiguousarray(array, dtype=float).data, digest_size=16)
            return {"shape": list(array.shape), "content": content.hexdigest()}
        if array.size > 10_000 and array.dtype.kind != "c":
            return {
                "shape": list(array.shape),
                "content": _content(values if hasattr(values, "iloc") else array),
            }
        values = array.tolist()
    return [describe(item, rows) for item in values]


def _keeps_its_arguments(component: Any) -> bool:
    kind = component.__class__
    return not _takes_any_keyword(kind) and all(hasattr(component, name) for name in parameters(kind))


@functools.cache
def _takes_any_keyword(kind: type) -> bool:
    return not dataclasses.is_dataclass(kind) and (
        inspect.isfunction(init := inspect.getattr_static(kind, "__init__"))
        and inspect.getfullargspec(init).varkw is not None
    )


def _require_as_given(old: Any, new: Any, arguments: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
    """An attribute that the constructor transformed or derived must not be handed back to it."""
    kind: Any = type(old)

    def by_default(name: str, given: Mapping[str, Any]) -> Any:
        try:
            return describe(getattr(kind(**{**given, name: None}), name))
        except Exception:
            return None

    for name in sorted(parameters(kind).keys() & arguments.keys() - changes.keys()):
        given, kept = arguments[name], getattr(new, name)
        derived = given is not None and parameters(kind)[name] is None
        if derived:
            derived = by_default(name, settings_of(old)) == describe(given) != by_default(name, arguments)
        if derived or (kept is not given and describe(kept) != describe(given)):
            rule = f"cannot vary, as {kind.__name__} rewrites its setting {name!r}: keep it as given"
            raise SettingError(*next(iter(changes.items())), rule)


def _nested(changes: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """With scikit-learn's `outer__inner` as a mapping under `outer`."""
    nested: dict[str, Any] = {}
    for name, value in changes.items():
        outer, _, inner = name.partition("__")
        if inner and outer in settings and outer not in changes:
            nested.setdefault(outer, {})[inner] = value
        else:
            nested[name] = value
    return nested


def _merged(name: str, old: Any, new: Any) -> Any:
    if not isinstance(new, Mapping) or not hasattr(old, "__dict__") or isinstance(old, Mapping):
        return new
    try:
        return with_settings(old, new)
    except SettingError as error:
        raise error.under(name) from None


def _with_params(estimator: Any, changes: Mapping[str, Any]) -> Any:
    from sklearn.base import clone

    known = estimator.get_params()
    for name, value in changes.items():
        if name not in known:
            rule = f"{type(estimator).__name__} has no such setting; {suggest(name, known)}"
            raise SettingError(name, value, rule)
    merged = {name: _merged(name, known[name], value) for name, value in changes.items()}
    return clone(estimator).set_params(**merged)
