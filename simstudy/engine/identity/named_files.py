"""The files that settings or code name, whose content the work may depend on."""

import functools
import hashlib
import os


class NamedFiles:
    def __init__(self) -> None:
        #: By the name as the user wrote it, as each was when first seen.
        self.digests: dict[str, str] = {}
        self._versions: dict[str, tuple[int, int] | None] = {}
        self._changed: set[str] = set()
        self._entries = functools.cache(_entries)

    def among(self, strings: set[str]) -> list[str]:
        """The files that the strings name, alone or joined as in `HERE / "data" / "a.csv"`."""
        paths = list(strings)
        for path in paths:  # it grows
            if entries := self._entries(path):
                paths += [os.path.join(path, x) for x in strings if x.partition("/")[0] in entries]
        strings = set(paths)
        for name in strings - self._versions.keys():
            self._versions[name] = _version(name)
            if self._versions[name] and (content := _digest(name)):
                self.digests[name] = content
        return sorted(strings & self.digests.keys())

    def changed(self) -> set[str]:
        """Those that have had other content since."""
        for name in self.digests.keys() - self._changed:
            if (version := _version(name)) != self._versions[name]:
                self._versions[name] = version
                self._changed |= {name} if _digest(name) != self.digests[name] else set()
        return self._changed


def _entries(folder: str) -> set[str]:
    try:
        return set(os.listdir(os.path.expanduser(folder)))
    except (OSError, ValueError):
        return set()


def _version(name: str) -> tuple[int, int] | None:
    path = os.path.expanduser(name) if "\0" not in name else ""
    return (os.stat(path).st_ctime_ns, os.stat(path).st_size) if os.path.isfile(path) else None


def _digest(name: str) -> str:
    try:
        with open(os.path.expanduser(name), "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return ""
