"""Model selection as an outcome: what each method picks, and what that costs."""

from typing import get_args

import numpy as np
import xarray as xr

from simstudy import checks
from simstudy.analysis import cells, tallies
from simstudy.analysis.cells import Absent
from simstudy.analysis.controls import Controls, centred, names_of, without
from simstudy.analysis.measures import MEASURES, MeasureName
from simstudy.analysis.moments import mean
from simstudy.analysis.sample import Sample, TruthName, default_target
from simstudy.analysis.summary import joined
from simstudy.choice import UNKNOWN_SENSE, Rule, badness, choose
from simstudy.names import CONTROLS

_SUMMARISED = ("correct", "regret", "truth", "complexity")


def selection(
    results: xr.Dataset,
    rule: Rule = "min",
    *,
    target: TruthName | str | None = None,
    true: str | None = None,
    per_estimator: bool = False,
    controls: Controls = False,
) -> xr.Dataset:
    """The model that each method picks in each replicate, and what that pick costs.

    A method that defines `select` keeps its own pick, whatever the rule. Comparisons are never picked.
    In a study, a replicate in which a candidate failed has no pick; `assess` results pick among the rest.

    Args:
        results: Those of a study or of `assess`.
        rule: "min" picks the best estimate, and the simplest model among ties. "one_se" picks the simplest
            model of that same estimator whose estimate is within the best one's standard error. Where the
            results have `model_df`, as those of a default `assess` do, a model of another estimator with
            fewer degrees of freedom is simpler still.
        target: The variable that judges the pick. By default it is the first of "Err_T", "Err" and "Err_in"
            that is stored.
        true: The label of the true model. By default the stored `true_model` says which it is.
        per_estimator: Whether to pick within each estimator, along a new dimension `estimator`. By default
            all compete.
        controls: Control variates for the means, as for `controlled`.

    Returns:
        A Dataset with these variables, as far as the results allow.

        - `choice`: the label picked, or "" for none.
        - `chosen`: 0 or 1 along `model`.
        - `estimate`, `complexity`: those of the pick.
        - `se`, `lower`, `upper`: those of the pick. A method with `select` gives its own, and `estimate`.
        - `truth`, `regret`: the pick's `target`, and how much worse it is than the best candidate's.
        - `correct`: whether the pick is the true model.
        - `value`, `mcse`, `count`: the means of `correct`, `regret`, `truth` and `complexity` over the
          replicates, and the `bias` and `coverage` of the pick's estimate against its truth, along `measure`.

    Raises:
        Absent: If no loss says which way is `better`, and no method picks for itself. For "one_se", also if
            an estimator with several models does not declare its `flexibility`.

    Example:
        >>> models = {"model": ["small", "large"]}
        >>> cv = xr.Dataset({"estimate": ("model", [1.1, 1.0]), "se": ("model", [0.2, 0.2])}, models)
        >>> selection(cv).choice.item(), selection(cv, "one_se").choice.item()
        ('large', 'small')
    """
    checks.choice("rule", rule, get_args(Rule))
    if "model" not in cells.variable(results, "estimate").dims:
        raise Absent("selection needs results with the dimension 'model'")
    if "comparison" in results.coords:
        results = results.isel(model=~results["comparison"].values.astype(bool))
    if not results.sizes["model"]:
        raise Absent("selection needs at least one model that is not a comparison")
    if "better" in results.coords and (results["better"] == "unknown").all() and "chosen" not in results:
        raise Absent(UNKNOWN_SENSE)
    if rule == "one_se" and "complexity_rank" in results.coords and results["complexity_rank"].isnull().any():
        unranked = ", ".join(results["model"].values[np.isnan(results["complexity_rank"])])
        raise Absent(
            f"the one-SE rule cannot tell the simplest of {unranked}. "
            'Give their class an attribute such as flexibility = {"depth": "rises"}, or rank them yourself: '
            'results.assign_coords(complexity_rank=("model", [...]))'
        )
    target, given, results = target or default_target(results), set(results.coords), tallies.carrying(results)
    luck = None if controls is False else centred(results, controls)
    if true is not None:
        labels = results["model"].values.tolist()
        known = (results["model"] == true).astype(float)
        if true not in labels:
            raise Absent(f"the true model {true!r} is not among the candidates {', '.join(labels)}")
        results = results.assign(true_model=known)
    if per_estimator:
        owners = cells.coordinate(results, "estimator").values
        keys = list(dict.fromkeys(owners.tolist()))
        parts = [_select(results.isel(model=owners == key), rule, target) for key in keys]
        chosen = xr.concat([part["chosen"] for part in parts], "model", coords="minimal", compat="override")
        rest = [part.drop_dims("model") for part in parts]
        picks = xr.concat(rest, "estimator", data_vars="all", coords="minimal", compat="override")
        picks = picks.assign_coords(estimator=keys).assign(chosen=chosen)
    else:
        picks = _select(results, rule, target)
    picks.attrs = {"rule": rule} | ({"target": target} if target else {})
    picks.attrs |= {name: results.attrs[name] for name in results.attrs.keys() & {"level"}}
    if "replicate" not in picks.dims:
        return picks
    # The pick of a model without a complexity is no lost replicate.
    counted = {"complexity": picks["complexity"].notnull() | (picks["choice"] == "")}
    found = {name: mean(picks[name], counted.get(name)) for name in _SUMMARISED if name in picks}
    if "truth" in picks:
        sample = Sample(picks.rename(truth="Err_T"))
        found |= {name: MEASURES[name].compute(sample) for name in _judged(picks)}
    if luck is not None:
        found = {name: without(luck, each) for name, each in found.items()}
        picks.attrs |= {CONTROLS: names} if (names := names_of(luck)) else {}
    means = joined([each.summary() for each in found.values()], "measure").assign_coords(measure=list(found))
    picks = picks.drop_vars(tallies.COORDINATES - given, errors="ignore")
    return picks.assign(means.transpose(..., "measure").data_vars)


def _judged(picks: xr.Dataset) -> list[MeasureName]:
    return ["bias", "coverage"] if "lower" in picks else ["bias"]


def _badness(values: xr.DataArray) -> xr.DataArray:
    """Values turned so that lower is better, by the coordinate `better`. They are NaN where it is unknown."""
    if "better" not in values.coords:
        return values
    turned = values * np.nan
    for better in set(values["better"].values.ravel().tolist()) - {"unknown"}:
        turned = turned.where(
            values["better"] != better, values.copy(data=badness(values.values, better or "lower"))
        )
    return turned.transpose(*values.dims)


def _select(results: xr.Dataset, rule: Rule, target: str | None) -> xr.Dataset:
    count = results.sizes["model"]
    described = {
        "complexity_rank": np.arange(count),
        "complexity": np.full(count, np.nan),
        "estimator": np.zeros(count),
    }
    held = {
        name: results[name].values if name in results.coords else blank for name, blank in described.items()
    }
    by_model = {name: xr.DataArray(values, dims="model") for name, values in held.items()}
    # A pick rests on all the candidates, and shows the most that befell any.
    carried = results.coords.keys() & tallies.COORDINATES
    totals = {name: results.coords[name].variable.max("model") for name in carried}
    results = results.assign_coords(totals).drop_vars(
        [name for name, c in results.coords.items() if "model" in c.dims and name not in ("model", *carried)]
    )
    estimate = results["estimate"]
    if "on_loss_scale" in results:
        estimate = results["on_loss_scale"].fillna(estimate)
    ordered = _badness(estimate).transpose(..., "model")
    least = ordered.min("model")

    def picked(values: xr.DataArray) -> xr.DataArray:
        whole = cells.spread(values, {**index.sizes, "model": count})
        return index.copy(data=np.take_along_axis(whole, index.values[..., None], -1)[..., 0])

    se = (
        cells.spread(cells.variable(results, "se"), dict(ordered.sizes))
        if rule == "one_se"
        else ordered.values
    )
    ranks, families = np.nan_to_num(held["complexity_rank"]), held["estimator"]
    index, decided = least.copy(data=choose(ordered.values, se, ranks, families, "min")), least.notnull()
    if rule == "one_se":
        decided = decided & picked(results["se"]).notnull()
        df = cells.spread(results.get("model_df", xr.DataArray(np.nan)), dict(ordered.sizes))
        index = least.copy(data=choose(ordered.values, se, ranks, families, rule, df))
    if "chosen" in results:  # by a method that chooses, whatever the rule
        own = (results["chosen"] == 1).transpose(*ordered.dims)
        index, decided = index.where(~own.any("model"), own.values.argmax(-1)), decided | own.any("model")
    if "status" in results and "replicate" in results.dims:
        # A pick among the survivors would hide the failure from every count.
        decided &= ~results["status"].isin([cells.FAILED, cells.NOT_RUN]).any("model")
    outcomes = {"complexity": picked(by_model["complexity"])}
    for name in ("estimate", "se", "lower", "upper"):
        if name in results:
            outcomes[name] = picked(results[name].fillna(results.get(f"pick_{name}", np.nan)))
    if target is not None:
        truth = cells.variable(results, target)
        outcomes["truth"] = picked(truth)
        outcomes["regret"] = _badness(outcomes["truth"]) - _badness(truth).min("model")
    if "true_model" in results:
        outcomes["correct"] = picked(results["true_model"]).astype(float)
    outcomes["chosen"] = (index == xr.DataArray(np.arange(count), {"model": results["model"].values})).astype(
        float
    )
    choice = picked(results["model"].astype(object)).where(decided, "")
    return xr.Dataset({name: values.where(decided) for name, values in outcomes.items()}).assign(
        choice=choice
    )
