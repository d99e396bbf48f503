"""An output folder, and how it is tied to the store that holds its work."""

import os
import re
from contextlib import suppress
from pathlib import Path

from simstudy.engine.files import OWN_NAME, StrPath, write_json
from simstudy.engine.identity.request import DamagedRequest, Request, read_request
from simstudy.settings import digest

RESULTS, REQUEST = "results.nc", "request.json"


def store_folder(output: StrPath, store: StrPath | None) -> Path:
    return Path(output) / "store" if store is None else Path(store)


def is_request(path: Path) -> bool:
    """Whether simstudy wrote the file, which may be cut short. One of a newer format is refused."""
    if not path.is_file() or not path.read_bytes().startswith(b'{"format_version": '):
        return False
    with suppress(DamagedRequest):
        read_request(path)
    return True


def announce(request: Request, output: Path, store: Path) -> None:
    """Record what the folder now stands for. The store keeps a copy, and a way back to the folder."""
    content, back = request.to_json(), _relative(output, store)
    write_json(
        store / "requests" / f"{content['id']}-{digest(back).hex()[:8]}.json", content | {"output": back}
    )
    write_json(output / REQUEST, content | {"store": _relative(store, output)})


def past_requests(store: Path) -> list[Path]:
    """The requests that used a store, latest first."""
    files = [file for file in store.glob("requests/*.json") if re.match(OWN_NAME, file.name)]
    return sorted(files, key=lambda file: -file.stat().st_mtime_ns)


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()
