"""What a command leaves in its output folder beside the results: the resolved config and the report."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

import simstudy
from simstudy import project
from simstudy.cli import jobs, trees
from simstudy.cli.exits import FAILED, UNFINISHED, Exit
from simstudy.cli.request import Request
from simstudy.engine.files import checksum, claim, write_file
from simstudy.engine.results import netcdf
from simstudy.engine.results.reading import Saved
from simstudy.errors import InputError
from simstudy.settings import describe

if TYPE_CHECKING:
    import xarray as xr


def attributes(request: Request) -> dict[str, Any]:
    config = describe(jobs.complete(request))
    attrs = {"name": request.name, "command": request.command, "config": json.dumps(config)}
    if request.file:
        attrs["experiment"] = request.file.stem
    if request.description:
        attrs["description"] = request.description
    if "function" in request.config and request.config.get("level") is not None:
        attrs["level"] = request.config["level"]
    return attrs


def claim_folder(request: Request) -> None:
    """Before any work, refuse a folder in which the command would replace a file of the user's."""
    claim([request.folder / "config.yaml"], _is_our_config)
    claim([request.folder / "results.nc"], netcdf.is_ours)
    if request.options["report"]:
        from simstudy.report.writing import claim_report

        claim_report(request.folder)


def renew(request: Request) -> None:
    """Remove the report of an earlier command, and write config.yaml, which is itself an experiment."""
    if (request.folder / "report.json").exists():
        from simstudy.report import clear_report

        clear_report(request.folder)
    config = {"name": request.name} | jobs.complete(request)
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True).encode()
    write_file(request.folder / "config.yaml", _signed(text))


def _signed(text: bytes) -> bytes:
    return f"# Written by simstudy, with the checksum {checksum(text)}\n".encode() + text


def _is_our_config(path: Path) -> bool:
    content = path.read_bytes()
    if content == _signed(content.partition(b"\n")[2]):
        return True
    # In format 1 it is unsigned, and holds the config of the results beside it.
    with suppress(InputError, yaml.YAMLError):
        attrs, written = Saved(path.parent).frame.attrs, describe(yaml.safe_load(content))
        return bool(written == {"name": attrs.get("name")} | json.loads(attrs.get("config", "{}")))
    return False


def saved_results(request: Request) -> "xr.Dataset":
    path = request.folder / "results.nc"
    if request.file is None and request.options["output"] is None and not request.config:
        raise InputError("action=report needs experiment=NAME or output=FOLDER")
    if not path.is_file():
        raise InputError(f"there is no {path} to report on. Run this first: {request.command}")
    results: xr.Dataset = simstudy.load(path)
    if results.attrs.get("missing"):
        raise Exit(
            f"The latest run in {request.folder} is not finished. Repeat its command first.", UNFINISHED
        )
    saved, asked = json.loads(results.attrs.get("config", "{}")), describe(request.config)
    for argument in request.variation:
        key = () if argument.key == "preset" else trees.split(argument.key, asked)
        for place, value in trees.leaves(trees.get(asked, key), key):
            if value not in (None, trees.ABSENT) and trees.get(saved, place) != value:
                raise InputError(
                    f"{path} was not computed with {argument.word}. Run this first: {request.command}"
                )
    return results


def present(request: Request, results: "xr.Dataset") -> None:
    if not request.options["report"]:
        print(f"Results: {request.folder / 'results.nc'}")
        return
    from rich.console import Console

    from simstudy.report import write_report

    script = _script(request, results)
    try:
        report = write_report(results, request.folder, script)
    except InputError as error:
        place = project.shown(script) if script else "the default report"
        raise Exit(
            f"Error: in {place}\n  {error}\nThe results are saved in {request.folder}.", FAILED
        ) from None
    report.show(Console())


def _script(request: Request, results: "xr.Dataset") -> Path | None:
    """The script named after the experiment's file, or else after its `name`."""
    scripts = project.files("experiments", ".py")
    names = (
        [request.file.stem, request.name] if request.file else map(results.attrs.get, ("experiment", "name"))
    )
    return next((scripts[name] for name in names if name in scripts), None)
