"""Composes the YAML files with Hydra, into plain dicts."""

import functools
import operator
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import hydra
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from simstudy import project
from simstudy.cli import trees, yaml_files
from simstudy.cli.arguments import Argument
from simstudy.cli.places import Places
from simstudy.errors import InputError, SettingError, suggest

Config = dict[str, Any]
#: Picks conf/hydra/env/simstudy.yaml.
ENVIRONMENT = "hydra/env=simstudy"
#: Shipped groups, whose names keep our meaning: `dgp=NAME` replaces, where Hydra would merge.
_OUR_GROUPS = ("dgp", "estimator", "method", "launcher", "launcher/shipped")


class Draft(NamedTuple):
    """One job's config, Hydra's settings included, before interpolation."""

    arguments: Sequence[Argument]
    places: Places
    config: Config
    #: The overrides that Hydra has applied, by key.
    hydra_words: dict[str, str]
    notes: Sequence[str] = ()
    #: What the preset and the command line set, by path.
    overridden: Sequence[tuple[trees.KeyPath, Any]] = ()


class CheckedFiles(FileConfigSource):
    """Hydra's files, with our limits and messages. An experiment goes at the top, whatever its header."""

    @staticmethod
    def scheme() -> str:
        return "checked"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, config_path.removesuffix(".yaml") + ".yaml")
        with yaml_files.checked(path) as text:
            loaded = super().load_config(config_path)
        if Path(config_path).parent == Path("experiment"):
            loaded.header["package"] = "_global_"
        elif header := re.search(r"^# *@package +(\S+)", text, re.MULTILINE):
            loaded.header["package"] = header[1]  # Hydra misses it below a comment or a byte-order mark
        return loaded


class ProjectFirst(SearchPathPlugin):
    """Puts the user's folders before the shipped one, where Hydra would put `--config-dir` after it."""

    folders: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in reversed(self.folders):
            search_path.prepend("simstudy", f"{CheckedFiles.scheme()}://{folder}")


@contextmanager
def hydra_session(config_dir: str | None = None) -> Iterator[Any]:
    """Yields Hydra, and turns its errors into messages."""
    given = [] if config_dir is None else [Path(config_dir).expanduser().absolute()]
    if given and not given[0].is_dir():
        raise SettingError("--config-dir", config_dir, "no such folder")
    ProjectFirst.folders = [folder for folder in given + project.folders("conf") if folder.is_dir()]
    Plugins.instance().register(CheckedFiles)
    Plugins.instance().register(ProjectFirst)
    with hydra.initialize(None, "simstudy", version_base="1.3"), _messages():
        # Hydra's two resolvers, for configs that it does not run itself. All jobs get the same time.
        start = datetime.now()
        OmegaConf.register_new_resolver("now", lambda form: start.strftime(form), replace=True)
        OmegaConf.register_new_resolver("hydra", _hydra_setting, replace=True)
        yield GlobalHydra.instance().hydra


def compose(primary: str, arguments: Sequence[Argument]) -> Draft:
    """The files, with the arguments that choose among them or set Hydra itself."""
    file, words = None, {"hydra/env": ENVIRONMENT}
    if (name := {key: value for key, value, _ in arguments}.get("experiment")) is not None:
        with Places(arguments).named():
            file = option("experiment", name, "experiment")
        words["experiment"] = f"experiment='{file.stem}'"
    search = [word for key, _, word in arguments if key == "hydra.searchpath"]
    words |= {each.key: each.word for each in arguments if _is_for_hydra(each, primary, search)}
    with _messages(file, words.keys() - {"experiment"}):
        composed = _compose(primary, words)
        launcher = composed.hydra.runtime.choices["hydra/launcher"]
        if groups := [group for group in ("launcher/shipped", "launcher") if launcher in files(group)]:
            words |= {f"{group}@hydra.launcher": f"{group}@hydra.launcher={launcher}" for group in groups}
            composed = _compose(primary, words)
    merged = _users_files(primary, composed.hydra.runtime.choices)
    stands_alone = primary != "config" or bool({"dgp", "function"} & set(composed))
    file = merged.get("experiment") or (merged.get("") if stands_alone else None)
    places = Places([each for each in arguments if each.key not in merged.keys() & words], file, merged)
    config = read(project.SHIPPED / "conf" / "config.yaml")
    config |= as_meant(OmegaConf.to_container(composed, enum_to_str=True))
    with places.named():
        return Draft(arguments, places, trees.undotted(config, config), words)


def _users_files(primary: str, choices: Mapping[str, Any]) -> dict[str, Path]:
    """The files of the chosen groups by package, the last merged first, and under "" the primary config."""
    chosen = {key: Path(key.split("@")[0], str(name)) for key, name in choices.items()} | {"": Path(primary)}
    return {
        key.split("@")[-1]: found
        for key, path in chosen.items()
        if str(path.parent) not in _OUR_GROUPS
        and (found := files(str(path.parent)).get(path.name.removesuffix(".yaml")))
    }


def _is_for_hydra(argument: Argument, primary: str, search: list[str]) -> bool:
    key, value, word = argument
    if argument.sets_hydra or "@" in key:
        return True
    if key in ("experiment", *_OUR_GROUPS) or not (isinstance(value, str | list) or word.startswith("~")):
        return False
    loader = GlobalHydra.instance().config_loader()
    return bool(loader.get_group_options(key, config_name=primary, overrides=search))


def _compose(primary: str, words: dict[str, str]) -> Any:
    """A group needs no `+`: its word gets one if no defaults list has the group."""
    try:
        return hydra.compose(primary, list(words.values()), return_hydra_config=True)
    except InputError:
        raise
    except (ValueError, AssertionError) as error:  # about a malformed defaults list
        raise HydraException(str(error)) from None
    except KeyError as error:
        raise SettingError("hydra.job.env_copy", error.args[0], "is not set in the environment") from None
    except ConfigCompositionException as error:
        match = re.search(r"To append to your default list use \+([^=]+)=", str(error))
        if match is None or match[1] not in words or words[match[1]].startswith(("+", "hydra")):
            raise
        words[match[1]] = f"+{words[match[1]]}"
        return _compose(primary, words)


@contextmanager
def _messages(file: Path | None = None, typed: Collection[str] = ()) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        message = str(error).strip().split("\n\n")[0]
        if isinstance(error.__cause__, OmegaConfBaseException):
            message = f"{message}\n  {error.__cause__}".strip()
        if isinstance(error, MissingConfigException):
            group, _, name = (error.missing_cfg_file or "").rpartition("/")
            known = sorted(files(group).keys() | set(error.options or ()))
            lacks_plugin = name.startswith("submitit_") and "submitit_slurm" not in known
            hint = "it needs `pip install hydra-submitit-launcher`" if lacks_plugin else suggest(name, known)
            message = f"{message.splitlines()[0]}; {hint}"
        if file and not any(key in message for key in typed):
            message = f"in {project.shown(file)}\n  {message}"
        raise InputError(message) from None


def _hydra_setting(key: str, *, _root_: Any) -> Any:
    return functools.reduce(operator.getitem, key.split("."), _root_.hydra)


def files(group: str, suffix: str = ".yaml") -> dict[str, Path]:
    return project.files_in([folder / group for folder in ProjectFirst.folders], suffix)


def option(key: str, name: Any, group: str) -> Path:
    """The file that `key=name` picks from a config group."""
    known = files(group)
    if (stem := str(name).removeprefix(f"conf/{group}/").removesuffix(".yaml")) in known:
        return known[stem]
    if (misnamed := files(group, ".yml").get(stem.removesuffix(".yml"))) is not None:
        raise SettingError(key, name, f"rename {project.shown(misnamed)} to end in .yaml")
    raise SettingError(key, name, f"there is no such file in {Path('conf', group)}/; {suggest(name, known)}")


def read(path: Path) -> Config:
    with yaml_files.checked(path) as text, _messages(path):
        return dict(as_meant(OmegaConf.to_container(OmegaConf.create(text))))


def resolved(config: Config) -> Config:
    """The config with every `${...}` replaced by its value."""
    try:
        values = OmegaConf.to_container(OmegaConf.create(config), resolve=True, throw_on_missing=True)
        return dict(as_meant(values))
    except OmegaConfBaseException as error:
        key = re.sub(r"\[(\d+)\]", r".\1", str(error.full_key))
        rule = "must be given" if isinstance(error, MissingMandatoryValue) else str(error).splitlines()[0]
        value = trees.get(config, trees.split(key, config))
        raise SettingError(key, None if value is trees.ABSENT else value, rule) from None


def as_meant(node: Any) -> Any:
    """YAML reads `inf`, `-.5` and `None` as text, which is never what a setting means by them."""
    if isinstance(node, dict):
        return {key: as_meant(value) for key, value in node.items()}
    if isinstance(node, list):
        return [as_meant(value) for value in node]
    if isinstance(node, str) and re.fullmatch(r"[-+]?[iI]nf|[-+]\.\d+([eE][-+]?\d+)?", node):
        return float(node)
    return None if node == "None" else node
