"""One replicate again, in the foreground."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy import checks
from simstudy.engine.grid import locate
from simstudy.engine.run.isolation import global_keying, isolated
from simstudy.engine.work import Cell, Values
from simstudy.errors import NotApplicable, SettingError

if TYPE_CHECKING:
    import xarray as xr


def find_cell(cells: Sequence[Cell], frame: "xr.Dataset", wanted: int | Mapping[str, Any]) -> Cell:
    """The cell with an index in C order over the grid dimensions, or with the given values."""
    dims = list(cells[0].position)
    if isinstance(wanted, Mapping):
        chosen = locate({dim: frame[dim].values.tolist() for dim in dims}, wanted)
        matches = [cell for cell in cells if all(cell.position[dim] in chosen[dim] for dim in chosen)]
    else:
        shape = [frame.sizes[dim] for dim in dims]
        position = np.unravel_index(checks.whole("cell", wanted, most=int(np.prod(shape)) - 1), shape)
        matches = [cell for cell in cells if tuple(cell.position.values()) == position]
    if len(matches) != 1:
        raise SettingError(
            "cell", wanted, f"must pick one cell, but matches {len(matches)}; the axes are {dims}"
        )
    return matches[0]


def data(cell: Cell, replicate: int) -> Any:
    with isolated():
        global_keying(cell.identity)(replicate)
        return cell.data(replicate)


def replay(cell: Cell, replicate: int) -> dict[str, Values]:
    outcomes: dict[str, Values] = {}
    with isolated():
        global_keying(cell.identity)(replicate)
        shared = cell.draw(replicate)
        for part in cell.parts:
            if part.foreign:
                global_keying(cell.identity, part.identity)(replicate)
            try:
                outcomes[part.label] = part.compute(shared)
            except NotApplicable as reason:
                outcomes[part.label] = {"message": str(reason)}
            except Exception as error:
                error.add_note(f"in {part.label}, replicate {replicate}")
                raise
    return outcomes
