"""Results as pandas frames."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from simstudy.analysis import cells
from simstudy.analysis.montecarlo import MonteCarlo

_CODES = ("message", "warning", "truth_message", "truth_warning")
_LAST = ["replicate", "count", "message", "replay"]


def tidy(
    results: xr.Dataset | xr.DataArray | MonteCarlo, variables: Iterable[str] | None = None
) -> pd.DataFrame:
    """Results as a long pandas frame.

    Args:
        results: Results, a summary, a selection, a DataArray or a `MonteCarlo` estimate.
        variables: The variables to include. By default those with a further dimension, such as `fold_error`,
            are left out.

    Returns:
        A column for every coordinate and variable, and a row for every combination of labels: for a study,
        each cell, replicate, model and method.

    Example:
        >>> tidy(xr.DataArray([0.5, 0.25], {"n": [20, 40]}, name="bias"))
            n  bias
        0  20  0.50
        1  40  0.25
    """
    if isinstance(results, MonteCarlo):
        results = results.summary()
    elif isinstance(results, xr.DataArray):
        results = results.to_dataset(
            name="value" if results.name in (None, *results.coords) else results.name
        )
    if variables is None:
        lead = next((name for name in ("status", "estimate", "value") if name in results), None)
        dims = set(results[lead].dims if lead else results.dims) - {"text_code"}
        names = [str(name) for name, each in results.items() if dims.issuperset(each.dims)]
    else:
        names = [variables] if isinstance(variables, str) else list(variables)
    order = list(dict.fromkeys(dim for name in names for dim in cells.variable(results, name).dims))
    chosen = results[names]
    frame = chosen.to_dataframe(order).reset_index() if order else chosen.expand_dims("row").to_dataframe()
    for name in _CODES if "text" in results else ():
        if name in frame:
            frame[name] = _texts(results, frame[name].to_numpy())
    return frame[[*(name for name in frame if name not in names), *names]].reset_index(drop=True)


def incidents(results: xr.Dataset, each: bool = False) -> pd.DataFrame:
    """Failures, warnings, reasons for "not applicable" and replicates that were not run.

    Args:
        results: Those of a study, a simulation or `assess`.
        each: Whether every replicate gets a row of its own.

    Returns:
        A row for each message in each cell, model and method. `incident` is its kind, `count` the number of
        replicates with it, and `replicate` the first of those. `replay` is the command that replays that one.
    """
    frames = [frame for prefix in ("", "truth_") for frame in _incidents(results, prefix, each)]
    if not frames:
        return pd.DataFrame(columns=["incident", *_LAST])
    frame = pd.concat(frames, ignore_index=True)
    return frame[[*(name for name in frame if name not in _LAST), *(name for name in _LAST if name in frame)]]


def _texts(results: xr.Dataset, codes: Any) -> Any:
    if "text" not in results:
        return np.full(len(codes), "")
    return np.where(codes == 0, "", results["text"].values.astype(object)[codes])


def _incidents(results: xr.Dataset, prefix: str, each: bool) -> Iterator[pd.DataFrame]:
    if f"{prefix}status" not in results:
        return
    status = results[f"{prefix}status"]
    blank = xr.zeros_like(status)
    message, warning = (
        results.get(prefix + name, blank).transpose(*status.dims) for name in ("message", "warning")
    )
    for kind, marked, codes in (
        ("failed", status == cells.FAILED, message),
        ("warning", warning != 0, warning),
        ("not applicable", status == cells.NOT_APPLICABLE, message),
        ("not run", status == cells.NOT_RUN, blank),
    ):
        if not marked.any():
            continue
        rows = pd.DataFrame(np.argwhere(marked.values), columns=list(status.dims))
        rows["message"] = codes.values[marked.values]
        if each or "replicate" not in status.dims:
            rows["count"] = 1
        else:
            groups = rows.groupby([name for name in rows if name != "replicate"], as_index=False)
            rows = groups.agg(replicate=("replicate", "min"), count=("replicate", "size"))
        yield _labelled(results, rows, status.dims, f"truth {kind}" if prefix else kind)


def _labelled(results: xr.Dataset, rows: pd.DataFrame, dims: Iterable[Any], kind: str) -> pd.DataFrame:
    """Rows of positions and codes, in words."""
    labels = {dim: results[dim].values[rows[dim].to_numpy()] for dim in dims}
    frame = pd.DataFrame({"incident": kind, **labels, "count": rows["count"]})
    frame["message"] = _texts(results, rows["message"].to_numpy())
    # The whole grid, since `results` may be a selection from it. A joined sweep has none.
    grid = json.loads(results.attrs.get("grid", "null"))
    if grid is None or "replicate" not in labels or not all(dim in results.coords for dim in grid):
        return frame.assign(replay="")
    cell = np.zeros(len(rows), dtype=int)
    for dim, values in grid.items():
        cell = cell * len(values) + pd.Index(values).get_indexer(
            pd.Index(labels.get(dim, [results[dim].values.ravel()[0]]))
        )
    command = results.attrs.get("command", "")
    start, middle, end = (
        (f"{command} action=replay cell=", " replicate=", "") if command else (".replay(", ", ", ")")
    )
    calls = [f"{start}{i}{middle}{r}{end}" for i, r in zip(cell, labels["replicate"], strict=True)]
    return frame.assign(cell=cell, replay=calls)
