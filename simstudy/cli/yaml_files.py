"""Parses a YAML file within the limits, or says where its mistake is."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from simstudy import limits, project
from simstudy.errors import InputError


@contextmanager
def checked(path: Path) -> Iterator[str]:
    """Yields the file's text. A YAML error within the block becomes a message."""
    place = project.shown(path)
    if path.stat().st_size > limits.YAML_BYTES:
        raise InputError(f"{place} is larger than the limit of {limits.YAML_BYTES:,} bytes for a config")
    try:
        _check_size(place, yaml.compose(text := path.read_text(encoding="utf-8-sig")))
        yield text
    except RecursionError:
        raise InputError(f"{place} nests deeper than the limit of {limits.YAML_DEPTH} levels") from None
    except UnicodeDecodeError:
        raise InputError(f"{place} is not UTF-8 text; save it with the encoding UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        raise InputError(f"{place}{line} is not valid YAML: {problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{place} is not valid YAML: {error}") from None


def _check_size(place: str, root: yaml.Node | None) -> None:
    """Counts level by level as if aliases were written out, which is what OmegaConf will do."""
    if not isinstance(root, yaml.MappingNode | None):
        raise InputError(f"{place} must map keys to values, as in `replicates: 1000`")
    level: list[yaml.Node] = [root] if root else []
    room = limits.YAML_VALUES
    for _ in range(limits.YAML_DEPTH + 1):
        level = list(itertools.islice(itertools.chain.from_iterable(map(_children, level)), room + 1))
        if (room := room - len(level)) < 0:
            raise InputError(f"{place} has over the limit of {limits.YAML_VALUES:,} values, counting aliases")
    if level:
        rule = f"nests deeper than the limit of {limits.YAML_DEPTH} levels, or an alias contains itself"
        raise InputError(f"{place}, line {level[0].start_mark.line + 1} {rule}")


def _children(node: yaml.Node) -> Iterable[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return itertools.chain.from_iterable(node.value)
    return node.value if isinstance(node, yaml.SequenceNode) else ()
