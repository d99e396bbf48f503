"""Inputs that were given as a data frame or a sparse matrix."""

import sys
from functools import cached_property
from typing import Any

import numpy as np

from simstudy import limits
from simstudy.core.response import Array
from simstudy.errors import InputError


class Table:
    """Its `matrix` has one indicator for each level of a category but the first.

    Some `rows` of a `whole`, or a test sample that is coded `like` a training set, have the same columns.
    """

    def __init__(self, whole: Any, rows: Array | None = None, like: "Table | None" = None) -> None:
        self._whole, self.rows, self._like = whole, rows, like

    @classmethod
    def of(cls, X: Any) -> "Table | None":
        """None for anything else, such as an array."""
        pandas, sparse = sys.modules.get("pandas"), sys.modules.get("scipy.sparse")
        if pandas and isinstance(X, pandas.DataFrame | pandas.Series):
            return cls(pandas.DataFrame(X).infer_objects())
        return cls(X.tocsr()) if sparse and sparse.issparse(X) else None

    def __len__(self) -> int:
        return int(self._whole.shape[0] if self.rows is None else len(self.rows))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what was worked out on demand."""
        return Table, (self._whole, self.rows, self._like)

    @cached_property
    def is_frame(self) -> bool:
        pandas = sys.modules.get("pandas")
        return bool(
            pandas and isinstance(self._whole, pandas.DataFrame)
            if self.rows is None
            else self._whole.is_frame
        )

    @property
    def given(self) -> Any:
        if self.rows is None:
            return self._whole
        return self._whole.given.iloc[self.rows] if self.is_frame else self._whole.given[self.rows]

    @cached_property
    def levels(self) -> dict[int, Any]:
        """Of the columns that are not numbers, by their place."""
        if self.rows is not None or self._like is not None:
            return dict((self._whole if self._like is None else self._like).levels)
        if not self.is_frame:
            return {}
        import pandas as pd

        columns = enumerate(column for _, column in self._whole.items())
        return {at: pd.Categorical(x).categories for at, x in columns if not pd.api.types.is_numeric_dtype(x)}

    @cached_property
    def matrix(self) -> Array:
        if self.rows is not None:
            matrix = self._whole.matrix[self.rows]
        elif self.is_frame:
            counts = {self._whole.columns[at]: len(levels) for at, levels in self.levels.items()}
            limits.check_levels(counts, len(self))
            blocks = [self._numbers(at, name, x) for at, (name, x) in enumerate(self._whole.items())]
            matrix = np.hstack([np.empty((len(self), 0)), *blocks])
        else:
            matrix = self._whole.toarray()
        frozen: Array = np.ascontiguousarray(matrix, dtype=float)
        frozen.setflags(write=False)
        return frozen

    @property
    def names(self) -> list[str]:
        """Of the columns of a frame's `matrix`."""
        return [
            each
            for at, name in enumerate(self.given)
            for each in ([f"{name}={x}" for x in self.levels[at][1:]] if at in self.levels else [str(name)])
        ]

    def take(self, rows: Array) -> "Table":
        return Table(self, rows) if self.rows is None else Table(self._whole, self.rows[rows])

    def with_used_levels(self) -> "Table":
        """For the matrix alone: the frame itself stays as it was given."""
        if not self.levels:
            return self
        used = self.given.apply(lambda x: x.cat.remove_unused_categories() if x.dtype == "category" else x)
        return Table(self.given, like=Table(used))

    def like(self, other: "Table") -> "Table":
        """New rows, coded as the training rows `other` are. A level that those lack is coded as the first."""
        if other._whole is self._whole or not (self.is_frame and other.is_frame):
            return self
        if list(self.given) != list(other.given):
            raise InputError(f"X has the columns {list(self.given)} but the fit has {list(other.given)}")
        for at in sorted(self.levels.keys() ^ other.levels.keys()):
            column = self.given.iloc[:, at].dropna()
            if not column.isin(other.levels.get(at, [])).all():
                new, old = (
                    "categories or text" if at in each.levels else "numbers" for each in (self, other)
                )
                raise InputError(f"the column {column.name!r} holds {new}, but the fit has {old} there")
        return Table(self.given, like=other) if other.levels or self.levels else self

    def require_known_levels(self) -> None:
        for at, levels in self.levels.items():
            column = self.given.iloc[:, at].dropna()
            if len(new := column[~column.isin(levels)]):
                raise InputError(
                    f"the column {column.name!r} has the level {new.tolist()[0]!r}, which the fit lacks: "
                    "leave out such rows, or fit to a column of the dtype 'category' that lists every level"
                )

    def _numbers(self, at: int, name: Any, column: Any) -> Array:
        if at not in self.levels:
            return np.asarray(column.to_numpy(float, na_value=np.nan)[:, None])
        what, levels = f"the column {name!r}", self.levels[at]
        if column.dtype.kind in "mM":
            raise InputError(
                f"{what} holds dates or durations: turn it into numbers, drop it, or pass it as time"
            )
        if column.dtype != "category":
            require_text(what, levels)
            if len(levels) > max(20, len(column) / 2):
                raise InputError(f"{what} has {len(levels)} different texts, like an identifier: drop it")
        indicators = levels.get_indexer(column)[:, None] == np.arange(1, len(levels))
        return np.where(column.isna().to_numpy()[:, None], np.nan, indicators)


def require_text(what: str, values: Any) -> None:
    import pandas as pd

    if pd.to_numeric(pd.Series(values), errors="coerce").notna().mean() > 0.5:
        raise InputError(f"{what} holds numbers as text: convert it to numbers, or to the dtype 'category'")
