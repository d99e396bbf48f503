"""Control variates: what is known of each replicate's luck is taken out of an estimate."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from simstudy import checks
from simstudy.analysis import cells
from simstudy.analysis.cells import Absent
from simstudy.analysis.montecarlo import MonteCarlo, aligned
from simstudy.analysis.tallies import UNPLANNED
from simstudy.errors import InputError, SettingError
from simstudy.names import CONTROL, CONTROLS

#: True for those that a study kept, or by variable its known mean: a number, a DataArray or a setting's name.
Controls = bool | Mapping[str, Any]

#: The replicates that each coefficient of the regression needs.
_LEAST = 5
#: From so many replicates on, an adjusted MCSE can be trusted.
TRUSTED = 100
#: In standard errors. A control of mean 0 averages further from it only if the run has missed a rare tail.
_FAR = 6
_SOME = "For only some of a study's controls, give True with results.sel(control=[...])"


class ControlsUnavailable(Absent):
    """The run has no controls, or too few replicates for them."""


def controlled(
    estimate: MonteCarlo, results: xr.Dataset, controls: Controls = True, *, optional: bool = False
) -> MonteCarlo:
    """The same quantity with less Monte Carlo error, by regressing its replicates on controls of known mean.

    Each replicate is corrected with coefficients fitted to the others, so a mean stays unbiased. A function
    of means is computed again from the adjusted means. Quantiles are left as they are.

    Args:
        estimate: Any statistic of `results`, or a function of several.
        results: Those that it came from, with the controls.
        controls: True for those of a study with `keep=["controls"]`. Or by the name of each variable, its
            exact mean: a number, a DataArray, or the name of a setting that varies.
        optional: Whether to return the estimate as it is if the study kept no controls, or has too few
            replicates for them or fewer than 100. A reporting script then works for a run of any size.

    Returns:
        The adjusted estimate, which contrasts and claims take like any other.

    Example:
        >>> x = xr.DataArray(np.random.default_rng(0).random(1000), dims="replicate")
        >>> plain = ss.analysis.mean(np.exp(x))
        >>> better = controlled(plain, xr.Dataset({"x": x}), {"x": 0.5})
        >>> round(float(plain.mcse / better.mcse))
        8
    """
    if not isinstance(estimate, MonteCarlo):
        raise SettingError("estimate", type(estimate), "must be a statistic such as mean(results.estimate)")
    try:
        if optional and results.sizes.get("replicate", 0) < TRUSTED:
            return estimate
        return without(centred(results, controls), estimate)
    except ControlsUnavailable:
        if optional:
            return estimate
        raise


def controls_note(estimate: MonteCarlo) -> str:
    """A sentence for a caption, on whether an estimate was adjusted by control variates.

    Args:
        estimate: What `controlled` returned, or any function of that.

    Returns:
        The sentence.

    Example:
        >>> controls_note(ss.analysis.mean(xr.DataArray([1.0, 2.0], dims="replicate")))
        'No control variates were used.'
    """
    if CONTROLS in estimate.parts.attrs:
        return "Control variates reduce the Monte Carlo error."
    return "No control variates were used."


def without(luck: xr.DataArray, estimate: MonteCarlo) -> MonteCarlo:
    """`controlled`, given the centred controls."""
    done: dict[int, tuple[MonteCarlo, MonteCarlo]] = {}

    def adjust(part: MonteCarlo) -> MonteCarlo:
        if id(part) not in done:
            done[id(part)] = part, part.again(adjust) if part.again else _regressed(part, luck)
        return done[id(part)][1]

    return MonteCarlo(adjust(estimate).parts, lambda other: other(estimate))


def centred(results: xr.Dataset, controls: Controls) -> xr.DataArray:
    """The controls less their means, along `CONTROL`. One is 0 in each cell where it has gaps."""
    luck = _kept(results) if controls is True else _named(results, controls)
    count, least = luck.sizes["replicate"], _LEAST * (luck.sizes[CONTROL] + 1)
    if count < least:
        raise ControlsUnavailable(f"these controls need {least} replicates, and there are {count}")
    status = results.get("control_status" if controls is True else "status", xr.DataArray(cells.OK))
    unrun = (status == cells.NOT_RUN).any(set(status.dims) - set(luck.dims)).reset_coords(drop=True)
    lost = ~np.isfinite(luck) & ~(unrun | results.coords.get(UNPLANNED, False))
    luck = luck.where(np.isfinite(luck), 0.0).reset_coords(drop=True)
    # Which replicates lack a control may depend on their luck, and then the others' mean is not 0.
    partial = lost.any("replicate") & ~lost.all("replicate")
    varies = luck.max("replicate") > luck.min("replicate")
    off = varies & (luck.sum("replicate") ** 2 > _FAR**2 * (luck**2).sum("replicate"))
    # Leaving it out only in such runs would bias the estimate, if its mean is right after all.
    if names := names_of(off & ~partial):
        raise InputError(
            f"A control averages over {_FAR} standard errors from its stated mean: {names}. Either that "
            "mean is wrong, or the control has rare extremes that these replicates missed. Correct it, leave "
            "it out, or add replicates."
        )
    if names := names_of(partial):
        text = f"A control is not used in a cell where it is missing or infinite in some replicates: {names}."
        warnings.warn(text, stacklevel=3)
    return luck.where(varies & ~partial, 0.0).reset_coords(drop=True)


def names_of(luck: xr.DataArray) -> str:
    """The controls that are not 0 throughout."""
    used = (luck != 0).any([dim for dim in luck.dims if dim != CONTROL])
    return ", ".join(map(str, luck[CONTROL].values[used.values]))


def _kept(results: xr.Dataset) -> xr.DataArray:
    if CONTROLS in results and CONTROL in results.coords:
        kept = results[CONTROLS]
        return (kept if CONTROL in kept.dims else kept.expand_dims(CONTROL)).reset_coords(drop=True)
    if "control_status" in results:
        raise ControlsUnavailable("the DGP's method controls gave no values; see simstudy.incidents(results)")
    raise ControlsUnavailable(
        'these results hold no controls: they need keep=["controls"] and a DGP that has controls(data), '
        "or variables named with their means"
    )


def _named(results: xr.Dataset, controls: Controls) -> xr.DataArray:
    if not isinstance(controls, Mapping) or not controls:
        raise SettingError(
            "controls", controls, f"must be True, or map each variable to its exact mean. {_SOME}"
        )
    found = []
    for name, known in controls.items():
        if name not in results and CONTROL in results.coords and name in results[CONTROL]:
            raise SettingError("controls", name, f"is not a variable. {_SOME}")
        values = cells.variable(results, name).reset_coords(drop=True)
        if "procedure" in values.dims:  # an analysis that does not return it has that of the others
            values = values.fillna(values.sum("procedure") / values.count("procedure"))
        found.append(values - _mean_for(values, f"controls.{name}", known, results))
    joined = xr.concat(xr.broadcast(*(each.reset_coords(drop=True) for each in found)), CONTROL)
    return xr.DataArray(joined).assign_coords({CONTROL: list(controls)})


def _mean_for(values: xr.DataArray, key: str, known: Any, results: xr.Dataset) -> Any:
    if isinstance(known, str):
        known = cells.coordinate(results, known)
    if not isinstance(known, xr.DataArray):
        return checks.number(key, known)
    if not set(known.dims) <= set(values.dims) - {"replicate"}:
        raise SettingError(key, list(known.dims), f"these dimensions must be among {list(values.dims)}")
    known = known.reindex({dim: values.indexes[dim] for dim in known.indexes if dim in values.indexes})
    if (known.isnull() & values.notnull()).any():
        raise SettingError(key, known.values.tolist(), "must give a mean for every cell")
    return known


def _regressed(estimate: MonteCarlo, luck: xr.DataArray) -> MonteCarlo:
    if "replicate" not in estimate.parts.dims:
        return estimate
    # A replicate that the estimate leaves out has no influence, and its controls count as any other's.
    parts = aligned([estimate.parts, luck["replicate"].coords.to_dataset()])[0]
    shift, count = parts["_shift"].transpose(..., "replicate"), parts.sizes["replicate"]
    scale = -np.sqrt(count * (count - 1))
    explained = xr.apply_ufunc(
        _explained,
        shift.reset_coords(drop=True) * scale,
        _for_cells(luck, parts),
        input_core_dims=[["replicate"], ["replicate", CONTROL]],
        output_core_dims=[["replicate"]],
    )
    smooth = np.isfinite(explained).all("replicate") & (parts["_ranked"].reset_coords(drop=True) == 0)
    explained = explained.where(smooth, 0.0).variable
    gain = explained.mean("replicate")
    changed = {"value": parts["value"].variable - gain, "_shift": shift.variable - (explained - gain) / scale}
    names = names_of(luck) if smooth.any() else ""
    return MonteCarlo(parts.assign(changed).assign_attrs({CONTROLS: names} if names else {}))


def _for_cells(luck: xr.DataArray, parts: xr.Dataset) -> xr.DataArray:
    """Those of the estimate's own cells. One that combines cells has the controls of them all."""
    parts = parts.drop_vars(CONTROL, errors="ignore")  # which selecting a single control leaves on everything
    picked = {str(dim): parts[dim].item() for dim in luck.dims if dim in parts.coords and not parts[dim].ndim}
    luck = cells.pick(luck, **picked).reset_coords(drop=True).drop_vars(CONTROL, errors="ignore")
    luck = luck.reindex({dim: parts.indexes[dim] for dim in luck.indexes if dim in parts.indexes})
    further = [dim for dim in luck.dims if dim not in parts.dims]
    luck = luck.drop_vars(further, errors="ignore").stack(_all=further, create_index=False)
    return luck.rename(_all=CONTROL).astype(float).fillna(0.0)


def _explained(influence: Any, luck: Any) -> Any:
    """For each replicate, its controls times the slopes of the regression that leaves it out."""
    with np.errstate(all="ignore"):
        luck = np.nan_to_num(luck / np.sqrt(np.mean(luck**2, axis=-2, keepdims=True)), posinf=0, neginf=0)
        deviations = luck - luck.mean(axis=-2, keepdims=True)
        weights = deviations @ np.linalg.pinv(deviations.swapaxes(-1, -2) @ deviations, 1e-10, hermitian=True)
        slopes = (influence[..., None, :] @ weights).swapaxes(-1, -2)
        residuals = influence - influence.mean(axis=-1, keepdims=True) - (deviations @ slopes)[..., 0]
        spare = 1 - 1 / luck.shape[-2] - (weights * deviations).sum(axis=-1)
        explained = (luck @ slopes)[..., 0] - (weights * luck).sum(axis=-1) * residuals / spare
    # No other replicate says anything about a direction that one alone has.
    return np.where(spare > 1e-8, explained, 0.0)
