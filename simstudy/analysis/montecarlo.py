"""A Monte Carlo estimate that knows how each replicate moves it, so that contrasts get paired MCSEs."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, reduce, wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
import xarray as xr
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy.special import ndtri, stdtrit

from simstudy.analysis import cells, tallies
from simstudy.errors import InputError
from simstudy.names import CONTROLS, EXCLUDED

_ORDER = "put the Monte Carlo estimate before a DataArray (-estimate + array), or use MonteCarlo.exact(array)"

#: Gives an estimate with less Monte Carlo error.
Adjust = Callable[["MonteCarlo"], "MonteCarlo"]
F = TypeVar("F", bound=Callable[..., "MonteCarlo"])


def traced(function: F) -> F:
    """For a function of estimates, whose result can then be computed again from adjusted ones."""

    @wraps(function)
    def tracing(*operands: Any, **options: Any) -> "MonteCarlo":
        def again(adjust: Adjust) -> MonteCarlo:
            return tracing(*(adjust(x) if isinstance(x, MonteCarlo) else x for x in operands), **options)

        parts = function(*operands, **options).parts
        for operand in operands:
            if isinstance(operand, MonteCarlo) and CONTROLS in operand.parts.attrs:
                parts = parts.assign_attrs({CONTROLS: operand.parts.attrs[CONTROLS]})
        return MonteCarlo(parts, again)

    return cast(F, tracing)


class MonteCarlo(NDArrayOperatorsMixin):
    """An array of statistics over replicates, with arithmetic and NumPy functions that carry the MCSE along.

    `measure`, `mean`, `sd` and the like make one. It holds, for every replicate, the change in the statistic
    when that replicate is left out, scaled so that the squares sum to the jackknife variance. A function of
    estimates is applied to these left-out values too: that is its jackknife, in O(R). Estimates from the same
    data are thereby paired. Those from independent grid cells need no other rule, since their changes are
    uncorrelated.

    Args:
        parts: `value`; `_shift` and `_used` per replicate; `_size`, the fewest replicates behind an operand;
            `_missing`, the largest share that one lost; `_step`, the effect of one event on a proportion or
            of one rank on a quantile; `_bounded`, 1 for a proportion; and `_ranked`, 1 if it rests on a
            quantile. The underscores keep these names apart from users' axes. Any tallies of `summary`
            follow.
        again: Computes it anew from the estimates that it is a function of, each adjusted.

    Example:
        >>> x = xr.DataArray([2.0, 4.0, 6.0], dims="replicate")
        >>> ss.analysis.mean(x)
        4 (MCSE 1.2, 3 replicates)
        >>> ss.analysis.mean(1.1 * x) - ss.analysis.mean(x)  # paired, so most of the error cancels
        0.4 (MCSE 0.12, 3 replicates)
    """

    def __init__(self, parts: xr.Dataset, again: Callable[[Adjust], "MonteCarlo"] | None = None) -> None:
        self.parts, self.again = parts, again

    def __reduce__(self) -> tuple[Any, ...]:
        return MonteCarlo, (self.parts,)

    @classmethod
    def exact(cls, value: Any) -> Self:
        """Wrap a quantity that has no Monte Carlo error.

        Args:
            value: A number, or a DataArray without the dimension `replicate`.

        Returns:
            An estimate with an MCSE of 0.
        """
        if isinstance(value, np.ndarray):
            raise TypeError(_ORDER)
        value = value if isinstance(value, xr.DataArray) else xr.DataArray(float(value))
        if "replicate" in value.dims:
            raise InputError("this array still has replicates; reduce it first, with mean(...) for one")
        zero = value.variable.copy(data=np.zeros(value.shape))
        parts = {"value": value.variable.astype(float), "_shift": zero, "_used": zero == 0}
        parts |= {"_size": zero + np.inf, "_missing": zero, "_step": zero, "_bounded": zero, "_ranked": zero}
        return cls(xr.Dataset(parts, value.coords))

    @property
    def value(self) -> xr.DataArray:
        """The statistic in each cell."""
        return self.parts["value"]

    @cached_property
    def mcse(self) -> xr.DataArray:
        """The Monte Carlo standard error. That of a proportion is at least 1/R, also at 0 and 1."""
        shift = self._per_replicate("_shift")
        spread = np.sqrt(np.einsum("...r,...r->...", shift, shift))
        known = (self._plain("_size") > 1) & np.isfinite(self.value.values)
        return self._like(np.where(known, np.maximum(spread, self._plain("_step")), np.nan), "mcse")

    @property
    def count(self) -> xr.DataArray:
        """The replicates that every operand has: for a difference, the number of pairs. 0 if exact."""
        used = self._per_replicate("_used").sum(-1)
        return self._like(np.where(np.isfinite(self._plain("_size")), used, 0), "count")

    @property
    def dims(self) -> tuple[Hashable, ...]:
        """The dimensions of `value`."""
        return self.value.dims

    def margin(self, level: float = 0.95) -> xr.DataArray:
        """The margin of Monte Carlo error.

        Args:
            level: That of the interval.

        Returns:
            Half the width of a t interval, widened near a proportion of 0 or 1 to about Wilson's bound.
        """
        tail = (1 - level) / 2
        t = stdtrit(np.clip(self._plain("_size") - 1, 1, 1e9), tail)
        return self._like(np.hypot(t * self.mcse.values, ndtri(tail) ** 2 * self._plain("_step")), "margin")

    def bounds(self, level: float = 0.95) -> tuple[xr.DataArray, xr.DataArray]:
        """An interval that keeps its level when the replicates are skewed, as squared errors are.

        Args:
            level: That of the interval.

        Returns:
            The lower and the upper bound. They lie a `margin` away, or further on the side of the longer
            tail, after Hall (1992). A proportion's and a quantile's lie a `margin` away, and a proportion's
            end at 0 and 1.
        """
        margin, mcse, shift = self.margin(level).values, self.mcse.values, self._per_replicate("_shift")
        with np.errstate(all="ignore"):
            skew = -np.sum((shift / mcse[..., None]) ** 3, axis=-1)
            # A sample understates its skewness; this is Bobée and Robitaille's correction for gamma laws.
            n = self._plain("_size")
            size, t = np.abs(skew) * (1 + 8.5 / n) * np.sqrt(1 - 1 / n) / (1 - 2 / n), margin / mcse
            # Hall's factor is 3 (1 - cbrt(1 - x)) / x, which leaps at x = 1 and then falls. This one starts
            # with the same slope and never falls. Its last term and its cap are calibrated on skewed means.
            x = size * (t + size / 6)
            reach = np.fmax(margin, mcse * (t + size / 6) * np.minimum(1 + x / 3 + x**2, 2.5))
        skew = np.where((self._plain("_step") > 0) | (size < 1e-9), 0, skew)
        below, above = np.where(skew < 0, reach, margin), np.where(skew > 0, reach, margin)
        ends = np.array([self.value.values - below, self.value.values + above])
        lower, upper = np.where(self._plain("_bounded") == 1, ends.clip(0, 1), ends)
        return self._like(lower, "lower"), self._like(upper, "upper")

    def summary(self) -> xr.Dataset:
        """The numbers without the replicates.

        Returns:
            A Dataset of `value`, `mcse` and `count`, and of the tallies that `summarize` lists, where there
            are any. A function of several estimates has the largest of their tallies.
        """
        numbers = {"value": self.value, "mcse": self.mcse.variable, "count": self.count.variable}
        counts = {
            name: self._like(np.nan_to_num(self._plain(name)).astype(int), name)
            for name in tallies.held(self.parts)
        }
        counted = {name: each.variable for name, each in counts.items() if each.any()}
        return xr.Dataset(
            numbers | counted, attrs={x: y for x, y in self.parts.attrs.items() if x == CONTROLS}
        )

    @traced
    def sel(self, **labels: Any) -> Self:
        """Choose cells by label, as `pick` does.

        Args:
            **labels: For each coordinate, one label or a list.

        Returns:
            Those cells. A label that the run lacks gives a missing value.
        """
        return type(self)(cells.pick(self.parts, **labels))

    @traced
    def isel(self, **positions: Any) -> Self:
        """Choose cells by position.

        Args:
            **positions: For each dimension, an index, a slice or a list of indices.

        Returns:
            Those cells.
        """
        return type(self)(self.parts.isel(positions))

    @traced
    def drop_sel(self, **labels: Any) -> Self:
        """Leave out cells by label.

        Args:
            **labels: For each dimension, one label or a list. Those that the run lacks are ignored.

        Returns:
            The other cells.
        """
        return type(self)(self.parts.drop_sel(labels, errors="ignore"))

    @traced
    def dropna(self, dim: str) -> Self:
        """Leave out the labels that have no value in any cell.

        Args:
            dim: The dimension of those labels.

        Returns:
            The other cells.
        """
        return type(self)(self.parts.dropna(dim, how="all", subset=["value"]))

    @traced
    def along(self, name: str) -> Self:
        """Make a coordinate the dimension, as the function `along` does.

        Args:
            name: A coordinate such as "k" or "complexity".

        Returns:
            The entries that have a value of it, in rising order if that is numeric.
        """
        return type(self)(cells.along(self.parts, name))

    @traced
    def sortby(self, name: str) -> Self:
        """Order the cells.

        Args:
            name: The coordinate to order by.

        Returns:
            The cells in rising order of it. Those without it come last.
        """
        return type(self)(self.parts.sortby(cells.coordinate(self.parts, name)))

    @traced
    def assign_coords(self, **coords: Any) -> Self:
        """Add or replace coordinates.

        Args:
            **coords: As for xarray's `assign_coords`.

        Returns:
            The same estimate with those coordinates.
        """
        return type(self)(self.parts.assign_coords(coords))

    def diff(self, dim: str) -> "MonteCarlo":
        """The steps between neighbouring cells.

        Args:
            dim: The dimension to step along.

        Returns:
            Each entry minus the one before it, under the later one's label.
        """
        later, earlier = self.isel(**{dim: slice(1, None)}), self.isel(**{dim: slice(None, -1)})
        labels = [name for name, held in self.parts.coords.items() if dim in held.dims and name != EXCLUDED]
        return apply(np.subtract, later, edited(earlier, lambda parts: parts.drop_vars(labels)))

    @traced
    def sum(self, dim: str) -> "MonteCarlo":
        """Add up cells.

        Args:
            dim: The dimension to add over.

        Returns:
            The total, which is missing if any of its terms is.
        """
        parts = self.parts
        if EXCLUDED in parts.coords:
            parts = parts.where(
                ~parts[EXCLUDED], MonteCarlo.exact(0).parts.assign(dict.fromkeys(tallies.held(parts), 0))
            )
        rules: dict[Any, Any] = {"value": np.sum, "_shift": np.sum, "_used": np.all, "_size": np.min}
        totals = {
            x: y.variable.reduce(rules.get(x, np.max), dim) if dim in y.dims else y.variable
            for x, y in parts.items()
        }
        coords = {name: held.variable for name, held in parts.coords.items() if dim not in held.dims}
        if EXCLUDED in parts.coords and dim in parts[EXCLUDED].dims:
            coords[EXCLUDED] = parts[EXCLUDED].variable.all(dim)
        if EXCLUDED in coords:
            value: Any = totals["value"]
            totals["value"] = value.where(~coords[EXCLUDED])
        return MonteCarlo(xr.Dataset(totals | {"_bounded": 0 * totals["_bounded"]}, coords))

    @traced
    def mean(self, dim: str) -> "MonteCarlo":
        """Average cells, with equal weights.

        Args:
            dim: The dimension to average over.

        Returns:
            The average, which is missing if any of its terms is.
        """
        count = MonteCarlo.exact(xr.ones_like(self.value)).sum(dim)
        average = apply(np.divide, self.sum(dim), count)
        return MonteCarlo(average.parts.assign(_bounded=self.parts["_bounded"].variable.min(dim)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc.nout != 1 or all(kinds[-1] == "?" for kinds in ufunc.types[:3]):
            raise TypeError("compare Monte Carlo estimates with equal, less or greater, or use .value")
        # NumPy turns a scalar on the left into an array without dimensions.
        return apply(ufunc, *(x.item() if isinstance(x, np.ndarray) and not x.ndim else x for x in operands))

    def __array__(self, *args: Any, **options: Any) -> Any:
        raise TypeError(_ORDER)

    def __repr__(self) -> str:
        summary = self.summary().reset_coords(drop=True)
        if self.dims:
            return repr(summary.to_dataframe(self.dims))
        facts = [
            f"MCSE {self.mcse.item():.2g}",
            f"{self.count.item()} replicates",
            *tallies.of_cells(summary),
        ]
        return f"{self.value.item():.6g} ({', '.join(facts)})"

    def _repr_html_(self) -> str | None:
        summary = self.summary().reset_coords(drop=True)
        return summary.to_dataframe(self.dims).to_html(max_rows=60) if self.dims else None

    def _plain(self, name: str) -> Any:
        return self.parts.variables[name].transpose(*self.dims).values

    def _per_replicate(self, name: str) -> Any:
        return (
            self.parts.variables[name]
            .transpose(*self.dims, ...)
            .values.reshape(*self.value.shape, self._width)
        )

    @property
    def _width(self) -> int:
        return self.parts.sizes.get("replicate", 1)

    def _like(self, data: Any, name: str) -> xr.DataArray:
        return self.value.copy(deep=False, data=data).rename(name)


def as_estimate(value: Any) -> MonteCarlo:
    return value if isinstance(value, MonteCarlo) else MonteCarlo.exact(value)


@traced
def apply(function: Callable[..., Any], *operands: Any) -> MonteCarlo:
    """An elementwise function of estimates, numbers and DataArrays, with its jackknife."""
    parts = aligned([as_estimate(operand).parts for operand in operands])
    held: list[Any] = [part.variables for part in parts]
    values = [each["value"] for each in held]
    with np.errstate(all="ignore"):
        value = function(*values)
        shift = function(
            *(e["value"] + e["_shift"] if "replicate" in e["_shift"].dims else e["value"] for e in held)
        )
        shift = shift - value
        step = xr.zeros_like(value, dtype=float)
        for index, each in enumerate(held):
            for change in (each["_step"], -each["_step"]) if each["_step"].values.any() else ():
                moved = function(*values[:index], values[index] + change, *values[index + 1 :])
                step = np.fmax(step, abs(moved - value))
    combined = {
        "value": value,
        "_shift": shift,
        "_used": reduce(np.logical_and, (each["_used"].astype(bool, copy=False) for each in held)),
        "_size": reduce(np.minimum, (each["_size"] for each in held)),
        "_missing": reduce(np.maximum, (each["_missing"] for each in held)),
        "_step": step,
        "_bounded": xr.zeros_like(step),
        "_ranked": reduce(np.maximum, (each["_ranked"] for each in held)),
    }
    for name in {name: None for part in parts for name in tallies.held(part)}:
        combined[name] = reduce(np.fmax, (each[name] for each in held if name in each), xr.zeros_like(step))
    replicates = next(
        ({"replicate": part["replicate"].variable} for part in parts if "replicate" in part.dims), {}
    )
    coords = {name: each.variable for name, each in cells.shared_coords(parts).items()}
    if excluded := [each[EXCLUDED] for each in held if EXCLUDED in each]:
        coords[EXCLUDED] = reduce(np.logical_or, excluded)
    return MonteCarlo(xr.Dataset(combined, coords | replicates))


@traced
def edited(estimate: MonteCarlo, edit: Callable[[xr.Dataset], xr.Dataset]) -> MonteCarlo:
    return MonteCarlo(edit(estimate.parts))


@traced
def placed(estimate: Any, zero: Any) -> MonteCarlo:
    """The estimate in the cells of `zero`, with its error too. A proportion stays one."""
    total = apply(np.add, zero, estimate).parts
    bounded = total["_bounded"] + as_estimate(estimate).parts["_bounded"].reset_coords(drop=True)
    return MonteCarlo(total.assign(_bounded=bounded.variable))


def concat(estimates: Mapping[Any, Any], dim: str) -> MonteCarlo:
    """Put estimates side by side along a new dimension.

    Args:
        estimates: `MonteCarlo` estimates, or exact numbers or DataArrays, by their labels.
        dim: The name of the new dimension.

    Returns:
        One estimate over the cells that all of them have. Its entries stay paired.

    Example:
        >>> x = xr.DataArray([1.0, 2.0, 6.0], dims="replicate")
        >>> both = concat({"mean": ss.analysis.mean(x), "median": ss.analysis.median(x)}, "centre")
        >>> both.value.values.tolist()
        [3.0, 2.0]
    """
    return _side_by_side(dim, list(estimates), *estimates.values())


@traced
def _side_by_side(dim: str, labels: list[Any], *estimates: Any) -> MonteCarlo:
    zero = apply(lambda *values: sum(xr.zeros_like(value) for value in values), *estimates)
    zero, coords = MonteCarlo(zero.parts.drop_vars(tallies.held(zero.parts))), zero.parts.coords
    entries = [placed(each, zero).parts for each in estimates]
    entries = [entry.reset_coords(drop=True).assign_coords(coords) for entry in entries]
    joined = xr.concat(entries, dim, data_vars="all", coords="minimal", compat="override", join="exact")
    return MonteCarlo(joined.assign_coords({dim: labels}))


def aligned(parts: list[xr.Dataset]) -> tuple[xr.Dataset, ...]:
    """Cells that all operands share, over the replicates that any of them has."""
    indexes = [part.get_index("replicate") for part in parts if "replicate" in part.dims]
    if not all(index.equals(indexes[0]) for index in indexes):
        union = reduce(lambda a, b: a.union(b), indexes)
        fills = {"_shift": 0.0, "_used": False}
        parts = [p.reindex(replicate=union, fill_value=fills) if "replicate" in p.dims else p for p in parts]
    return xr.align(*parts, join="inner", copy=False, exclude=["replicate"])
