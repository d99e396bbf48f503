"""One cell of a study, cut into the parts that the engine stores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from simstudy.adapters.dgps import as_dgp
from simstudy.core.data import Data
from simstudy.core.method import scheme_of
from simstudy.core.problem import KEPT, Request
from simstudy.core.truth import Truth
from simstudy.engine.work import Cell, Part
from simstudy.methods import HoldOut
from simstudy.settings import Component, describe, digest, is_ours, settings_of
from simstudy.streams import Stream
from simstudy.study.catalog import Catalog
from simstudy.study.design import Design
from simstudy.study.estimating import Estimating
from simstudy.study.measuring import Measuring
from simstudy.study.replicate import Pair, Replicate, Subject


@dataclass(frozen=True)
class Wanted:
    """What is computed beside the estimates. Real data have no `test_size`, as they have no truth."""

    request: Request
    truths: tuple[str, ...] = ()
    test_size: int | None = None


@dataclass(frozen=True)
class _Row:
    """A subject with what identifies it and where its results go."""

    label: str
    subject: Subject | Pair
    identity: Mapping[str, Any]
    position: Mapping[str, Any]


class StudyCell(Cell):
    def __init__(self, design: Design, catalog: Catalog, wanted: Wanted, seed: int | str) -> None:
        self.position, self.wanted, self.dgp = design.position, wanted, as_dgp(design.dgp)
        self.identity = {"seed": seed, "dgp": design.dgp}
        self.foreign = runs_users_code(design.dgp)
        settings = getattr(design.dgp, "stream_settings", None)
        self._key = digest([seed, describe([type(design.dgp), settings()] if settings else design.dgp)]).hex()
        self._streams: dict[bytes, Stream] = {}
        self._data, self._fitting, self._n = self.stream("data"), self.stream("fitting"), int(design.dgp.n)
        schemes = [scheme_of(entry.component) for entry in design.methods]
        drawn = [digest(describe(scheme)) for scheme in schemes if scheme is not None]
        rows = list(_rows(design, catalog, shared_splits=len(set(drawn)) < len(drawn)))
        self.parts = [part for row in rows for part in self._parts(row, design, schemes, catalog)]

    def stream(self, *purpose: Any) -> Stream:
        name = digest(describe(purpose))
        if name not in self._streams:
            self._streams[name] = Stream(self._key, *purpose)
        return self._streams[name]

    def data(self, replicate: int) -> Data:
        return self.dgp.sample(self._data.at(replicate), self._n)

    def draw(self, replicate: int) -> Replicate:
        data, size = self.data(replicate), self.wanted.test_size
        truth = None if size is None else Truth(self.dgp, data, self.stream, replicate, size)
        return Replicate(replicate, data, truth, self.wanted.request, self._fitting)

    def _parts(self, row: _Row, design: Design, schemes: list[Any], catalog: Catalog) -> Iterator[Part]:
        request, truths, test_size = self.wanted.request, self.wanted.truths, self.wanted.test_size
        foreign = runs_users_code(row.identity)
        keep = tuple(name for name in request.keep if name != "support")
        for entry, scheme in zip(design.methods, schemes, strict=True):
            method = entry.component
            split_error = request.split_error and isinstance(method, HoldOut) and test_size
            yield Part(
                f"{row.label} / {entry.label}",
                {
                    **row.identity,
                    "method": method,
                    "_level": request.level,
                    "_keep": keep,
                    "_test_size": split_error,
                },
                Estimating(row.subject, method, None if scheme is None else self.stream("splits", scheme)),
                {"model": (), "procedure": catalog.procedure_index[entry.label], **row.position},
                KEPT,
                always=("estimate", "se", "lower", "upper"),
                required="estimate",
                foreign=foreign or runs_users_code(method),
            )
        support = "support" in request.keep
        if truths or support:
            errors = [name for name in truths if name.startswith("Err")]
            yield Part(
                f"{row.label} / truths",
                {**row.identity, "_truths": truths, "_test_size": test_size, "_keep": support},
                Measuring(row.subject, truths, support),
                row.position,
                KEPT,
                prefix="truth_",
                always=tuple(name + suffix for name in errors for suffix in ("", "_mcse")),
                required="Err_T" if "Err_T" in truths else None,
                foreign=foreign or self.foreign,
            )


def _rows(design: Design, catalog: Catalog, shared_splits: bool) -> Iterator[_Row]:
    compared = {label for pair in catalog.comparisons.values() for label in pair}
    for index, loss in enumerate(catalog.losses):
        at_loss = {"loss": index} if catalog.loss_axis else {}
        suffix = f" / {loss.name}" if catalog.loss_axis else ""
        models: dict[str, tuple[Subject, int, Any]] = {}
        for entry in design.estimators:
            labels = catalog.labels(design, entry)
            remember = shared_splits or len(catalog.losses) > 1 or not compared.isdisjoint(labels)
            subject = Subject(entry.estimator, loss, len(labels), catalog.losses, remember)
            models |= {label: (subject, place, entry.component) for place, label in enumerate(labels)}
            position = {"model": [catalog.model_index[label] for label in labels], **at_loss}
            yield _Row(entry.label + suffix, subject, {"estimator": entry.component, "loss": loss}, position)
        for name, pair in catalog.comparisons.items():
            if all(label in models for label in pair):
                first, second = (models[label] for label in pair)
                identity = {
                    "first": first[2],
                    "second": second[2],
                    "places": (first[1], second[1]),
                    "loss": loss,
                }
                position = {"model": [catalog.model_index[name]], **at_loss}
                yield _Row(name + suffix, Pair(first[:2], second[:2]), identity, position)


def runs_users_code(value: Any) -> bool:
    """Whether a component, or one nested in it, comes from outside this package."""
    if isinstance(value, Component) and _is_ours(type(value)):
        return runs_users_code(settings_of(value))
    if isinstance(value, Mapping | list | tuple):
        return any(map(runs_users_code, value.values() if isinstance(value, Mapping) else value))
    if callable(value):
        return not _is_ours(value)
    return any(hasattr(value, name) for name in ("fit", "sample", "estimate", "split")) and not isinstance(
        value, str
    )


def _is_ours(definition: Any) -> bool:
    return is_ours(getattr(definition, "__module__", None) or "")
