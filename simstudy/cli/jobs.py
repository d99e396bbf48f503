"""Turns a resolved config into the arguments of `Study`, `Simulation` or `assess`."""

import inspect
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import simstudy
from simstudy.cli import overrides, targets, trees
from simstudy.cli.command import OPTIONS, Command
from simstudy.cli.composing import Config
from simstudy.errors import InputError, SettingError, suggest
from simstudy.settings import parameters

if TYPE_CHECKING:
    from simstudy.engine.job import Job

#: Keys of `data` that go to `assess`.
OF_THE_RESPONSE = ("response", "positive", "horizon")
_FILE_KEYS = ("name", "description", "defaults", "preset", "presets", "vars", "experiment")


def job_of(command: Command) -> "Job":
    """The study or simulation, with every setting checked."""
    if command.file is None and not {"dgp", "function"} & set(command.config):
        raise InputError("choose an experiment with experiment=NAME; `python -m simstudy` lists them")
    with command.places.named():
        config = complete(command)
        if "function" not in config:
            return _study(config, command)
        simulation = _simulation(config)
        overrides.refuse_overruled(command.overridden, simulation.layout.origins)
        return simulation


def complete(command: Command) -> Config:
    """The config with the defaults filled in. A key that its kind of job does not take is an error."""
    config = command.config
    if is_assessment(command):
        of_data = ["X", "y", "groups", "time", "sample_weight", "event", *OF_THE_RESPONSE]
        return _with_defaults(config, simstudy.assess, "action=assess", ["data"], of_data)
    if "function" in config:
        return _with_defaults(config, simstudy.Simulation, "an experiment with `function`")
    optional = ("dgp", "estimators") if config.get("scenarios") else ()  # which may bring all the components
    return _with_defaults(config, simstudy.Study, "an experiment", optional=optional)


def is_assessment(command: Command) -> bool:
    return command.options["action"] == "assess" or ("data" in command.config and "dgp" not in command.config)


def built(config: Config) -> Config:
    """The config with its components built."""
    for kind in ("estimators", "methods"):
        entries = config.get(kind)
        if not isinstance(entries, dict | None) or "_target_" in (entries or ()):
            raise SettingError(kind, entries, "must map a name of your choice to each component")
        if entries:
            config = config | {kind: {str(key): node for key, node in entries.items() if node is not None}}
            for key, node in config[kind].items():
                _require_target(f"{kind}.{key}", node)
    return {key: targets.build(key, node) for key, node in config.items()}


def _with_defaults(
    config: Config,
    kind: Any,
    described: str,
    extra: Collection[str] = (),
    without: Collection[str] = (),
    optional: Collection[str] = (),
) -> Config:
    defaults = {key: value for key, value in parameters(kind).items() if key not in without}
    defaults |= dict.fromkeys(optional)
    for key, value in config.items():
        if key not in defaults and key not in extra:
            hint = suggest(key, [name for name in (*extra, *defaults, *_FILE_KEYS, *OPTIONS) if name != key])
            raise SettingError(key, value, f"is not a key of {described}; {hint}")
    complete = defaults | {key: value for key, value in config.items() if value is not None}
    for key, value in complete.items():
        if value is inspect.Parameter.empty:
            raise SettingError(key, None, f"must be given in {described}")
    return complete


def _study(config: Config, command: Command) -> "Job":
    from simstudy.engine.grid import Grid
    from simstudy.engine.layout import Layout

    if config["dgp"] is not None:
        _require_target("dgp", config["dgp"])
    axes = list(trees.leaves(config["grid"]))
    if config["design"] is not None or config["derive"] is not None:
        grid = Grid((config["grid"] or {}).get("dgp"), "grid.dgp")
        layout = Layout(
            grid, config["design"], config["derive"], config["where"], (), _settings(config["dgp"])
        )
        overrides.refuse_overruled(command.overridden, layout.origins)
        cells = [settings for _, settings in layout]
        axes += [(("dgp", x), [y]) for x, y in cells[0].items() if all(x in each for each in cells)]
    for tree in (config, *(config["scenarios"].values() if isinstance(config["scenarios"], dict) else ())):
        _fill_from_axes(tree, axes)
    return simstudy.Study(**built(config))


def _settings(dgp: Config | None) -> Config:
    """Those of a DGP that cannot be built yet, as the layout may give it some that it requires."""
    if dgp is None:
        return {}
    target = targets.locate("dgp._target_", dgp["_target_"])
    defaults = parameters(target) if callable(target) else {}
    given = dict(defaults) | {name: value for name, value in dgp.items() if not str(name).startswith("_")}
    return {name: value for name, value in given.items() if value is not inspect.Parameter.empty}


def _fill_from_axes(tree: Any, axes: list[tuple[trees.KeyPath, Any]]) -> None:
    """A setting that varies need not be given twice: a component starts at its first value."""
    for path, axis in axes:
        owner = trees.get(tree, path[:-1])
        if isinstance(axis, list) and axis and isinstance(owner, dict) and "_target_" in owner:
            target = targets.locate(trees.dotted((*path[:-1], "_target_")), owner["_target_"])
            if callable(target) and parameters(target).get(path[-1]) is inspect.Parameter.empty:
                owner.setdefault(path[-1], axis[0])


def _simulation(config: Config) -> "simstudy.Simulation":
    settings = {
        key: targets.build(key, node, function=key in ("analyses", "truth")) for key, node in config.items()
    }
    analyses = settings["analyses"]
    if not isinstance(analyses, dict | None):
        raise SettingError("analyses", config["analyses"], "must map a name of your choice to each function")
    if analyses:
        settings["analyses"] = {str(name): each for name, each in analyses.items() if each is not None}
    named = {f"analyses.{name}": each for name, each in (settings["analyses"] or {}).items()}
    for key, function in ({"function": settings["function"]} | named).items():
        if not callable(function):
            raise SettingError(
                key, function, "must be the dotted name of a function, such as my_module.generate"
            )
    return simstudy.Simulation(**settings)


def _require_target(key: str, node: Any) -> None:
    if not isinstance(node, dict) or "_target_" not in node:
        raise SettingError(key, node, "must name its class with `_target_`, or be the name of a config file")
