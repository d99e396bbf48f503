"""The largest inputs that are taken, so that one beyond them is refused before it fills the memory."""

import functools
import math
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from simstudy.errors import InputError, SettingError

CELLS = 100_000
#: Of an estimator and a method, in all cells together.
PAIRS = 2_000_000
SWEEP_JOBS = 10_000
YAML_BYTES = 1_000_000
#: Keys and values, with every alias written out.
YAML_VALUES = 100_000
YAML_DEPTH = 32
#: Of `Subsets` without a list, which makes a model of each subset.
ALL_SUBSETS_INPUTS = 14
#: Of one column.
CATEGORY_LEVELS = 5_000
#: Of a compressed format, what it unpacks to.
DATA_FILE_BYTES = 1_000_000_000
#: Reading and checking a table takes up to this many times its size.
_READING_COPIES = 30


def check_cells(key: str, count: int) -> None:
    """`count` is the number of combinations that the setting `key` asks for."""
    if count > CELLS:
        raise SettingError(key, count, f"that many combinations exceed the limit of {CELLS:,} cells")


def check_pairs(count: int) -> None:
    if count > PAIRS:
        raise InputError(f"cells times estimators times methods is {count:,}, and the limit is {PAIRS:,}")


def check_levels(levels: Mapping[str, int], rows: int) -> None:
    """`levels` gives the number of categories of each column that is to become indicators."""
    if not levels:
        return
    name = max(levels, key=levels.__getitem__)
    advice = "merge rare ones, drop the column, or name it as `groups`"
    if levels[name] > CATEGORY_LEVELS:
        raise InputError(
            f"column {name!r} has {levels[name]:,} categories, and the limit is {CATEGORY_LEVELS:,}; {advice}"
        )
    if (size := 8 * rows * sum(levels.values())) > memory_limit() / 2:
        raise InputError(
            f"the indicators of the categories would take {size / 1e6:,.0f} MB, over half the memory. "
            f"Column {name!r} has the most, {levels[name]:,}; {advice}"
        )


def most_data_bytes() -> float:
    return min(DATA_FILE_BYTES, memory_limit() / _READING_COPIES)


def check_data_size(path: Path, size: int) -> None:
    if size > (most := most_data_bytes()):
        reason = "" if most == DATA_FILE_BYTES else f" with {memory_limit() / 1e6:,.0f} MB of memory"
        raise InputError(
            f"{path} holds at least {size / 1e6:,.0f} MB of data, "
            f"and the limit is {most / 1e6:,.0f} MB{reason}. "
            "Save fewer rows or columns, or read it yourself and pass the table from Python"
        )


@functools.cache
def memory_limit() -> float:
    """The machine's memory in bytes, or less under a limit of Slurm, a container or `ulimit`."""
    limits = [*_slurm_limits(), *_cgroup_limits(Path("/"))]
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    # Slurm writes "no limit" as 0, and ulimit as -1.
    return min((limit for limit in limits if limit > 0), default=math.inf)


def _slurm_limits() -> Iterator[int]:
    for unit in ("NODE", "CPU", "GPU"):
        megabytes = os.environ.get(f"SLURM_MEM_PER_{unit}", "")
        count = os.environ.get(f"SLURM_{unit}S_ON_NODE") or os.environ.get(f"SLURM_{unit}S_PER_TASK", "1")
        if megabytes.isdecimal() and count.isdecimal():
            yield int(megabytes) * int(count) * 2**20


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Those of this process's control group and of every group above it, in cgroup versions 2 and 1."""
    files = {"": "memory.max", "memory": "memory.limit_in_bytes"}
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents) if controller in files else ():
            if (limit := _text(root / "sys/fs/cgroup" / controller / folder / files[controller])).isdecimal():
                yield int(limit)


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
