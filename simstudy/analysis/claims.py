"""Claims about Monte Carlo estimates, and the verdicts that they earn."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Final, Literal

import numpy as np
import xarray as xr

from simstudy.analysis import cells, tallies
from simstudy.analysis.montecarlo import MonteCarlo, apply, as_estimate
from simstudy.errors import InputError, SettingError
from simstudy.names import EXCLUDED

LEVEL = 0.999
MOST_MISSING = 0.01
# With fewer replicates an MCSE is itself too uncertain for the tail of a 99.9% interval.
FEWEST_REPLICATES = 30

Verdict = Literal["supported", "contradicted", "inconclusive"]
SUPPORTED: Final = "supported"
CONTRADICTED: Final = "contradicted"
INCONCLUSIVE: Final = "inconclusive"


@dataclass(frozen=True)
class Finding:
    """A verdict, with the numbers of the cell that decided it: the one least favourable to the claim.

    Args:
        verdict: "supported", "contradicted" or "inconclusive".
        value, mcse: That cell's number, and its Monte Carlo standard error.
        lower, upper: Its simultaneous 99.9% interval.
        count: The replicates behind it.
        rule: What was claimed of that number.
        where: Which cell it is.
        cells: How many cells the claim covers.
        reason: Why the verdict is inconclusive.
        incidents: What was lost, infinite, undefined or floored: the most in any of the claim's cells.
    """

    verdict: Verdict
    value: float = np.nan
    mcse: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    count: int = 0
    rule: str = ""
    where: str = ""
    cells: int = 0
    reason: str = ""
    incidents: str = ""


@dataclass(frozen=True)
class _Range:
    """The statement that `estimate` lies between two limits in every cell."""

    estimate: MonteCarlo
    low: Any
    high: Any
    rule: str

    def judge(self, level: float) -> tuple[tuple[int, float], Finding]:
        """The finding, and a key that puts the most telling of several findings first."""
        # This also drops the range of what looks like a proportion, which may be a difference of two.
        estimate = apply(
            lambda value, *limits: value + sum(map(xr.zeros_like, limits)), self.estimate, self.low, self.high
        )
        if not len(judged := _judged(estimate)):
            return (0, 0), Finding(INCONCLUSIVE, rule=self.rule, reason="this run has no cells to compare")
        low, high = (xr.zeros_like(estimate.value) + limit for limit in (self.low, self.high))
        held = {
            "value": estimate.value,
            "mcse": estimate.mcse,
            "count": estimate.count,
            "low": low,
            "high": high,
        }
        held["lower"], held["upper"] = estimate.bounds(level)
        held |= {name: estimate.parts[name] for name in ("_size", "_missing")}
        flat = {name: cells.spread(each, estimate.value.sizes).ravel()[judged] for name, each in held.items()}
        value, lower, upper = flat["value"], flat["lower"], flat["upper"]

        def finding(verdict: Verdict, at: Any, reason: str = "") -> Finding:
            position = dict(
                zip(estimate.dims, np.unravel_index(judged[at], estimate.value.shape), strict=True)
            )
            where = cells.place(estimate.value, position, scalars=bool(np.isnan(value[at])))
            numbers: Any = (flat[name][at].item() for name in ("value", "mcse", "lower", "upper", "count"))
            return replace(Finding(verdict, *numbers), rule=self.rule, where=where, reason=reason)

        with np.errstate(all="ignore"):
            for unfit, reason in (
                (np.isnan(value + flat["low"]) & np.isnan(value + flat["high"]), "no results for this cell"),
                (flat["_missing"] > MOST_MISSING + 1e-12, "more than 1% of the replicates are missing"),
                (flat["_size"] < FEWEST_REPLICATES, f"fewer than {FEWEST_REPLICATES} replicates"),
                (~np.isfinite(upper - lower), "the value or its MCSE is not finite"),
            ):
                if unfit.any():
                    return (0, 0), finding(INCONCLUSIVE, unfit.argmax(), reason)
            # The distance inside each limit, in units of the interval's reach towards it.
            rooms = np.array([value - flat["low"], flat["high"] - value])
            reaches = np.array([value - lower, upper - value])
            reaches = np.where(rooms > 0, reaches, reaches[::-1])
            # An exact value on a limit is outside.
            safeties = np.where(reaches > 0, rooms / reaches, np.where(rooms > 0, np.inf, -np.inf))
            room, safety = rooms.min(axis=0), safeties.min(axis=0)
        at = np.lexsort((room, safety))[0]
        if abs(safety[at]) > 1:
            return (1, safety[at]), finding(SUPPORTED if safety[at] > 0 else CONTRADICTED, at)
        return (1, safety[at]), finding(
            INCONCLUSIVE, at, "the interval crosses a limit; more replicates may decide"
        )


@dataclass(frozen=True)
class Claim:
    """Statements that must all hold, judged by 99.9% intervals that Bonferroni's bound makes simultaneous.

    The intervals are those of `MonteCarlo.bounds`, which allow for skew.
    It is supported if every interval lies inside its limits, and contradicted if one lies wholly outside.
    It is inconclusive otherwise, and whenever a cell is absent, has lost more than 1% of its replicates, or
    has fewer than 30. Make claims with `equal`, `less` and the like, and join them with `&`.

    Args:
        ranges: The statements, each an estimate with its limits.

    Attributes:
        verdict: "supported", "contradicted" or "inconclusive".
        finding: The `Finding`: the verdict with the numbers that decided it.

    Example:
        >>> m = ss.analysis.mean(xr.DataArray(np.linspace(0, 2, 100), dims="replicate"))
        >>> (greater(m, 0.5) & less(m, 1.5)).verdict, less(m, 0.5).verdict, less(m, 1.05).verdict
        ('supported', 'contradicted', 'inconclusive')
    """

    ranges: tuple[_Range, ...]

    @cached_property
    def finding(self) -> Finding:
        count = sum(len(_judged(each.estimate)) for each in self.ranges)
        judged = [each.judge(1 - (1 - LEVEL) / max(count, 1)) for each in self.ranges]
        incidents = ", ".join(tallies.in_words(tallies.largest(each.estimate.parts for each in self.ranges)))
        return replace(min(judged, key=lambda pair: pair[0])[1], cells=count, incidents=incidents)

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict

    def __and__(self, other: "Claim") -> "Claim":
        return Claim(self.ranges + other.ranges)

    def __bool__(self) -> bool:
        raise TypeError("a claim has three verdicts: read .verdict, and join claims with &")

    def __repr__(self) -> str:
        return repr(self.finding)


def between(a: Any, low: Any, high: Any) -> Claim:
    """Claim that an estimate lies between two exact limits.

    Args:
        a: A `MonteCarlo` estimate, or an exact number or DataArray.
        low, high: The limits: numbers, or DataArrays with one for each cell.

    Returns:
        The claim that low < a < high in every cell.
    """
    if np.any(low >= high):
        raise SettingError("high", high, f"must be above the lower limit {low}")
    return Claim((_Range(as_estimate(a), low, high, f"between {_shown(low)} and {_shown(high)}"),))


def equal(a: Any, b: Any = 0.0, *, tolerance: float | xr.DataArray) -> Claim:
    """Claim that two quantities agree to within a tolerance.

    Args:
        a, b: `MonteCarlo` estimates, or exact numbers or DataArrays.
        tolerance: The absolute difference allowed, above 0. For a relative one, compare `a / b` with 1.

    Returns:
        The claim that |a - b| < tolerance in every cell.

    Example:
        >>> m = ss.analysis.mean(xr.DataArray(np.linspace(0, 2, 100), dims="replicate"))
        >>> equal(m, 1, tolerance=0.5).verdict, equal(m, 1, tolerance=0.01).verdict
        ('supported', 'inconclusive')
    """
    if np.any(tolerance <= 0):
        raise SettingError("tolerance", tolerance, "must be above 0")
    estimate, centre, subject = _against(a, b)
    rule = f"{subject}within {_shown(tolerance)} of {_shown(centre)}"
    return Claim((_Range(estimate, centre - tolerance, centre + tolerance, rule),))


def less(a: Any, b: Any = 0.0) -> Claim:
    """Claim that one quantity is below another.

    Args:
        a, b: `MonteCarlo` estimates, or exact numbers or DataArrays.

    Returns:
        The claim that a < b in every cell.
    """
    estimate, limit, subject = _against(a, b)
    return Claim((_Range(estimate, -np.inf, limit, f"{subject}below {_shown(limit)}"),))


def greater(a: Any, b: Any = 0.0) -> Claim:
    """Claim that one quantity is above another.

    Args:
        a, b: `MonteCarlo` estimates, or exact numbers or DataArrays.

    Returns:
        The claim that a > b in every cell.
    """
    estimate, limit, subject = _against(a, b)
    return Claim((_Range(estimate, limit, np.inf, f"{subject}above {_shown(limit)}"),))


def increasing(a: MonteCarlo, along: str) -> Claim:
    """Claim that an estimate rises along a coordinate.

    Args:
        a: The estimate.
        along: The coordinate. Numbers are taken in rising order, and text labels in their given order.

    Returns:
        The claim that every step is above 0, in every cell.
    """
    return Claim((_Range(a.along(along).diff(along), 0.0, np.inf, f"each step along {along} above 0"),))


def decreasing(a: MonteCarlo, along: str) -> Claim:
    """Claim that an estimate falls along a coordinate.

    Args:
        a: The estimate.
        along: The coordinate, ordered as for `increasing`.

    Returns:
        The claim that every step is below 0, in every cell.
    """
    return Claim((_Range(a.along(along).diff(along), -np.inf, 0.0, f"each step along {along} below 0"),))


def lowest(a: MonteCarlo, **label: Any) -> Claim:
    """Claim that one entry is the lowest along its dimension.

    Args:
        a: The estimate.
        **label: The one entry, such as `procedure="loo"`.

    Returns:
        The claim that it is below each other entry, in every cell.
    """
    lead, name = _lead(a, label)
    return Claim((_Range(lead, -np.inf, 0.0, f"{name} minus each other below 0"),))


def highest(a: MonteCarlo, **label: Any) -> Claim:
    """Claim that one entry is the highest along its dimension.

    Args:
        a: The estimate.
        **label: The one entry, such as `procedure="loo"`.

    Returns:
        The claim that it is above each other entry, in every cell.
    """
    lead, name = _lead(a, label)
    return Claim((_Range(lead, 0.0, np.inf, f"{name} minus each other above 0"),))


def _judged(estimate: MonteCarlo) -> Any:
    """The flat indices of its cells, but for those that the design excludes."""
    excluded = estimate.parts.coords.get(EXCLUDED, False) & estimate.value.isnull()
    return np.flatnonzero(~cells.spread(excluded, estimate.value.sizes))


def _lead(a: MonteCarlo, label: dict[str, Any]) -> tuple[MonteCarlo, str]:
    if len(label) != 1:
        raise InputError(f'name one entry, as in procedure="loo"; got {label}')
    ((dim, name),) = label.items()
    a = a.along(dim)
    return apply(np.subtract, a.sel(**label), a.drop_sel(**label)), f"{dim}={cells.label_text(name)}"


def _against(a: Any, b: Any) -> tuple[MonteCarlo, float, str]:
    """Against a number the estimate itself is reported; against anything else, the difference."""
    if isinstance(b, MonteCarlo | xr.DataArray):
        return apply(np.subtract, a, b), 0.0, "difference "
    return as_estimate(a), float(b), ""


def _shown(limit: Any) -> str:
    return f"{float(limit):.4g}" if np.ndim(limit) == 0 else "a limit per cell"
