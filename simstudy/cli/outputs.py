"""What a command leaves in its output folder beside the results: the resolved config and the report."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

import simstudy
from simstudy import project
from simstudy.cli import jobs, trees
from simstudy.cli.command import Command
from simstudy.cli.exits import FAILED, UNFINISHED, Exit
from simstudy.engine.files import checksum, claim, write_file
from simstudy.engine.results import netcdf
from simstudy.engine.results.reading import Saved
from simstudy.errors import InputError
from simstudy.settings import describe

if TYPE_CHECKING:
    import xarray as xr


def attributes(command: Command) -> dict[str, Any]:
    config = describe(jobs.complete(command))
    attrs = {"name": command.name, "command": command.line, "config": json.dumps(config)}
    if command.file:
        attrs["experiment"] = command.file.stem
    if command.description:
        attrs["description"] = command.description
    return attrs


def claim_folder(command: Command) -> None:
    """Before any work, refuse a folder in which the command would replace a file of the user's."""
    claim([command.folder / "config.yaml"], _is_our_config)
    claim([command.folder / "results.nc"], netcdf.is_ours)
    if command.options["report"]:
        from simstudy.report.writing import claim_report

        claim_report(command.folder)


def renew(command: Command) -> None:
    """Remove the report of an earlier command, and write config.yaml, which is itself an experiment."""
    if (command.folder / "report.json").exists():
        from simstudy.report import clear_report

        clear_report(command.folder)
    write_file(
        command.folder / "config.yaml", _signed(_text({"name": command.name} | jobs.complete(command)))
    )


def _text(config: Any) -> bytes:
    return yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True).encode()


def _signed(text: bytes) -> bytes:
    return f"# Written by simstudy, with the checksum {checksum(text)}\n".encode() + text


def _is_our_config(path: Path) -> bool:
    content = path.read_bytes()
    if content == _signed(content.partition(b"\n")[2]):
        return True
    # In format 1 it is unsigned, and holds the config of the results beside it.
    with suppress(InputError, yaml.YAMLError):
        attrs, written = Saved(path.parent).frame.attrs, yaml.safe_load(content)
        stored = {"name": attrs.get("name")} | json.loads(attrs.get("config", "{}"))
        return content == _text(written) and bool(describe(written) == stored)
    return False


def saved_results(command: Command) -> "xr.Dataset":
    path = command.folder / "results.nc"
    if command.file is None and command.options["output"] is None and not command.config:
        raise InputError(f"action={command.options['action']} needs experiment=NAME or output=FOLDER")
    if not path.is_file():
        raise InputError(f"there is no {path} to report on. Run this first: {command.line}")
    results: xr.Dataset = simstudy.load(path)
    if results.attrs.get("missing"):
        raise Exit(
            f"The latest run in {command.folder} is not finished. Repeat its command first.", UNFINISHED
        )
    saved, asked = json.loads(results.attrs.get("config", "{}")), describe(command.config)
    for argument in command.variation:
        key = () if argument.key == "preset" else trees.split(argument.key, asked)
        for place, value in trees.leaves(trees.get(asked, key), key):
            if value not in (None, trees.ABSENT) and trees.get(saved, place) != value:
                raise InputError(
                    f"{path} was not computed with {argument.word}. Run this first: {command.line}"
                )
    return results


def present(command: Command, results: "xr.Dataset") -> None:
    if not command.options["report"]:
        print(f"Results: {command.folder / 'results.nc'}")
        return
    from rich.console import Console

    from simstudy.report import write_report

    script = _script(command, results)
    try:
        report = write_report(results, command.folder, script)
    except InputError as error:
        place = project.shown(script) if script else "the default report"
        raise Exit(
            f"Error: in {place}\n  {error}\nThe results are saved in {command.folder}.", FAILED
        ) from None
    report.show(Console())


def _script(command: Command, results: "xr.Dataset") -> Path | None:
    """The script named after the experiment's file, or else after its `name`."""
    scripts = project.files("experiments", ".py")
    names = (
        [command.file.stem, command.name] if command.file else map(results.attrs.get, ("experiment", "name"))
    )
    return next((scripts[name] for name in names if name in scripts), None)
