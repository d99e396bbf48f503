"""Which of Hydra's own settings hold here, and what those about folders mean."""

import functools
import re
from collections.abc import Collection, Sequence
from typing import Any

import hydra
from omegaconf import OmegaConf

from simstudy import checks
from simstudy.cli import trees
from simstudy.cli.arguments import Argument
from simstudy.cli.composing import ENVIRONMENT, Config
from simstudy.errors import SettingError

_OF_JOBS = ("job.name", "job.env_set", "job.env_copy", "job.config")
_OF_SWEEPS = ("launcher", "sweep.dir", "sweep.subdir", "sweeper.params", "sweeper.max_batch_size")
_HONOURED = ("mode", "searchpath", "run.dir", *_OF_SWEEPS, *_OF_JOBS)
_FILLED_IN = ("runtime", "overrides", "job.config_name", "job.override_dirname")


def refuse_unsupported(settings: Config) -> None:
    checks.choice("hydra.mode", settings["mode"] or "RUN", ("RUN", "MULTIRUN"))
    for path, value in trees.leaves(settings):
        key = trees.dotted(path)
        known = any(f"{key}.".startswith(f"{name}.") for name in _HONOURED + _FILLED_IN)
        if not known and value not in (None, trees.get(_defaults(), path)):
            rule = f"is not supported. Of Hydra's settings, these are: {', '.join(_HONOURED)}"
            raise SettingError(f"hydra.{key}", value, rule)


def refuse_unused(arguments: Sequence[Argument], in_sweep: bool) -> None:
    """A file may serve both a run and a sweep, but what is typed must take effect."""
    for key, value, _ in arguments:
        if in_sweep and (key == "hydra.run.dir" or (key, value) == ("hydra.mode", "RUN")):
            raise SettingError(key, value, "applies to a single run, and this is a sweep")
        if not in_sweep and re.match(r"hydra[./](launcher|sweep)", key):
            raise SettingError(key, value, "applies to the jobs of a sweep, so it needs -m")


def fill_in(settings: Config, number: int, arguments: Sequence[Argument]) -> None:
    """Give a job the values that Hydra would, for interpolations. Those not known before it starts go."""
    job, style = settings["job"], settings["job"]["config"]["override_dirname"]
    kept = [each for each in arguments if each.key not in style["exclude_keys"] and not each.sets_hydra]
    words = sorted(each.word for each in kept)
    job.update(num=number, override_dirname=style["item_sep"].join(words).replace("=", style["kv_sep"]))
    settings["output_subdir"] = None  # config.yaml in the output folder takes its place
    del job["id"], settings["runtime"]["output_dir"], settings["help"], settings["hydra_help"]


def output(config: Config, typed: Collection[str], in_sweep: bool) -> Any:
    """hydra.run.dir and hydra.sweep.dir are other names for `output`. What is typed wins over a file."""
    kind = "sweep" if in_sweep else "run"
    key, folder = f"hydra.{kind}.dir", config["hydra"][kind]["dir"]
    if folder and config["output"] is not None and (key in typed) == ("output" in typed):
        raise SettingError(key, folder, "and `output` both name the output folder; give one of the two")
    return folder if folder and "output" not in typed else config["output"]


@functools.cache
def _defaults() -> Any:
    return OmegaConf.to_container(
        hydra.compose(None, [ENVIRONMENT, "hydra.job.chdir=false"], return_hydra_config=True).hydra
    )
