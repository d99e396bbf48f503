"""A simulation study of how well methods estimate prediction error."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy import checks
from simstudy.adapters.dgps import as_dgp, offers
from simstudy.core.problem import KEPT, Request
from simstudy.dgps import Population
from simstudy.engine.grid import Grid
from simstudy.engine.job import Job
from simstudy.errors import SettingError
from simstudy.expected import with_expected_error
from simstudy.losses import Metric
from simstudy.settings import describe
from simstudy.streams import Stream
from simstudy.study.catalog import RESERVED, Catalog
from simstudy.study.cell import StudyCell, Wanted
from simstudy.study.design import SECTIONS, Design, designs, mapping
from simstudy.study.measuring import TRUTHS

if TYPE_CHECKING:
    import xarray as xr


class Study(Job):
    """Every method applied to every estimator, on `replicates` data sets from each cell's DGP.

    estimators, methods: by the names that they get in the results.
    grid: values to sweep, under "dgp", or under an entry's name in "estimators" or "methods".
    scenarios: by name, changes to the components, for designs that are not a full cross.
    comparisons: by name, two models whose difference is one more model.
    loss: a name, a pointwise function or a `Metric`; a list adds the dimension `loss`.
    truths: any of "Err_T", "Err_in" and "bias_variance"; by default Err_T, and Err_in if the DGP allows it.
    level: of the methods' intervals.
    test_size: the rows that measure a truth without a closed form.
    keep: any of the bulky values "fold_error", "losses", "prediction" and "support".
    """

    def __init__(
        self,
        dgp: Any,
        estimators: Mapping[str, Any],
        methods: Mapping[str, Any],
        grid: Mapping[str, Any] | None = None,
        scenarios: Mapping[str, Any] | None = None,
        comparisons: Mapping[str, Sequence[str]] | None = None,
        loss: Any = "squared",
        truths: Sequence[str] | None = None,
        replicates: int = 1000,
        seed: int = 0,
        level: float = 0.9,
        test_size: int = 10_000,
        keep: Sequence[str] = (),
    ) -> None:
        self.replicates, self.seed = checks.whole("replicates", replicates, 1), checks.whole("seed", seed)
        grid, self._scenarios = mapping("grid", grid, SECTIONS), mapping("scenarios", scenarios)
        self._grid = Grid(grid.get("dgp"), "grid.dgp", RESERVED)
        components = {"dgp": dgp, "estimators": estimators, "methods": methods}
        self._designs = designs(components, grid, self._grid, self._scenarios)
        self._catalog = Catalog(self._designs, _shape, loss, comparisons)
        Grid(grid.get("dgp"), "grid.dgp", self._catalog.settings())
        chosen = self._default_truths() if truths is None else names("truths", truths, TRUTHS)
        if not chosen and not self._catalog.procedures:
            raise SettingError("methods", methods, "must name at least one method, as no truth is asked for")
        request = request_for(level, keep, split_error="Err_T" in chosen)
        self._wanted = Wanted(request, chosen, checks.whole("test_size", test_size, 2))
        self._config = components | {
            "grid": grid | ({"dgp": self._grid.axes} if "dgp" in grid else {}),
            "scenarios": scenarios,
            "comparisons": comparisons,
        }
        self._config |= {"loss": [each.name for each in self._catalog.losses], "truths": chosen, "seed": seed}
        self._config |= {"level": level, "test_size": test_size, "keep": request.keep}

    def cells(self, seed: int | str) -> list[StudyCell]:
        for design in self._designs:
            if isinstance(design.dgp, Population):
                design.dgp.reread()
        return [StudyCell(design, self._catalog, self._wanted, seed) for design in self._designs]

    def frame(self) -> "xr.Dataset":
        import xarray as xr

        axes = self._grid.coordinates() | ({"scenario": list(self._scenarios)} if self._scenarios else {})
        config = json.dumps(describe(self._config | {"replicates": self.replicates}, rows=False))
        frame = xr.Dataset(
            coords=axes | self._catalog.coordinates(),
            attrs={"level": self._wanted.request.level, "config": config},
        )
        dims = [*axes, "model", *["loss"] * self._catalog.loss_axis]
        exact = np.array([self._exact_errors(design) for design in self._designs])
        if "Err_T" not in self._wanted.truths and np.isnan(exact).all():
            return frame
        return frame.assign(Err=(dims, exact.reshape([frame.sizes[dim] for dim in dims])))

    def finish(self, results: "xr.Dataset") -> "xr.Dataset":
        return with_expected_error(results)

    def _exact_errors(self, design: Design) -> np.ndarray[Any, Any]:
        """Err by model and loss, NaN where the DGP has no formula."""
        catalog, dgp = self._catalog, as_dgp(design.dgp)
        errors = np.full((len(catalog.model_index), len(catalog.losses)), np.nan)
        for entry in design.estimators:
            rows = [catalog.model_index[label] for label in catalog.labels(design, entry)]
            for column, loss in enumerate(catalog.losses):
                errors[rows, column] = dgp.expected_error(entry.estimator, loss)
        with np.errstate(invalid="ignore"):
            for name, (first, second) in catalog.comparisons.items():
                errors[catalog.model_index[name]] = (
                    errors[catalog.model_index[first]] - errors[catalog.model_index[second]]
                )
        return errors

    def _default_truths(self) -> tuple[str, ...]:
        laws = (offers(design.dgp, "conditional") for design in self._designs)
        pointwise = any(not isinstance(loss, Metric) for loss in self._catalog.losses)
        return TRUTHS[:2] if pointwise and any(laws) else TRUTHS[:1]


def request_for(level: float, keep: Sequence[str], split_error: bool = False) -> Request:
    return Request(
        checks.number("level", level, above=0, below=1), names("keep", keep, tuple(KEPT)), split_error
    )


def names(key: str, chosen: Any, valid: tuple[str, ...]) -> tuple[str, ...]:
    """Some of the `valid` names, in their order."""
    listed = [checks.choice(key, name, valid) for name in (chosen if checks.is_list(chosen) else [chosen])]
    return tuple(name for name in valid if name in listed)


def _shape(design: Design) -> tuple[int, ...]:
    """The numbers of rows and inputs of a trial sample."""
    return tuple(as_dgp(design.dgp).sample(Stream("trial").at(0), int(design.dgp.n)).X.shape)
