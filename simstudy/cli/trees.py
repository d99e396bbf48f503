"""Reading and writing nested dicts and lists by path.

Not `OmegaConf.update`, which given `class_weight.1=5` adds the key "1" beside the key 1, to no effect.
"""

from collections.abc import Iterator
from typing import Any

from simstudy.errors import SettingError

KeyPath = tuple[Any, ...]
ABSENT: Any = object()


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def split(key: Any, tree: Any) -> KeyPath:
    """A dotted key as a path. A name in the tree may itself hold dots, as `boot.632` does."""
    if not isinstance(key, str):
        return (key,)
    names = [n for n in tree if key == str(n) or key.startswith(f"{n}.")] if isinstance(tree, dict) else []
    first = max(names, key=lambda name: len(str(name)), default=key.split(".")[0] or key)
    rest = key[len(str(first)) + 1 :]
    return (first, *split(rest, get(tree, (first,)))) if rest else (first,)


def get(tree: Any, path: KeyPath) -> Any:
    """The value at `path`, or `ABSENT`."""
    for step in path:
        if isinstance(tree, list) and str(step).isdecimal() and int(step) < len(tree):
            tree = tree[int(step)]
        elif isinstance(tree, dict) and step in tree:
            tree = tree[step]
        else:
            return ABSENT
    return tree


def put(tree: Any, path: KeyPath, value: Any) -> None:
    """Set the value at `path`, making the dicts on the way."""
    for depth in range(len(path)):
        parent, step = get(tree, path[:depth]), path[depth]
        old = get(parent, (step,))
        if isinstance(parent, list) and old is not ABSENT:
            step = int(step)
        elif not isinstance(parent, dict):
            raise SettingError(
                dotted(path), value, f"{dotted(path[:depth])} is {parent!r}, which has no {step!r}"
            )
        if depth == len(path) - 1:
            parent[step] = value
        elif old is ABSENT or old is None:
            parent[step] = {}


def remove(tree: Any, path: KeyPath) -> bool:
    """Delete the value at `path`, and say whether there was one."""
    parent = get(tree, path[:-1])
    return isinstance(parent, dict) and parent.pop(path[-1], ABSENT) is not ABSENT


def leaves(node: Any, path: KeyPath = (), *, whole_components: bool = False) -> Iterator[tuple[KeyPath, Any]]:
    """Everything that is no dict, or an empty one, with its path."""
    if isinstance(node, dict) and node and not (whole_components and "_target_" in node):
        for key, value in node.items():
            yield from leaves(value, (*path, key), whole_components=whole_components)
    else:
        yield path, node


def undotted(mapping: Any, like: Any) -> Any:
    """`{"dgp.n": 5}` as `{"dgp": {"n": 5}}`. `like` is a tree that knows the names."""
    if not isinstance(mapping, dict):
        return mapping
    tree: dict[Any, Any] = {}
    for key, node in mapping.items():
        for path, value in leaves(node, split(key, like)):
            put(tree, path, value)
    return tree
