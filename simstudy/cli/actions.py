"""What each `action` does."""

import sys
import traceback
from typing import TYPE_CHECKING, Any

from simstudy import checks
from simstudy.cli import jobs, outputs
from simstudy.cli.exits import FAILED, UNFINISHED, Exit
from simstudy.cli.places import placed
from simstudy.cli.request import Request
from simstudy.errors import SettingError

if TYPE_CHECKING:
    import xarray as xr

_RUN_OPTIONS = ("n_jobs", "shards", "shard", "backend", "scheduler", "time_limit")


def perform(request: Request) -> None:
    action = request.options["action"]
    for note in request.notes:
        print(note, file=sys.stderr)
    if action not in ("init", "report") and jobs.is_assessment(request):
        action = "assess"
    with placed(request.arguments, request.file):
        _ACTIONS[action](request)


def run(request: Request) -> None:
    job = jobs.job_of(request)
    options = {key: request.options[key] for key in _RUN_OPTIONS}
    if options["shard"] is None:
        outputs.claim_folder(request)
    results = job.run(
        output=request.folder, store=request.store, attrs=outputs.attributes(request), **options
    )
    if options["shard"] is None:
        outputs.renew(request)
    if results.attrs["missing"]:
        raise Exit("The run is not finished: time_limit was reached.", UNFINISHED)
    if options["shard"] is None:
        outputs.present(request, results)
    else:
        print(f"This shard is done. Collect the shards with: {request.command}")


def report(request: Request) -> None:
    outputs.present(request, outputs.saved_results(request))


def status(request: Request) -> None:
    print(jobs.job_of(request).status(request.folder, request.store, outputs.attributes(request)))


def prune(request: Request) -> None:
    delete = request.options["delete"]
    print(
        jobs.job_of(request).prune(request.folder, request.store, delete=False if delete is None else delete)
    )


def replay(request: Request) -> None:
    cell, replicate = (checks.whole(key, _needed(request, key)) for key in ("cell", "replicate"))
    job = jobs.job_of(request)
    try:
        outcomes = job.replay(cell, replicate)
    except Exception as error:
        if isinstance(error, SettingError) and error.key == "cell":
            raise
        raise Exit(traceback.format_exc().rstrip(), FAILED) from None
    for label, outcome in outcomes.items():
        print(label, *(f"  {name}: {value}" for name, value in outcome.items()), sep="\n")


def plan(request: Request) -> None:
    from simstudy import analysis, planning

    job, precision = jobs.job_of(request), _needed(request, "precision")
    measure = request.options["measure"] or "mean"
    options = {key: request.options[key] for key in ("pilot", "n_jobs", "time_limit")}

    def mcse_of_variable(pilot: "xr.Dataset") -> "xr.DataArray":
        checks.choice("measure", measure, [*analysis.MEASURES, *pilot.data_vars])
        return analysis.mean(pilot[measure]).mcse

    if "function" in request.config and measure not in list(analysis.MEASURES):
        print(job.plan(precision, mcse_of_variable, **options))
    else:
        print(planning.plan(job, precision, measure, request.options["target"], **options))


def assess(request: Request) -> None:
    from simstudy.cli import own_data

    own_data.assess_file(request)


def init(request: Request) -> None:
    from simstudy.cli import starter

    starter.write_project(request)


def _needed(request: Request, key: str) -> Any:
    if request.options[key] is None:
        raise SettingError(key, None, f"must be given for action={request.options['action']}")
    return request.options[key]


_ACTIONS = {action.__name__: action for action in (run, report, status, prune, replay, plan, assess, init)}
