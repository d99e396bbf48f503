"""Planning by the name of a performance measure."""

from typing import TYPE_CHECKING, Any

from simstudy import checks
from simstudy.engine.job import Job
from simstudy.engine.run.plan import Plan

if TYPE_CHECKING:
    import xarray as xr


def plan(
    job: Job,
    precision: float,
    measure: str = "mean",
    target: Any = None,
    controls: Any = False,
    **options: Any,
) -> Plan:
    """The replicates at which a measure of `summarize` has an MCSE of `precision` or less everywhere.

    `target` and `controls` are those of `summarize`, and `options` are further arguments of `Job.plan`.
    """
    from simstudy.analysis import MEASURES, summarize
    from simstudy.analysis.controls import TRUSTED

    checks.choice("measure", measure, list(MEASURES))

    def mcse(pilot: "xr.Dataset") -> "xr.DataArray":
        return summarize(pilot, target, measures=measure, controls=controls)["mcse"]

    return job.plan(precision, mcse, least=TRUSTED if controls else 2, **options)
