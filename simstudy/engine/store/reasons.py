"""Why stored work no longer counts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from simstudy.engine.files import FORMAT_VERSION
from simstudy.engine.identity.request import DamagedRequest, Facets, Request, read_request
from simstudy.engine.store.folder import past_requests
from simstudy.engine.store.store import Store

_OLD_FORMAT = "the stored work is in format 1, whose fingerprints missed some edits"


def reasons(request: Request, store: Store, edits: Mapping[str, list[str]]) -> list[str]:
    """For the parts that have lost stored work, what differs from the last time that they had it."""
    found: list[tuple[str, str]] = []
    lacking = {}
    for cell, part in request.parts():
        if not store.entries.get(part.key):
            lacking[request.name(cell), part.label, part.prefix] = cell.facets | part.facets
        elif edits.get(part.key) and store.missing(part.key, request.replicates):
            found.append((part.label, some((f"the file {name} changed" for name in edits[part.key]), "; ")))
    # Work that is still in use has only moved, as when a design gains a first row.
    in_use = {part.key for _, part in request.parts()}
    for file in past_requests(store.folder) if lacking and store.entries else ():
        try:
            past = Request.from_json(content := read_request(file))
        except DamagedRequest:  # costs an explanation, no more
            continue
        for cell, part in past.parts():
            place = past.name(cell), part.label, part.prefix
            if store.entries.get(part.key) and part.key not in in_use and place in lacking:
                changes = some(changes_from(cell.facets | part.facets, lacking.pop(place)), "; ")
                found.append(
                    (part.label, changes if content["format_version"] == FORMAT_VERSION else _OLD_FORMAT)
                )
        if not lacking:
            break
    return by_reason(found)


def by_reason(found: Iterable[tuple[str, str]]) -> list[str]:
    """One line for each reason, with the labels that it holds for."""
    labels: dict[str, list[str]] = defaultdict(list)
    for label, reason in found:
        labels[reason].append(label)
    return [f"{some(names, ', ')}: {reason}" for reason, names in labels.items() if reason]


def changes_from(old: Facets, new: Facets) -> Iterator[str]:
    changed = [name for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)]
    # What a setting reaches follows its name and a colon. It comes and goes with whatever refers to it.
    inner = [name for name in changed if ": " in name and name in old and name in new]
    for name in [name for name in changed if ": " not in name] + inner or changed:
        before, after = (facets.get(name, "its default") for facets in (old, new))
        values = "" if "#" in before + after else f" from {before} to {after}"
        yield f"{name.rpartition(': ')[2]} changed{values}"


def some(items: Iterable[str], separator: str) -> str:
    listed = list(dict.fromkeys(items))
    return separator.join(listed[:3]) + (f" and {len(listed) - 3} more" if len(listed) > 3 else "")
