"""One data set."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from simstudy import checks
from simstudy.core.response import Array as Array
from simstudy.core.response import Response
from simstudy.core.table import Table
from simstudy.errors import InputError, MissingInputs, NotApplicable, SettingError

ResponseName = Literal["numeric", "classes", "counts"]

_UNREAD = Response()


class Data:
    """Inputs, a response, and further columns that follow their rows through every split.

    Args:
        X: Rows by inputs: an array, a data frame or a sparse matrix.
        y: One response for each row: numbers, or class labels.
        response: "numeric", "classes", "counts" or a `Response`. Text, booleans and categories are classes
            by themselves. Whole numbers are classes if they are 0 and 1, or if the study has a classifier
            or a loss on classes.
        classes: All the labels, in order, so that a rare one may be absent. A number k stands for 0 to k - 1.
        **columns: One value for each row. `groups` and `time` guide splitting, and any column, such as
            `sample_weight`, goes to each fit, loss or metric that has an argument of its name. With `event`,
            y is a survival time, which is censored where `event` is 0 or false.

    Attributes:
        table: The inputs as given.
        matrix, X: The inputs as read-only numbers, with one indicator for each level of a category but its
            first.
        y: The response, read-only. Within a study, classes are coded 0, 1, 2, ...
        response: Its kind, once a study has read the data.
        columns: The further columns, by name.

    Example:
        >>> Data([[0.5], [1.5], [2.5]], ["ill", "well", "ill"], groups=[1, 1, 2])
        Data(n=3, columns=['groups'])
    """

    __slots__ = ("_complete", "columns", "copy_ids", "declared", "inputs", "response", "unit_ids", "y")

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        *,
        response: ResponseName | Response | None = None,
        classes: int | Sequence[Any] | None = None,
        **columns: ArrayLike | None,
    ) -> None:
        _require_one_order(X=X, y=y, **columns)
        table = Table.of(X)
        self._fill(_matrix(X) if table is None else table, _vector(y), _UNREAD, {}, None)
        if len(self.inputs) != len(self.y):
            raise InputError(f"X has {len(self.inputs)} rows but y has {len(self.y)}")
        self.columns: Mapping[str, Array] = {
            name: _column(name, x, len(self.y)) for name, x in columns.items() if x is not None
        }
        #: Of y: a `Response`, its name, a list of all labels, or a tuple of some in their order.
        self.declared: Any = _declaration(y, response, classes)

    def _fill(
        self,
        inputs: Array | Table,
        y: Array,
        response: Response,
        columns: Mapping[str, Array],
        complete: bool | None,
    ) -> "Data":
        self.inputs, self.y, self.response = inputs, y, response
        self.columns, self._complete = columns, complete
        self.declared = response
        #: Equal for the copies of a row in a resample, and for the rows that inner splits must not part.
        self.copy_ids: Array | None = None
        self.unit_ids: Array | None = None
        return self

    @classmethod
    def of(cls, X: Array, y: Array, response: Response, **columns: Array) -> "Data":
        """Without checks, from a finite matrix of floats and a coded response."""
        for values in (X, y, *columns.values()):
            values.setflags(write=False)
        return cls.__new__(cls)._fill(X, y, response, columns, True)

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"Data(n={len(self)}, columns={list(self.columns)})"

    @property
    def matrix(self) -> Array:
        inputs = self.inputs
        return inputs.matrix if isinstance(inputs, Table) else inputs

    X = matrix

    @property
    def table(self) -> Any:
        return self.inputs.given if isinstance(self.inputs, Table) else self.inputs

    @property
    def groups(self) -> Array | None:
        return self.columns.get("groups")

    @property
    def time(self) -> Array | None:
        return self.columns.get("time")

    @property
    def is_read(self) -> bool:
        """Whether its response is settled and coded."""
        return self.response is not _UNREAD

    @property
    def together(self) -> Array | None:
        """Equal for rows that no split may part, or None if every row stands alone."""
        return self.copy_ids if self.unit_ids is None else self.unit_ids

    def take(self, rows: Any) -> "Data":
        """The data of some rows, given by their indices, which may repeat."""
        inputs: Any = self.inputs
        inputs = inputs.take(np.arange(len(self))[rows]) if type(inputs) is Table else _frozen(inputs[rows])
        columns = {name: _frozen(values[rows]) for name, values in self.columns.items()}
        part = Data.__new__(Data)._fill(
            inputs, _frozen(self.y[rows]), self.response, columns, self._complete or None
        )
        part.declared = self.declared
        if self.together is not None:
            part.copy_ids, part.unit_ids = (
                x if x is None else x[rows] for x in (self.copy_ids, self.unit_ids)
            )
        return part

    def replace(self, X: Any = None, y: ArrayLike | None = None, **columns: Any) -> "Data":
        """The same rows with other inputs, another response, or further arguments of `Data`."""
        if "response" not in columns and "classes" not in columns:
            columns["response"] = self.declared
        y = self.response.as_given(self.y) if y is None else y
        return Data(self.table if X is None else X, y, **{**self.columns, **columns})

    def changed(self, **attributes: Any) -> "Data":
        """A copy with some attributes set, unchecked."""
        copy = Data.__new__(Data)._fill(
            self.inputs, self.y, self.response, self.columns, self._complete or None
        )
        copy.declared, copy.copy_ids, copy.unit_ids = self.declared, self.copy_ids, self.unit_ids
        for name, value in attributes.items():
            setattr(copy, name, value)
        return copy

    def select(self, features: list[int]) -> "Data":
        """The data with some columns of `matrix` only, counted from 0."""
        if features and max(features) >= self.X.shape[1]:
            raise NotApplicable(
                f"there is no input number {max(features)} among {self.X.shape[1]}, counting from 0"
            )
        return self.changed(inputs=_frozen(np.ascontiguousarray(self.X[:, features])))

    def require_complete(self) -> None:
        """Raise an `InputError` that names the first input that is missing or infinite."""
        if not self._complete:
            error = InputError if np.isinf(self.X).any() else MissingInputs
            if isinstance(self.inputs, Table) and self.inputs.is_frame and np.isnan(self.X).any():
                for name, column in self.table.items():
                    require_present(f"the column {name!r}", column, error)
            require_present("X", self.X, error)
            self._complete = True


def require_present(what: str, values: Any, error: type[InputError] = InputError) -> None:
    if isinstance(values, np.ndarray) and values.dtype.kind in "fc":
        bad, kind = ~np.isfinite(values), "NaN or infinite values"
    else:
        import pandas as pd

        bad, kind = np.asarray(pd.isna(values)), "missing values or NaN"
    if bad.any():
        row, *column = np.unravel_index(bad.argmax(), bad.shape)
        place = f"row {row}" + "".join(f", column {index}" for index in column)
        raise error(f"{what} has {kind} ({bad.sum()}), the first in {place}")


def _frozen(array: Array) -> Array:
    array.setflags(write=False)
    return array


def _matrix(X: Any) -> Array:
    try:
        matrix = np.asarray(X, order="C")
        matrix = matrix.astype(complex if matrix.dtype.kind == "c" else float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be numeric, or a data frame: {error}") from None
    if matrix.ndim not in (1, 2):
        raise InputError(f"X must be rows by inputs; got shape {matrix.shape}")
    return _frozen(matrix[:, None] if matrix.ndim == 1 else matrix.view())


def _vector(y: ArrayLike) -> Array:
    """Floats or complex numbers, or else labels."""
    vector = np.asarray(y)
    vector = vector[:, 0] if vector.shape[1:] == (1,) else vector
    if vector.ndim != 1:
        raise InputError(f"y must be one column; got shape {vector.shape}")
    if vector.dtype == object and not any(isinstance(each, str) for each in vector):
        vector = np.array(vector.tolist())
    kind = {"c": complex, **dict.fromkeys("biuf", float)}.get(vector.dtype.kind)
    return _frozen(np.ascontiguousarray(vector, dtype=kind).view())


def _column(name: str, values: ArrayLike, n: int) -> Array:
    column = np.asarray(values).view()
    if column.shape[:1] != (n,):
        raise InputError(f"{name} has shape {column.shape} but y has {n} rows")
    if name == "sample_weight" and not (
        column.dtype.kind in "biuf" and (np.isfinite(column) & (column >= 0)).all()
    ):
        raise InputError("sample_weight must hold finite numbers that are not negative")
    return _frozen(column)


def _declaration(y: Any, response: Any, classes: Any) -> Any:
    if not isinstance(response, Response | list | tuple | None):
        checks.choice("response", response, ("numeric", "classes", "counts"))
    if classes is not None:
        labels = list(classes) if checks.is_list(classes) else list(range(checks.whole("classes", classes)))
        if response not in (None, "classes" if labels else "numeric") or len(set(labels)) < max(
            2, len(labels)
        ) * bool(labels):
            raise SettingError(
                "classes",
                classes,
                'must be two or more distinct labels, or their number, for response="classes"',
            )
        return labels or "numeric"
    if response in (None, "classes") and (pandas := sys.modules.get("pandas")):
        column = y.iloc[:, 0] if isinstance(y, pandas.DataFrame) else y
        if isinstance(column, pandas.Series | pandas.Categorical) and column.dtype == "category":
            return tuple(column.dtype.categories)
    return [False, True] if response in (None, "classes") and np.asarray(y).dtype == bool else response


def _require_one_order(**given: Any) -> None:
    """Rows are paired by position, which pandas objects with the same labels in other orders contradict."""
    pandas = sys.modules.get("pandas")
    indexes = {
        name: x.index
        for name, x in given.items()
        if pandas and isinstance(x, pandas.Series | pandas.DataFrame)
    }
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if (
            not index.equals(indexes[first])
            and len(index) == len(indexes[first])
            and index.isin(indexes[first]).all()
        ):
            raise InputError(
                f"{first} and {name} have the same pandas index in different orders. To pair rows by label, "
                f"give {name}.loc[{first}.index]; to pair them by position, give {name}.to_numpy()"
            )
