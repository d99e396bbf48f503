"""Censored times as users bring them, and estimators that take them."""

from typing import Any

import numpy as np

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
    """True where the event happened: where it is 1 or true, or else `positive`."""
    if event.ndim != 1:
        raise InputError(f"event must be one column; got shape {event.shape}")
    require_present("event", event)
    values = [int(x) if isinstance(x, float) and x.is_integer() else x for x in dict.fromkeys(event.tolist())]
    if positive is None and (others := [value for value in values if value not in (0, 1)]):
        raise InputError(
            f"event holds {others[0]!r}, and must be 1 or true for an event, and 0 or false if censored. "
            "Compare it with the value that stands for an event, or in assess name that value as `positive`"
        )
    meant = [1] if positive is None else [x for x in values if x == positive or str(x) == str(positive)]
    if not meant:
        raise SettingError("positive", positive, f"is not a value of event; {suggest(positive, values)}")
    return np.asarray(event == meant[0])
