"""An output folder, and how it is tied to the store that holds its work."""

import os
from contextlib import suppress
from pathlib import Path

from simstudy.engine.files import StrPath, write_json
from simstudy.engine.identity.request import DamagedRequest, Request, read_request
from simstudy.settings import digest

RESULTS, REQUEST = "results.nc", "request.json"


def store_folder(output: StrPath, store: StrPath | None) -> Path:
    return Path(output) / "store" if store is None else Path(store)


def announce(request: Request, output: Path, store: Path) -> None:
    """Record what the folder now stands for. The store keeps a copy, and a way back to the folder."""
    if (output / REQUEST).exists():
        with suppress(DamagedRequest):
            read_request(output / REQUEST)  # never overwrite a newer format
    content, back = request.to_json(), _relative(output, store)
    write_json(store / "requests" / f"{request.id}-{digest(back).hex()[:8]}.json", content | {"output": back})
    write_json(output / REQUEST, content | {"store": _relative(store, output)})


def past_requests(store: Path) -> list[Path]:
    """The requests that used a store, latest first."""
    return sorted(store.glob("requests/*.json"), key=lambda file: -file.stat().st_mtime_ns)


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()
