"""One replicate again, in the foreground."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy import checks
from simstudy.core.result import Result
from simstudy.engine.grid import locate
from simstudy.engine.run.blocks import Rekeys
from simstudy.engine.run.isolation import isolated
from simstudy.engine.run.stacking import Labelled
from simstudy.engine.run.workload import Workload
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
    def draw(rekeys: Rekeys) -> Any:
        # Where the draw runs none of the user's code, a first part draws its own data.
        if rekey := rekeys.get(None, rekeys.get(0)):
            rekey(replicate)
        return cell.data(replicate)

    with isolated():
        return Workload([cell]).keyed(0, range(len(cell.parts)), draw)


def replay(cell: Cell, replicate: int) -> dict[str, Values]:
    with isolated():
        return Workload([cell]).keyed(0, range(len(cell.parts)), partial(_replay, cell, replicate))


def _replay(cell: Cell, replicate: int, rekeys: Rekeys) -> dict[str, Values]:
    outcomes: dict[str, Values] = {}
    if None in rekeys:
        rekeys[None](replicate)
    shared = cell.draw(replicate)
    for index, part in enumerate(cell.parts):
        if index in rekeys:
            rekeys[index](replicate)
        try:
            values = part.compute(shared)
            if isinstance(values, Result):
                texts = dict.fromkeys(reason.text for reason in values.incidents.reasons.values())
                values = {**values.values, "message": "; ".join(texts)}
            outcomes[part.label] = {
                name: x.public() if isinstance(x, Labelled) else x for name, x in values.items()
            }
        except NotApplicable as reason:
            outcomes[part.label] = {"message": str(reason)}
        except Exception as error:
            error.add_note(f"in {part.label}, replicate {replicate}")
            raise
    return outcomes
