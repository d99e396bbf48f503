"""A sweep: one job for each combination of values, started by one of Hydra's launchers."""

import functools
import os
import traceback
from collections.abc import Sequence
from pathlib import Path

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig

from simstudy.cli import actions, composing, jobs
from simstudy.cli.command import Command
from simstudy.cli.exits import FAILED, INTERRUPTED, TERMINATED, UNFINISHED, Exit, exit_status
from simstudy.engine.files import claim, write_json
from simstudy.engine.results.sweep import listed_jobs
from simstudy.errors import SettingError
from simstudy.settings import digest

_PRIMARY = "simstudy-sweep"


def launch(commands: Sequence[Command]) -> None:
    _check(commands)
    names = dict.fromkeys(command.name for command in commands)
    folders = [_write_index([each for each in commands if each.name == name]) for name in names]
    print(f"Launching {len(commands)} jobs; the launcher's logs go to {folders[0] / 'launcher'}", flush=True)
    statuses = _multirun(commands, folders[0] / "launcher")
    for command, status in zip(commands, statuses, strict=True):
        if status:
            print(f"Not finished: {command.line}")
    for folder in dict.fromkeys(folders):
        if (folder / "sweep.json").exists():
            print(f"Join the jobs with: ss.load({str(folder)!r})")
    if unfinished := sum(map(bool, statuses)):
        message = f"{unfinished} of {len(commands)} jobs did not finish. Repeat the command to resume."
        raise Exit(message, max(statuses))


def _check(commands: Sequence[Command]) -> None:
    """A mistake in the last job must not wait for the first to finish."""
    owners: dict[Path, object] = {}
    for command in commands:
        if jobs.is_assessment(command):
            jobs.complete(command)
        else:
            jobs.job_of(command)
        if command.hydra["launcher"] != commands[0].hydra["launcher"]:
            raise SettingError("hydra.launcher", command.line, "must be the same for all jobs of a sweep")
        if owners.setdefault(command.folder, (command.file, command.swept)) != (command.file, command.swept):
            raise SettingError("hydra.sweep.subdir", command.folder.name, "must differ from job to job")


def _write_index(commands: Sequence[Command]) -> Path:
    """Write sweep.json, which tells `load` where the jobs are, and return its folder."""
    first, variations = commands[0], {command.folder: command.swept for command in commands}
    folder = first.store.parent
    if first.options["output"] is None:
        folder /= f"sweep-{digest(list(map(str, variations))).hex()[:8]}"
    if first.swept and first.options["action"] in ("run", "assess"):
        index = [
            {"folder": os.path.relpath(at, folder), "overrides": values} for at, values in variations.items()
        ]
        claim([folder / "sweep.json"], listed_jobs)
        write_json(folder / "sweep.json", {"jobs": index})
    return folder


def _multirun(commands: Sequence[Command], logs: Path) -> list[int]:
    """Hydra sweeps over the jobs' numbers only, and reads no file: each job runs what was checked here."""
    config = commands[0].unresolved
    settings = {key: config["hydra"][key] for key in ("launcher", "job", "output_subdir")}
    settings["sweeper"] = config["hydra"]["sweeper"] | {"params": None}
    settings["sweep"] = {"dir": str(logs)}
    choices = {"launcher": None, "job_logging": "none", "hydra_logging": "none"}
    defaults = ["_self_", *({f"override hydra/{group}": name} for group, name in choices.items())]
    ConfigStore.instance().store(_PRIMARY, {"defaults": defaults} | config | {"hydra": settings})
    with composing.hydra_session() as hydra:
        try:
            batches = hydra.multirun(
                _PRIMARY, functools.partial(_job, commands), [f"+job=range({len(commands)})"]
            )
        except KeyboardInterrupt:
            if not settings["launcher"]["_target_"].endswith(".SlurmLauncher"):
                raise
            message = "Interrupted, but the jobs go on under Slurm. `squeue --me` lists them for `scancel`."
            raise Exit(
                f"{message}\nOnce they have ended, repeat the command to resume.", INTERRUPTED
            ) from None
        except RuntimeError as error:  # the launcher's own, since jobs return their status
            cause = (str(error).strip() or str(error.__cause__)).splitlines()[0]
            raise Exit(f"Error: the launcher failed: {cause}\nAny logs are in {logs}.", FAILED) from None
    return [job.return_value for batch in batches for job in batch]


def _job(commands: Sequence[Command], config: DictConfig) -> int:
    command = commands[config.job]
    print(f"\nJob {config.job + 1} of {len(commands)}: {command.line}", flush=True)
    try:
        status = exit_status(lambda: actions.perform(command))
    except Exception:
        traceback.print_exc()
        return FAILED
    except SystemExit as end:
        if end.code != TERMINATED:  # submitit exits in this way once it has requeued the job
            raise
        status = TERMINATED
    in_turn = command.hydra["launcher"]["_target_"].endswith(".BasicLauncher")
    if in_turn and status in (UNFINISHED, INTERRUPTED, TERMINATED):
        raise SystemExit(status)  # the launcher would otherwise start the next job
    return status
