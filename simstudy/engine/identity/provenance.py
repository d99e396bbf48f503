"""The attributes that say where results came from."""

import functools
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from simstudy.engine.files import FORMAT_VERSION

_LIBRARIES = ("numpy", "scipy", "numba", "sklearn", "pandas", "xarray", "joblib")

#: Pairs of a name and a version, and under "cpu" the type of processor.
Environment = tuple[tuple[str, str], ...]


def provenance() -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        **contributed([environment(())]),
        "git_commit": _git_commit(os.getcwd()),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def environment(libraries: Iterable[str]) -> Environment:
    """That of this process, with the versions of the usual libraries and of these."""
    found = {"simstudy": own_version(), "python": platform.python_version(), "cpu": _cpu()}
    for name in (*_LIBRARIES, *sorted(set(libraries) - sys.stdlib_module_names - {"simstudy"})):
        found[name] = str(getattr(sys.modules.get(name), "__version__", "") or _installed_version(name))
    return tuple((name, version) for name, version in found.items() if version)


def contributed(environments: Iterable[Environment]) -> dict[str, str]:
    """The attributes of results that were computed in these environments."""
    distinct = [dict(each) for each in sorted(set(environments)) if each]
    names = dict.fromkeys(name for each in distinct for name in each if name != "cpu")
    versions = {name: ", ".join(dict.fromkeys(x[name] for x in distinct if name in x)) for name in names}
    return {"versions": json.dumps(versions), "environments": json.dumps(distinct)} if distinct else {}


@functools.cache
def _installed_version(library: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version("scikit-learn" if library == "sklearn" else library)
    return ""


@functools.cache
def _cpu() -> str:
    with suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as lines:
        for line in lines:
            if line.startswith(("model name", "CPU part")):
                return f"{platform.machine()} {line.partition(':')[2].strip()}"
    return f"{platform.machine()} {platform.processor()}"


@functools.cache
def own_version() -> str:
    return _installed_version("simstudy") or "unknown"


@functools.cache
def _git_commit(folder: str) -> str:
    """The commit checked out in the user's folder, with "-dirty" after edits; empty outside a repository."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        lines = subprocess.run(
            command, cwd=folder, capture_output=True, timeout=10, check=True
        ).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return ""
    return lines[0].split()[-1].decode() + ("" if lines[-1].startswith(b"#") else "-dirty")
