"""From the components, grid and scenarios of a study to the components of each cell."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from simstudy import limits
from simstudy.adapters.dgps import checked_dgp
from simstudy.adapters.estimators import as_estimator
from simstudy.adapters.methods import as_method
from simstudy.core.estimator import Estimator
from simstudy.core.method import Method
from simstudy.engine.grid import Grid
from simstudy.engine.layout import Layout
from simstudy.errors import SettingError, suggest
from simstudy.settings import label, parameters, settings_of, with_settings

SECTIONS = ("dgp", "estimators", "methods")


@dataclass(frozen=True, eq=False)
class Entry:
    """An estimator or a method, at one point of the axes swept under its key."""

    key: str
    swept: Mapping[str, Any]
    component: Any

    @cached_property
    def label(self) -> str:
        return label(self.key, self.swept)

    @cached_property
    def estimator(self) -> Estimator:
        return as_estimator(self.component, f"estimators.{self.key}")

    @cached_property
    def method(self) -> Method:
        return as_method(self.component, f"methods.{self.key}")


@dataclass(frozen=True, eq=False)
class Design:
    """The components of one cell."""

    position: Mapping[str, int]
    dgp: Any
    estimators: list[Entry]
    methods: list[Entry]


def designs(
    base: Mapping[str, Any], grid: Mapping[str, Any], layout: Layout, scenarios: Mapping[str, Any]
) -> list[Design]:
    """Every cell that is not excluded, in C order over the DGP's layout and then the scenarios."""
    variants = [
        _scenario(f"scenarios.{name}", base, changes, {**grid, "dgp": layout.origins})
        for name, changes in scenarios.items()
    ] or [dict(base)]
    for kind in SECTIONS[1:]:
        known = {key: None for variant in variants for key in mapping(kind, variant[kind])}
        for key, axes in mapping(f"grid.{kind}", grid.get(kind)).items():
            if key not in known:
                raise SettingError(
                    f"grid.{kind}.{key}", axes, f"is not among the {kind}; {suggest(key, known)}"
                )
    expanded = [
        [entries(kind, variant[kind], grid.get(kind)) for kind in SECTIONS[1:]] for variant in variants
    ]
    limits.check_cells("grid", len(layout) * len(variants))
    limits.check_pairs(len(layout) * sum(len(x) * max(1, len(y)) for x, y in expanded))
    return [
        Design(
            position | ({"scenario": index} if scenarios else {}),
            checked_dgp(_at_cell(variant["dgp"], position, values, layout)),
            *expanded[index],
        )
        for position, values in layout
        for index, variant in enumerate(variants)
    ]


def fixed_settings(dgp: Any, scenarios: Mapping[str, Any]) -> dict[str, Any]:
    """The DGP's settings that no scenario changes."""
    fixed = settings_of(dgp)
    for name, changes in scenarios.items():
        change = mapping(f"scenarios.{name}", changes, SECTIONS).get("dgp", {})
        fixed = {x: y for x, y in fixed.items() if isinstance(change, Mapping) and x not in change}
    return fixed


def entries(kind: str, components: Any, axes: Mapping[str, Any] | None = None) -> list[Entry]:
    if not mapping(kind, components) and kind == "estimators":
        raise SettingError(kind, components, "must name at least one estimator")
    found = list(_entries(kind, mapping(kind, components), axes or {}))
    for entry in found:
        _ = entry.estimator if kind == "estimators" else entry.method  # a mistake is named at once
    return found


def mapping(key: str, value: Any, valid: tuple[str, ...] | None = None) -> dict[str, Any]:
    """A dict with text keys; None is empty."""
    if not isinstance(value, Mapping | None):
        raise SettingError(key, value, "must be a mapping from names, such as {'name': ...}")
    named = {str(name): item for name, item in (value or {}).items()}
    for name, item in named.items():
        if valid is not None and name not in valid:
            raise SettingError(f"{key}.{name}", item, f"is not a known key; {suggest(name, valid)}")
    return named


def _entries(kind: str, components: Mapping[str, Any], axes: Mapping[str, Any]) -> Iterator[Entry]:
    for key, component in components.items():
        where = f"grid.{kind}.{key}"
        for position, values in (grid := Grid(axes.get(key), where)):
            yield Entry(key, values | grid.twins(position), _changed(where, component, values))


def _at_cell(dgp: Any, position: Mapping[str, int], settings: Mapping[str, Any], layout: Layout) -> Any:
    """A setting that the DGP lacks is an error, unless it serves to derive others."""
    unchanged = (layout.read - parameters(dgp.__class__).keys()) | layout.left_empty(position)
    try:
        return with_settings(dgp, {name: x for name, x in settings.items() if name not in unchanged})
    except SettingError as error:
        raise error.under(layout.origins.get(error.key.partition(".")[0], "dgp")) from None


def _scenario(key: str, base: Mapping[str, Any], changes: Any, grid: Mapping[str, Any]) -> dict[str, Any]:
    changes = mapping(key, changes, SECTIONS)
    variant = {"dgp": _overridden(f"{key}.dgp", base["dgp"], changes.get("dgp", {}), grid.get("dgp"))}
    for kind in SECTIONS[1:]:
        components = mapping(kind, base[kind])
        for name, change in mapping(f"{key}.{kind}", changes.get(kind)).items():
            where = f"{key}.{kind}.{name}"
            if name not in components and isinstance(change, Mapping | None):
                raise SettingError(where, change, f"is not among the {kind}; {suggest(name, components)}")
            components[name] = _overridden(
                where, components.get(name), change, (grid.get(kind) or {}).get(name)
            )
        variant[kind] = {name: component for name, component in components.items() if component is not None}
    return variant


def _overridden(key: str, component: Any, change: Any, axes: Mapping[str, Any] | None) -> Any:
    if not isinstance(change, Mapping):
        return change
    for name in change:
        if name in (axes or {}):
            raise SettingError(
                f"{key}.{name}", change[name], "is also swept by the grid; set it in one place"
            )
    return _changed(key, component, change)


def _changed(key: str, component: Any, changes: Mapping[str, Any]) -> Any:
    try:
        return with_settings(component, changes)
    except SettingError as error:
        raise error.under(key) from None
