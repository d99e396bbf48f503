"""Says where a faulty setting was given: on the command line, or at a line of a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from simstudy import project
from simstudy.cli.arguments import Argument
from simstudy.errors import InputError, SettingError


@dataclass(frozen=True)
class Places:
    arguments: Sequence[Argument]
    #: The YAML file of the experiment, or else a primary config that takes its place.
    file: Path | None = None
    #: The files that Hydra merged, by the key that each went under. The first one wins.
    merged: Mapping[str, Path] = field(default_factory=dict)

    @contextmanager
    def named(self) -> Iterator[None]:
        """Adds to the message about a setting where that setting was given."""
        try:
            yield
        except SettingError as error:
            raise InputError(f"{self._of(error.key)}\n  {error}") from None

    def _of(self, key: str) -> str:
        keys = (key, re.sub(r"^(grid|scenarios\.[^.]+)\.", "", key))
        if any(_within(name, each.key) for name in keys for each in self.arguments):
            return "on the command line"
        for package, path in self.merged.items():
            line, exact = _line(path, key.removeprefix(f"{package}."))
            if exact:
                return f"in {project.shown(path)}{line}"
        if self.file is None or any(_within(each.key, key) for each in self.arguments):
            return "on the command line"
        return f"in {project.shown(self.file)}{_line(self.file, key)[0]}"


def _within(key: str, parent: str) -> bool:
    parent = parent.replace("hydra/", "hydra.")
    return f"{key}.".startswith((f"{parent}.", f"{parent.removeprefix('grid.')}."))


def _line(file: Path, key: str) -> tuple[str, bool]:
    """The line of the key or of its nearest parent in the file, and whether it is the key's own."""
    node, line = yaml.compose(file.read_bytes()), ""
    while isinstance(node, yaml.MappingNode):
        name, node = next((pair for pair in node.value if _within(key, str(pair[0].value))), (None, None))
        if name is not None:
            key, line = key[len(name.value) + 1 :], f", line {name.start_mark.line + 1}"
    return line, not key
