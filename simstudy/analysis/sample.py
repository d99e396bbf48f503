"""The columns that performance measures read: estimates, intervals and the target."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri, stdtrit

from simstudy import checks
from simstudy.analysis import cells, tallies, wild
from simstudy.analysis.cells import Absent
from simstudy.analysis.controls import Controls, centred, without
from simstudy.analysis.moments import exceeds, mean
from simstudy.analysis.montecarlo import MonteCarlo, apply
from simstudy.errors import InputError, SettingError
from simstudy.names import OUTPUTS, TERM

#: The true errors that a study stores, in the order in which they serve as the default target.
TruthName = Literal["Err_T", "Err", "Err_in"]
Target = TruthName | str | float | pd.Series | xr.DataArray | MonteCarlo | None


def expected_error(results: xr.Dataset) -> MonteCarlo:
    """Err as a Monte Carlo estimate. Unlike `results.Err`, it carries its error into whatever uses it.

    Args:
        results: Those of a study, with `Err` or `Err_T`.

    Returns:
        Err of each model. Its MCSE is 0 where it is exact, and else that of the mean of Err_T.
    """
    results = tallies.carrying(results.drop_vars("status", errors="ignore"))
    if "Err" not in results:
        return mean(cells.variable(results, "Err_T"))
    stored = results["Err"]
    exact = results["Err_mcse"] == 0 if "Err_mcse" in results else stored.notnull()
    if exact.all() or ("Err_T" not in results and "Err_mcse" not in results):
        return MonteCarlo.exact(stored)
    if "Err_T" in results:
        estimated = mean(results["Err_T"])
    else:
        # Without the replicates behind it, Err's error can only be treated as independent of all else.
        count = results.sizes["replicate"]
        noise = np.random.default_rng(0).standard_normal((*stored.shape, count))
        unit = mean(xr.DataArray(noise, dims=(*stored.dims, "replicate")))
        estimated = apply(lambda u, centre, gain: stored.variable + (u - centre) * gain, unit, unit.value,
                          results["Err_mcse"] / unit.mcse)  # fmt: skip
    known = MonteCarlo.exact(stored).parts.assign(dict.fromkeys(tallies.held(estimated.parts), 0))
    parts = estimated.parts.where(~exact, known)
    return MonteCarlo(parts.assign_coords(estimated.parts.coords))


def _is_stored_err(target: xr.DataArray, results: xr.Dataset) -> bool:
    return "Err" in results and target.identical(results["Err"])


def _by_term(target: "pd.Series[Any]", results: xr.Dataset) -> xr.DataArray:
    """Missing for the terms that it does not name."""
    terms = cells.coordinate(results, TERM).reset_coords(drop=True)
    labels = terms.values.ravel().tolist()
    if set(labels) - set(target.index):  # else its further names are those of terms that were not picked
        for name in target.index:
            checks.choice("target", name, labels)
    return terms.copy(data=target.reindex(labels).to_numpy(float).reshape(terms.shape)).rename("as given")


def default_target(results: xr.Dataset) -> str | None:
    return next((name for name in (*get_args(TruthName), "truth") if name in results), None)


def outputs(results: xr.Dataset) -> list[str]:
    """The names of the per-replicate outputs of the methods that these results hold."""
    held = [name for name in OUTPUTS if name in results.data_vars] if isinstance(results, xr.Dataset) else []
    if not held or "replicate" not in results.dims or not results.sizes["replicate"]:
        raise InputError("performance measures need a Dataset with 'estimate' (or bounds) along 'replicate'")
    for name in held[1:]:
        own, first = set(results[name].dims), set(results[held[0]].dims)
        if own - first and first - own:
            raise InputError(
                f"{held[0]} lies along {min(map(str, first - own))!r} and {name} along "
                f"{min(map(str, own - first))!r}, so their entries cannot be paired: give them one dimension"
            )
    return held


def _in_place_of_estimate(results: xr.Dataset, values: xr.DataArray) -> xr.Dataset:
    """Whatever belongs to the estimate that it replaces is left out, and so is the default target."""
    status = results.get(
        "status" if "procedure" in values.dims or "truth_status" not in results else "truth_status"
    )
    kept = results.drop_vars([*OUTPUTS, "df", "status", "ranks_only"], errors="ignore")
    kept = kept.drop_dims({"procedure"} & kept.sizes.keys() - set(values.dims))
    return kept.assign({"estimate": values} | ({} if status is None else {"status": status}))


def completed(results: xr.Dataset) -> xr.DataArray:
    """Whether every method that applies to a cell and model completed the replicate."""
    done = results["status"] == cells.OK if "status" in results else results[outputs(results)[0]].notnull()
    applies = (results["status"] != cells.NOT_APPLICABLE) if "status" in results else done
    settled = done | ~applies.any("replicate")
    return settled.all("procedure") if "procedure" in settled.dims else settled


@dataclass
class Sample:
    """Results as one request for performance measures sees them."""

    results: xr.Dataset
    target: Target = None
    level: float | None = None
    reference: str | None = None
    complete: bool = False
    null: float = 0.0
    variable: str | None = None
    drop_wild: bool | float = False
    controls: Controls = False
    #: The controls less their means, which the parts of a sample share.
    luck: xr.DataArray | None = None

    def __post_init__(self) -> None:
        if self.luck is None and self.controls is not False:
            self.luck = centred(self.results, self.controls)
        if self.variable is not None and not self.results.attrs.get("variable"):
            replaces = self.variable != "estimate" and (
                "estimate" in self.results or cells.is_study(self.results)
            )
            values = cells.variable(self.results, self.variable)
            self.results = (
                _in_place_of_estimate(self.results, values)
                if replaces
                else self.results.assign(estimate=values)
            )
            self.results = self.results.assign_attrs(variable=self.variable, untargeted=replaces)
        outputs(self.results)
        stored = self.results.attrs.get("level")
        asked = (stored or 0.95) if self.level is None else self.level
        self.level = self.nominal = checks.level(asked)
        known = cells.is_study(self.results) or self.results.attrs.get("level_was_passed")
        if known and "lower" in self.results and stored not in (None, asked):
            raise SettingError("level", asked, f"the study's intervals were computed at level {stored}")
        if self.target is None:
            self.target = None if self.results.attrs.get("untargeted") else default_target(self.results)
        elif isinstance(self.target, pd.Series):
            self.target = _by_term(self.target, self.results)
        elif isinstance(self.target, xr.DataArray) and _is_stored_err(self.target, self.results):
            self.target = "Err"
        if self.reference is not None:
            labels = cells.coordinate(self.results, "procedure").values.ravel().tolist()
            checks.choice("reference", self.reference, labels)
        if self.target is not None:
            self._check(self.target)
        self.results = tallies.carrying(self.results, of_splits=self.truth_is("split_error"))
        #: Beyond so many interquartile ranges a value is wild.
        self.limit = (
            wild.LIMIT
            if isinstance(self.drop_wild, bool)
            else checks.number("drop_wild", self.drop_wild, above=0)
        )
        if tallies.WILD not in self.results.coords and (self.drop_wild or not cells.is_study(self.results)):
            self.results = self.results.assign_coords(
                {tallies.WILD: wild.wild(self.results, self.limit).variable}
            )
        self._columns: dict[str, xr.DataArray] = {}

    def __getitem__(self, name: str) -> xr.DataArray:
        if name not in self._columns:
            column = cells.variable(self.results, name).astype(float, copy=False)
            self._columns[name] = column if self._kept is None else column.where(self._kept)
        return self._columns[name]

    @cached_property
    def truth(self) -> Any:
        """The target: a number, a DataArray, or a `MonteCarlo` estimate."""
        if self.target is None:
            raise Absent("this measure needs a target: a number, a DataArray or the name of a variable")
        return self.named(self.target) if isinstance(self.target, str) else self.target

    @cached_property
    def on_scale(self) -> xr.DataArray:
        """The estimates that are on the target's scale: not the scores that only rank models."""
        ranking = self.results.coords.get("ranks_only")
        if ranking is None or not self.truth_is(*get_args(TruthName)):
            return self["estimate"]
        return self["estimate"].where(ranking != 1)

    def adjusted(self, estimate: MonteCarlo) -> MonteCarlo:
        return estimate if self.luck is None else without(self.luck, estimate)

    def truth_is(self, *names: str) -> bool:
        return isinstance(self.target, str) and self.target in names

    def named(self, name: str) -> xr.DataArray | MonteCarlo:
        return expected_error(self.results) if name == "Err" else self._stored(name)

    @cached_property
    def bounds(self) -> tuple[xr.DataArray, xr.DataArray]:
        """The stored intervals; for a method that gives only a standard error, normal or Student's."""
        lower, upper = self._bounds()
        return tallies.marking_infinite(lower, upper), upper

    def _bounds(self) -> tuple[xr.DataArray, xr.DataArray]:
        if "lower" not in self.results or "upper" not in self.results:
            return self._bounds_from_se()
        lower, upper = self["lower"], self["upper"]
        bare = (lower.isnull() & upper.isnull()).all("replicate")
        if "se" in self.results and "estimate" in self.results and bare.any():
            low, high = self._bounds_from_se()
            return lower.where(~bare, low), upper.where(~bare, high)
        return lower, upper

    def too_high(self, value: Any) -> xr.DataArray:
        lower, upper = self.bounds
        return exceeds(lower, value).where(upper.notnull())

    def too_low(self, value: Any) -> xr.DataArray:
        lower, upper = self.bounds
        return exceeds(value, upper).where(lower.notnull())

    def misses(self, value: Any) -> xr.DataArray:
        lower, upper = self.bounds
        missed: xr.DataArray = (lower > value) | (upper < value)
        return missed.where(lower.notnull() & upper.notnull() & ~np.isnan(value))

    def rejects(self) -> xr.DataArray:
        """Whether the null value is rejected: by the p-value where there is one, else by the interval."""
        if "p_value" not in self.results or self.null != 0:
            return self.misses(self.null)
        # 1 - 0.9 falls just short of 0.1, which a permutation p-value can equal.
        by_test = 1 - exceeds(self["p_value"], round(1 - self.nominal, 12))
        try:
            return by_test.where(by_test.notnull().any("replicate"), self.misses(0.0))
        except Absent:
            return by_test

    @cached_property
    def _kept(self) -> xr.DataArray | None:
        kept = self.results["status"] == cells.OK if "status" in self.results else None
        if self.complete:
            kept = completed(self.results) if kept is None else kept & completed(self.results)
        if self.drop_wild:
            marks = self.results[tallies.WILD].reset_coords(drop=True)
            tame = ~(marks.any("procedure") if self.complete and "procedure" in marks.dims else marks)
            kept = tame if kept is None else kept & tame
        return None if kept is None or kept.all() else kept

    def _bounds_from_se(self) -> tuple[xr.DataArray, xr.DataArray]:
        tail, multiple = (1 + self.nominal) / 2, ndtri((1 + self.nominal) / 2)
        if "df" in self.results.data_vars and not cells.is_study(self.results):  # where it is the model's
            df = self["df"]
            multiple = xr.apply_ufunc(stdtrit, df, tail).where(df.notnull().any("replicate"), multiple)
        reach = multiple * self["se"]
        return self["estimate"] - reach, self["estimate"] + reach

    def _stored(self, name: str) -> xr.DataArray:
        """A variable, or a setting of the cells."""
        if name in self.results.coords and self.results[name].dtype.kind in "iuf":
            return self.results[name].astype(float).drop_vars(tallies.COORDINATES, errors="ignore")
        return cells.variable(self.results, name)

    def _check(self, target: Any) -> None:
        if isinstance(target, str):
            self._stored("Err_T" if target == "Err" and "Err" not in self.results else target)
        elif not isinstance(target, Real | xr.DataArray | MonteCarlo):
            raise SettingError(
                "target", target, "must be the name of a variable, a number, a Series or a DataArray"
            )
