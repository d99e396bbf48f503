"""How many replicates a precision needs, and what they cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.engine.progress import amount, duration
from simstudy.engine.results.assembly import assemble
from simstudy.engine.results.memory import WORKING_COPIES
from simstudy.engine.run.options import Options, allotted_cores
from simstudy.engine.run.runner import Run, described, execute
from simstudy.errors import InputError
from simstudy.limits import memory_limit

if TYPE_CHECKING:
    import xarray as xr

    from simstudy.engine.job import Job

_LEAST_PILOT, _MOST_PILOT, _PILOT_SECONDS = 30, 2000, 10.0


@dataclass(frozen=True)
class Plan:
    precision: float
    replicates: int
    pilot_replicates: int
    pilot_mcse: float
    cpu_seconds: float
    cores: int
    memory_bytes: int
    disk_bytes: int
    #: How many tasks of one core finish within `shard_seconds` each.
    shards: int
    shard_seconds: float

    def __str__(self) -> str:
        too_large = " (too much here: see simstudy.load_cells)" if self.memory_bytes > memory_limit() else ""
        alone, together = duration(self.cpu_seconds), duration(self.cpu_seconds / self.cores)
        return (
            f"A pilot of {self.pilot_replicates:,} replicates gave a largest MCSE of {self.pilot_mcse:.3g}.\n"
            f"An MCSE of {self.precision:g} needs about replicates={self.replicates}\n"
            f"  time    {alone} on one core, {together} on {self.cores}\n"
            f"  memory  {amount(self.memory_bytes)}{too_large}\n"
            f"  disk    {amount(self.disk_bytes)}\n"
            f"  shards  {self.shards:,}, of one core and at most {duration(self.shard_seconds)} each"
        )


def plan(
    job: "Job",
    precision: float,
    mcse: Callable[["xr.Dataset"], Any],
    pilot: int | None,
    least: int,
    shard_seconds: float,
    options: Options,
) -> Plan:
    # Streams of its own: a count chosen from the study's own replicates would bias its results.
    cells = job.cells(f"pilot {job.seed}")
    frame = described(job.frame(), cells, job.seed, {})

    def trial(replicates: int) -> Run:
        return execute(frame, replicates, cells, options)

    run = trial(pilot or _LEAST_PILOT)
    if run.ledger.cpu_seconds < 6 * _PILOT_SECONDS:  # again, since the first paid for imports and compiling
        run = trial(pilot or _LEAST_PILOT)
    affordable = _LEAST_PILOT * _PILOT_SECONDS / max(run.ledger.cpu_seconds, 1e-9)
    if pilot is None and affordable > 2 * _LEAST_PILOT:
        run = trial(int(min(affordable, _MOST_PILOT)))
    pilot = run.request.replicates
    errors = np.asarray(mcse(job.finish(assemble(run.request, run.store.records))), float)
    largest = float(errors[np.isfinite(errors)].max(initial=0))
    if not largest:
        advice = "Try a larger pilot, another measure or a target."
        raise InputError(f"Every MCSE of the pilot is 0 or undefined, so it cannot give a count. {advice}")
    replicates = max(least, math.ceil(pilot * (largest / precision) ** 2))
    seconds, size = run.ledger.cpu_seconds * replicates / pilot, run.ledger.footprint.size(replicates)
    cores, shards = options.n_jobs or allotted_cores(), max(1, math.ceil(seconds / shard_seconds))
    memory, disk = WORKING_COPIES * size, 2 * size  # the store and results.nc each hold the values
    return Plan(precision, replicates, pilot, largest, seconds, cores, memory, disk, shards, shard_seconds)
