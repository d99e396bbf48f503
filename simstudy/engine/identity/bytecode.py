"""What a loaded function does and which names it uses, whatever its lines, docstring and names of locals."""

import dis
import functools
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from types import CodeType
from typing import Any

from simstudy.settings import digest

#: A name and the attributes that are looked up on it, such as ("np", "linalg", "solve").
Chain = tuple[str, ...]

# Where these stand depends on the layout, or on the alphabetical order of locals.
_IDLE = ("NOP", "EXTENDED_ARG", "MAKE_CELL", "LOAD_CLOSURE")
_CLASS_NOTES = ("__doc__", "__firstlineno__")


@dataclass
class Reading:
    digest: str = ""
    globals: dict[Chain, None] = field(default_factory=dict)
    #: A module, with any leading dots, and the name that is taken from it, or "".
    imports: dict[tuple[str, str], None] = field(default_factory=dict)
    #: The variables of its closure, in the order of their first use.
    closure: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)


@functools.lru_cache(maxsize=4096)
def read(code: CodeType) -> Reading:
    reading, numbers = Reading(), dict[tuple[int, str], int]()
    reading.digest = digest(_content(code, reading, numbers, {})).hex()
    reading.closure = [name for owner, name in numbers if owner == id(code) and name in code.co_freevars]
    return reading


def _content(code: CodeType, reading: Reading, numbers: dict[Any, int], outer: dict[str, int]) -> Any:
    """Locals go by `numbers`. `outer` gives the code that owns each variable of the enclosing functions."""
    owners = dict.fromkeys(code.co_varnames + code.co_cellvars, id(code))
    owners |= {name: outer.get(name, id(code)) for name in code.co_freevars}
    steps = [step for step in dis.get_instructions(code) if step.opname not in _IDLE]
    notes = [
        at for at, step in enumerate(steps) if step.opname == "STORE_NAME" and step.argval in _CLASS_NOTES
    ]
    steps = [step for at, step in enumerate(steps) if at not in notes and at + 1 not in notes]
    place = functools.partial(bisect_left, [step.offset for step in steps])

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasconst:
            constant = code.co_consts[step.arg or 0]
            if isinstance(constant, CodeType):
                return _content(constant, reading, numbers, owners)
            reading.strings.update(_strings(constant))
            return sorted(map(repr, constant)) if isinstance(constant, frozenset) else repr(constant)
        if step.opcode in dis.haslocal or step.opcode in dis.hasfree:
            names = step.argval if isinstance(step.argval, tuple) else [step.argval]
            return [numbers.setdefault((owners[name], name), len(numbers)) for name in names]
        if step.opcode in dis.hasjrel:
            return place(step.argval)
        return step.argval if step.opcode in dis.hasname else step.arg

    # An argument's name counts, as a caller may pass it by keyword.
    count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & 0b1100).bit_count()
    arguments = [
        (name, numbers.setdefault((id(code), name), len(numbers))) for name in code.co_varnames[:count]
    ]
    body = [(step.opname, argument(step)) for step in steps]
    handlers = [list(map(place, entry[:3])) for entry in dis.Bytecode(code).exception_entries]  # type: ignore[attr-defined]
    reading.names.update(code.co_names)
    _note_names(steps, reading)
    return [code.co_argcount, code.co_flags & 0b1100, arguments, body, handlers]


def _note_names(steps: list[dis.Instruction], reading: Reading) -> None:
    for at, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            lookups = takewhile(
                lambda each: each.opname in ("LOAD_ATTR", "LOAD_METHOD"), steps[at + 1 : at + 9]
            )
            reading.globals[step.argval, *(each.argval for each in lookups)] = None
        if step.opname == "IMPORT_NAME":
            module = "." * steps[at - 2].argval + step.argval
            reading.imports.update({(module, name): None for name in steps[at - 1].argval or [""]})
        elif step.opcode in dis.hasname and step.argval in ("import_module", "__import__"):
            given = next(each for each in steps[at + 1 :] if each.opname != "PUSH_NULL")
            if given.opname == "LOAD_CONST" and isinstance(given.argval, str):
                reading.imports[given.argval, ""] = None


def _strings(constant: Any) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, tuple | frozenset):
        for item in constant:
            yield from _strings(item)
