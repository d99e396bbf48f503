"""A simulation study of how well methods estimate prediction error."""

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from simstudy import checks
from simstudy.adapters.dgps import AdaptedDGP, offers
from simstudy.core.outcome import Outcome
from simstudy.core.problem import Reporting
from simstudy.engine.grid import Grid
from simstudy.engine.job import Job
from simstudy.engine.layout import Formula, Layout
from simstudy.errors import SettingError
from simstudy.expected import with_expected_error
from simstudy.names import CONTROLS, OF_A_STUDY, SCENARIO, TERM
from simstudy.outcomes import TRUTHS, Structure
from simstudy.outcomes.structure import term_names
from simstudy.settings import describe
from simstudy.study.catalog import Catalog
from simstudy.study.cell import StudyCell
from simstudy.study.design import SECTIONS, Design, designs, fixed_settings, mapping

if TYPE_CHECKING:
    import xarray as xr

TruthName = Literal["Err_T", "Err_in", "split_error", "bias_variance", "risk_error"]
Kept = Literal["fold_error", "losses", "prediction", "support", "coefficients", "controls"]


class Study(Job):
    """Every method applied to every estimator, on `replicates` data sets from each cell's DGP.

    Args:
        dgp: A data-generating process; see `DGP`.
        estimators, methods: By the names that they get in the results; see `Estimator` and `Method`.
            Without methods, the study compares the models by their truths alone.
        grid: Values to sweep. An axis under "dgp" becomes a dimension. One under an entry's name in
            "estimators" or "methods" adds entries for that one alone.
        scenarios: By their labels along `scenario`, designs that are not a full cross. Under "dgp", or an
            entry of "estimators" or "methods": changed settings, a whole component, or None to drop it.
        comparisons: By name, the labels of two models whose difference is one more model.
        loss: A name, a pointwise function, a `Loss` or a scikit-learn scorer. A list adds the dimension
            `loss`. By default it is "squared", or "concordance" for survival models.
        truths: Any of "Err_T", "Err_in", "split_error", "bias_variance" and "risk_error", and `Outcome`
            objects. By default Err_T, split_error, and Err_in if the DGP allows it. "split_error" is the mean
            true error of `KFold`'s own fits, each of which must then be made. That of `HoldOut` also comes
            with "Err_T".
        replicates: The data sets for each cell.
        seed: Keys every random stream.
        level: That of the methods' intervals.
        test_size: The rows that measure a truth without a closed form.
        keep: Bulky values to store: "fold_error", the held-out "losses" and "prediction" by row, and of
            the fit to all rows its "support" and "coefficients". "controls" are the DGP's control variates.
        design, derive, where: A table of cells, derived settings and the cells to run, as for `Simulation`.
            They set the DGP's settings.

    Example:
        >>> study = Study(ss.dgps.Linear(30, 2), {"ols": ss.estimators.OLS()}, {"loo": ss.methods.LOO()})
        >>> study.run().estimate.shape
        (1000, 1, 1)
    """

    def __init__(
        self,
        dgp: Any,
        estimators: Mapping[str, Any],
        methods: Mapping[str, Any] | None = None,
        grid: Mapping[str, Any] | None = None,
        scenarios: Mapping[str, Any] | None = None,
        comparisons: Mapping[str, Sequence[str]] | None = None,
        loss: Any = None,
        truths: Sequence[TruthName | Outcome] | None = None,
        replicates: int = 1000,
        seed: int = 0,
        level: float = 0.95,
        test_size: int = 10_000,
        keep: Sequence[Kept] = (),
        design: Any = None,
        derive: Mapping[str, Formula] | None = None,
        where: Formula | None = None,
    ) -> None:
        self.replicates, self.seed = checks.whole("replicates", replicates, 1), checks.whole("seed", seed)
        grid, self._scenarios = mapping("grid", grid, SECTIONS), mapping("scenarios", scenarios)
        if design is not None and self._scenarios:
            raise SettingError(
                "design", design, "cannot go with scenarios, as each makes the dimension scenario"
            )
        axes, fixed = Grid(grid.get("dgp"), "grid.dgp", OF_A_STUDY), fixed_settings(dgp, self._scenarios)
        self._layout = Layout(axes, design, derive, where, OF_A_STUDY, fixed)
        components = {"dgp": dgp, "estimators": estimators, "methods": methods}
        self._designs = designs(components, grid, self._layout, self._scenarios)
        self._catalog = Catalog(self._designs, loss, comparisons)
        given: Any = (
            self._default_truths() if truths is None else truths if checks.is_list(truths) else [truths]
        )
        own = [each for each in given if isinstance(each, Outcome)]
        named = names(
            "truths", [each for each in given if not isinstance(each, Outcome)], get_args(TruthName)
        )
        chosen, self._has_err_t = (*named, *own), "Err_T" in named
        if not ({*named} - {"split_error"} or own or self._catalog.procedures):
            raise SettingError("methods", methods, "must name at least one method, as no truth is asked for")
        self._reporting = reporting_for(level, keep, named)
        if CONTROLS in self._reporting.keep and not any(offers(x.dgp, CONTROLS) for x in self._designs):
            # No error, so that any DGP can take the place of an experiment's own.
            warnings.warn("No controls are kept, as this DGP has no method controls(data).", stacklevel=2)
        self._outcomes = with_structure(
            [*(TRUTHS[name] for name in named if name in TRUTHS), *own], self._reporting
        )
        self._test_size = checks.whole("test_size", test_size, 2)
        self._config = components | {
            "grid": grid | ({"dgp": self._layout.grid.axes} if "dgp" in grid else {}),
            "scenarios": scenarios,
            "comparisons": comparisons,
        }
        further = {"design": design, "derive": derive, "where": where}
        self._config |= {name: value for name, value in further.items() if value is not None}
        self._config |= {"loss": [each.name for each in self._catalog.losses], "truths": chosen, "seed": seed}
        self._config |= {"level": level, "test_size": test_size, "keep": self._reporting.keep}

    def cells(self, seed: int | str) -> list[StudyCell]:
        wanted = self._reporting, self._outcomes, self._test_size
        return [StudyCell(design, self._catalog, seed, *wanted) for design in self._designs]

    def frame(self) -> "xr.Dataset":
        import xarray as xr

        coordinates, sizes = self._layout.coordinates(), dict(self._layout.sizes)
        if self._scenarios:
            coordinates[SCENARIO], sizes[SCENARIO] = list(self._scenarios), len(self._scenarios)
        config = json.dumps(describe(self._config | {"replicates": self.replicates}, rows=False))
        frame = xr.Dataset(
            coords=coordinates | self._catalog.coordinates(),
            attrs={"level": self._reporting.level, "config": config} | self._layout.attributes(),
        )
        laws = [AdaptedDGP(design.dgp) for design in self._designs]
        depleted = np.zeros(list(sizes.values()), dtype=bool)
        exact = np.full([*sizes.values(), frame.sizes["model"], len(self._catalog.losses)], np.nan)
        for design, dgp in zip(self._designs, laws, strict=True):
            at = tuple(design.position.values())
            depleted[at], exact[at] = dgp.without_replacement, self._exact_errors(design, dgp)
        if depleted.any():
            frame.coords["without_replacement"] = list(sizes), depleted
        if "coefficients" in self._reporting.keep:
            frame.coords[TERM] = term_names(dgp.trial() for dgp in laws)
        if not self._has_err_t and np.isnan(exact).all():
            return frame
        if self._catalog.loss_axis:
            return frame.assign(Err=([*sizes, "model", "loss"], exact))
        return frame.assign(Err=([*sizes, "model"], exact[..., 0]))

    def finish(self, results: "xr.Dataset") -> "xr.Dataset":
        return with_expected_error(results)

    def _exact_errors(self, design: Design, dgp: AdaptedDGP) -> np.ndarray[Any, Any]:
        """Err by model and loss, NaN where the DGP has no formula."""
        catalog = self._catalog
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
        pointwise = any(loss.pointwise for loss in self._catalog.losses)
        return ("Err_T", "split_error", *(["Err_in"] if pointwise and any(laws) else []))


def reporting_for(level: float, keep: Sequence[str], truths: tuple[str, ...] = ()) -> Reporting:
    return Reporting(checks.level(level), names("keep", keep, get_args(Kept)), truths)


def with_structure(truths: list[Outcome], reporting: Reporting) -> list[Outcome]:
    """What the fit chose is stored beside any truth, or by itself if `keep` asks for any of it."""
    kept = "support" in reporting.keep, "coefficients" in reporting.keep
    return [*truths, Structure(*kept)] if truths or any(kept) else []


def names(key: str, chosen: Any, valid: tuple[str, ...]) -> tuple[str, ...]:
    """Some of the `valid` names, in their order."""
    listed = [checks.choice(key, name, valid) for name in (chosen if checks.is_list(chosen) else [chosen])]
    return tuple(name for name in valid if name in listed)
