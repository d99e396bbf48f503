"""Err, the mean of Err_T over training sets, where no formula gives it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["with_expected_error"]


def with_expected_error(results: "xr.Dataset") -> "xr.Dataset":
    """Fill the gaps in `Err` from the replicates of `Err_T`, and add `Err_mcse`.

    Args:
        results: Those of a study, in which `Err` is NaN unless a formula gave it.

    Returns:
        The results with the mean of `Err_T` in those gaps. `Err_mcse` is its Monte Carlo standard error, and
        0 where Err is exact. Results that lack `Err`, or have `Err_mcse` already, come back unchanged.
    """
    if "Err" not in results or "Err_mcse" in results:
        return results
    exact = results["Err"]
    if "Err_T" not in results:
        return results.assign(Err_mcse=exact.where(exact.isnull(), 0.0))
    truth = results["Err_T"]
    count = truth.count("replicate")
    mean = truth.sum("replicate") / count.where(count > 0)
    variance = ((truth - mean) ** 2).sum("replicate") / (count - 1).where(count > 1)
    mcse = ((variance / count) ** 0.5).where(exact.isnull(), 0.0)
    return results.assign(Err=exact.fillna(mean), Err_mcse=mcse.transpose(*exact.dims))
