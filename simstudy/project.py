"""Where configs and experiment scripts are found: the current folder first, then the shipped ones."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
#: A wheel carries conf/ and experiments/ inside the package, and a checkout beside it.
SHIPPED = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent


def folders(name: str) -> list[Path]:
    """The user's folder of this name, which need not exist, then the shipped one."""
    return list(dict.fromkeys([Path.cwd() / name, SHIPPED / name]))


def files(folder: str, suffix: str) -> dict[str, Path]:
    """The files of such a folder by their stem. The user's hide shipped ones."""
    return files_in(folders(folder), suffix)


def files_in(roots: list[Path], suffix: str) -> dict[str, Path]:
    found = {path.stem: path for root in reversed(roots) for path in root.glob(f"[!.]*{suffix}")}
    return dict(sorted(found.items()))


def shown(path: Path) -> str:
    """A path as it is best printed: relative, if it lies in the current folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
