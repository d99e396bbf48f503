"""Statistics over `replicate`, each with its leave-one-out changes in closed form.

A replicate with a missing value drops out and counts as a failure. One excluded by `where` does not count.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtri

from simstudy import checks
from simstudy.analysis.cells import shared_coords, spread
from simstudy.analysis.montecarlo import Adjust, MonteCarlo, apply, traced
from simstudy.analysis.tallies import CARRIERS, UNPLANNED, VOID, WILD
from simstudy.errors import InputError

Where = xr.DataArray | None


def mean(x: xr.DataArray, where: Where = None) -> MonteCarlo:
    """The mean over the replicates. Of booleans, or of values that are all 0, 1 or -1, it is a proportion.

    Args:
        x: Values with the dimension `replicate`. A missing one drops out, and a claim counts it as lost.
        where: True for the replicates to use; by default all. A claim does not count the others as lost.

    Returns:
        The mean in each cell, with its MCSE.

    Example:
        >>> x = xr.DataArray([2.0, 4.0, 6.0, np.nan], dims="replicate")
        >>> mean(x)
        4 (MCSE 1.2, 3 replicates, 1 lost replicate)
        >>> mean(x, where=x > 3)
        5 (MCSE 1, 2 replicates)
    """
    return _statistic(_mean, [x], where)


def median(x: xr.DataArray, where: Where = None) -> MonteCarlo:
    """The median over the replicates.

    Args:
        x: Values with the dimension `replicate`.
        where: The replicates to use, as for `mean`.

    Returns:
        The median in each cell. The jackknife fails for it, so its MCSE comes from the spacing of the order
        statistics.
    """
    return quantile(x, 0.5, where)


def quantile(x: xr.DataArray, probability: float, where: Where = None) -> MonteCarlo:
    """A quantile over the replicates, interpolated as by `numpy.quantile`.

    Args:
        x: Values with the dimension `replicate`.
        probability: The share of the values that lie below it, between 0 and 1.
        where: The replicates to use, as for `mean`.

    Returns:
        The quantile in each cell, with an MCSE as for `median`. That needs some replicates beyond it, and is
        missing with fewer than 2.

    Example:
        >>> quantile(xr.DataArray(np.arange(101.0), dims="replicate"), 0.9).value.item()
        90.0
    """
    return _statistic(
        partial(_quantile, checks.number("probability", probability, above=0, below=1)), [x], where
    )


def order_statistics(x: Any, used: Any) -> Callable[[Any], Any]:
    """What gives any quantile along the last axis, from one sort."""
    ordered, last = np.where(used, x, np.nan), np.maximum(used.sum(-1, keepdims=True) - 1, 0)
    ordered.sort(-1)

    def at(share: Any) -> Any:
        position = np.nan_to_num(share * last)
        low, high = (np.take_along_axis(ordered, f(position).astype(int), -1) for f in (np.floor, np.ceil))
        return np.where(low == high, low, low + (position % 1) * (high - low))

    return at


def covariance(a: xr.DataArray, b: xr.DataArray, where: Where = None) -> MonteCarlo:
    """The sample covariance over the R replicates that have both values, with the divisor R - 1.

    Args:
        a, b: Values with the dimension `replicate`.
        where: The replicates to use, as for `mean`.

    Returns:
        The covariance in each cell, with its MCSE.
    """
    return MonteCarlo(
        _statistic(_covariance, [a, b], where).parts, partial(_adjusted_covariance, a, b, where)
    )


def variance(x: xr.DataArray, where: Where = None) -> MonteCarlo:
    """The sample variance over the R replicates, with the divisor R - 1.

    Args:
        x: Values with the dimension `replicate`.
        where: The replicates to use, as for `mean`.

    Returns:
        The variance in each cell, with its MCSE.
    """
    return MonteCarlo(_statistic(_covariance, [x], where).parts, partial(_adjusted_covariance, x, x, where))


def sd(x: xr.DataArray, where: Where = None) -> MonteCarlo:
    """The standard deviation over the replicates: the root of `variance`.

    Args:
        x: Values with the dimension `replicate`.
        where: The replicates to use, as for `mean`.

    Returns:
        The standard deviation in each cell, with its MCSE.
    """
    return root(variance(x, where))


def rmse(a: xr.DataArray, b: xr.DataArray | float | MonteCarlo, where: Where = None) -> MonteCarlo:
    """The root of the mean of (a - b)^2, over the replicates that have both.

    Args:
        a: Values with the dimension `replicate`.
        b: Their target: a number, a DataArray, or an estimate such as `expected_error`.
        where: The replicates to use, as for `mean`.

    Returns:
        The root mean squared error in each cell. Its MCSE counts the error of an estimated target.
    """
    return root(mean_at(lambda target: (a - target) ** 2, b, where))


def correlation(a: xr.DataArray, b: xr.DataArray, where: Where = None) -> MonteCarlo:
    """Pearson's correlation over the replicates that have both values.

    Args:
        a, b: Values with the dimension `replicate`.
        where: The replicates to use, as for `mean`.

    Returns:
        The correlation in each cell, with its MCSE. It is missing where either is constant.
    """
    return MonteCarlo(
        _statistic(_correlation, [a, b], where).parts, partial(_adjusted_correlation, a, b, where)
    )


def exceeds(a: Any, b: Any) -> xr.DataArray:
    """Whether a > b, keeping missing values. Plain `a > b` would count a failed replicate as "no".

    Args:
        a, b: Two DataArrays, or one and a number.

    Returns:
        1 where a > b, missing where either is missing, and else 0. Its `mean` is the probability.

    Example:
        >>> exceeds(xr.DataArray([1.0, 3.0, np.nan], dims="replicate"), 2).values.tolist()
        [0.0, 1.0, nan]
    """
    above: xr.DataArray = a > b
    return above.where(~(np.isnan(a) | np.isnan(b)))


def root(square: MonteCarlo) -> MonteCarlo:
    return apply(lambda value: np.sqrt(np.maximum(value, 0)), square)


def mean_at(score: Callable[[Any], xr.DataArray], target: Any, where: Where = None) -> MonteCarlo:
    """The mean of `score(target)`, counting the error of an estimated target by the delta method.

    The slope is a central difference over two MCSEs: exact for a quadratic, a density estimate for coverage.
    """
    if not isinstance(target, MonteCarlo):
        return mean(score(target), where)
    held = mean(score(target.value), where)
    reach = 2 * target.mcse
    if not (reach > 0).any():
        return held
    high, low = (mean(score(target.value + sign * reach), where).value for sign in (1, -1))
    slope = ((high - low) / (2 * reach.where(reach > 0))).where(reach != 0, 0.0)
    total = apply(
        lambda base, gain, moved, fixed: base + gain * (moved - fixed), held, slope, target, target.value
    )
    return _counted_as(total, held)


@traced
def _counted_as(total: MonteCarlo, held: MonteCarlo) -> MonteCarlo:
    own = {name: held.parts[name].variable for name in ("_used", "_bounded")}
    return MonteCarlo(total.parts.assign(own | {"value": total.value.fillna(held.value.variable).variable}))


def _adjusted_covariance(a: xr.DataArray, b: xr.DataArray, where: Where, adjust: Adjust) -> MonteCarlo:
    """Around the adjusted means, since the square of a plain mean's error would outweigh all that is left."""
    a, b = a.where(b.notnull()), b.where(a.notnull())
    first, second = adjust(mean(a, where)), adjust(mean(b, where))
    products = adjust(mean((a - first.value) * (b - second.value), where))
    # The covariance of the two means is Bessel's correction.
    bessel = (first.parts["_shift"] * second.parts["_shift"]).sum("replicate", skipna=False)
    return apply(np.add, products, bessel)


def _adjusted_correlation(a: xr.DataArray, b: xr.DataArray, where: Where, adjust: Adjust) -> MonteCarlo:
    a, b = a.where(b.notnull()), b.where(a.notnull())
    ratio: MonteCarlo = adjust(covariance(a, b, where) / (sd(a, where) * sd(b, where)))
    return ratio


def _statistic(kernel: Callable[..., tuple[Any, Any, Any]], arrays: list[Any], where: Where) -> MonteCarlo:
    """Run a kernel on plain arrays whose last axis is the replicate."""
    if not all(isinstance(each, xr.DataArray) for each in arrays) or not any(
        "replicate" in a.dims for a in arrays
    ):
        raise InputError(
            "a statistic needs DataArrays with the dimension 'replicate', such as results.estimate"
        )
    if any(each.dtype.kind not in "biuf" for each in arrays):
        raise InputError("a statistic needs real numbers or booleans")
    given = xr.align(*arrays, *([] if where is None else [where]), join="inner", copy=False)
    sizes = {dim: size for each in given for dim, size in each.sizes.items()}
    sizes["replicate"] = sizes.pop("replicate")
    if taken := {"value", "mcse", "count"} & {*sizes, *(name for each in given for name in each.coords)}:
        name = min(taken)
        raise InputError(
            f"summaries use the name {name!r}; rename that coordinate with results.rename({name}=...)"
        )
    *dims, _ = sizes
    data = [spread(each, sizes) for each in given]
    eligible = np.broadcast_to(True, data[0].shape) if where is None else data.pop() == 1
    unplanned = next((each.coords[UNPLANNED] for each in given if UNPLANNED in each.coords), None)
    if unplanned is not None:
        eligible = eligible & (spread(unplanned, sizes) != 1)
    data = [np.asarray(each, dtype=float, order="C") for each in data]
    used = eligible.copy()
    for each in data:
        used &= ~np.isnan(each)
    size = used.sum(-1, keepdims=True)
    with np.errstate(all="ignore"):
        value, shift, step = kernel(used, size, *data)
        shift *= np.sqrt((size - 1) / size)
        missing = 1 - size / (
            sizes["replicate"] if where is None and unplanned is None else eligible.sum(-1, keepdims=True)
        )
    shift[~used] = 0.0
    whole = {
        "value": value,
        "_size": size.astype(float),
        "_missing": missing,
        "_step": step + np.zeros(size.shape),
        "_bounded": np.zeros(size.shape),
        "_ranked": np.full(size.shape, float(getattr(kernel, "func", None) is _quantile)),
    }
    if kernel is _mean and step.any():
        whole["_bounded"] += (step > 0) & ~((data[0] < 0) & used).any(-1, keepdims=True)
    whole |= _tallies(given, sizes, data, used, eligible)
    parts = {name: (dims, each[..., 0]) for name, each in whole.items()}
    parts |= {"_shift": (list(sizes), shift), "_used": (list(sizes), used)}
    coords = {name: each.variable for name, each in shared_coords(given).items()}
    labelled = next(each for each in given if "replicate" in each.dims)
    return MonteCarlo(xr.Dataset(parts, coords | {"replicate": labelled["replicate"].variable}))


def _tallies(given: Any, sizes: dict[Any, int], data: list[Any], used: Any, eligible: Any) -> dict[str, Any]:
    """Those that are above 0 in some cell. A cell without any value has lost nothing, unless it is void."""

    def carried(key: str) -> Any:
        values = [np.nan_to_num(spread(each.coords[key], sizes)) for each in given if key in each.coords]
        return reduce(np.maximum, values, 0)

    counts = {name: _total(events, used) for key, name in CARRIERS.items() if np.any(events := carried(key))}
    if not used.all():
        expected = eligible & (used.any(-1, keepdims=True) | (carried(VOID) > 0))
        counts["lost_replicates"] = (expected & ~used).sum(-1, keepdims=True)
    if np.any(wild := carried(WILD)):
        counts["wild_values"] = np.sum((wild > 0) & eligible & used.any(-1, keepdims=True), -1, keepdims=True)
    infinite = reduce(np.logical_or, map(np.isinf, data), carried("_infinite_values") > 0)
    counts["infinite_values"] = (infinite & used).sum(-1, keepdims=True)
    return {name: each.astype(int) for name, each in counts.items() if each.any()}


def _total(x: Any, used: Any) -> Any:
    return (x if used.all() else np.where(used, x, 0.0)).sum(-1, keepdims=True)


def _mean(used: Any, size: Any, x: Any) -> tuple[Any, Any, Any]:
    value = _total(x, used) / size
    shift = value - x
    shift /= size - 1
    events = ((x == 0) | (x == 1) | (x == -1) | ~used).all(-1, keepdims=True)
    return value, shift, np.where(events & (size > 0), 1 / size, 0.0)


def _centred(x: Any, used: Any, size: Any) -> Any:
    # Starting from one of the values leaves a constant with deviations of exactly 0.
    deviations = x - np.take_along_axis(x, used.argmax(-1, keepdims=True), -1)
    deviations -= _total(deviations, used) / size
    return deviations


def _covariance(used: Any, size: Any, a: Any, b: Any = None) -> tuple[Any, Any, Any]:
    products = _centred(a, used, size)
    products *= products if b is None else _centred(b, used, size)
    value = np.where(size > 1, _total(products, used) / (size - 1), np.nan)
    products *= -size / (size - 1)
    products += value
    products /= np.where(size > 2, size - 2, np.nan)
    return value, products, 0.0


def _correlation(used: Any, size: Any, a: Any, b: Any) -> tuple[Any, Any, Any]:
    value, left_out, _ = _covariance(used, size, a, b)
    left_out += value
    for x in (a, b):
        square, shift, _ = _covariance(used, size, x)
        value = value / np.sqrt(square)
        shift += square
        left_out /= np.sqrt(shift, out=shift)
    left_out -= value
    return value, left_out, 0.0


def _quantile(share: float, used: Any, size: Any, x: Any) -> tuple[Any, Any, Any]:
    at, tail = order_statistics(x, used), min(share, 1 - share)
    reach = np.minimum(ndtri(0.975) * np.sqrt(share * (1 - share) / size), tail)
    value, sparsity = at(share), (at(share + reach) - at(share - reach)) / (2 * reach)
    sparsity = np.where((size * tail >= 2) | (share == 0.5), sparsity, np.nan)
    # Two similar methods may have no replicate on opposite sides of their quantiles. Their changes then
    # cancel though the quantiles differ, so the gap between neighbouring values is the least MCSE.
    return value, np.where(x > value, -share, 1 - share) * (sparsity / (size - 1)), sparsity / size
