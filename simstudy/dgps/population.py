"""The rows of a file as the population of a study."""

import json
import logging
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from simstudy import checks
from simstudy.adapters.survival import observed, unpacked
from simstudy.core.data import Data, ResponseName
from simstudy.core.dgp import DGP
from simstudy.errors import SettingError
from simstudy.responses import Classes
from simstudy.settings import changed_settings

#: With its space, no fit or loss can ask for this column by an argument's name.
_ROW = "row in the file"


@dataclass
class Population(DGP):
    """Training sets are drawn from the rows of a file, and Err_T is the mean loss on the rows left.

    There is no Err_in.

    Args:
        path: A CSV, TSV, Parquet or Excel file.
        target: The column of the response. The inputs are the other columns, as for `assess`.
        n: The size of a training set.
        sheet: The sheet of a workbook: its name, or its number from 1.
        drop: Columns to leave out.
        categories: Columns to read as categories, even if they hold numbers.
        decimal: "." or ",", for a file that leaves it in doubt.
        header: The row of the column names, from 1, or 0 for none, for a file that leaves it in doubt.
        response: "numeric", "classes" or "counts". By default it is settled as for `Data`.
        replace: True makes the file itself the law: rows are drawn with replacement, and Err_T is the exact
            mean over all of them, those drawn too. That rewards a model for memorising.
        inputs: The only columns to use as inputs.
        encoding: That of a text file, if it is not UTF-8.
        missing: "drop" leaves out the rows with a missing cell. "impute" leaves out those without a response,
            and the built-in estimators impute missing inputs within each training set.
        event: For survival, the column that is 1 where `target` is an event's time, and 0 where it is
            censored.
        positive: The value of `event` that stands for an event, or a list of them, if that is not 1 or true.

    Example:
        >>> _ = Path("doses.csv").write_text("dose,visits\\n0.5,0\\n1.5,2\\n2.5,7\\n")
        >>> len(Population("doses.csv", target="visits", n=1, response="counts").population())
        3
    """

    path: str | os.PathLike[str]
    target: str
    n: int
    sheet: str | int | None = None
    drop: list[str] | None = None
    categories: list[str] | None = None
    decimal: Literal[".", ","] | None = None
    header: int | None = None
    response: ResponseName | None = None
    replace: bool = False
    inputs: list[str] | None = None
    encoding: str | None = None
    missing: Literal["refuse", "drop", "impute"] = "refuse"
    event: str | None = None
    positive: Any = None

    revision = 2

    def __post_init__(self) -> None:
        self.n = checks.whole("n", self.n, 1)
        self.without_replacement = not checks.flag("replace", self.replace)
        if not isinstance(self.path, str | os.PathLike) or not Path(self.path).expanduser().is_file():
            raise SettingError("path", self.path, "is not a file")
        self._file = Path(self.path).expanduser().resolve()
        self._load()

    def refresh(self) -> None:
        """Take the rows that the file holds now. Every run starts with this, and then keeps to them."""
        self._load()
        if not self.replace and self.n > (count := len(self._rows)) - 2:
            rule = f"must leave at least 2 of the file's {count} rows to test on, unless replace=True"
            raise SettingError("dgp.n", self.n, rule)

    def _load(self) -> None:
        own = ("path", "n", "response", "replace", "positive")
        options = {key: value for key, value in changed_settings(self).items() if key not in own}
        options["missing"], self.incomplete = self.missing, self.missing == "impute"
        self._rows = _read(self._file, _version(self._file), json.dumps(options), self.response)
        self._moments: dict[tuple[Any, ...] | None, tuple[float, float]] = {}
        if self.event is not None:
            self._rows = self._rows.changed(
                columns={"event": observed(self._rows.columns["event"], self.positive)}
            )
        elif self.positive is not None:
            raise SettingError("positive", self.positive, "names a value of event, which is not given")

    def population(self) -> Data:
        return self._rows

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        everyone = self.population()
        if self.replace:
            return everyone.take(rng.integers(len(everyone), size=n))
        rows = rng.choice(len(everyone), n, replace=False)
        sample = everyone.take(rows)
        return sample.changed(columns={**sample.columns, _ROW: rows})

    def test_sample(self, rng: np.random.Generator, size: int, training: Data) -> Data:
        """Without replacement, all the rows that the training set left, whatever the `size`."""
        if self.replace:
            return self.sample(rng, size)
        return self._rows.take(np.delete(np.arange(len(self._rows)), training.columns[_ROW]))

    def controls(self, data: Data) -> dict[str, float]:
        """Every row is as likely to be drawn as any other, so a sample's moments average the file's."""
        coding = tuple(data.response.labels) if isinstance(data.response, Classes) else None
        if coding not in self._moments:
            everyone = data.response.coded(self._rows.y)
            self._moments[coding] = everyone.mean(), everyone.var()
        mean, variance = self._moments[coding]
        noise = data.y - mean
        return {"response": float(noise.mean()), "spread": float(np.mean(noise**2) - variance)}

    def state(self) -> dict[str, Any]:
        return {f"the file {self.path}": self._rows}

    def stream_settings(self) -> dict[str, Any]:
        """The settings that key the data stream. The same table gives the same rows wherever it is kept."""
        return {"n": self.n}


def _version(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_ctime_ns, status.st_size


@lru_cache(maxsize=8)
def _read(file: Path, version: tuple[int, int], options: str, response: ResponseName | None) -> Data:
    """All cells share one copy of the rows."""
    from simstudy.datafile import read_columns

    columns = read_columns(file, **json.loads(options))
    read = columns.X.attrs.pop("read")
    unasked = [
        f"{name} ({why})"
        for name, why in read["columns_left_out"].items()
        if why not in ("dropped", "not listed")
    ]
    if unasked := unasked + [f"{count:,} rows with {why}" for why, count in read["rows_left_out"].items()]:
        logging.getLogger("simstudy").warning("Left out of %s: %s.", file.name, ", ".join(unasked))
    return unpacked(Data(columns.X, columns.y, response=response))
