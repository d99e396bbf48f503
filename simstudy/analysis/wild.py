"""Estimates and standard errors so far out that their fits cannot have converged."""

import numpy as np
import xarray as xr

from simstudy.analysis.moments import order_statistics

#: In interquartile ranges from the median. Standard errors are skewed, and may lie ten times as far.
LIMIT = 10.0
_FACTORS = {"estimate": 1, "se": 10}
_FEWEST_REPLICATES = 20


def wild(results: xr.Dataset, limit: float = LIMIT) -> xr.DataArray:
    """By replicate. Values that mostly equal one another have no range, and none of them is wild."""
    marks = xr.DataArray(False)
    for name in (name for name in _FACTORS if name in results.data_vars):
        values = results[name].reset_coords(drop=True).transpose(..., "replicate")
        if values.dtype.kind == "f":
            x = values.values
            at = order_statistics(x, used := ~np.isnan(x))
            with np.errstate(invalid="ignore"):
                reach = _FACTORS[name] * limit * (at(0.75) - at(0.25))
                enough = (reach > 0) & (used.sum(-1, keepdims=True) >= _FEWEST_REPLICATES)
                marks = marks | values.copy(data=enough & (np.abs(x - at(0.5)) > reach))
    return marks if marks.any() else xr.DataArray(False)


def rule(limit: float = LIMIT) -> str:
    return f"an estimate over {limit:g}, or an SE over {10 * limit:g}, interquartile ranges from the median"
