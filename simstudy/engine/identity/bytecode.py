"""What a loaded function does and which names it uses, without its file, lines or comments."""

import dis
import functools
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from simstudy.settings import digest


class Reading(NamedTuple):
    digest: str
    #: The global names that it reads, the modules that it imports, and every name or attribute in it.
    globals: tuple[str, ...]
    imports: tuple[tuple[str, int], ...]
    names: tuple[str, ...]


@functools.lru_cache(maxsize=4096)
def read(code: CodeType) -> Reading:
    used, imports, names = set[str](), set[tuple[str, int]](), set[str]()
    for each in _with_nested(code):
        names.update(each.co_names)
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                used.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                imports.add((step.argval, steps[index - 2].argval))  # with its number of leading dots
    return Reading(
        digest(_content(code)).hex(), tuple(sorted(used)), tuple(sorted(imports)), tuple(sorted(names))
    )


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _content(value: Any) -> Any:
    if isinstance(value, CodeType):
        arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_freevars
        body = value.co_code.hex(), value.co_exceptiontable.hex(), value.co_names
        return [arguments, body, _content(value.co_consts)]
    if isinstance(value, tuple):
        return [_content(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return repr(value)
