"""The performance measures, after Morris, White and Crowther (2019). Relative ones are fractions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import xarray as xr

from simstudy.analysis import cells
from simstudy.analysis.cells import Absent
from simstudy.analysis.moments import correlation, mean, mean_at, median, root, sd, variance
from simstudy.analysis.montecarlo import MonteCarlo, apply, edited, placed
from simstudy.analysis.sample import Sample, expected_error

MeasureName = Literal[
    "mean", "median", "bias", "relative_bias", "empirical_se", "variance", "mse", "rmse", "correlation",
    "relative_precision", "model_se", "mean_squared_se", "median_squared_se", "relative_se_error", "coverage",
    "bias_eliminated_coverage", "miscoverage", "too_high", "too_low", "width", "power", "rejection",
    "true_difference",
]  # fmt: skip


@dataclass(frozen=True)
class Measure:
    """`ideal` gives, from the nominal level, the value at which figures draw their reference line.

    `targeted` says that the measure depends on the target, and `at_level` on the level.
    """

    label: str
    compute: Callable[[Sample], MonteCarlo]
    ideal: Callable[[float], float | None] = lambda level: None
    targeted: bool = False
    at_level: bool = False
    #: Whether it is a proportion or a relative amount, which reads well as a percentage.
    share: bool = False


def _bias(sample: Sample) -> MonteCarlo:
    return mean_at(lambda truth: sample.on_scale - truth, sample.truth)


def _relative_bias(sample: Sample) -> MonteCarlo:
    truth = sample.truth
    if _varies(truth):
        truth = mean(truth.where(sample["estimate"].notnull()))
    return apply(lambda bias, scale: bias / scale.where(scale != 0), _bias(sample), truth)


def _mse(sample: Sample) -> MonteCarlo:
    """The rows left of a file may be few, so the variance of their mean loss is taken off."""
    results, noise = sample.results, xr.DataArray(0.0)
    if "without_replacement" in results.coords and "Err_T_mcse" in results and sample.truth_is("Err_T"):
        noise = (results["Err_T_mcse"] ** 2).fillna(0) * results["without_replacement"]
    return mean_at(lambda truth: (sample.on_scale - truth) ** 2 - noise, sample.truth)


def _correlation(sample: Sample) -> MonteCarlo:
    if not _varies(sample.truth):
        raise Absent("a correlation needs a target that varies by replicate")
    return correlation(sample["estimate"], correlatable(sample, sample.truth))


def correlatable(sample: Sample, truth: Any) -> Any:
    """NaN where what was drawn is missing from the truth, which by itself correlates the two negatively."""
    depleted = sample.results.coords.get("without_replacement")
    return truth if depleted is None else truth.where(depleted != 1)


def _model_se(sample: Sample) -> MonteCarlo:
    return root(mean(sample["se"] ** 2))


def _relative_se_error(sample: Sample) -> MonteCarlo:
    return apply(lambda model, real: model / real - 1, _model_se(sample), sd(sample["estimate"]))


def _relative_precision(sample: Sample) -> MonteCarlo:
    if sample.reference is None:
        raise Absent("relative precision needs a reference method")
    own = sample["estimate"]
    other = own.sel(procedure=sample.reference, drop=True)
    spreads = variance(own.where(other.notnull())), variance(other.where(own.notnull()))
    return apply(lambda mine, theirs: theirs / mine - 1, *spreads)


def _coverage(sample: Sample, truth: Any) -> MonteCarlo:
    return mean_at(lambda value: 1 - sample.misses(value), truth)


def _compared(sample: Sample, estimate: MonteCarlo) -> MonteCarlo:
    """The estimate for models of paired differences, and nothing for the others."""
    compared = cells.coordinate(sample.results, "comparison").astype(bool)
    only = placed(estimate, xr.zeros_like(compared, dtype=float).where(compared))
    return edited(only, lambda parts: parts.assign(_used=parts["_used"] & compared))


def _varies(truth: Any) -> bool:
    return isinstance(truth, xr.DataArray) and "replicate" in truth.dims


def _zero(level: float) -> float:
    return 0.0


def _tail(level: float) -> float:
    return (1 - level) / 2


MEASURES: dict[MeasureName, Measure] = {
    "mean": Measure("Mean estimate", lambda s: mean(s["estimate"])),
    "median": Measure("Median estimate", lambda s: median(s["estimate"])),
    "bias": Measure("Bias", _bias, _zero, targeted=True),
    "relative_bias": Measure("Relative bias", _relative_bias, _zero, targeted=True),
    "empirical_se": Measure("Empirical SE", lambda s: sd(s["estimate"])),
    "variance": Measure("Variance", lambda s: variance(s["estimate"])),
    "mse": Measure("MSE", _mse, targeted=True),
    "rmse": Measure("RMSE", lambda s: root(_mse(s)), targeted=True),
    "correlation": Measure("Correlation", _correlation, _zero, targeted=True),
    "relative_precision": Measure("Relative gain in precision", _relative_precision, _zero),
    "model_se": Measure("Model SE", _model_se),
    "mean_squared_se": Measure("Mean squared SE", lambda s: mean(s["se"] ** 2)),
    "median_squared_se": Measure("Median squared SE", lambda s: median(s["se"] ** 2)),
    "relative_se_error": Measure("Relative error of the SE", _relative_se_error, _zero),
    "coverage": Measure(
        "Coverage", lambda s: _coverage(s, s.truth), lambda level: level, targeted=True, at_level=True
    ),
    "bias_eliminated_coverage": Measure(
        "Bias-eliminated coverage",
        lambda s: _coverage(s, mean(s["estimate"])),
        lambda level: level,
        at_level=True,
    ),
    "miscoverage": Measure(
        "Miscoverage",
        lambda s: mean_at(s.misses, s.truth),
        lambda level: 1 - level,
        targeted=True,
        at_level=True,
    ),
    "too_high": Measure(
        "Interval too high", lambda s: mean_at(s.too_high, s.truth), _tail, targeted=True, at_level=True
    ),
    "too_low": Measure(
        "Interval too low", lambda s: mean_at(s.too_low, s.truth), _tail, targeted=True, at_level=True
    ),
    "width": Measure("Interval width", lambda s: mean(s.bounds[1] - s.bounds[0]), at_level=True),
    "power": Measure("Power", lambda s: mean(s.rejects()), at_level=True),
    "rejection": Measure(
        "Rejection rate", lambda s: _compared(s, mean(s.rejects())), lambda level: 1 - level, at_level=True
    ),
    "true_difference": Measure("True difference", lambda s: _compared(s, expected_error(s.results)), _zero),
}
_SHARES: list[MeasureName] = [
    "relative_bias", "relative_precision", "relative_se_error", "coverage", "bias_eliminated_coverage",
    "miscoverage", "too_high", "too_low", "power", "rejection",
]  # fmt: skip
MEASURES |= {name: replace(MEASURES[name], share=True) for name in _SHARES}
