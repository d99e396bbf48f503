"""`-m`: one job for each combination of values, started by one of Hydra's launchers."""

import dataclasses
import functools
import json
import os
import traceback
from collections.abc import Sequence
from pathlib import Path

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from simstudy.cli import actions, arguments, composing, jobs
from simstudy.cli.exits import FAILED, INTERRUPTED, UNFINISHED, Exit, exit_status
from simstudy.cli.request import Request, makes_variation, resolve, variation_name
from simstudy.engine.files import claim, write_json
from simstudy.engine.results.sweep import listed_jobs
from simstudy.settings import describe, digest


def launch(words: Sequence[str]) -> None:
    crossed = arguments.crossed(words)
    swept = {each.key for job in crossed for each in job if each not in crossed[0]}
    requests = [_apart(resolve(job), swept) for job in crossed]
    for request in requests:  # a mistake in the last job must not wait for the first to finish
        if jobs.is_assessment(request):
            jobs.complete(request)
        else:
            jobs.job_of(request)
    names = dict.fromkeys(request.name for request in requests)
    folders = [_write_index([each for each in requests if each.name == name], swept) for name in names]
    print(f"Launching {len(requests)} jobs; the launcher's logs go to {folders[0] / 'launcher'}", flush=True)
    statuses = _multirun(requests, folders[0] / "launcher")
    for request, status in zip(requests, statuses, strict=True):
        if status:
            print(f"Not finished: {request.command}")
    for folder in dict.fromkeys(folders):
        if (folder / "sweep.json").exists():
            print(f"Join the jobs with: ss.load({str(folder)!r})")
    if unfinished := sum(map(bool, statuses)):
        raise Exit(
            f"{unfinished} of {len(requests)} jobs did not finish. Repeat the command to resume.",
            max(statuses),
        )


def _apart(request: Request, swept: set[str]) -> Request:
    """Under an explicit `output` the jobs share its store, and each gets a folder below it."""
    if request.options["output"] is None:
        return request
    varied = [each for each in request.arguments if each.key in swept and makes_variation(each)]
    home = request.folder / request.name if "experiment" in swept else request.folder
    return dataclasses.replace(request, folder=home / variation_name(varied), store=home / "store")


def _write_index(requests: Sequence[Request], swept: set[str]) -> Path:
    """Write sweep.json, which tells `load` where the jobs are, and return its folder."""
    first = requests[0]
    variations = {
        request.folder: {
            each.key: describe(each.value)
            for each in request.arguments
            if each.key in swept and makes_variation(each)
        }
        for request in requests
    }
    folder = first.store.parent
    if first.options["output"] is None:
        folder /= f"sweep-{digest(list(map(str, variations))).hex()[:8]}"
    if len(variations) > 1 and first.options["action"] in ("run", "assess"):
        index = [
            {"folder": os.path.relpath(path, folder), "overrides": values}
            for path, values in variations.items()
        ]
        claim([folder / "sweep.json"], listed_jobs)
        write_json(folder / "sweep.json", {"jobs": index})
    return folder


def _multirun(requests: Sequence[Request], logs: Path) -> list[int]:
    """Hydra sweeps over the jobs' numbers only: each job runs the config that was checked at submission."""
    words = composing.hydra_words(requests[0].arguments)
    if not any(word.startswith("hydra.sweep.dir=") for word in words):
        words.append(f"hydra.sweep.dir={json.dumps(str(logs), ensure_ascii=False)}")
    words.append(f"+job=range({len(requests)})")
    with composing.hydra_session():
        runner = GlobalHydra.instance().hydra
        assert runner is not None
        try:
            batches = runner.multirun(composing.PRIMARY, functools.partial(_job, requests), words)
        except RuntimeError as error:  # the launcher's own, since jobs return their status
            cause = str(error).strip().splitlines()[0]
            raise Exit(f"Error: {cause}\nAny logs are in {logs}.", FAILED) from None
    return [job.return_value for batch in batches for job in batch]


def _job(requests: Sequence[Request], config: DictConfig) -> int:
    print(f"\nJob {config.job + 1} of {len(requests)}: {requests[config.job].command}", flush=True)
    try:
        status = exit_status(lambda: actions.perform(requests[config.job]))
    except Exception:
        traceback.print_exc()
        return FAILED
    if status in (UNFINISHED, INTERRUPTED) and _in_turn():
        raise SystemExit(status)  # the launcher would otherwise start the next job
    return status


def _in_turn() -> bool:
    return bool(HydraConfig.get().runtime.choices["hydra/launcher"] == "basic")
