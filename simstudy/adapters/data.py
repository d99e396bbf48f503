"""From arrays and pandas objects, with text labels and categories, to `Data`."""

import sys
from typing import Any

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.errors import InputError


def encode(X: Any, y: Any, groups: Any = None, time: Any = None, as_classes: bool = False) -> Data:
    """Rows are matched by position.

    A categorical input becomes one indicator for each level but its first. A response that is not numeric,
    or any response if `as_classes`, is coded 0, 1, 2, ... in sorted order.
    """
    frame = _as_frame(X)
    response, classes = _response(y, as_classes)
    columns = {
        name: _ranks(name, values)
        for name, values in (("groups", groups), ("time", time))
        if values is not None
    }
    data = Data(X if frame is None else _indicators(frame), response, classes=classes, **columns)
    if len(data) < 2:
        raise InputError(f"at least 2 rows are needed; got {len(data)}")
    data.require_finite()
    data.frame = frame
    if as_classes and is_numeric(y) and not np.isin(numbers := _vector("y", y), (0, 1)).all():
        data.numbers, data.nominal = data.replace(y=numbers, classes=0), False
    return data


def is_numeric(values: Any) -> bool:
    return not _is_categorical(values) and _vector("y", values).dtype.kind in "iufc"


def _is_categorical(values: Any) -> bool:
    dtypes = values.dtypes if hasattr(values, "columns") else [getattr(values, "dtype", None)]
    return any(getattr(dtype, "name", "") == "category" for dtype in dtypes)


def _as_frame(X: Any) -> Any:
    pandas = sys.modules.get("pandas")
    return pandas.DataFrame(X) if pandas and isinstance(X, pandas.DataFrame | pandas.Series) else None


def _indicators(frame: Any) -> Array:
    import pandas as pd

    blocks = [np.empty((len(frame), 0))]
    for name, column in frame.items():
        what, column = f"the column {name!r}", column.infer_objects()
        _require_complete(what, column)
        if pd.api.types.is_numeric_dtype(column):
            blocks.append(column.to_numpy(float)[:, None])
            continue
        if column.dtype.kind in "mM":
            raise InputError(
                f"{what} holds dates or durations: turn it into numbers, drop it, or pass it as time"
            )
        levels = pd.Categorical(column).remove_unused_categories()
        if column.dtype != "category":
            _require_text(what, column)
            if len(levels.categories) > max(20, len(frame) / 2):
                raise InputError(
                    f"{what} has {len(levels.categories)} different texts, like an identifier: drop it"
                )
        blocks.append(levels.codes[:, None] == np.arange(1, len(levels.categories)))
    return np.hstack(blocks)


def _response(y: Any, as_classes: bool) -> tuple[Array, int]:
    values = _vector("y", y)
    if is_numeric(y) and not (as_classes and np.isfinite(values).all()):
        return values, 2 if np.isin(values, (0, 1)).all() else 0
    codes = _ranks("y", values)
    if len(codes) and codes.max() == 0:
        raise InputError(f"y has the single class {values[0]!r}")
    if not as_classes and values.dtype.kind in "OUS" and not _is_categorical(y) and codes.max() > 1:
        _require_text("y", values)
    return codes, int(codes.max(initial=1)) + 1


def _vector(name: str, values: Any) -> Array:
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one column; got shape {array.shape}")
    return np.array(array.tolist()) if array.dtype == object and all(map(np.isreal, array[:1])) else array


def _ranks(name: str, values: Any) -> Array:
    import pandas as pd

    vector = _vector(name, values)
    _require_complete(name, vector)
    if name == "time" and vector.dtype.kind in "OUS" and isinstance(vector[0], str):
        raise InputError(
            f"time holds text such as {vector[0]!r}, which has no order in time: give numbers or dates"
        )
    return np.asarray(pd.factorize(vector, sort=True)[0])


def _require_complete(what: str, values: Any) -> None:
    import pandas as pd

    missing = np.flatnonzero(pd.isna(values))
    if len(missing):
        raise InputError(f"{what} has missing values or NaN ({len(missing)}), the first in row {missing[0]}")


def _require_text(what: str, values: Any) -> None:
    import pandas as pd

    if pd.to_numeric(pd.Series(values), errors="coerce").notna().mean() > 0.5:
        raise InputError(f"{what} holds numbers as text: convert it to numbers, or to the dtype 'category'")
