"""One job of a command line, resolved: its config, and the folders where its work and its output go."""

import json
import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simstudy import checks, project
from simstudy.cli import arguments, composing, hydra_settings, overrides
from simstudy.cli.composing import Config, Draft
from simstudy.errors import SettingError
from simstudy.settings import describe, digest

ACTIONS = ("run", "report", "export", "status", "plan", "replay", "prune", "assess", "init")
#: Keys that only one action takes.
_OF_ACTION = {
    "replay": ("cell", "replicate"),
    "plan": ("precision", "measure", "target", "controls", "pilot"),
    "prune": ("delete",),
}
#: Keys that `Job.run` takes.
RUN_OPTIONS = ("n_jobs", "time_limit", "timeout", "shards", "shard", "backend", "scheduler")
#: Keys that say how or where a job is run. They change no number, so they make no variation.
OPTIONS = ("action", "output", "report", *RUN_OPTIONS, *(key for keys in _OF_ACTION.values() for key in keys))


def resolve(flags: Namespace) -> list["Command"]:
    """The command's one job, or the jobs of its sweep."""
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    with composing.hydra_session(flags.config_dir):
        typed = arguments.axes(flags.words)
        first = draft(flags, [choices[0] for choices in typed.values()])
        settings = first.config["hydra"]
        if not flags.multirun and settings["mode"] != "MULTIRUN":
            arguments.single(typed)
            return [Command(flags, first)]
        params = [f"{key}={value}" for key, value in (settings["sweeper"]["params"] or {}).items()]
        axes = arguments.axes(params) | typed
        swept = [key for key, choices in axes.items() if len(choices) > 1]
        jobs = enumerate(arguments.crossed(axes))
        return [Command(flags, draft(flags, job), number, swept) for number, job in jobs]


def draft(flags: Namespace, given: Sequence[arguments.Argument]) -> Draft:
    """The files of one job, with its preset and overrides applied."""
    job = composing.compose(flags.config_name, given)
    values = {key: value for key, value, _ in given if key not in ("experiment", *job.hydra_words)}
    with job.places.named():
        presets, preset = job.config.pop("presets", None) or {}, job.config.pop("preset", None)
        overrides.spell_out(job.config)
        if (preset := values.pop("preset", preset)) is not None:
            overrides.apply_preset(job.config, presets, preset)
        # A design on the command line wins over the preset's settings.
        redesigned = any(key.partition(".")[0] in ("design", "derive") for key in values)
        changes = values if preset is None or redesigned else (presets.get(preset) or {}) | values
        overridden = overrides.flattened(job.config, changes.items())
        notes = overrides.apply(job.config, values.items())
        hydra_settings.refuse_unsupported(job.config["hydra"])
    return job._replace(notes=notes, overridden=overridden)


class Command:
    """In a sweep, it is job `number`, and `swept` has the keys that take several values."""

    def __init__(
        self, flags: Namespace, job: Draft, number: int = 0, swept: Sequence[str] | None = None
    ) -> None:
        self.arguments, self.places, self.unresolved, _, self.notes, self.overridden = job
        self.file = job.places.file
        self.in_sweep = swept is not None
        self._flags = flags
        given = {key: value for key, value, _ in job.arguments}
        with job.places.named():
            hydra_settings.refuse_unused(job.arguments, self.in_sweep)
            hydra_settings.fill_in(job.config["hydra"], number, job.arguments)
            overrides.refuse_references_to_axes(job.config)
            config = composing.resolved(job.config)
            config["output"] = hydra_settings.output(config, given, self.in_sweep)
            self.options = _checked({key: config.pop(key, None) for key in OPTIONS}, given)
            self.name = _name(config.pop("name", None), self.file)
        self.hydra = config.pop("hydra")
        self.description = str(config.pop("description", None) or "")
        #: What is computed.
        self.config = {key: value for key, value in config.items() if key != "vars"}
        self.variation = [each for each in job.arguments if _makes_variation(each)]
        self.swept = {key: describe(value) for key, value, _ in self.variation if key in (swept or ())}
        if self.options["output"] is None:
            home, subfolder = Path("results", self.name), _variation_name(self._differences())
        else:
            home = Path(self.options["output"], self.name if "experiment" in (swept or ()) else "")
            subfolder = _variation_name(self.swept)
        if self.in_sweep and self.hydra["sweep"]["subdir"] != "":
            subfolder = str(self.hydra["sweep"]["subdir"])
        self.folder, self.store = home / subfolder, home / "store"

    @property
    def line(self) -> str:
        """The command line for this variation alone, to which an action can be appended."""
        words = ["python", "-m", "simstudy"]
        if self._flags.config_dir:
            words.append(f"--config-dir={self._flags.config_dir}")
        if self._flags.config_name != "config":
            words.append(f"--config-name={self._flags.config_name}")
        if self.options["action"] == "assess":
            words.append("action=assess")
        sources = ("experiment", "hydra.searchpath")
        words += [each.word for each in self.arguments if each.key in sources or _makes_variation(each)]
        if self.options["output"] == str(self.folder):
            words.append(f"output={self.folder}")
        if self.unresolved["hydra"]["mode"] == "MULTIRUN":
            words.append("hydra.mode=RUN")
        return shlex.join(words)

    def _differences(self) -> Config:
        """From the plain command with the same name, whose store it shares."""
        values = {key: describe(value) for key, value, _ in self.variation}
        if self.file and self.name != self.file.stem and self.name in composing.files("experiment"):
            values["experiment"] = self.file.stem
        if self.file and (primary := Path(self._flags.config_name).stem) not in ("config", self.file.stem):
            values["config-name"] = primary
        shadowed = self.file and project.files("conf/experiment", ".yaml").get(self.file.stem, self.file)
        if shadowed != self.file:
            values["config-dir"] = self._flags.config_dir
        return values


def _makes_variation(argument: arguments.Argument) -> bool:
    return argument.key not in (*OPTIONS, "experiment", "name") and not argument.sets_hydra


def _variation_name(values: Config) -> str:
    """A folder name that is safe on any file system, and differs wherever the described values do."""
    readable = ",".join(f"{key}={_spelled(value)}" for key, value in sorted(values.items()))
    safe = re.sub(r"[^a-z0-9_.,=+-]+", "_", readable.lower().replace(", ", ","))[:80].rstrip("._")
    return safe if safe == readable else f"{safe}-{digest(values).hex()[:8]}"


def _spelled(value: Any) -> str:
    """Text goes without quotes, unless it could then be taken for another value, as "1" could."""
    bare = isinstance(value, str) and value[:1].isalpha() and value not in ("true", "false", "null")
    return str(value) if bare else json.dumps(value)


def _checked(options: Config, given: Config) -> Config:
    action = checks.choice("action", options["action"], ACTIONS)
    checks.flag("report", options["report"])
    hints = {"replicate": "; did you mean 'replicates'?", "target": "; did you mean 'data.target'?"}
    for owner, keys in _OF_ACTION.items():
        if action != owner and (key := min(given.keys() & keys, default=None)):
            raise SettingError(key, given[key], f"applies only to action={owner}{hints.get(key, '')}")
    if options["output"] is not None:
        folder = Path(str(options["output"])).expanduser()
        if any(path.is_file() for path in (folder, *folder.parents)):
            raise SettingError("output", str(folder), "must be a folder, but there is a file in its place")
        options["output"] = str(folder)
    return options


def _name(name: Any, file: Path | None) -> str:
    if name is None:
        return file.stem if file else "assess"
    if not re.fullmatch(r"\w[\w .+-]*", str(name)):
        rule = "names a folder, so it may hold only letters, digits, spaces and _ . + -"
        raise SettingError("name", name, rule)
    return str(name)
