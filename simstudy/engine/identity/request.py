"""What a command asked for, as plain data: enough to assemble its results without the user's code."""

import dataclasses
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simstudy.engine.files import FORMAT_VERSION, check_format
from simstudy.engine.identity.fingerprint import Facets, Fingerprinter
from simstudy.engine.work import Cell, Part
from simstudy.errors import InputError
from simstudy.settings import digest

if TYPE_CHECKING:
    import xarray as xr


class PartSpec(NamedTuple):
    """A part without its code. `key` is the fingerprint of its cell and itself."""

    key: str
    label: str
    facets: Facets
    position: dict[str, Any]
    axes: dict[str, Sequence[str]]
    prefix: str
    always: Sequence[str]


class CellSpec(NamedTuple):
    """A cell without its code."""

    position: dict[str, int]
    facets: Facets
    parts: list[PartSpec]


@dataclass
class Request:
    frame: "xr.Dataset"
    replicates: int
    cells: list[CellSpec]

    @classmethod
    def of(
        cls, frame: "xr.Dataset", replicates: int, cells: Sequence[Cell], prints: Fingerprinter | None
    ) -> "Request":
        """Without `prints`, for work that is not stored, keys are mere numbers."""
        specs = []
        for index, cell in enumerate(cells):
            facets = prints.facets(cell.identity) if prints else {}
            stem = digest(facets).hex() if prints else str(index)
            parts = [_part_spec(stem, number, part, prints) for number, part in enumerate(cell.parts)]
            specs.append(CellSpec({dim: int(at) for dim, at in cell.position.items()}, facets, parts))
        return cls(frame, replicates, specs)

    @cached_property
    def grid_dims(self) -> list[str]:
        return list(json.loads(self.frame.attrs["grid_dims"]))

    @cached_property
    def main_prefix(self) -> str:
        """That of the parts that a run is for. The others give side results."""
        return min((part.prefix for _, part in self.parts()), default="")

    @cached_property
    def id(self) -> str:
        """Equal for commands that ask for the same results."""
        return digest([self.frame.drop_attrs().to_dict(), self.replicates, self.cells]).hex()

    def parts(self) -> Iterator[tuple[CellSpec, PartSpec]]:
        return ((cell, part) for cell in self.cells for part in cell.parts)

    def number(self, cell: CellSpec) -> int:
        """The cell's index in C order over the grid dimensions."""
        number = 0
        for dim, at in cell.position.items():
            number = number * self.frame.sizes[dim] + at
        return number

    def name(self, cell: CellSpec) -> str:
        """Such as "n=50, snr=4"."""
        return ", ".join(f"{dim}={self._labels[dim][at]}" for dim, at in cell.position.items())

    def narrowed(self, chosen: dict[str, list[int]]) -> "Request":
        """The request for the cells at the chosen indices of some grid dimensions."""
        axes = [list(enumerate(chosen.get(dim, range(self.frame.sizes[dim])))) for dim in self.grid_dims]
        cells = [
            cell._replace(position={dim: new for dim, (new, _) in zip(self.grid_dims, place, strict=True)})
            for place in itertools.product(*axes)
            if (cell := self._cells_by_position.get(tuple(old for _, old in place)))
        ]
        return dataclasses.replace(self, frame=self.frame.isel(chosen), cells=cells)

    def to_json(self) -> dict[str, Any]:
        content = {"frame": self.frame.to_dict(), "replicates": self.replicates, "sites": self.cells}
        return {"format_version": FORMAT_VERSION, "id": self.id, **content}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Request":
        import xarray as xr

        cells = [
            CellSpec(at, facets, [PartSpec(*part) for part in parts])
            for at, facets, parts in content["sites"]
        ]
        return cls(xr.Dataset.from_dict(content["frame"]), content["replicates"], cells)

    @cached_property
    def _cells_by_position(self) -> dict[tuple[int, ...], CellSpec]:
        return {tuple(cell.position.values()): cell for cell in self.cells}

    @cached_property
    def _labels(self) -> dict[str, list[Any]]:
        return {dim: self.frame[dim].values.tolist() for dim in self.grid_dims}


def read_request(path: Path) -> dict[str, Any]:
    """The content of a saved request."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = content["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedRequest(f"{path} is damaged. Delete it and repeat the command that made it.") from error
    check_format(path, version)
    return content


class DamagedRequest(InputError):
    """A saved request that cannot be read."""


def _part_spec(stem: str, number: int, part: Part, prints: Fingerprinter | None) -> PartSpec:
    facets = prints.facets(part.identity) if prints else {}
    key = digest([stem, facets, part.prefix]).hex() if prints else f"{stem}.{number}"
    position = {dim: at if type(at) is int else np.asarray(at).tolist() for dim, at in part.position.items()}
    return PartSpec(key, part.label, facets, position, dict(part.axes), part.prefix, part.always)
