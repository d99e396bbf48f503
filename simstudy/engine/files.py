"""Writing files so that a crash, a full disk or another writer never leaves half of one."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simstudy.errors import InputError

#: Of results.nc, request.json and the store. Raise it when older code could misread them.
FORMAT_VERSION = 2

#: The random or hashed part of the names of files in a store. Any other file there is the user's.
OWN_NAME = "[0-9a-f]{32}"

StrPath = str | os.PathLike[str]


class StorageError(OSError):
    """A file could not be written."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once it is safely on disk."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with open(temporary, "r+b") as file:
                os.fsync(file.fileno())
            os.replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        advice = "Work saved before is intact; mend this and repeat the command."
        raise StorageError(f"Cannot write {path}: {error.strerror or error}. {advice}") from error


def write_file(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_json(path: Path, content: Any) -> None:
    write_file(path, json.dumps(content).encode())


def checksum(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def json_with(path: Path, *keys: str) -> dict[str, Any]:
    """The content of a JSON file that has these keys. It is empty for any other file."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, IsADirectoryError, ValueError):
        return {}
    return content if isinstance(content, dict) and all(key in content for key in keys) else {}


def claim(paths: Iterable[Path], is_ours: Callable[[Path], object]) -> None:
    """Refuse to go on if writing these files would replace one of the user's."""
    names = ", ".join(
        str(path) for path in paths if os.path.lexists(path) and not (path.is_file() and is_ours(path))
    )
    if names:
        raise InputError(
            f"simstudy will not overwrite what it did not write, or what was edited since: {names}. "
            "Move or delete that, or choose another output folder."
        )


def check_format(path: Path, version: Any) -> None:
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this simstudy reads versions up to {FORMAT_VERSION}. "
            "Upgrade simstudy to open it."
        )
