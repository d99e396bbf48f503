"""Whose code a module is: ours, a library's or the user's."""

import functools
import importlib.util
import site
import sys
import sysconfig
from pathlib import Path


def is_ours(module: str) -> bool:
    """The shipped experiments are examples of users' code, and have no revision numbers."""
    return module.partition(".")[0] == "simstudy" and not module.startswith("simstudy.experiments")


def is_users(module: str) -> bool:
    """Whether it is a script, a notebook, or a module outside Python's installed libraries."""
    top = module.partition(".")[0]
    if top in ("__main__", "simstudy"):
        return not is_ours(module)
    if top in sys.builtin_module_names:
        return False
    loaded = sys.modules.get(module) or sys.modules.get(top)
    if loaded is None:
        spec = importlib.util.find_spec(top) if top else None
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    else:
        places = [getattr(loaded, "__file__", None), *getattr(loaded, "__path__", ())]
    return not any(place and _is_installed(place) for place in places)


@functools.cache
def library_version(module: str) -> str:
    """Name and version of the library that holds a module; empty for Python's own and for NumPy.

    Everything stands on those two, so their versions are recorded with the results instead.
    """
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top in ("numpy", "simstudy"):
        return ""
    version = getattr(sys.modules.get(top), "__version__", None)
    if version is None:
        from importlib import metadata

        version = ",".join(map(metadata.version, sorted(set(_distributions().get(top, ())))))
    return f"{top} {version}"


@functools.cache
def _distributions() -> dict[str, list[str]]:
    from importlib import metadata

    return dict(metadata.packages_distributions())


@functools.cache
def _is_installed(file: str) -> bool:
    path = Path(file).resolve()
    homes = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return (
        file in ("frozen", "built-in")
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or any(path.is_relative_to(Path(home).resolve()) for home in homes)
    )
