"""The cells of a run, computed alike in any process."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, TypeVar

from simstudy import generators
from simstudy.engine.identity.fingerprint import Fingerprinter
from simstudy.engine.identity.provenance import Environment, environment
from simstudy.engine.identity.walk import Reach
from simstudy.engine.run.blocks import Block, Done, Position, Rekeys, compute_block
from simstudy.engine.work import Cell
from simstudy.errors import InputError
from simstudy.settings import describe, digest, global_generator

#: The index of a part, or None for the draw that the parts share.
Step = int | None
T = TypeVar("T")


class Workload:
    """Keys each generator of the user's own that a replicate draws from, which it learns by watching them."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.__setstate__((cells, [_keys(cell) for cell in cells]))

    def __getstate__(self) -> Any:
        return self.cells, self._keys

    def __setstate__(self, state: tuple[Sequence[Cell], list[dict[Step, bytes]]]) -> None:
        self.cells, self._keys = state
        self.foreign = any(self._keys)
        #: Whether users' code has run in this process.
        self.has_run = False
        self._prints, self._drawn_from = Fingerprinter(tables=False), set[int]()

    @cached_property
    def reach(self) -> Reach:
        """All that the user's code reaches."""
        reach = Reach()
        for cell, keys in zip(self.cells, self._keys, strict=True):
            for step in keys:
                reach.add(self._prints.reach(*_identities(cell, step)))
        return reach

    @cached_property
    def environment(self) -> Environment:
        return environment(self.reach.libraries)

    def compute(self, block: Block, seconds: float, position: Position) -> Done:
        """Compute replicates until the block is done or `seconds` have passed. Call it under `isolated`."""
        where = self.environment
        done = self.keyed(
            block.cell, block.parts, partial(compute_block, self.cells[block.cell], block, seconds, position)
        )
        return done._replace(environment=where)

    def keyed(self, cell: int, parts: Iterable[int], work: Callable[[Rekeys], T]) -> T:
        """Do the work, and do it again if it drew from a generator that was not keyed."""
        steps = [step for step in (None, *parts) if step in self._keys[cell]]
        while True:
            found, known = {step: self._generators(cell, step) for step in steps}, set(self._drawn_from)
            drawn = {step: {name: x for name, x in found[step].items() if id(x) in known} for step in steps}
            try:
                with self._watching(found.values()):
                    result = work(
                        {step: generators.keying(self._keys[cell][step], drawn[step]) for step in steps}
                    )
            except Exception:
                if self._drawn_from == known:
                    raise
            if steps and not self.has_run:  # it may have made a generator on first use
                self._prints, self.has_run = Fingerprinter(tables=False), True
                if any(self._generators(cell, step).keys() - found[step].keys() for step in steps):
                    continue
            if self._drawn_from == known:
                return result

    def _generators(self, cell: int, step: Step) -> dict[str, Any]:
        """Each has a name of its own, and so a stream of its own."""
        named, counts = {"random": generators.python_generator()}, Counter[str]()
        reach = self._prints.reach(*_identities(self.cells[cell], step))
        for function, source in reach.cached_draws.items():
            raise InputError(
                f"{function} is cached and draws from {source}, so its value would depend on which replicate "
                "asks first. Make a generator inside it, as with np.random.default_rng(0)."
            )
        for name, each in reach.generators.values():
            if each is not global_generator() and each is not named["random"]:
                counts[name] += 1
                named[f"{name} {counts[name]}"] = each
        return named

    @contextmanager
    def _watching(self, found: Iterable[Mapping[str, Any]]) -> Iterator[None]:
        """Note the generators that are drawn from, and hand them back as they were."""
        before = {
            id(each): (name, each, generators.state_of(each), generators.unkeyable_draws(each))
            for named in found
            for name, each in named.items()
        }
        try:
            yield
        finally:
            for name, each, _, count in before.values():
                if generators.unkeyable_draws(each) > count:
                    raise InputError(
                        f"The code spawns generators or takes quasi-random points from its own "
                        f"{name.split()[0]}, which would repeat replicates in every worker and shard. "
                        "Make them from the rng that it is given: rng.spawn(2), or qmc.Sobol(2, rng=rng)."
                    )
            for key, (_, each, state, _) in before.items():
                if generators.state_of(each) != state:
                    self._drawn_from.add(key)
                    generators.restore(each, state)


def _identities(cell: Cell, step: Step) -> list[Mapping[str, Any]]:
    return [cell.identity] if step is None else [cell.parts[step].identity, cell.identity]


def _keys(cell: Cell) -> dict[Step, bytes]:
    """For each step that runs users' code, the key of its generators."""

    def public(identity: Mapping[str, Any]) -> Any:
        return describe({role: value for role, value in identity.items() if role[0] != "_"})

    foreign = {index: part for index, part in enumerate(cell.parts) if part.foreign}
    stem = public(cell.identity) if foreign or cell.foreign else None
    keys: dict[Step, bytes] = {None: digest([stem])} if cell.foreign else {}
    return keys | {index: digest([stem, public(part.identity)]) for index, part in foreign.items()}
