"""Performance measures of a study, and paired differences between its methods."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from simstudy import checks
from simstudy.analysis import cells, tallies, wild
from simstudy.analysis.cells import Absent
from simstudy.analysis.controls import Controls, names_of
from simstudy.analysis.long_frames import as_results
from simstudy.analysis.measures import MEASURES, MeasureName
from simstudy.analysis.montecarlo import MonteCarlo, edited
from simstudy.analysis.sample import Sample, Target, outputs
from simstudy.errors import SettingError
from simstudy.names import CONTROLS

# Cells are summarised in blocks of about this many values, which bounds the temporaries.
_BLOCK = 2_000_000


def measure(
    results: xr.Dataset, name: MeasureName | str, target: Target = None, **options: Any
) -> MonteCarlo:
    """One performance measure, as an estimate to compute with, plot or make claims about.

    Args:
        results: Those of a study or a simulation.
        name: A name in `MEASURES`, such as "bias", "rmse" or "coverage".
        target: The truth, as for `summarize`.
        **options: `level`, `reference`, `complete`, `null`, `variable`, `drop_wild` and `controls`, as for
        `summarize`.

    Returns:
        The measure for each cell, model and method.

    Raises:
        Absent: If the results lack what the measure needs.

    Example:
        >>> results = xr.Dataset({"estimate": ("replicate", [2.0, 4.0, 6.0])})
        >>> measure(results, "bias", target=3)
        1 (MCSE 1.2, 3 replicates)
    """
    wanted, sample = MEASURES[checks.choice("measure", name, MEASURES)], Sample(results, target, **options)
    matters = {"level": wanted.at_level, "target": wanted.targeted}
    facts = {key: value for key, value in _facts(sample).items() if matters.get(key, True)}
    return edited(sample.adjusted(wanted.compute(sample)), lambda parts: parts.assign_attrs(facts))


def summarize(
    results: xr.Dataset | pd.DataFrame,
    target: Target = None,
    level: float | None = None,
    reference: str | None = None,
    complete: bool = False,
    *,
    measures: MeasureName | Iterable[MeasureName | str] | None = None,
    null: float = 0.0,
    variable: str | None = None,
    drop_wild: bool | float = False,
    controls: Controls = False,
    by: str | Iterable[str] = (),
    replicate: str | None = None,
) -> xr.Dataset:
    """The performance measures of Morris, White and Crowther, with Monte Carlo standard errors.

    Args:
        results: Any Dataset with `estimate`, or `lower` and `upper`, or `p_value`, along `replicate`;
            or a long data frame with such columns.
        target: The truth: the name of a variable or a setting, a number, a Series by term, a DataArray or
            a `MonteCarlo` estimate. By default the first stored one of "Err_T", "Err", "Err_in" and "truth".
        level: That of tests, and of the intervals made for a method with `se` but no bounds: normal, or
            Student's if it returned `df`. By default it is that of the results, or 0.95.
            A study's stored intervals cannot be read at another level.
        reference: The method that "relative_precision" compares with.
        complete: Whether to keep only the replicates that every applicable method completed, in each cell and
            model.
        measures: Names in `MEASURES`; by default all that apply. Asking for fewer saves time.
        null: The value that "power" tests. Stored p-values are used only if it is 0.
        variable: Another variable to summarise in place of `estimate`, such as "Err_T".
        drop_wild: Whether to leave out wild replicates: those with an estimate over 10, or an SE over 100,
            interquartile ranges from their median. A number replaces the 10.
        controls: Control variates, as for `controlled`. They adjust every measure but the medians.
        by, replicate: For a data frame, as for `from_frame`.

    Returns:
        `value`, `mcse` and `count` along `measure`, for each cell, model and method. A measure whose inputs
        are absent is NaN, with a count of 0. The coordinates `level` and `target` say what was used.
        Where there are any, `lost_replicates`, `infinite_values`, `wild_values`, `undefined_splits`,
        `floored_predictions` and `floored_test_predictions` count those behind each number.

    Example:
        >>> results = xr.Dataset({"estimate": ("replicate", [2.0, 4.0, 6.0])})
        >>> ss.tidy(summarize(results, target=3, measures=["mean", "bias"])).round(2)
          measure  level  target  value  mcse  count
        0    mean   0.95       3    4.0  1.15      3
        1    bias   0.95       3    1.0  1.15      3
    """
    if isinstance(results, pd.DataFrame):
        results = as_results(results, by, replicate, [x for x in (target, variable) if isinstance(x, str)])
    elif by or replicate:
        raise SettingError("by", by or replicate, "applies to a data frame; a Dataset has its dimensions")
    sample = Sample(results, target, level, reference, complete, null, variable, drop_wild, controls)
    results = sample.results
    summary = _described(_in_blocks(sample, _names(sample, measures)), sample)
    if _has_comparisons(results) and "estimand" in results.coords:
        about = results["estimand"].variable
        nulls = [f"{each} difference = 0" if each else "" for each in about.values.ravel()]
        summary.coords["null"] = about.copy(data=np.reshape(nulls, about.shape))
    return summary


def contrast(
    results: xr.Dataset,
    reference: Any,
    target: Target = None,
    *,
    dim: str = "procedure",
    measures: MeasureName | Iterable[MeasureName | str] | None = None,
    **options: Any,
) -> xr.Dataset:
    """Each method's performance measures minus those of a reference, over the replicates that both have.

    Args:
        results: Those of a study or a simulation.
        reference: The label along `dim` whose measures are subtracted.
        target: The truth, as for `summarize`.
        dim: What to compare: "procedure" for methods, "model", or an axis of the grid.
        measures: Names in `MEASURES`; by default all that apply.
        **options: `level`, `complete`, `null`, `variable`, `drop_wild` and `controls`, as for `summarize`.

    Returns:
        `value`, `mcse` and `count` along `measure`, for each other label. `count` is the number of pairs.

    Example:
        >>> estimates = [[2.0, 4.0, 6.0], [3.0, 5.0, 8.5]]
        >>> results = xr.Dataset({"estimate": (("procedure", "replicate"), estimates)})
        >>> results = results.assign_coords(procedure=["loo", "cv2"])
        >>> ss.tidy(contrast(results, "loo", target=4, measures="bias")).round(2)
          procedure measure  level  target  value  mcse  count
        0       cv2    bias   0.95       4    1.5   0.5      3
    """
    labels = cells.coordinate(results, dim).values.ravel().tolist()
    checks.choice("reference", reference, labels)
    others = [label for label in labels if label != reference]
    if not others:
        raise Absent(f"a contrast needs a second {dim} beside {reference!r}")
    whole = Sample(results, target, **options)
    names = _names(whole, measures)
    differences = []
    for label in others:
        pair = _part(whole, dim, [labels.index(label), labels.index(reference)])
        if dim in ("procedure", "model", "loss"):  # Only these share data, so only here is a lone value lost.
            columns = {name: pair[name] for name in outputs(whole.results)}
            paired = {name: x.where(_in_both(x, dim)) if dim in x.dims else x for name, x in columns.items()}
            pair = replace(pair, results=pair.results.assign(paired))
        differences.append(_in_blocks(pair, names, dim))
    return _described(joined(differences, dim), whole)


def _described(summary: xr.Dataset, sample: Sample) -> xr.Dataset:
    """With its level, target and controls as attributes, and as coordinates if those names are free."""
    summary.attrs = _facts(sample)
    shown = {name: x for name, x in summary.attrs.items() if name in ("level", "target", CONTROLS)}
    return summary.assign_coords({name: x for name, x in shown.items() if name not in summary.coords})


def _facts(sample: Sample) -> dict[str, Any]:
    if isinstance(target := sample.target, xr.DataArray | MonteCarlo):
        target = str(target.name or "as given") if isinstance(target, xr.DataArray) else "as given"
    facts = {"level": sample.nominal, "target": target, "variable": sample.variable}
    if sample.luck is not None:
        facts[CONTROLS] = names_of(sample.luck) or None
    if tallies.WILD in sample.results.coords and (sample.drop_wild or sample.results[tallies.WILD].any()):
        facts["wild"] = f"{wild.rule(sample.limit)}; these are {'left out' if sample.drop_wild else 'kept'}"
    return {name: fact for name, fact in facts.items() if fact is not None}


def joined(summaries: list[xr.Dataset], dim: str) -> xr.Dataset:
    names = list(tallies.largest(summaries))
    filled = [
        x.assign({name: xr.zeros_like(x["count"]) for name in names if name not in x}) for x in summaries
    ]
    return xr.concat(filled, dim, data_vars="all", coords="minimal", compat="override", join="exact")


def _in_both(column: xr.DataArray, dim: str) -> xr.DataArray:
    """Replicates in which neither side lacks a value that it has in others."""
    return (column.notnull() | column.isnull().all("replicate")).all(dim)


def _has_comparisons(results: xr.Dataset) -> bool:
    return "comparison" in results.coords and bool(results["comparison"].any())


def _names(sample: Sample, measures: MeasureName | Iterable[MeasureName | str] | None) -> list[MeasureName]:
    if measures is not None:
        asked = [measures] if isinstance(measures, str) else measures
        names = checks.each("measures", asked, checks.choice, valid=MEASURES)
        if "relative_precision" in names and sample.reference is None:
            raise Absent(
                'relative precision needs a method to compare with: summarize(..., reference="NAME")'
            )
        return names
    if sample.results.attrs.get("untargeted"):
        against: list[MeasureName] = [] if sample.target is None else ["bias", "relative_bias", "mse", "rmse"]
        return ["mean", "median", "empirical_se", "variance", *against]
    unasked = [] if _has_comparisons(sample.results) else ["rejection", "true_difference"]
    unasked += ["relative_precision"] if sample.reference is None else []
    return [name for name in MEASURES if name not in unasked]


def _part(sample: Sample, dim: str, positions: Any) -> Sample:
    results, target = sample.results.isel({dim: positions}), sample.target
    if isinstance(target, xr.DataArray) and dim in target.dims and dim not in target.indexes:
        target = target.isel({dim: positions})
    return replace(sample, results=results, target=target)


def _in_blocks(sample: Sample, names: list[MeasureName], between: str | None = None) -> xr.Dataset:
    """Summarise; with `between`, the first entry along that dimension minus the second."""
    column = sample.results[outputs(sample.results)[0]]
    together = {"replicate", between, "procedure" if sample.complete or sample.reference else None}
    free = {str(dim): size for dim, size in column.sizes.items() if dim not in together and size > 1}
    if column.size > _BLOCK and free:
        dim = next(iter(free))
        step = max(1, free[dim] * _BLOCK // column.size)
        starts = range(0, free[dim], step)
        blocks = [_in_blocks(_part(sample, dim, slice(at, at + step)), names, between) for at in starts]
        return joined(blocks, dim)
    # Every measure runs along the replicates, so they are made contiguous once.
    ordered = {
        name: sample.results[name].variable.transpose(..., "replicate") for name in outputs(sample.results)
    }
    ordered = {name: each.copy(deep=False, data=np.ascontiguousarray(each)) for name, each in ordered.items()}
    sample = replace(sample, results=sample.results.assign(ordered))
    frame = xr.full_like(column.isel(replicate=0, drop=True), np.nan, dtype=float)
    frame = frame.drop_vars(tallies.COORDINATES, errors="ignore")
    rows = [_row(sample, name, frame, between) for name in names]
    rows = list(xr.broadcast(*rows)) if len({frozenset(row.dims) for row in rows}) > 1 else rows
    return joined(rows, "measure").assign_coords(measure=names).transpose(..., "measure")


def _row(sample: Sample, name: MeasureName, frame: xr.DataArray, between: str | None) -> xr.Dataset:
    try:
        estimate = sample.adjusted(MEASURES[name].compute(sample))
    except Absent:
        estimate = MonteCarlo.exact(frame)
    if between is not None:
        first, second = (estimate.parts.isel({between: i}, drop=True, missing_dims="ignore") for i in (0, 1))
        estimate, frame = MonteCarlo(first) - MonteCarlo(second), frame.isel({between: [0]})
    row = (
        estimate.summary()
        .reset_coords(drop=True)
        .reindex_like(frame, fill_value=dict.fromkeys(("count", *tallies.TALLIES), 0))
    )
    return row.broadcast_like(frame).assign_coords(frame.coords)
