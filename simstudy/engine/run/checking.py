"""Checked reuse: a few stored replicates are computed again, since no fingerprint sees everything."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from simstudy.engine.identity.provenance import Environment
from simstudy.engine.identity.request import PartSpec, Request
from simstudy.engine.run.backlog import blocks_for
from simstudy.engine.run.blocks import Block, Done
from simstudy.engine.store import spans
from simstudy.engine.store.reasons import by_reason, changes_from, some
from simstudy.engine.store.records import Column, Record
from simstudy.engine.store.spans import Span
from simstudy.engine.store.store import Entry, Store
from simstudy.errors import InputError

#: The share of a part's stored replicates that a check may cost, and how many are enough.
_BUDGET, _ENOUGH = 0.02, 20
#: Replicates to compare after a mismatch, and after a lone one from another CPU, which may be a flipped tie.
_WIDER, _WIDEST = 8, 100
#: Relative differences that are rounding: in one process, in one environment, and between two.
_IN_ONE_PROCESS, _IN_ONE_ENVIRONMENT, _ANYWHERE = 1e-13, 1e-8, 1e-6

Values = dict[str, Column]


class Piece(NamedTuple):
    """What one source has stored for one part of one cell."""

    cell: int
    part: int
    source: str


class Fresh(NamedTuple):
    record: Record
    environment: Environment


class Check:
    """Of the stored work within `shares`, by cell. `compute` hands each finished block to a function."""

    def __init__(
        self,
        request: Request,
        store: Store,
        shares: Sequence[list[Span]],
        compute: Callable[[list[Block], Callable[[Block, Done], None]], None],
    ) -> None:
        self._request, self._store, self._compute = request, store, compute
        self._entries: dict[Piece, list[Entry]] = defaultdict(list)
        for cell, spec in enumerate(request.cells):
            for index, part in enumerate(spec.parts):
                for entry in store.entries.get(part.key, ()):
                    if not entry.provisional:
                        self._entries[Piece(cell, index, entry.source)].append(entry)
        held = {piece: spans.merged(entry[1:3] for entry in each) for piece, each in self._entries.items()}
        self._spans = {
            piece: both for piece, x in held.items() if (both := spans.common(x, shares[piece.cell]))
        }
        # Each run looks at other replicates, but the parts of a cell at the same, so as to share their data.
        self._starts = np.random.default_rng().random(len(request.cells))
        self._fresh: dict[tuple[int, int, int], Fresh] = {}
        #: For each replicate that was compared, the names of the values that differ.
        self._compared: dict[Piece, dict[int, set[str]]] = defaultdict(dict)
        #: By label, the names of the values that two fresh runs disagree on, and the replicates run twice.
        self._varying: dict[str, set[str]] = defaultdict(set)
        self._repeated: dict[str, set[tuple[int, int, int]]] = defaultdict(set)
        self._decoded = functools.lru_cache(maxsize=16)(lambda entry: Record.decode(store.content(entry)))

    def before_reuse(self, collected_at: float) -> list[str]:
        """Supersede the stored work that comes out differently now, and return notices for the user."""
        pieces = [
            piece for piece in self._spans if piece.source not in self._store.stale[self._spec(piece).key]
        ]
        stale = self._stale_among(pieces, self._within_budget(pieces, collected_at))
        for piece in stale:
            self._store.judge(self._spec(piece).key, piece.source, min(self._mismatches(piece)))
        self._take_back([piece for piece in self._spans if piece not in self._compared])
        examples = {self._spec(piece).label: piece for piece in reversed(stale) if self._is_needed(piece)}
        lines = by_reason(
            (self._spec(piece).label, self._reason(piece)) for piece in reversed(examples.values())
        )
        notices = [f"Recomputing {line}." for line in lines[:3]]
        notices += [f"Recomputing {some(list(examples)[-4::-1], ', ')} too."] if len(lines) > 3 else []
        varying = by_reason((label, ", ".join(sorted(names))) for label, names in self._varying.items())
        return notices + [
            f"Not checked, as two runs of one replicate give different values for {x}." for x in varying
        ]

    def still_holds(self, files: set[str]) -> bool:
        """Whether this run's own work, from its first replicates on, is the same after files have changed."""
        own = self._store.own.values()
        pieces = [
            piece
            for piece in self._spans
            if piece.source in own and not files.isdisjoint(self._spec(piece).files)
        ]
        self._starts[:] = 0
        return not self._stale_among(pieces, self._within_budget(pieces, math.inf))

    def _within_budget(self, pieces: list[Piece], collected_at: float) -> dict[Piece, int]:
        """How many replicates of each piece to compare first. Many sources take turns."""
        by_part: dict[tuple[int, int], list[Piece]] = defaultdict(list)
        for piece in pieces:
            by_part[piece[:2]].append(piece)
        sources, rng = self._store.sources, np.random.default_rng()
        counts, visits, seen = Counter[Piece](), Counter[str](), set[Environment]()
        for group in by_part.values():
            budget = int(
                _BUDGET * spans.total(spans.merged(x for piece in group for x in self._spans[piece]))
            )
            # Shards never checked each other: the first, the last and each environment are sure of a turn.
            new = [x for x in group if sources[x.source].is_shard and sources[x.source].time > collected_at]
            new.sort(key=lambda piece: sources[piece.source].time)
            sure = {sources[piece.source].environment: piece for piece in new}
            first = {piece for environment, piece in sure.items() if environment not in seen}
            first |= {piece for piece in new[:1] + new[-1:] if not visits[piece.source]}
            seen.update(sure)
            group.sort(
                key=lambda piece: (piece not in first, visits[piece.source], piece not in new, rng.random())
            )
            # One replicate of the budget is kept for running a mismatch again.
            for turn in range(max(1, len(first), min(budget, len(group)), min(budget - 1, _ENOUGH))):
                counts[group[turn % len(group)]] += 1
                visits[group[turn % len(group)].source] += 1
        return counts

    def _stale_among(self, pieces: list[Piece], counts: Mapping[Piece, int]) -> list[Piece]:
        self._compare({piece: self._spread(piece, count) for piece, count in counts.items()})
        self._repeat(1)
        while wanted := {
            piece: self._spread(piece, count)
            for piece, count in self._needed(pieces)
            if not self._compared[piece].keys() >= set(self._spread(piece, count))
        }:
            self._compare(wanted)
            self._repeat(2 * _WIDER)
        for piece in pieces:
            tried = [self._fresh[*piece[:2], replicate].record for replicate in self._compared[piece]]
            if tried and all(record.provisional for record in tried):
                raise InputError(
                    f"The stored work of {self._spec(piece).label} cannot be checked. It now fails:\n  "
                    f"{next(iter(tried[0].messages))}\nMend this and repeat the command. "
                    "simstudy.load reads the work as it is stored."
                )
        return [piece for piece in pieces if self._is_stale(piece)]

    def _needed(self, pieces: list[Piece]) -> Iterator[tuple[Piece, int]]:
        """A change that moves only some replicates is sought in other pieces until it would show."""
        moved, compared = Counter[str](), Counter[str]()
        for piece in filter(self._is_stale, pieces):
            moved[self._spec(piece).label] += len(self._mismatches(piece))
            compared[self._spec(piece).label] += len(self._compared[piece])
        elsewhere = min((moved[label] / compared[label] for label in moved), default=1)
        for piece in pieces:
            label = self._spec(piece).label
            failed = any(self._fresh[*piece[:2], x].record.provisional for x in self._compared[piece])
            if self._mismatches(piece) or failed:
                yield (
                    piece,
                    _WIDEST if self._may_be_a_tie(piece) and len(self._compared[piece]) >= _WIDER else _WIDER,
                )
            elif moved:
                share = moved[label] / (compared[label] + 1) if label in moved else elsewhere
                yield piece, 1 if share == 1 else math.ceil(math.log(0.001) / math.log(1 - share))

    def _take_back(self, pieces: list[Piece]) -> None:
        """Superseded work counts again once the change is undone, where that saves computing."""
        witnesses = {}
        for piece in pieces:
            spec = self._spec(piece)
            witness = self._store.witness(spec.key, piece.source)
            files = self._store.edited_files(self._request, spec, piece.source)
            if witness is not None and not files and self._is_needed(piece):
                witnesses[piece] = (
                    [witness] if any(e.start <= witness < e.stop for e in self._entries[piece]) else []
                )
        self._compare(witnesses)
        self._repeat(1)
        hopeful = [piece for piece in witnesses if self._compared[piece] and not self._mismatches(piece)]
        for piece in set(hopeful) - set(self._stale_among(hopeful, dict.fromkeys(hopeful, _WIDER))):
            self._store.judge(self._spec(piece).key, piece.source, None)

    def _is_needed(self, piece: Piece) -> bool:
        """Whether any of its replicates is in no work that counts."""
        return bool(spans.without(self._spans[piece], self._store.covered(self._spec(piece).key)))

    def _spread(self, piece: Piece, count: int) -> list[int]:
        """So many of its replicates, all along them. A larger count gives these and more."""
        starts, stops = np.transpose(self._spans[piece])
        ends = np.cumsum(stops - starts)
        places = (
            np.arange(ends[-1])[:count]
            if count >= ends[-1]
            else ((self._starts[piece.cell] + np.arange(count) * (5**0.5 - 1) / 2) % 1 * ends[-1]).astype(int)
        )
        span = np.searchsorted(ends, places, "right")
        return list(dict.fromkeys((stops[span] - ends[span] + places).tolist()))

    def _compare(self, wanted: Mapping[Piece, list[int]]) -> None:
        places = {(piece.cell, piece.part, replicate) for piece in wanted for replicate in wanted[piece]}
        self._fresh |= self._computed(places - self._fresh.keys())
        for piece, replicates in wanted.items():
            for replicate in replicates:
                record, environment = self._fresh[*piece[:2], replicate]
                same = environment == self._store.sources[piece.source].environment
                values = self._stored(piece, replicate), record.values(replicate)
                names = (
                    set()
                    if record.provisional
                    else differing(*values, _IN_ONE_ENVIRONMENT if same else _ANYWHERE)
                )
                self._compared[piece][replicate] = names

    def _repeat(self, most: int) -> None:
        """Run replicates a second time, up to `most` for each label that has a mismatch, mismatches first."""
        suspects = [piece for piece in list(self._compared) if self._mismatches(piece)]
        candidates = [(piece, x) for piece in suspects for x in self._mismatches(piece)]
        candidates += [(piece, x) for piece in suspects for x in self._compared[piece]]
        labels = {}
        for piece, replicate in candidates:
            label, place = self._spec(piece).label, (piece.cell, piece.part, replicate)
            if len(self._repeated[label]) < most and place not in self._repeated[label]:
                self._repeated[label].add(place)
                labels[place] = label
        for place, (again, _) in self._computed(labels).items():
            if not (again.provisional or (first := self._fresh[place].record).provisional):
                self._varying[labels[place]] |= differing(
                    first.values(place[2]), again.values(place[2]), _IN_ONE_PROCESS
                )

    def _computed(self, places: Iterable[tuple[int, int, int]]) -> dict[tuple[int, int, int], Fresh]:
        wanted: dict[int, list[list[Span]]] = {}
        for cell, part, replicate in places:
            wanted.setdefault(cell, [[] for _ in self._request.cells[cell].parts])[part].append(
                (replicate, replicate + 1)
            )
        found: dict[tuple[int, int, int], Fresh] = {}

        def accept(block: Block, done: Done) -> None:
            for part, records in zip(block.parts, done.records, strict=True):
                for record in records:
                    found.update(
                        {
                            (block.cell, part, x): Fresh(record, done.environment)
                            for x in range(record.start, record.stop)
                        }
                    )

        self._compute(
            [x for cell in wanted for x in blocks_for(cell, list(map(spans.merged, wanted[cell])))], accept
        )
        return found

    def _stored(self, piece: Piece, replicate: int) -> Values:
        entry = next(entry for entry in self._entries[piece] if entry.start <= replicate < entry.stop)
        return self._decoded(entry).values(replicate)

    def _mismatches(self, piece: Piece) -> list[int]:
        varying = self._varying[self._spec(piece).label]
        return [replicate for replicate, names in self._compared[piece].items() if names - varying]

    def _may_be_a_tie(self, piece: Piece) -> bool:
        lone = self._mismatches(piece)
        places = (
            self._fresh[*piece[:2], lone[0]].environment if lone else (),
            self._store.sources[piece.source].environment,
        )
        return len(lone) == 1 and dict(places[0]).get("cpu") != dict(places[1]).get("cpu")

    def _is_stale(self, piece: Piece) -> bool:
        return bool(self._mismatches(piece)) and not (
            self._may_be_a_tie(piece) and len(self._compared[piece]) >= _WIDER
        )

    def _reason(self, piece: Piece) -> str:
        replicate = self._mismatches(piece)[0]
        name = min(self._compared[piece][replicate] - self._varying[self._spec(piece).label])
        record, environment = self._fresh[*piece[:2], replicate]
        old, new = (
            each.get(name, Column(name, np.empty(0))).values
            for each in (self._stored(piece, replicate), record.values(replicate))
        )
        place = ", ".join(
            filter(None, [self._request.name(self._request.cells[piece.cell]), f"replicate {replicate}"])
        )
        values = f" ({new.item():.8g} in place of {old.item():.8g})" if old.size == new.size == 1 else ""
        then, now = dict(self._store.sources[piece.source].environment), dict(environment)
        cause = some(
            changes_from(*({name: x[name] for name in then.keys() & now} for x in (then, now))), "; "
        )
        cause = (
            cause
            or "something outside its code and settings changed, such as a file or an environment variable"
        )
        return f"{cause}, and {name} comes out differently at {place}{values}"

    def _spec(self, piece: Piece) -> PartSpec:
        return self._request.cells[piece.cell].parts[piece.part]


def differing(first: Values, second: Values, tolerance: float) -> set[str]:
    """The names whose values differ by more than rounding."""
    if not np.array_equal(first["status"].values, second["status"].values):
        return {"status"}
    # What should be 0 is rounding error alone, whose size follows that of the other values.
    sizes = np.concatenate([np.abs(column.values).ravel() for column in first.values()])
    floor = 1e-12 * min(1.0, sizes[np.isfinite(sizes)].max())
    return (first.keys() ^ second.keys()) | {
        name
        for name in first.keys() & second.keys()
        for one, other in [(first[name], second[name])]
        if (one.axes, one.labels or {}, one.values.shape)
        != (other.axes, other.labels or {}, other.values.shape)
        or not (
            one.values.tobytes() == other.values.tobytes()
            or np.allclose(one.values, other.values, tolerance, floor, equal_nan=True)
        )
    }
