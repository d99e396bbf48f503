"""Censored times as users bring them, and estimators that take them."""

from typing import Any

import numpy as np

from simstudy import checks
from simstudy.core.data import Array, Data, require_present
from simstudy.errors import InputError, SettingError, suggest


def unpacked(data: Data) -> Data:
    """With the event as a column, if y is a record of event and time, as scikit-survival has it."""
    if (fields := data.y.dtype.names) is None:
        return data
    if len(fields) != 2 or data.y[fields[1]].dtype.kind not in "iuf" or "event" in data.columns:
        raise InputError(
            f"a y of records must have the event and then the time, and no other event; got {fields}"
        )
    event, time = data.y[fields[0]], data.y[fields[1]].astype(float)
    return data.changed(y=time, columns={**data.columns, "event": event})


def records(event: Array, time: Array) -> Array:
    """The reverse of `unpacked`."""
    packed = np.empty(len(time), dtype=[("event", bool), ("time", float)])
    packed["event"], packed["time"] = event, time
    return packed


def observed(event: Array, positive: Any = None) -> Array:
    """True where the event happened: where it is 1 or true, or else `positive`, which may be a list."""
    if event.ndim != 1:
        raise InputError(f"event must be one column; got shape {event.shape}")
    if event.dtype == bool and positive is None:
        return event
    require_present("event", event)
    distinct = set(event.tolist())
    values = set(map(_spelt, distinct))
    if positive is None and (others := values - {"1", "true", "0", "false"}):
        raise InputError(
            f"event holds {min(others)}, and must be 1 or true for an event, and 0 or false if censored. "
            "Name the value that stands for an event as `positive`, or in your own DGP compare event with it"
        )
    named = positive if checks.is_list(positive) else [positive]
    meant = {"1", "true"} if positive is None else set(map(_spelt, named))
    if positive is not None and not meant <= values:
        raise SettingError(
            "positive", positive, f"is not a value of event; {suggest(positive, sorted(values))}"
        )
    happened = {value for value in distinct if _spelt(value) in meant}
    return np.array([value in happened for value in event.tolist()], dtype=bool)


def _spelt(value: Any) -> str:
    """The same for 2 and 2.0, and for True and "TRUE", as files and command lines give them."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).casefold()
