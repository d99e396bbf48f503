"""Looking into a store, and clearing it of work that nothing uses."""

import re
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simstudy.engine.files import OWN_NAME
from simstudy.engine.identity.request import Request, read_request
from simstudy.engine.progress import amount
from simstudy.engine.results import netcdf
from simstudy.engine.run.ledger import describe_failure
from simstudy.engine.store import folder
from simstudy.engine.store.reasons import reasons
from simstudy.engine.store.store import Entry, Store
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
                lines += [f"and {len(rows) - 40:,} more"] if len(rows) > 40 else []
        notes = [f"Would recompute {reason}." for reason in self.reasons]
        notes += [f"{file} is damaged; its work would be recomputed." for file in self.damaged]
        notes += [self.first_failure] if self.first_failure else []
        if self.other_bytes:
            notes.append(
                f"The store also holds {amount(self.other_bytes)} of work for other settings or code."
            )
        return "\n".join([*lines, "", *notes] if notes else lines)


@dataclass(frozen=True)
class Pruned:
    #: The number of results that nothing uses, by part and cell.
    unused: dict[str, int]
    deleted: bool
    #: What deleting frees and keeps, or would.
    freed_bytes: int
    kept_bytes: int
    #: The other output folders whose work is kept.
    shared_with: list[Path]

    def __str__(self) -> str:
        freed, kept = amount(self.freed_bytes), amount(self.kept_bytes)
        lines = [
            f"Freed {freed} and kept {kept}." if self.deleted else f"Would free {freed} and keep {kept}."
        ]
        lines += [f"  {count:,} results of {name}" for name, count in list(self.unused.items())[:40]]
        lines += [f"  and those of {len(self.unused) - 40:,} more"] if len(self.unused) > 40 else []
        lines += [
            f"The work of {output} is kept; delete that folder to release it." for output in self.shared_with
        ]
        if self.freed_bytes and not self.deleted:
            lines.append("Nothing was deleted. To delete it, add delete=true (in Python, delete=True).")
        return "\n".join(lines)


def status(request: Request, path: Path) -> StoreStatus:
    store, replicates = Store(path), request.replicates
    keys = {part.key for _, part in request.parts()}
    store.verify({key: [(0, replicates)] for key in keys})
    why = reasons(request, store, store.select(request))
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
    other = sum(entry.size for entries in store.entries.values() for entry in entries)
    other -= sum(entry.size for key in keys for entry in store.usable(key))
    by_cell = {name: row for name, row in by_cell.items() if name and any(row[1:])}
    return StoreStatus(
        done, failures, missing, by_part, by_cell, why, sorted(store.damaged), first_failure, other
    )


def prune(request: Request, output: Path, path: Path, delete: bool) -> Pruned:
    """Copy the work in use to new files, then delete the old ones, so that an interruption loses nothing."""
    store, past = Store(path), {file: read_request(file) for file in folder.past_requests(path)}
    outputs = {output, *(path / each["output"] for each in past.values())}
    outputs |= {file.parent for file in path.parent.glob(f"*/{folder.REQUEST}")}  # renamed ones
    latest = {each.resolve(): ids for each in outputs if (ids := _latest_requests(each, path))}
    wanted = set().union(*latest.values())
    behind = {each["id"]: Request.from_json(each) for each in past.values() if each["id"] in wanted}
    store.verify({key: [(0, 2**63)] for key in store.entries})
    kept: dict[Entry, None] = {}
    # What was good for a folder's results is kept even if another folder has superseded it since.
    for each, verdicts in [
        (request, True),
        *((each, flag) for each in behind.values() for flag in (True, False)),
    ]:
        store.select(each, verdicts)
        kept |= {entry: None for _, part in each.parts() for entry, _ in store.chosen(part.key)}
    names = {
        part.key: ", ".join(filter(None, [part.label, each.name(cell)]))
        for each in map(Request.from_json, past.values())
        for cell, part in each.parts()
    }
    unused, size = Counter[str](), 0
    for entry in (entry for entries in store.entries.values() for entry in entries if entry not in kept):
        unused[names.get(entry.key, "an unknown part")] += entry.stop - entry.start
        size += entry.size
    leftovers = [*store.damaged, *_leftovers(path)]
    size += sum(file.stat().st_size for file in leftovers)
    if delete:
        for entry in kept:
            store.copy(entry)
            store.save(only_if_due=True)
        store.save()
        obsolete = [file for file, each in past.items() if each["id"] not in wanted]
        for file in (*store.files, *leftovers, *obsolete):
            file.unlink(missing_ok=True)
    others = sorted(latest.keys() - {output.resolve()})
    return Pruned(dict(sorted(unused.items())), delete, size, sum(entry.size for entry in kept), others)


def _latest_requests(output: Path, store: Path) -> set[str]:
    """Those of a folder's latest command, and of its latest finished one, if it uses this store."""
    if not folder.is_request(output / folder.REQUEST):
        return set()
    latest = read_request(output / folder.REQUEST)
    ids = {latest["id"]}
    with suppress(netcdf.DamagedResults), netcdf.opened(output / folder.RESULTS) as results:
        ids.add(results.attrs.get("request"))
    return ids if (output / latest["store"]).resolve() == store.resolve() else set()


def _leftovers(store: Path) -> list[Path]:
    """Damaged files that were set aside, and those that a writer never finished."""
    found = []
    for file in store.glob("*"):
        with suppress(FileNotFoundError):
            abandoned = time.time() - file.stat().st_mtime > _ABANDONED_SECONDS
            if re.fullmatch(
                rf"\.{OWN_NAME}\.work\.{OWN_NAME}\.tmp"
                if abandoned and file.suffix == ".tmp"
                else rf"{OWN_NAME}\.damaged",
                file.name,
            ):
                found.append(file)
    return found
