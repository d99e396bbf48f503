"""Control variates: what is known of each replicate's luck is taken out of an estimate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from simstudy.analysis import cells
from simstudy.analysis.cells import Absent
from simstudy.analysis.montecarlo import MonteCarlo
from simstudy.errors import InputError, SettingError
from simstudy.names import CONTROL, CONTROLS

#: True for those that a study kept, or by variable its known mean: a number, a DataArray or a setting's name.
Controls = bool | Mapping[str, Any]

#: The replicates that each coefficient of the regression needs.
_LEAST = 5
#: From so many replicates on, an adjusted MCSE can be trusted.
_TRUSTED = 100


def controlled(
    estimate: MonteCarlo, results: xr.Dataset, controls: Controls = True, *, optional: bool = False
) -> MonteCarlo:
    """The same quantity with less Monte Carlo error, by regressing its replicates on controls of known mean.

    Each replicate is corrected with coefficients fitted to the others, so a mean stays unbiased. Whatever
    rests on a quantile is left as it is.

    Args:
        estimate: Any smooth statistic of `results`, or a function of several.
        results: Those that it came from, with the controls.
        controls: True for those of a study with `keep=["controls"]`. Or by the name of each variable its
            exact mean: a number, a DataArray, or the name of a setting.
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
    parts = estimate.parts
    if "replicate" not in parts.dims or (optional and controls is True and CONTROL not in results.dims):
        return estimate
    shift = parts["_shift"].transpose(..., "replicate")
    luck = _for_cells(centred(results, controls), parts)
    count, width = shift.sizes["replicate"], luck.sizes[CONTROL]
    if optional and count < max(_TRUSTED, _LEAST * (width + 1)):
        return estimate
    if count < _LEAST * (width + 1):
        raise InputError(f"{width} controls need {_LEAST * (width + 1)} replicates, and there are {count}")
    # A replicate that the estimate leaves out has no influence, and its controls count as any other's.
    scale = -np.sqrt(count * (count - 1))
    explained = xr.apply_ufunc(
        _explained,
        shift.reset_coords(drop=True) * scale,
        luck,
        input_core_dims=[["replicate"], ["replicate", CONTROL]],
        output_core_dims=[["replicate"]],
    )
    smooth = np.isfinite(explained).all("replicate") & (parts["_ranked"].reset_coords(drop=True) == 0)
    explained = explained.where(smooth, 0.0).variable
    gain = explained.mean("replicate")
    changed = {"value": parts["value"].variable - gain, "_shift": shift.variable - (explained - gain) / scale}
    return MonteCarlo(parts.assign(changed).assign_attrs({CONTROLS: names_of(results, controls)}))


def controls_note(estimate: MonteCarlo) -> str:
    """A sentence for a caption, on whether an estimate was adjusted by control variates.

    Args:
        estimate: What `controlled` returned, or some of its cells. Arithmetic loses the record.

    Returns:
        The sentence.

    Example:
        >>> controls_note(ss.analysis.mean(xr.DataArray([1.0, 2.0], dims="replicate")))
        'No control variates were used.'
    """
    if CONTROLS in estimate.parts.attrs:
        return "Control variates reduce the Monte Carlo error."
    return "No control variates were used."


def centred(results: xr.Dataset, controls: Controls) -> xr.DataArray:
    """The controls less their means, along `CONTROL`."""
    if controls is True:
        if CONTROLS not in results or CONTROL not in results.dims:
            raise Absent(
                'these results hold no controls: run with keep=["controls"], or name variables and means'
            )
        return results[CONTROLS].reset_coords(drop=True)
    if not isinstance(controls, Mapping) or not controls:
        raise SettingError("controls", controls, "must be True, or map each variable to its exact mean")
    found = []
    for name, known in controls.items():
        values = cells.variable(results, name).reset_coords(drop=True)
        if "procedure" in values.dims:  # an analysis that does not return it has that of the others
            values = values.fillna(values.sum("procedure") / values.count("procedure"))
        found.append(values - (cells.coordinate(results, known) if isinstance(known, str) else known))
    return xr.concat(xr.broadcast(*(each.reset_coords(drop=True) for each in found)), CONTROL)


def names_of(results: xr.Dataset, controls: Controls) -> str:
    return ", ".join(map(str, controls if isinstance(controls, Mapping) else results[CONTROL].values))


def _for_cells(luck: xr.DataArray, parts: xr.Dataset) -> xr.DataArray:
    """Those of the estimate's own cells. One that combines cells has the controls of them all."""
    picked = {dim: parts[dim].values for dim in luck.dims if dim in parts.coords and not parts[dim].ndim}
    luck = luck.sel(picked, drop=True).drop_vars(CONTROL, errors="ignore")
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
