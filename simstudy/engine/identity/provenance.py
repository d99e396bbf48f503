"""The attributes that say where results came from."""

import functools
import json
import os
import platform
import subprocess
import sys
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from simstudy.engine.files import FORMAT_VERSION

_LIBRARIES = ("numpy", "scipy", "numba", "sklearn", "pandas", "xarray", "joblib")


def provenance() -> dict[str, Any]:
    versions = {"simstudy": own_version(), "python": platform.python_version()}
    for name in _LIBRARIES:
        versions[name] = getattr(sys.modules.get(name), "__version__", "")
    return {
        "format_version": FORMAT_VERSION,
        "versions": json.dumps({name: version for name, version in versions.items() if version}),
        "git_commit": _git_commit(os.getcwd()),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }


@functools.cache
def own_version() -> str:
    try:
        return metadata.version("simstudy")
    except metadata.PackageNotFoundError:
        return "unknown"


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
