"""The models, procedures and losses of a study: their labels, order and coordinates."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from numbers import Real
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.adapters.dgps import AdaptedDGP
from simstudy.adapters.losses import as_loss
from simstudy.core.method import Method
from simstudy.errors import NotApplicable, SettingError, suggest
from simstudy.losses import Loss
from simstudy.names import OF_A_STUDY
from simstudy.settings import describe, label, settings_of
from simstudy.study.design import Design, Entry, mapping


class Catalog:
    """The union over all cells. A model or procedure that a cell lacks is not applicable there."""

    def __init__(self, designs: Sequence[Design], loss: Any, comparisons: Any) -> None:
        if loss is None:
            timed = all("survival" in x.estimator.responses for design in designs for x in design.estimators)
            loss = "concordance" if timed else "squared"
        self.loss_axis = checks.is_list(loss)
        self.losses: list[Loss] = (
            checks.each("loss", loss, lambda _, each: as_loss(each)) if self.loss_axis else [as_loss(loss)]
        )
        if len({each.name for each in self.losses}) < len(self.losses):
            raise SettingError("loss", [each.name for each in self.losses], "must not repeat a name")
        for entry in (entry for design in designs for entry in design.estimators):
            if entry.estimator.uses_loss and len(self.losses) > 1:
                rule = "must name the one loss to tune for, as the study has several"
                raise SettingError(f"estimators.{entry.key}.loss", None, rule)
        self._axes = set(designs[0].position)
        self._paths: dict[tuple[Entry, int], dict[str, dict[str, Any]]] = {}
        models = _union(self._path(design, entry) for design in designs for entry in design.estimators)
        keys = list(dict.fromkeys(facts["estimator"] for facts in models.values()))
        self.models = dict(sorted(models.items(), key=lambda item: keys.index(item[1]["estimator"])))
        self.ranks = _ranks(self.models)
        self.comparisons = {
            name: self._pair(name, pair) for name, pair in mapping("comparisons", comparisons).items()
        }
        methods = dict.fromkeys(entry for design in designs for entry in design.methods)
        self.procedures = _union({entry.label: _procedure(entry)} for entry in methods)
        self.model_index = {name: index for index, name in enumerate([*self.models, *self.comparisons])}
        self.procedure_index = {name: index for index, name in enumerate(self.procedures)}
        _require_possible(designs)

    def labels(self, design: Design, entry: Entry) -> list[str]:
        return list(self._path(design, entry))

    def coordinates(self) -> dict[str, Any]:
        models, extra = list(self.models.values()), len(self.comparisons)
        names = [each.name for each in self.losses]
        better = [str(describe("unknown" if each.better is None else each.better)) for each in self.losses]
        return {
            "model": list(self.model_index),
            "estimator": ("model", [facts["estimator"] for facts in models] + list(self.comparisons)),
            "complexity": ("model", _column([facts["complexity"] for facts in models] + [None] * extra)),
            "complexity_rank": ("model", [*self.ranks.values()] + [0] * extra),
            "comparison": ("model", [False] * len(models) + [True] * extra),
            "procedure": np.array(list(self.procedures), dtype=str),
            **{
                # A grid axis keeps its name.
                f"procedure_{name}" if name in self._axes else name: (
                    "procedure",
                    _column([facts.get(name) for facts in self.procedures.values()]),
                )
                for name in {name: None for facts in self.procedures.values() for name in facts}
            },
            "loss": names if self.loss_axis else names[0],
            "better": ("loss", better) if self.loss_axis else better[0],
        }

    def _path(self, design: Design, entry: Entry) -> dict[str, dict[str, Any]]:
        estimator = entry.estimator
        p = 1 if estimator.path(1) == estimator.path(2) else AdaptedDGP(design.dgp).trial().X.shape[1]
        if (entry, p) not in self._paths:
            path, setting = estimator.path(p), estimator.path_setting
            points = [{}] if path is None else [{str(setting): value} for value in path]
            self._paths[entry, p] = {
                label(entry.key, {**entry.swept, **point}): _model(entry, point) for point in points
            }
        return self._paths[entry, p]

    def _pair(self, name: str, pair: Any) -> list[str]:
        key, labels = f"comparisons.{name}", [str(each) for each in pair] if checks.is_list(pair) else []
        if name in self.models:
            raise SettingError(key, pair, "has the name of a model")
        if len(set(labels)) != 2 or len(labels) != 2:
            raise SettingError(key, pair, "must list two different models; it is the first minus the second")
        for each in labels:
            if each not in self.models:
                raise SettingError(key, pair, f"{each!r} is not a model; {suggest(each, self.models)}")
        return labels


def _model(entry: Entry, point: Mapping[str, Any]) -> dict[str, Any]:
    """Its `order` rises with flexibility. It is NaN if the estimator does not say which way that goes."""
    setting = entry.estimator.path_setting or (next(iter(entry.swept)) if len(entry.swept) == 1 else "")
    given: Any = (settings_of(entry.component) | {**entry.swept, **point}).get(setting)
    given = entry.estimator.complexity(setting, given) if setting else given
    sign = {"rises": 1, "falls": -1}.get(entry.estimator.flexibility.get(setting, ""), math.nan)
    if not isinstance(given, Real):
        # An absent limit, as in max_depth=None, allows the most flexible model.
        return {
            "estimator": entry.key,
            "complexity": None,
            "order": abs(sign) * math.inf if given is None else math.nan,
        }
    amount, unit = entry.estimator.amount(setting, given)  # type: ignore[arg-type]
    return {"estimator": entry.key, "complexity": float(given), "order": sign * amount, "unit": unit}


def _ranks(models: Mapping[str, dict[str, Any]]) -> dict[str, float]:
    """Each model's place among those of its estimator, from the simplest."""
    ranks = dict.fromkeys(models, math.nan)
    for _, members in groupby(models, lambda name: models[name]["estimator"]):
        orders = {name: models[name]["order"] for name in members}
        units = {models[name].get("unit") for name, order in orders.items() if math.isfinite(order)}
        if len(orders) == 1 or (len(units) <= 1 and not any(map(math.isnan, orders.values()))):
            ranks |= {name: rank for rank, name in enumerate(sorted(orders, key=orders.__getitem__))}
    return ranks


def _procedure(entry: Entry) -> dict[str, Any]:
    method = entry.component
    settings = settings_of(method) if isinstance(method, Method) else entry.swept
    plain = {
        name: value
        for name, value in settings.items()
        if isinstance(value, Real | str) and name not in OF_A_STUDY
    }
    return {
        "family": type(method).__name__,
        "entry": entry.key,
        "estimand": entry.method.estimand,
        **({"ranks_only": True} if getattr(method, "estimand", None) == "" else {}),
        **plain,
    }


def _union(parts: Iterable[Mapping[str, dict[str, Any]]]) -> dict[str, dict[str, Any]]:
    """By label. A setting on which scenarios disagree has no single value."""
    union: dict[str, dict[str, Any]] = {}
    for part in parts:
        for name, facts in part.items():
            known = union.setdefault(name, dict(facts))
            known |= {key: None for key in known if key != "order" and known[key] != facts.get(key)}
    return union


def _column(values: list[Any]) -> list[Any]:
    if any(isinstance(value, str) for value in values):
        return ["" if value is None else str(value) for value in values]
    return [math.nan if value is None else float(value) for value in values]


def _require_possible(designs: Sequence[Design]) -> None:
    """`n` may count something other than rows, such as clusters, so a trial sample has the last word."""
    sizes: dict[str, dict[tuple[Entry, int], Design]] = {}
    for design in designs:
        for entry in design.methods:
            sizes.setdefault(entry.label, {})[entry, int(design.dgp.n)] = design
    for cases in sizes.values():
        reasons = [_obstacle(*case) for case in cases]
        if all(reasons) and all(
            _obstacle(entry, len(AdaptedDGP(cell.dgp).trial())) for (entry, _), cell in cases.items()
        ):
            entry = next(iter(cases))[0]
            where = "" if len(designs) == 1 else " (it is impossible in every cell)"
            raise SettingError(f"methods.{entry.key}", entry.component, f"{reasons[-1]}{where}")


def _obstacle(entry: Entry, n: int) -> str | None:
    try:
        entry.method.check(n)
    except NotApplicable as reason:
        return str(reason)
    return None
