"""What `assess` read, in words: the data, and anything left out, imputed or repeated."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simstudy.core.data import Data
from simstudy.core.table import Table
from simstudy.losses import Loss
from simstudy.responses import Classes, Survival

#: The entries that say how the data differ from what was given.
CHANGES = ("Columns left out", "Rows left out", "Blank read as 0", "Missing inputs")
_MOST_NAMES = 15


def account(
    data: Data, names: Mapping[str, Any], read: Mapping[str, Any], losses: Sequence[Loss]
) -> dict[str, str]:
    """`names` are those of y, groups and time if they have any; `read` is what a file's reader noted."""
    frame = data.table if isinstance(data.inputs, Table) and data.inputs.is_frame else None
    columns = read.get("columns_left_out", {})
    facts = {
        "File": read.get("file", ""),
        "Rows": f"{len(data):,}",
        "Inputs": f"{data.table.shape[1]:,}"
        + ("" if frame is None else f": {_listed(list(map(str, frame)))}"),
        "Response": _named(names["y"], _response(data)),
        "Event": _sides(read["event_values"], data.columns["event"]) if "event_values" in read else "",
        "Horizon": f"survival curves are scored up to the time {data.response.horizon:g}"
        if isinstance(data.response, Survival) and any(loss.needs == "survival" for loss in losses)
        else "",
        **{
            role.capitalize(): _named(names[role], f"{len(np.unique(data.columns[role])):,} {noun}")
            for role, noun in (("groups", "groups"), ("time", "moments"))
            if role in data.columns
        },
        "Columns left out": _listed([f"{name} ({reason})" for name, reason in columns.items()]),
        "Rows left out": ", ".join(
            f"{count:,} with {why}" for why, count in read.get("rows_left_out", {}).items()
        ),
        "Blank read as 0": _listed(read.get("ticked", [])),
        "Constant inputs": ""
        if frame is None
        else _listed([str(x) for x, column in frame.items() if _is_constant(column)]),
        "Missing inputs": _missing(data, frame),
        "Repeated rows": _repeats(data, frame),
    }
    return {name: fact for name, fact in facts.items() if fact}


def missing_counts(data: Data) -> Any:
    """By input."""
    table = data.table
    if isinstance(data.inputs, Table):
        return (
            table.isna().sum().to_numpy() if data.inputs.is_frame else np.isnan(table.data).sum(keepdims=True)
        )
    return np.zeros(1) if np.isfinite(table.sum()) else np.isnan(table).sum(axis=0)


def _response(data: Data) -> str:
    if isinstance(data.response, Survival):
        events = int(data.columns["event"].sum())
        return f"survival: {events:,} events and {len(data) - events:,} censored times"
    if not isinstance(data.response, Classes):
        return data.response.name
    labels, counts = (
        data.response.labels.tolist(),
        np.bincount(data.y.astype(int), minlength=data.response.classes),
    )
    listed = _listed([f"{label} ({count:,})" for label, count in zip(labels, counts, strict=False)])
    return f"{len(labels)} classes: {listed}" + (
        f". The positive class is {labels[1]}" if len(labels) == 2 else ""
    )


def _sides(given: Any, event: Any) -> str:
    """Where the values are not plainly 1 and 0."""
    if given.dtype.kind in "biuf" and (given == event).all():
        return ""
    spelt = [
        sorted({f"{x:g}" if isinstance(x, float) else str(x) for x in given[side].tolist()})
        for side in (event, ~event)
    ]
    return f"{_listed(spelt[0])}; censored: {_listed(spelt[1]) or 'none'}"


def _is_constant(column: Any) -> bool:
    present = column.dropna()
    return bool(present.empty or (present == present.iloc[0]).all())


def _missing(data: Data, frame: Any) -> str:
    if not (counts := missing_counts(data)).any():
        return ""
    where = (
        []
        if frame is None
        else [f"{name} ({count:,})" for name, count in zip(frame, counts, strict=True) if count]
    )
    cells = f"{counts.sum():,} in all" + (f": {_listed(where)}" if where else "")
    return f"{cells}. Built-in estimators impute the mean of each training set, and others get the NaN"


def _repeats(data: Data, frame: Any) -> str:
    """Only rows with equal responses are compared in full."""
    import pandas as pd

    rows = np.flatnonzero(pd.Series(data.y).duplicated(keep=False))
    if not len(rows) or (frame is None and isinstance(data.inputs, Table)):
        return ""
    inputs = pd.DataFrame(data.table[rows]) if frame is None else frame.iloc[rows]
    hashes = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
    count = (
        pd.DataFrame({"inputs": hashes, "y": data.y[rows], "event": data.columns.get("event", data.y)[rows]})
        .duplicated()
        .sum()
    )
    advice = (
        "If they are copies of one case, delete them: a copy in the training set flatters a flexible model"
    )
    return f"{count:,} repeat an earlier row in every input and the response. {advice}" if count else ""


def _named(name: Any, fact: str) -> str:
    return fact if name is None else f"{name}, {fact}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
