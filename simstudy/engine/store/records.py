"""The unit of stored work: what one part gave on a run of consecutive replicates."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.engine.work import Status


class Column(NamedTuple):
    """Values of one name and shape, over (row, position, further axes)."""

    name: str
    values: NDArray[Any]
    axes: tuple[str, ...] = ()
    #: The labels along those of the further axes that have any.
    labels: dict[str, list[Any]] | None = None
    #: The record's rows that it covers, if not all.
    rows: NDArray[Any] | None = None


@dataclass
class Record:
    """Row i is replicate `start + i`."""

    start: int
    stop: int
    #: Over (row, position).
    status: NDArray[np.int8]
    columns: list[Column] = field(default_factory=list)
    #: Indices into the flattened `status`, by text.
    messages: dict[str, list[int]] = field(default_factory=dict)
    #: The row, the text of its first warning, and its number of warnings.
    warnings: list[tuple[int, str, int]] = field(default_factory=list)
    #: A failure that may be the machine's fault, which the next run tries again.
    provisional: bool = False

    @property
    def failed(self) -> int:
        return int((self.status == Status.FAILED).any(axis=1).sum())

    def values(self, replicate: int) -> dict[str, Column]:
        """What one replicate gave, its status included."""
        row = replicate - self.start
        found = {"status": Column("status", self.status[row])}
        for column in self.columns:
            for at in [row] if column.rows is None else np.flatnonzero(column.rows == row):
                found[column.name] = column._replace(values=column.values[at], rows=None)
        return found

    def failures_within(self, start: int, stop: int) -> "Record":
        """Some replicates of a record that holds failures only."""
        first, last, width = start - self.start, stop - self.start, self.status.shape[1]
        messages = {
            text: kept
            for text, indices in self.messages.items()
            if (kept := [index - first * width for index in indices if first <= index // width < last])
        }
        warnings = [(row - first, text, count) for row, text, count in self.warnings if first <= row < last]
        return Record(start, stop, self.status[first:last], [], messages, warnings, self.provisional)

    def encode(self) -> bytes:
        """A line of JSON, then the bytes of the arrays that it names."""
        chunks: list[bytes] = []

        def array(values: NDArray[Any]) -> dict[str, Any]:
            at = sum(map(len, chunks))
            chunks.append(values.tobytes())
            return {"_dtype_": values.dtype.str, "shape": values.shape, "at": at}

        header = json.dumps(vars(self), default=array, separators=(",", ":"))
        return b"".join([header.encode(), b"\n", *chunks])

    @classmethod
    def decode(cls, content: bytes) -> "Record":
        body = content.index(b"\n") + 1

        def array(named: dict[str, Any]) -> NDArray[Any]:
            return np.ndarray(named["shape"], _plain(named["_dtype_"]), content, body + named["at"])

        fields = json.loads(content[:body])
        fields["status"] = array(fields["status"])
        fields["columns"] = [
            Column(name, array(values), tuple(axes), labels, rows and array(rows))
            for name, values, axes, labels, rows in fields["columns"]
        ]
        return cls(**fields)


def _plain(name: str) -> np.dtype[Any]:
    dtype = np.dtype(name)
    if dtype.kind not in "ifc":
        raise ValueError(f"a stored array must hold numbers, not {name}")
    return dtype
