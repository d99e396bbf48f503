"""Why stored work no longer counts."""

from collections import defaultdict
from collections.abc import Iterator

from simstudy.engine.identity.fingerprint import Facets
from simstudy.engine.identity.request import DamagedRequest, Request, read_request
from simstudy.engine.store.folder import past_requests
from simstudy.engine.store.store import Store

_NOUNS = {"_code_": "code", "_file_": "data file", "_revision_": "revision", "_state_": "content"}


def reasons(request: Request, store: Store) -> list[str]:
    """For the parts that have no stored work, what differs from the last time that they had some."""
    lacking = {
        (request.name(cell), part.label, part.prefix): cell.facets | part.facets
        for cell, part in request.parts()
        if not store.entries.get(part.key)
    }
    labels: dict[str, dict[str, None]] = defaultdict(dict)
    for file in past_requests(store.folder) if lacking and store.entries else ():
        try:
            past = Request.from_json(read_request(file))
        except DamagedRequest:  # costs an explanation, no more
            continue
        for cell, part in past.parts():
            place = past.name(cell), part.label, part.prefix
            if store.entries.get(part.key) and place in lacking:
                changes = list(dict.fromkeys(_changes(cell.facets | part.facets, lacking.pop(place))))
                labels[_some(changes, "; ")][part.label] = None
        if not lacking:
            break
    return [f"{_some(list(names), ', ')}: {reason}" for reason, names in labels.items() if reason]


def _changes(old: Facets, new: Facets) -> Iterator[str]:
    for name in sorted(old.keys() | new.keys()):
        before, after = (facets.get(name, "its default") for facets in (old, new))
        if before != after:
            owner = ".".join(step for step in name.split(".") if not step.endswith("_")).lstrip("_")
            noun = next((_NOUNS[step] for step in name.split(".") if step in _NOUNS), None)
            yield f"the {noun} of {owner} changed" if noun else f"{owner} changed from {before} to {after}"


def _some(items: list[str], separator: str) -> str:
    return separator.join(items[:3]) + (f" and {len(items) - 3} more" if len(items) > 3 else "")
