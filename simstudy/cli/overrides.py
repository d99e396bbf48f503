"""Applies presets and command-line overrides, so that each takes effect in every cell and scenario."""

import copy
import re
from collections.abc import Iterable, Mapping
from typing import Any

from simstudy.cli import composing
from simstudy.cli.composing import Config
from simstudy.cli.trees import ABSENT, KeyPath, dotted, get, leaves, put, remove, split, undotted
from simstudy.errors import SettingError, suggest

SMOKE_REPLICATES = 8
#: The config group from which a key takes a component by name.
_GROUPS = {"dgp": "dgp", "estimators": "estimator", "methods": "method"}


def spell_out(config: Config) -> None:
    """Expand the short forms: dotted keys in the grid and in scenarios, and components given by name."""
    scenarios = _scenarios(config)
    scenarios.update({name: undotted(changes, config) for name, changes in scenarios.items()})
    if "grid" in config:
        config["grid"] = undotted(config["grid"], config)
    for tree in (config, *scenarios.values()):
        for kind, group in _GROUPS.items():
            entries = get(tree, (kind,))
            for path in (
                [(kind, key) for key in entries] if kind != "dgp" and isinstance(entries, dict) else []
            ):
                _load_named(tree, path, group)
        _load_named(tree, ("dgp",), "dgp")


def apply_preset(config: Config, presets: Any, name: Any) -> None:
    if not isinstance(presets, dict) or not all(isinstance(each, dict | None) for each in presets.values()):
        raise SettingError("presets", presets, "must map each name to the settings that it changes")
    if name not in (known := list(dict.fromkeys(["smoke", *presets]))):
        raise SettingError("preset", name, f"the experiment has no such preset; {suggest(name, known)}")
    try:
        apply(config, (presets.get(name) or {}).items(), strict=False)
    except SettingError as error:
        raise error.under(f"presets.{name}") from None
    count = config.get("replicates")
    if name == "smoke" and "data" not in config and not (isinstance(count, int) and count < SMOKE_REPLICATES):
        config["replicates"] = SMOKE_REPLICATES


def apply(config: Config, changes: Iterable[tuple[str, Any]], strict: bool = True) -> list[str]:
    """Change the config in place, and return notes on what else had to follow.

    A dict changes only the settings that it names, unless it is a whole component. With `strict`, giving
    both a setting and its axis is an error; without, the axis wins.
    """
    flat = flattened(config, changes)
    given = dict(leaf for path, node in flat for leaf in leaves(node, path))
    for path, value in given.items() if strict else ():
        axis = _axis_of(path[2:] if path[0] == "scenarios" and path[2:] else path)
        swept = given.get(axis, get(config, axis) if path[0] == "scenarios" else None)
        if value is not None and swept is not None and swept is not ABSENT and not isinstance(swept, dict):
            raise SettingError(dotted(path), value, f"contradicts {dotted(axis)}; give one of the two")
    notes: list[str] = []
    # Whole components come before their settings, and a scenario's own settings after the common ones.
    flat.sort(key=lambda leaf: (leaf[0][0] in ("grid", "scenarios"), len(leaf[0]), leaf[0][-1] != "_target_"))
    for path, value in flat:
        notes += _apply(config, path, composing.as_meant(value))
        spell_out(config)
    return notes


def flattened(config: Config, changes: Iterable[tuple[str, Any]]) -> list[tuple[KeyPath, Any]]:
    """Each setting or whole component that the changes name, by its path."""
    return [leaf for key, node in changes for leaf in leaves(node, split(key, config), whole_components=True)]


def refuse_overruled(overridden: Iterable[tuple[KeyPath, Any]], origins: Mapping[str, str]) -> None:
    """A design or a formula would replace the override in its cells."""
    for path, value in overridden:
        name = path[1] if path[0] in ("dgp", "function") and path[1:] else ""
        rules = {
            "design": "is a column of the design; change the design, or choose among its rows with `where`",
            "derive": f"is derived; change derive.{name}, or remove it with derive.{name}=null",
        }
        if rule := rules.get(origins.get(name, "")):
            raise SettingError(dotted(path), value, rule)


def refuse_references_to_axes(config: Config) -> None:
    """`${dgp.p}` is resolved once, so it would keep one value while a grid or a scenario varies `dgp.p`."""
    trees = [config.get("grid"), *_scenarios(config).values()]
    varied = {dotted(path) for tree in trees for path, _ in leaves(tree)}
    for path, value in leaves(config):
        for key in varied & set(re.findall(r"\$\{([^{}]+)\}", str(value))):
            if dotted(path[2:]) != key:
                raise SettingError(
                    dotted(path), value, f"cannot follow {key}, which the grid or a scenario varies"
                )


def _apply(config: Config, path: KeyPath, value: Any) -> list[str]:
    depth = {"dgp": 1, "function": 1, "estimators": 2, "methods": 2, "analyses": 2}.get(path[0], 0)
    if depth and len(path) >= depth:
        return _change_component(config, path[:depth], path[depth:], value)
    if value is None and path[0] in ("grid", "scenarios", "comparisons", "derive") and len(path) > 1:
        leaves_entry_out = path[0] == "scenarios" and len(path) > 2
        if not leaves_entry_out:
            _remove_known(config, path)
            return []
    if path[0] == "grid" and len(path) > 1:
        value = value if isinstance(value, list | dict) else [value]
    elif path[0] == "vars" and get(config, path) is ABSENT:
        raise SettingError(
            dotted(path), value, f"is not defined; {suggest(path[-1], config.get('vars') or ())}"
        )
    elif "function" in config and isinstance(get(config, ("grid", *path)), list):
        return _apply(config, ("grid", *path), value)
    put(config, path, value)
    return []


def _change_component(config: Config, root: KeyPath, setting: KeyPath, value: Any) -> list[str]:
    path = root + setting
    changed = {name: tree for name, tree in _scenarios(config).items() if isinstance(get(tree, root), dict)}
    if not setting and value is None:
        if (
            not [tree for tree in _scenarios(config).values() if remove(tree, root)]
            or get(config, root) is not ABSENT
        ):
            _remove_known(config, root)
        remove(config, ("grid", *root))
        return []
    if setting not in ((), ("_target_",)) and get(config, root) is ABSENT and not changed:
        known = config.get(root[0])
        hint = suggest(root[-1], known) if known else f"add it first, as in {dotted(root)}=NAME"
        raise SettingError(dotted(path), value, f"the experiment has no {dotted(root)}; {hint}")
    if setting and isinstance(name := get(config, root), str):
        put(config, root, {"_target_": name})  # a function, which now gets a keyword argument
    if setting and _narrow(config, path, value):
        return []
    if isinstance(value, dict) and not isinstance(get(config, _axis_of(path)), list):
        for inner, each in leaves(value, path):  # the settings of a whole component
            _narrow(config, inner, each)
    if get(config, root) is not ABSENT or not changed:
        put(config, path, value)
    notes = []
    for name, tree in changed.items():
        replaces = any("_target_" in node for node in _dicts_along(tree, path[:-1]))
        if replaces or (get(tree, path) is not ABSENT and (setting or "_target_" in get(tree, path))):
            if get(tree, path) not in (ABSENT, value):
                notes.append(
                    f"Note: {dotted(path)} also replaces the value that the scenario {name!r} gives it."
                )
            put(tree, path, copy.deepcopy(value))
    return notes


def _narrow(config: Config, path: KeyPath, value: Any) -> bool:
    """Carry an override into the axis that sweeps its setting. True if the value is the whole new axis."""
    axis_path = _axis_of(path)
    for end in range(2, len(axis_path) + 1):
        if not isinstance(axis := get(config, axis_path[:end]), list):
            continue
        if end < len(axis_path):  # an axis of components, of which this is a setting
            if not all(isinstance(member, dict | list) for member in axis):
                raise SettingError(
                    dotted(path), value, f"the values of {dotted(axis_path[:end])} have no settings"
                )
            for member in axis:
                put(member, axis_path[end:], value)
            return True
        several = isinstance(value, list) and not any(isinstance(member, list) for member in axis)
        put(config, axis_path, value if several else [value])
        return several
    return False


def _axis_of(path: KeyPath) -> KeyPath:
    return ("grid", *path[1:]) if path[0] == "function" else ("grid", *path)


def _dicts_along(tree: Any, path: KeyPath) -> list[Config]:
    nodes = [get(tree, path[:end]) for end in range(1, len(path) + 1)]
    return [node for node in nodes if isinstance(node, dict)]


def _remove_known(config: Config, path: KeyPath) -> None:
    if not remove(config, path):
        siblings = parent if isinstance(parent := get(config, path[:-1]), dict) else ()
        raise SettingError(dotted(path), None, f"there is nothing to remove; {suggest(path[-1], siblings)}")


def _load_named(tree: Any, path: KeyPath, group: str) -> None:
    if isinstance(name := get(tree, path), str) and not name.startswith("${"):
        put(tree, path, composing.read(composing.option(dotted(path), name, group)))


def _scenarios(config: Config) -> Config:
    return scenarios if isinstance(scenarios := config.get("scenarios"), dict) else {}
