"""Fingerprints: all that can be seen of what stored work depends on. Checked reuse covers the rest."""

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from simstudy.engine.identity.walk import Reach, Scope, Walk, along, hashed, is_code, taken_apart

# A model formula, a variable of pandas' `query`, or a call.
_EXPRESSION = re.compile(r"~(?!\w*/)|(?<!\w)@[^\W\d]|\w\(")
_DOTTED_NAME = re.compile(r"[^\W\d][\w.]*")


class Fingerprinter:
    """Looks at each object once, so one serves a single run. Without `tables`, arrays are not read."""

    def __init__(self, tables: bool = True) -> None:
        self._tables: dict[int, tuple[Any, str]] | None = {} if tables else None
        self._walks: dict[tuple[str, int], tuple[Any, Walk]] = {}
        self._values: dict[tuple[str, int], tuple[Any, Reach]] = {}

    def reach(self, *identities: Mapping[str, Any]) -> Reach:
        """What some components and settings reach, given by role. Its facets are their fingerprint."""
        reach = Reach()
        for identity in identities:
            for role, value in identity.items():
                # The settings of a plain function go by their own names.
                for name, item in value.items() if role == "settings" else [(role.lstrip("_"), value)]:
                    is_taken = role == "settings" and name in ("seed", "function", "analysis")
                    reach.add(self._value(f"the setting {name}" if is_taken else name, item, ()))
        known = set[tuple[int, str]]()
        while named := {
            (id(s), name): x for s, name, x in named_by_strings(reach) if (id(s), name) not in known
        }:
            for (_, name), value in named.items():
                facet = f"strings: the value of {name}"
                reach.facets[facet] = hashed(reach.facets.get(facet, "") + self._leaf(facet, value, reach))
            known.update(named)
        return reach

    def _value(self, path: str, value: Any, outer: tuple[int, ...]) -> Reach:
        """Each setting is a facet, so that a notice can name it."""
        if (path, id(value)) not in self._values:
            reach, parts = Reach(), None if id(value) in outer else taken_apart(value)
            reach.facets[path] = self._leaf(path, parts.kind if parts else value, reach)
            for name, item in parts.settings.items() if parts else ():
                reach.add(self._value(f"{path}.{name}", item, (*outer, id(value))))
            for name, item in parts.state.items() if parts else ():
                facet = f"{path}: {name if ' ' in name else f'the state of {path}'}"
                text = self._leaf(f"{path}.{name}", item, reach)
                reach.facets[facet] = hashed(f"{reach.facets.get(facet)}{name}{text}")
            self._values[path, id(value)] = value, reach
        return self._values[path, id(value)][1]

    def _leaf(self, path: str, value: Any, reach: Reach) -> str:
        name = re.split(r"[. ]", path)[-1]
        if (name, id(value)) not in self._walks:
            self._walks[name, id(value)] = value, Walk(value, name, self._tables)
        walk = self._walks[name, id(value)][1]
        reach.add(walk.reach, f"{path}: ")
        if walk.reach.scopes:  # code is read as loaded, which differs between minor versions
            reach.facets["Python"] = "{}.{}".format(*sys.version_info)
        return walk.text


def named_by_strings(reach: Reach) -> Iterator[tuple[Scope, str, Any]]:
    """The globals that a formula may name, which may be put together from any of the strings."""
    expressions = reach.strings if reach.evaluates else set(filter(_EXPRESSION.search, reach.strings))
    for string in sorted(reach.strings) if expressions and reach.scopes else ():
        for name in _DOTTED_NAME.findall(string):
            for scope in list(reach.scopes.values()):
                found = list(along(scope, tuple(name.split("."))))
                if found and (string in expressions or is_code(found[-1][2])):
                    yield found[-1]
