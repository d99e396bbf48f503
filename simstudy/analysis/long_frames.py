"""Results that another tool made, as a frame with a row for each replicate."""

import json
import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from simstudy.analysis import tallies
from simstudy.errors import InputError, SettingError, suggest
from simstudy.names import OF_THE_ENGINE, OUTPUTS, SCENARIO, TERM

_WITHIN_A_CELL = ("procedure", "model", "loss", TERM)
#: Factors whose full cross would be so many times the cells that there are become one dimension.
_SPARSE = 4
#: A column whose values have fewer rows each in a cell is an outcome or a label of the replicates.
_FEWEST_ROWS = 3


def from_frame(frame: pd.DataFrame, by: str | Iterable[str] = (), replicate: str | None = None) -> xr.Dataset:
    """Results for `summarize`, `contrast` and the plots, from a long data frame.

    Args:
        frame: A row for each replicate of each method in each cell. The measures read the columns
            `estimate`, `se`, `df`, `lower`, `upper`, `p_value` and `truth`.
        by: The columns that tell cells and methods apart. `method` becomes `procedure`. It and `term`
            need not be listed. If they are far from a full cross, they become coordinates along `scenario`.
            A further column that looks like a factor of the design is named in a warning.
        replicate: The column that numbers the replicates, by default `replicate`. Without one, the methods'
            rows are paired in their order.

    Returns:
        A variable for each other column of numbers. A row that some methods of a cell lack counts as lost.

    Example:
        >>> rows = pd.DataFrame({"method": ["a", "b"] * 3, "estimate": [1.0, 2, 3, 4, 5, 9]})
        >>> from_frame(rows).estimate.mean("replicate").values.tolist()
        [3.0, 5.0]
    """
    return as_results(frame, by, replicate)


def as_results(
    frame: pd.DataFrame, by: str | Iterable[str], replicate: str | None, read: Iterable[Any] = ()
) -> xr.Dataset:
    """`read` has the further columns that the caller uses."""
    by = [by] if isinstance(by, str) else list(by)
    if any(
        name in frame.index.names for name in (*by, "method", "procedure", TERM, replicate or "replicate")
    ):
        frame = frame.reset_index()
    replicate = replicate or ("replicate" if "replicate" in frame else None)
    for key, name in (*(("by", each) for each in by), ("replicate", replicate)):
        if name is not None and name not in frame:
            raise SettingError(key, name, f"is not a column; {suggest(name, frame.columns)}")
    if "procedure" not in frame:
        frame, by = (
            frame.rename(columns={"method": "procedure"}),
            ["procedure" if x == "method" else x for x in by],
        )
    by = list(dict.fromkeys([*by, *(name for name in ("procedure", TERM) if name in frame)]))
    for name in (*by, *filter(None, [replicate])):
        if frame[name].isna().any():
            raise InputError(f"the column {name!r} has missing values, so some rows belong nowhere")
    factors, coords = [name for name in by if name not in _WITHIN_A_CELL], dict[str, Any]()
    codes: dict[str, Any] = {}
    for name in by:
        ordered = pd.api.types.is_numeric_dtype(frame[name]) or frame[name].dtype == "category"
        codes[name], labels = pd.factorize(frame[name], sort=ordered)
        coords[name] = np.asarray(labels).tolist()
    cells = frame[factors].drop_duplicates()
    if len(factors) > 1 and math.prod(len(coords[name]) for name in factors) > _SPARSE * len(cells):
        codes = {SCENARIO: frame.groupby(factors, sort=False, observed=True).ngroup().to_numpy()} | {
            name: x for name, x in codes.items() if name not in factors
        }
        coords |= {name: (SCENARIO, cells[name].tolist()) for name in factors} | {SCENARIO: range(len(cells))}
        factors = [SCENARIO]
    if replicate is None:
        order = frame.groupby(by, observed=True).cumcount() if by else pd.Series(range(len(frame)))
    else:
        order = frame[replicate]
        if (twice := frame.duplicated([*by, replicate])).any():
            row = frame.loc[twice, [*by, replicate]].iloc[0].to_dict()
            raise InputError(f"several rows have {row}: list in `by` every column that tells cells apart")
    unused = frame.columns.difference(
        [*by, replicate, *read, *OUTPUTS, "df", "truth", *OF_THE_ENGINE], sort=False
    )
    if pooled := [name for name in unused if _is_factor(frame, by, name)]:
        advice = "List in `by` those that tell cells or methods apart, and drop the others"
        warnings.warn(f"Rows that differ in the columns {pooled} are pooled. {advice}.", stacklevel=3)
    codes["replicate"], coords["replicate"] = _numbered(order, [codes[name] for name in factors])
    shape, at = [len(coords[dim]) for dim in codes], tuple(codes.values())

    def spread(values: Any, fill: Any) -> tuple[list[str], Any]:
        array = np.full(shape, fill)
        array[at] = values
        return list(codes), array

    variables = {}
    for title, column in (
        frame.drop(columns=[*by, replicate, *OF_THE_ENGINE], errors="ignore").infer_objects().items()
    ):
        if pd.api.types.is_numeric_dtype(column):
            variables[str(title)] = spread(column.to_numpy(float, na_value=np.nan), np.nan)
        elif title in (*OUTPUTS, "df", "truth"):
            raise InputError(f"the column {title!r} must hold numbers, and has the dtype {column.dtype}")
    results = xr.Dataset(variables, coords, {"grid_dims": json.dumps(factors)})
    dims, given = spread(True, False)
    planned = xr.Variable(dims, given).any([dim for dim in dims if dim in _WITHIN_A_CELL])
    return results if planned.all() else results.assign_coords({tallies.UNPLANNED: ~planned})


def _is_factor(frame: pd.DataFrame, by: list[str], name: str) -> bool:
    """Whether it splits cells into sets of rows. Numbers must do so evenly or in runs, as few outcomes do."""
    numeric = pd.api.types.is_numeric_dtype(frame[name])
    codes = pd.Series(pd.factorize(frame[name] if numeric else frame[name].map(str, na_action="ignore"))[0])
    cell = frame.groupby(by, observed=True).ngroup().to_numpy() if by else np.zeros(len(frame), int)
    codes, cell = codes[codes >= 0], cell[codes >= 0]
    sizes = codes.groupby([cell, codes.to_numpy()]).size()
    if len(sizes) == len(set(cell)) or sizes.mean() < _FEWEST_ROWS:
        return False
    runs = (codes.groupby(cell).diff() != 0).sum()
    return bool(not numeric or runs == len(sizes) or sizes.min() >= 0.9 * sizes.max())


def _numbered(labels: "pd.Series[Any]", cells: list[Any]) -> tuple[Any, range]:
    """Each row's replicate, counted within its cell, since other tools may number on from cell to cell."""
    codes = pd.Series(pd.factorize(labels, sort=True)[0])
    within = (codes.groupby(cells).rank(method="dense") - 1 if cells else codes).to_numpy(int)
    return within, range(within.max(initial=-1) + 1)
