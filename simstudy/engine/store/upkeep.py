"""Looking into a store, and clearing it of work that nothing uses."""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simstudy.engine.identity.request import Request, read_request
from simstudy.engine.progress import amount
from simstudy.engine.run.ledger import describe_failure
from simstudy.engine.store import folder
from simstudy.engine.store.reasons import reasons
from simstudy.engine.store.store import Store
from simstudy.engine.work import Status

#: A temporary file younger than this may have a live writer.
_ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class StoreStatus:
    """Counts of part-replicates. `done` includes those that are not applicable, but no failures."""

    done: int
    failed: int
    missing: int
    #: The three counts for each part, over all cells, and for each cell that is not simply done.
    parts: dict[str, tuple[int, int, int]]
    cells: dict[str, tuple[int, int, int]]
    #: Why work that was done before would be recomputed.
    reasons: list[str]
    damaged: list[Path]
    first_failure: str
    #: Stored bytes that this job does not use.
    other_bytes: int

    def __str__(self) -> str:
        lines = [f"{self.done:,} done, {self.failed:,} failed, {self.missing:,} missing."]
        for title, rows in (("part", self.parts), ("cell", self.cells)):
            if rows:
                width = max(map(len, [title, *rows]))
                lines += ["", f"{title:<{width}} {'done':>12} {'failed':>12} {'missing':>12}"]
                lines += [
                    f"{name:<{width}}" + "".join(f" {n:>12,}" for n in rows[name]) for name in list(rows)[:40]
                ]
                lines += [f"and {len(rows) - 40:,} more"] * (len(rows) > 40)
        notes = [f"Would recompute {reason}." for reason in self.reasons]
        notes += [f"{file} is damaged; its work would be recomputed." for file in self.damaged]
        notes += [self.first_failure] * bool(self.first_failure)
        if self.other_bytes:
            notes.append(
                f"The store also holds {amount(self.other_bytes)} of work for other settings or code."
            )
        return "\n".join(lines + [""] * bool(notes) + notes)


@dataclass(frozen=True)
class Pruned:
    freed_bytes: int
    kept_bytes: int
    #: The other output folders whose work was kept.
    shared_with: list[Path]

    def __str__(self) -> str:
        lines = [f"Freed {amount(self.freed_bytes)} and kept {amount(self.kept_bytes)}."]
        lines += [
            f"Kept the work of {output}; delete that folder to release it." for output in self.shared_with
        ]
        return "\n".join(lines)


def status(request: Request, path: Path) -> StoreStatus:
    store, replicates = Store(path), request.replicates
    keys = {part.key for _, part in request.parts()}
    store.verify({key: [(0, replicates)] for key in keys})
    of_parts: dict[str, Counter[int]] = defaultdict(Counter)
    of_cells: dict[str, Counter[int]] = defaultdict(Counter)
    first_failure = ""
    for cell, part in request.parts():
        counts, reached = Counter({Status.NOT_RUN.value: replicates}), 0
        for record in store.records(part.key):
            rows = slice(
                0 if record.provisional else max(0, reached - record.start), max(0, replicates - record.start)
            )
            failed = (record.status[rows] == Status.FAILED).any(axis=1)
            reached, failures = max(reached, record.stop), int(np.sum(failed))
            counts.update(
                {Status.OK: len(failed) - failures, Status.FAILED: failures, Status.NOT_RUN: -len(failed)}
            )
            if failures and not first_failure:
                first_failure = describe_failure(request, cell, part, record)
        of_parts[part.label].update(counts)
        of_cells[request.name(cell)].update(counts)
    by_part, by_cell = (
        {name: (n[Status.OK], n[Status.FAILED], n[Status.NOT_RUN]) for name, n in table.items()}
        for table in (of_parts, of_cells)
    )
    done, failures, missing = (sum(row[column] for row in by_part.values()) for column in range(3))
    other = sum(entry.size for key in store.entries.keys() - keys for entry in store.entries[key])
    by_cell = {name: row for name, row in by_cell.items() if name and any(row[1:])}
    why = reasons(request, store)
    return StoreStatus(
        done, failures, missing, by_part, by_cell, why, sorted(store.damaged), first_failure, other
    )


def prune(request: Request, output: Path, path: Path, delete: bool) -> Pruned:
    """Copy the work in use to new files, then delete the old ones, so that an interruption loses nothing."""
    store, before = Store(path), _size(path)
    keys, others, obsolete = {part.key for _, part in request.parts()}, set(), []
    for file in folder.past_requests(path):
        past = read_request(file)
        other = (path / past["output"]).resolve()
        if other != output.resolve() and (other / folder.REQUEST).exists():
            latest = read_request(other / folder.REQUEST)
            if latest["id"] == past["id"] and (other / latest["store"]).resolve() == path.resolve():
                keys |= {part.key for _, part in Request.from_json(past).parts()}
                others.add(other)
                continue
        if past["id"] != request.id:
            obsolete.append(file)
    store.verify({key: [(0, 2**63)] for key in keys})
    fresh = Store(path)
    for key in sorted(keys):
        for record in store.records(key):
            fresh.add(key, record)
            fresh.save(only_if_due=True)
    fresh.save()
    for file in path.glob(".*.tmp"):
        with suppress(FileNotFoundError):
            obsolete += [file] * (time.time() - file.stat().st_mtime > _ABANDONED_SECONDS)
    for file in (*store.files, *path.glob("*.damaged"), *obsolete):
        file.unlink(missing_ok=True)
    return Pruned(max(0, before - _size(path)), _size(path), sorted(others))


def _size(path: Path) -> int:
    return sum(file.stat().st_size for pattern in ("*.work", "*.damaged") for file in path.glob(pattern))
