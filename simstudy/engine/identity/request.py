"""What a command asked for, as plain data: enough to assemble its results without the user's code."""

import dataclasses
import itertools
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simstudy.engine.files import FORMAT_VERSION, check_format
from simstudy.engine.identity.ambient import Ambient
from simstudy.engine.identity.fingerprint import Fingerprinter
from simstudy.engine.identity.named_files import NamedFiles
from simstudy.engine.identity.walk import Reach
from simstudy.engine.work import Cell, Part
from simstudy.errors import InputError
from simstudy.settings import digest

if TYPE_CHECKING:
    import xarray as xr


#: Texts by name, such as {"dgp.n": "100"}. Their digest is the fingerprint.
Facets = dict[str, str]

#: What facets were before code ran in this process and changed them, as it does by filling a cache.
_BEFORE_RUNNING: dict[bytes, Facets] = {}


class PartSpec(NamedTuple):
    """A part without its code. `key` is the fingerprint of its cell and itself."""

    key: str
    label: str
    facets: Facets
    position: dict[str, Any]
    axes: dict[str, Sequence[str]]
    prefix: str
    always: Sequence[str]
    #: The names of the files that it may read.
    files: Sequence[str] = ()


class CellSpec(NamedTuple):
    """A cell without its code. It holds the facets that all its parts share."""

    position: dict[str, int]
    facets: Facets
    parts: list[PartSpec]


@dataclass
class Request:
    frame: "xr.Dataset"
    replicates: int
    cells: list[CellSpec]
    #: The digests of the files that its parts name.
    files: dict[str, str] = field(default_factory=dict)
    #: By key, the runs whose stored work it found to be stale.
    stale: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, frame: "xr.Dataset", replicates: int, cells: Sequence[Cell], files: NamedFiles | None
    ) -> "Request":
        """Without `files`, for work that is not stored, nothing is fingerprinted."""
        ambient = Ambient.now().identity() if files else {}
        prints, counts, specs = Fingerprinter(), Counter[bytes](), []
        for cell in cells:
            reaches = [
                prints.reach(*_identities(cell, part, ambient)) if files else Reach() for part in cell.parts
            ]
            facets = [_BEFORE_RUNNING.get(digest(each.facets), each.facets) for each in reaches]
            shared = {name: x for name, x in facets[0].items() if all(each.get(name) == x for each in facets)}
            specs.append(CellSpec({dim: int(at) for dim, at in cell.position.items()}, shared, []))
            for part, reach, own in zip(cell.parts, reaches, facets, strict=True):
                # Parts that look alike may differ in what no fingerprint sees, so they never share work.
                counts[stem := digest([own, part.prefix])] += 1
                spec = PartSpec(
                    digest([stem.hex(), counts[stem]]).hex(),
                    part.label,
                    {name: text for name, text in own.items() if name not in shared},
                    {
                        dim: at if type(at) is int else np.asarray(at).tolist()
                        for dim, at in part.position.items()
                    },
                    dict(part.axes),
                    part.prefix,
                    part.always,
                    files.among(reach.strings) if files else (),
                )
                specs[-1].parts.append(spec)
        return cls(frame, replicates, specs, files.digests if files else {})

    def note_side_effects(self, cells: Sequence[Cell]) -> None:
        """After the cells' code has run in this process, so that the next run in it finds the same work."""
        prints, ambient = Fingerprinter(), Ambient.now().identity()
        for cell, spec in zip(cells, self.cells, strict=True):
            for part, part_spec in zip(cell.parts, spec.parts, strict=True):
                if (
                    now := prints.reach(*_identities(cell, part, ambient)).facets
                ) != spec.facets | part_spec.facets:
                    _BEFORE_RUNNING[digest(now)] = spec.facets | part_spec.facets

    @cached_property
    def grid_dims(self) -> list[str]:
        return list(json.loads(self.frame.attrs["grid_dims"]))

    @cached_property
    def main_prefix(self) -> str:
        """That of the parts that a run is for. The others give side results."""
        return min((part.prefix for _, part in self.parts()), default="")

    @property
    def id(self) -> str:
        """Equal for commands that ask for the same results."""
        keys = [(cell.position, part.key, part.position) for cell, part in self.parts()]
        return digest([self.frame.drop_attrs().to_dict(), self.replicates, keys, self.stale]).hex()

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
        content |= {"files": self.files, "stale": self.stale}
        return {"format_version": FORMAT_VERSION, "id": self.id, **content}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Request":
        import xarray as xr

        cells = [
            CellSpec(at, facets, [PartSpec(*part) for part in parts])
            for at, facets, parts in content["sites"]
        ]
        return cls(
            xr.Dataset.from_dict(content["frame"]),
            content["replicates"],
            cells,
            content.get("files", {}),
            content.get("stale", {}),
        )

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


def _identities(cell: Cell, part: Part, ambient: dict[str, Any]) -> list[Mapping[str, Any]]:
    return [part.identity, cell.identity, ambient if part.foreign or cell.foreign else {}]
