"""What each `action` does."""

import sys
import traceback
from typing import TYPE_CHECKING, Any

from hydra.core.utils import env_override

from simstudy import checks
from simstudy.cli import jobs, outputs
from simstudy.cli.command import RUN_OPTIONS, Command
from simstudy.cli.exits import FAILED, UNFINISHED, Exit
from simstudy.engine.identity.ambient import declared
from simstudy.errors import SettingError

if TYPE_CHECKING:
    import xarray as xr


def perform(command: Command) -> None:
    action = command.options["action"]
    for note in command.notes:
        print(note, file=sys.stderr)
    if action not in ("init", "report", "export") and jobs.is_assessment(command):
        action = "assess"
    environment = {name: str(value) for name, value in command.hydra["job"]["env_set"].items()}
    with (
        command.places.named(),
        env_override(environment),
        declared(environment, command.hydra["job"]["env_copy"]),
    ):
        _ACTIONS[action](command)


def run(command: Command) -> None:
    job = jobs.job_of(command)
    options = {key: command.options[key] for key in RUN_OPTIONS}
    if options["shard"] is None:
        outputs.claim_folder(command)
    results = job.run(
        output=command.folder, store=command.store, attrs=outputs.attributes(command), **options
    )
    if options["shard"] is None:
        outputs.renew(command)
    if results.attrs["missing"]:
        raise Exit("The run is not finished: time_limit was reached.", UNFINISHED)
    if options["shard"] is None:
        outputs.present(command, results)
    else:
        print(f"This shard is done. Collect the shards with: {command.line}")


def report(command: Command) -> None:
    outputs.present(command, outputs.saved_results(command))


def export(command: Command) -> None:
    from simstudy.cli.export import export

    print(*export(outputs.saved_results(command), command.folder), sep="\n")


def status(command: Command) -> None:
    print(jobs.job_of(command).status(command.folder, command.store, outputs.attributes(command)))


def prune(command: Command) -> None:
    delete = False if command.options["delete"] is None else command.options["delete"]
    print(jobs.job_of(command).prune(command.folder, command.store, delete=delete))


def replay(command: Command) -> None:
    cell, replicate = (checks.whole(key, _needed(command, key)) for key in ("cell", "replicate"))
    job = jobs.job_of(command)
    try:
        outcomes = job.replay(cell, replicate)
    except Exception as error:
        if isinstance(error, SettingError) and error.key == "cell":
            raise
        raise Exit(traceback.format_exc().rstrip(), FAILED) from None
    for label, outcome in outcomes.items():
        print(label, *(f"  {name}: {value}" for name, value in outcome.items()), sep="\n")


def plan(command: Command) -> None:
    from simstudy import analysis, planning

    job, precision = jobs.job_of(command), _needed(command, "precision")
    measure, controls = command.options["measure"] or "mean", command.options["controls"] or False
    options = {key: command.options[key] for key in ("pilot", "n_jobs", "time_limit")}

    def mcse_of_variable(pilot: "xr.Dataset") -> "xr.DataArray":
        checks.choice("measure", measure, [*analysis.MEASURES, *pilot.data_vars])
        plain = analysis.mean(pilot[measure])
        return (analysis.controlled(plain, pilot, controls) if controls else plain).mcse

    if "function" in command.config and measure not in list(analysis.MEASURES):
        print(job.plan(precision, mcse_of_variable, **options))
    else:
        print(planning.plan(job, precision, measure, command.options["target"], controls, **options))


def assess(command: Command) -> None:
    from simstudy.cli import own_data

    own_data.assess_file(command)


def init(command: Command) -> None:
    from simstudy.cli import starter

    starter.write_project(command)


def _needed(command: Command, key: str) -> Any:
    if command.options[key] is None:
        raise SettingError(key, None, f"must be given for action={command.options['action']}")
    return command.options[key]


_ACTIONS = {
    action.__name__: action for action in (run, report, export, status, prune, replay, plan, assess, init)
}
