"""Results as pandas frames."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from simstudy.analysis import cells, tallies, wild
from simstudy.analysis.montecarlo import MonteCarlo
from simstudy.names import CODED_NOTES, CONTROLS, EXCLUDED, NOTES, OUTPUTS, PREFIXES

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
        results = results.summary().assign_attrs(results.parts.attrs)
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
    chosen = results[names].drop_vars(tallies.COORDINATES, errors="ignore")
    frame = chosen.to_dataframe(order).reset_index() if order else chosen.expand_dims("row").to_dataframe()
    if "value" in names and CONTROLS in results.attrs:
        frame[CONTROLS] = results.attrs[CONTROLS]
    for name in CODED_NOTES if "text" in results else ():
        if name in frame:
            frame[name] = _texts(results, frame[name].to_numpy())
    return frame[[*(name for name in frame if name not in names), *names]].reset_index(drop=True)


def incidents(results: xr.Dataset, each: bool = False) -> pd.DataFrame:
    """What befell the replicates: failures, warnings, and values that are missing or rest on less than all.

    Args:
        results: Those of a study, a simulation or `assess`.
        each: Whether every replicate gets a row of its own.

    Returns:
        A row for each message in each cell, model and method. `count` is the number of replicates with
        it, `replicate` the first of those, and `replay` the command that replays that one. `incident` is its
        kind: "failed", "warning", "not applicable", "not run", "note", "missing" or "infinite", each after
        "truth" if it befell the truths; "wild"; or "undefined splits", "floored predictions" or "floored test
        predictions", whose message gives their total.
    """
    found = [*(x for prefix in PREFIXES for x in _of_status(results, prefix)), *_of_values(results)]
    frames = [_listed(results, incident, each) for incident in found if incident.marked.any()]
    if not frames:
        return pd.DataFrame(columns=["incident", *_LAST])
    frame = pd.concat(frames, ignore_index=True)
    return frame[[*(name for name in frame if name not in _LAST), *(name for name in _LAST if name in frame)]]


def _texts(results: xr.Dataset, codes: Any) -> Any:
    if "text" not in results:
        return np.full(len(codes), "")
    return np.where(codes == 0, "", results["text"].values.astype(object)[codes])


class _Incident(NamedTuple):
    """`message` is a text, or the codes of texts. `events` are counted in the message instead."""

    kind: str
    marked: xr.DataArray
    message: str | xr.DataArray = ""
    events: xr.DataArray | None = None


def _of_status(results: xr.Dataset, prefix: str) -> Iterator[_Incident]:
    if f"{prefix}status" not in results:
        return
    status, about = results[f"{prefix}status"], prefix.replace("_", " ")
    message, warning = (results.get(prefix + name, xr.zeros_like(status)) for name in ("message", "warning"))
    yield _Incident(f"{about}failed", status == cells.FAILED, message)
    yield _Incident(f"{about}warning", warning != 0, warning)
    planned = ~results[EXCLUDED].variable if EXCLUDED in results.coords else True
    yield _Incident(f"{about}not applicable", (status == cells.NOT_APPLICABLE) & planned, message)
    yield _Incident(f"{about}not run", status == cells.NOT_RUN)
    yield _Incident(f"{about}note", (status == cells.OK) & (message != 0), message)


def _of_values(results: xr.Dataset) -> Iterator[_Incident]:
    """Of each completed replicate, the values that are infinite, or missing though others have them.

    Those that follow from such an estimate are not listed again.
    """
    returned = [str(name) for name in results.data_vars if name not in (*OUTPUTS, *NOTES)]
    measured = [*OUTPUTS, *([] if cells.is_study(results) else returned)]
    for prefix, names in (("", measured), ("truth_", ["Err_T", "Err_in"])):
        if (status := results.get(f"{prefix}status")) is None:
            continue
        sound, about = status == cells.OK, prefix.replace("_", " ")
        for name in (name for name in names if name in results.data_vars):
            values = results[name]
            further = set(values.dims) - set(status.dims)
            if (
                values.dtype.kind not in "fc"
                or (further and name not in OUTPUTS)
                or np.isfinite(values).all()
            ):
                continue
            expected = values.notnull().any({"replicate"} & set(values.dims))
            if name == "estimate" and (void := tallies.void_cells(results)) is not None:
                expected = expected | void
            for kind, marked in (
                ("missing", values.isnull() & expected),
                ("infinite", abs(values) == np.inf),
            ):
                yield _Incident(about + kind, found := sound & marked.any(further), f"{name} is {kind}")
                sound = sound & ~found if name == "estimate" else sound
    if "replicate" in results.dims and not cells.is_study(results):
        yield _Incident("wild", wild.wild(results), wild.rule())
    for name in (name for name in (*tallies.EVENTS, tallies.OF_SPLITS) if name in results.data_vars):
        yield _Incident(name.replace("_", " "), results[name] > 0, events=results[name])


def _listed(results: xr.Dataset, incident: _Incident, each: bool) -> pd.DataFrame:
    kind, marked, message, events = incident
    dims = list(marked.dims)

    def at_marks(values: xr.DataArray) -> Any:
        return values.transpose(*dims).values[marked.values]

    rows = pd.DataFrame(np.argwhere(marked.values), columns=dims)
    rows["_code"] = 0 if isinstance(message, str) else at_marks(message)
    rows["_events"], rows["count"] = 0 if events is None else at_marks(events), 1
    if not each and "replicate" in dims:
        groups = rows.groupby([*(dim for dim in dims if dim != "replicate"), "_code"], as_index=False)
        rows = groups.agg({"replicate": "min", "count": "sum", "_events": "sum"})
    labels = {dim: results[dim].values[rows[dim].to_numpy()] for dim in dims}
    frame = pd.DataFrame({"incident": kind, **labels, "count": rows["count"]})
    if events is not None:
        frame["message"] = [tallies.counted(total, str(events.name)) for total in rows["_events"]]
    else:
        frame["message"] = message if isinstance(message, str) else _texts(results, rows["_code"].to_numpy())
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
