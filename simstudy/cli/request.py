"""One command, resolved: its config, and the folders where its work and its output go."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simstudy import checks, project
from simstudy.cli import composing, overrides, trees
from simstudy.cli.arguments import Argument
from simstudy.cli.composing import Config
from simstudy.cli.places import placed
from simstudy.errors import SettingError
from simstudy.settings import describe, digest

ACTIONS = ("run", "report", "status", "plan", "replay", "prune", "assess", "init")
#: Keys that only one action takes.
_ACTION_OF = {
    "cell": "replay",
    "replicate": "replay",
    "precision": "plan",
    "measure": "plan",
    "target": "plan",
    "pilot": "plan",
    "delete": "prune",
}
#: Keys that say how or where a job is run. They change no number, so they make no variation.
OPTIONS = (
    "action",
    "output",
    "report",
    "n_jobs",
    "time_limit",
    "shards",
    "shard",
    "backend",
    "scheduler",
    *_ACTION_OF,
)


@dataclass(frozen=True)
class Request:
    arguments: Sequence[Argument]
    #: The experiment's YAML file, if one was chosen.
    file: Path | None
    name: str
    description: str
    #: What is computed.
    config: Config
    options: Config
    folder: Path
    store: Path
    notes: Sequence[str]

    @property
    def variation(self) -> list[Argument]:
        return [each for each in self.arguments if makes_variation(each)]

    @property
    def command(self) -> str:
        """The command for this variation, to which an action can be appended."""
        words = [each.word for each in self.arguments if each.key == "experiment" or makes_variation(each)]
        if self.options["action"] == "assess":
            words.insert(0, "action=assess")
        if self.options["output"] == str(self.folder):
            words.append(f"output={self.folder}")
        return shlex.join(["python", "-m", "simstudy", *words])


def resolve(arguments: Sequence[Argument]) -> Request:
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    given = {each.key: each.value for each in arguments if not each.for_hydra}
    experiment = given.pop("experiment", None)
    with placed(arguments, None):
        file = None if experiment is None else composing.option("experiment", experiment, "experiment")
    arguments = [
        each._replace(value=file.stem) if file and each.key == "experiment" else each for each in arguments
    ]
    with placed(arguments, file):
        config = composing.compose(arguments, file)
        presets, preset = config.pop("presets", None) or {}, config.pop("preset", None)
        preset = given.pop("preset", preset)
        config = trees.undotted(config, config)
        overrides.spell_out(config)
        if preset is not None:
            overrides.apply_preset(config, presets, preset)
        notes = overrides.apply(config, given.items())
        overrides.refuse_references_to_axes(config)
        config = composing.resolved(config)
        options = _checked({key: config.pop(key, None) for key in OPTIONS}, given)
        name = _name(config.pop("name", None), file)
    description = str(config.pop("description", None) or "")
    config.pop("vars", None)
    varied = [each for each in arguments if makes_variation(each)]
    if file and name != file.stem and name in project.files("conf/experiment", ".yaml"):
        varied.append(
            Argument("experiment", file.stem, "")
        )  # it shares the name, and so the store, of another
    home = Path(options["output"] or Path("results", name))
    folder = home if options["output"] else home / variation_name(varied)
    return Request(arguments, file, name, description, config, options, folder, home / "store", notes)


def makes_variation(argument: Argument) -> bool:
    return argument.key not in (*OPTIONS, "experiment", "name") and not argument.key.startswith("hydra")


def variation_name(arguments: Sequence[Argument]) -> str:
    """A folder name that is safe on any file system, and differs wherever the arguments do."""
    values = {each.key: describe(each.value) for each in sorted(arguments, key=lambda each: each.key)}
    readable = ",".join(f"{key}={_spelled(value)}" for key, value in values.items())
    safe = re.sub(r"[^a-z0-9_.,=+-]+", "_", readable.lower().replace(", ", ","))[:80].rstrip("._")
    return safe if safe == readable else f"{safe}-{digest(values).hex()[:8]}"


def _spelled(value: Any) -> str:
    """Text goes without quotes, unless it could then be taken for another value, as "1" could."""
    bare = isinstance(value, str) and value[:1].isalpha() and value not in ("true", "false", "null")
    return str(value) if bare else json.dumps(value)


def _checked(options: Config, given: Config) -> Config:
    action = checks.choice("action", options["action"], ACTIONS)
    checks.flag("report", options["report"])
    for key, owner in _ACTION_OF.items():
        if key in given and action != owner:
            hint = {"replicate": "; did you mean 'replicates'?", "target": "; did you mean 'data.target'?"}
            raise SettingError(key, given[key], f"applies only to action={owner}{hint.get(key, '')}")
    if options["output"] is not None:
        folder = Path(str(options["output"])).expanduser()
        if any(path.is_file() for path in (folder, *folder.parents)):
            raise SettingError(
                "output", options["output"], "must be a folder, but there is a file in its place"
            )
        options["output"] = str(folder)
    return options


def _name(name: Any, file: Path | None) -> str:
    if name is None:
        return file.stem if file else "assess"
    if not re.fullmatch(r"\w[\w .+-]*", str(name)):
        raise SettingError(
            "name", name, "names a folder, so it may hold only letters, digits, spaces and _ . + -"
        )
    return str(name)
