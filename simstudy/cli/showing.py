"""`--cfg` and `--info`: the config that a command would run, and how Hydra finds it."""

import logging
from argparse import Namespace

from omegaconf import OmegaConf

from simstudy.cli import arguments, composing, hydra_settings, trees
from simstudy.cli.command import draft
from simstudy.errors import SettingError

#: Hydra prints these parts of `--info`. The config is printed here, since Hydra's lacks the overrides.
_PARTS = {"config": ["searchpath", "defaults-tree", "defaults"]}
_PARTS["all"] = ["plugins", *_PARTS["config"]]


def show(flags: Namespace) -> None:
    with composing.hydra_session(flags.config_dir) as hydra:
        asked = draft(flags, arguments.single(arguments.axes(flags.words)))
        for part in _PARTS.get(flags.info, [flags.info]) if flags.info else ():
            hydra.show_info(part, flags.config_name, list(asked.hydra_words.values()))
            logging.basicConfig(force=True, handlers=[], level=logging.WARNING)  # each call adds a handler
        if flags.info and flags.info not in _PARTS:
            return
        hydra_settings.fill_in(asked.config["hydra"], 0, asked.arguments)
        with asked.places.named():
            config = composing.resolved(asked.config) if flags.resolve else asked.config
    if flags.cfg != "all":
        config = {key: value for key, value in config.items() if (key == "hydra") == (flags.cfg == "hydra")}
    part = config if flags.package == "_global_" else trees.get(config, trees.split(flags.package, config))
    if part is trees.ABSENT:
        raise SettingError("--package", flags.package, "is not in the config")
    if flags.info:
        print("\nConfig\n******")
    if isinstance(part, dict | list):
        print(
            "" if part is config else f"# @package {flags.package}\n", OmegaConf.to_yaml(part), sep="", end=""
        )
    else:
        print(part)
