"""Any Monte Carlo study, from plain functions."""

import copy
import functools
import inspect
import json
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy import checks
from simstudy.engine.files import StrPath
from simstudy.engine.grid import Grid, identity
from simstudy.engine.job import Job
from simstudy.engine.layout import Formula, Layout, Settings
from simstudy.engine.work import Cell, Part, Values
from simstudy.errors import SettingError, suggest
from simstudy.names import OF_ANY_JOB, TERM
from simstudy.returned import AXES, snapshot, truth_array
from simstudy.settings import describe
from simstudy.streams import Stream

if TYPE_CHECKING:
    import xarray as xr

Function = Callable[..., Any]


class Simulation(Job):
    """Calls `function(rng, **cell)` for every replicate of every cell.

    Args:
        function: Returns a dict of numbers, booleans, vectors or Series, and each key becomes a variable. It
            may also return a frame with a row for each term. With `analyses` it returns data instead.
        analyses: By their labels along `procedure`, functions `analysis(rng, data)`. Each gets a copy of the
            data, and any of the cell's settings that it names, and returns such a dict.
        grid: For some settings, the values to sweep. Each becomes a dimension.
        replicates: How many times each cell is run.
        seed: Keys every random stream.
        level: That of the intervals and tests. It goes to each function that has an argument `level`, unless
            the cell or a `functools.partial` sets that.
        truth: The true value, which `summarize` then takes as its target: the name of a setting, a number,
            a Series by term, or a function of the settings that it names.
        design: A table with a cell in each row: a data frame, a list of dicts or a file. It becomes the
            dimension `scenario`, crossed with any grid, and its columns become coordinates.
        derive: Further settings, each an expression of the others as for pandas' `eval`, or a function.
        where: Such an expression or function, which is true for the cells to run.

    The function's `rng` depends on the seed, its name, the non-default values that it gets and the replicate.
    An analysis's depends on those and its own name and settings, not on its label or the other analyses.
    """

    def __init__(
        self,
        function: Function,
        analyses: Mapping[str, Function] | None = None,
        grid: Mapping[str, Any] | None = None,
        replicates: int = 1000,
        seed: int = 0,
        level: float = 0.95,
        truth: Any = None,
        design: Any = None,
        derive: Mapping[str, Formula] | None = None,
        where: Formula | None = None,
    ) -> None:
        self.function, self.analyses, self.truth = function, _checked_analyses(analyses), truth
        self.replicates = checks.whole("replicates", replicates, least=1)
        self.seed, self.level = checks.whole("seed", seed), checks.level(level)
        self._generate = _Call("function", function, ("rng",))
        self._analyse = {x: _Call(f"analyses.{x}", f, ("rng", "data")) for x, f in self.analyses.items()}
        self._true = _Call("truth", truth, ()) if callable(truth) else None
        self.layout = Layout(
            Grid(grid, taken=OF_ANY_JOB), design, derive, where, OF_ANY_JOB, self._defaults()
        )
        self._config = {"function": function, "analyses": self.analyses, "grid": self.layout.grid.axes}
        further = {"truth": truth, "design": design, "derive": derive, "where": where}
        self._config |= {name: value for name, value in further.items() if value is not None}
        self._require_used()
        for settings in {tuple(settings): settings for _, settings in self.layout}.values():
            self._generate.check(self._for_function(settings))
            for call in (*self._analyse.values(), *filter(None, [self._true])):
                call.check(self._for_other(call, settings))
        self._truth = None if truth is None else self._truths()

    def cells(self, seed: int | str) -> list[Cell]:
        function, fixed = self.function, {}
        if isinstance(function, functools.partial) and not function.args:
            fixed, function = function.keywords, function.func  # fixed or swept, a setting is the same
        defaults = {name: describe(value) for name, value in _defaults(function).items()}
        cells: list[Cell] = []
        for position, settings in self.layout:
            values = fixed | self._for_function(settings)
            changed = {x: y for x, y in values.items() if x not in defaults or describe(y) != defaults[x]}
            # The job's level keys no stream, so that intervals at two levels come from the same draws.
            level = (
                {"level": values["level"]}
                if "level" in values.keys() - fixed.keys() - settings.keys()
                else {}
            )
            keyed = {name: value for name, value in changed.items() if name not in level}
            analyses = {
                x: (call.function, self._for_other(call, settings)) for x, call in self._analyse.items()
            }
            roles = {"seed": seed, "function": function, "settings": keyed | level}
            cells.append(_SimulationCell(roles, (seed, function, keyed), values, position, analyses))
        return cells

    def frame(self) -> "xr.Dataset":
        import xarray as xr

        coordinates = self.layout.coordinates() | (
            {"procedure": list(self.analyses)} if self.analyses else {}
        )
        config = self._config | {"replicates": self.replicates, "seed": self.seed, "level": self.level}
        attrs = {"name": _name(self.function), "config": json.dumps(describe(config, rows=False))}
        frame = xr.Dataset(coords=coordinates, attrs=attrs | self._about_level() | self.layout.attributes())
        return frame if self._truth is None else frame.assign(truth=self._truth)

    def finish(self, results: "xr.Dataset") -> "xr.Dataset":
        if self._truth is not None and TERM in self._truth.indexes:
            declared, terms = self._truth[TERM].values.tolist(), results[TERM].values.tolist()
            returned = [x.notnull() for x in results.values() if {TERM, "replicate"} <= set(x.dims)]
            unmet = [x for x in declared if not any(each.sel({TERM: x}).any() for each in returned)]
            if unmet and (untrue := [x for x in terms if x not in declared]):
                warnings.warn(
                    f"truth names {unmet}, which no replicate returned, and has no value for {untrue}.",
                    stacklevel=2,
                )
        return results

    def check_attrs(self, attrs: Mapping[str, Any]) -> None:
        about = self._about_level()
        if attrs.get("level", about["level"]) != about["level"] and "level_was_passed" in about:
            rule = f"the functions are given level={about['level']}; set it with the argument level"
            raise SettingError("attrs.level", attrs["level"], rule)

    def _defaults(self) -> Settings:
        """The function's. For a setting that only analyses take, the default on which they agree."""
        offered: dict[str, list[Any]] = {}
        for call in self._analyse.values():
            for name in sorted(call.names - call.fixed.keys() - self._generate.names):
                offered.setdefault(name, []).append(call.defaults.get(name, inspect.Parameter.empty))
        agreed = {
            name: values[0]
            for name, values in offered.items()
            if values[0] is not inspect.Parameter.empty and len(set(map(identity, values))) == 1
        }
        return agreed | self._generate.defaults | {"level": self.level} | self._generate.fixed

    def _for_function(self, settings: Settings) -> Settings:
        call = self._generate
        given = settings if call.takes_any else {x: y for x, y in settings.items() if x in call.names}
        return ({"level": self.level} if "level" in call.names - call.fixed.keys() else {}) | given

    def _for_other(self, call: "_Call", settings: Settings) -> Settings:
        """Those that it names and has not fixed. The function's defaults serve where it has none itself."""
        lacking = {x: y for x, y in self._generate.defaults.items() if x not in call.defaults}
        known = lacking | {"level": self.level} | self._generate.fixed | settings
        return {name: known[name] for name in sorted(call.names & known.keys() - call.fixed.keys())}

    def _require_used(self) -> None:
        others = [*self._analyse.values(), *filter(None, [self._true])]
        names = self._generate.names.union(*(call.names - call.fixed.keys() for call in others))
        used = names | self.layout.read | ({self.truth} if isinstance(self.truth, str) else set())
        for name, origin in self.layout.origins.items():
            if name not in used and not self._generate.takes_any:
                nor = ", nor has any analysis" if self.analyses else ""
                rule = f"{_name(self.function)} has no such argument{nor}; {suggest(name, sorted(names))}"
                raise SettingError(f"{origin}.{name}", self.layout.grid.axes.get(name, "..."), rule)

    def _about_level(self) -> dict[str, Any]:
        """If all the functions that take a level get the same one, the results are at that level."""
        common = self._generate.fixed.get("level", self.level)
        calls = (self._generate, *self._analyse.values())
        levels: set[Any] = {call.fixed.get("level", common) for call in calls if "level" in call.names}
        if (
            len(levels) == 1
            and "level" not in self.layout.origins
            and isinstance(min(levels), float)
            and 0 < min(levels) < 1
        ):
            return {"level": float(levels.pop()), "level_was_passed": 1}
        return {"level": self.level}

    def _truths(self) -> "xr.DataArray":
        """Over the cells, and `term` if it is a vector."""
        found = {}
        for position, settings in self.layout:
            value, known = self.truth, self._generate.defaults | settings
            if self._true is not None:
                value = value(**self._for_other(self._true, settings))
            elif isinstance(value, str):
                value = known[checks.choice("truth", value, list(known))]
            found[tuple(position.values())] = value
        return truth_array(found, self.layout.sizes)


def simulate(
    function: Function,
    analyses: Mapping[str, Function] | None = None,
    grid: Mapping[str, Any] | None = None,
    replicates: int = 1000,
    seed: int = 0,
    n_jobs: int | None = None,
    output: StrPath | None = None,
    *,
    level: float = 0.95,
    truth: Any = None,
    design: Any = None,
    derive: Mapping[str, Formula] | None = None,
    where: Formula | None = None,
    **options: Any,
) -> "xr.Dataset":
    """Build a `Simulation` and run it.

    Args:
        function, analyses, grid, replicates, seed, level, truth, design, derive, where: As for `Simulation`.
        n_jobs, output, **options: As for `Simulation.run`.

    Returns:
        A variable for each name that was returned, and `status`, over the grid and `replicate`.

    Example:
        >>> def sample_mean(rng, n):
        ...     return {"estimate": rng.exponential(size=n).mean()}
        >>> simulate(sample_mean, grid={"n": [5, 50]}, replicates=10).estimate.dims
        ('n', 'replicate')
    """
    simulation = Simulation(function, analyses, grid, replicates, seed, level, truth, design, derive, where)
    return simulation.run(n_jobs, output, **options)


class _Call:
    """One of the user's functions, and what it takes after its `leading` arguments."""

    def __init__(self, key: str, function: Any, leading: tuple[str, ...]) -> None:
        if not callable(function):
            raise SettingError(key, function, "must be a function")
        self.key, self.function, self.leading = key, function, leading
        self.fixed: Settings = function.keywords if isinstance(function, functools.partial) else {}
        bare = functools.partial(function.func, *function.args) if self.fixed else function
        parameters = list(_signature(bare).parameters.values())
        self.takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
        self.names = {
            each.name
            for index, each in enumerate(parameters)
            if each.kind is each.KEYWORD_ONLY
            or (index >= len(leading) and each.kind is each.POSITIONAL_OR_KEYWORD)
        }
        self.defaults = _defaults(bare) | self.fixed
        for name in () if self.takes_any else self.fixed.keys() - self.names:
            rule = f"{_name(function)} has no such argument; {suggest(name, sorted(self.names))}"
            raise SettingError(f"{key}.{name}", self.fixed[name], rule)

    def check(self, settings: Settings) -> None:
        try:
            _signature(self.function).bind(*self.leading, **settings)
        except TypeError as error:
            name = _name(self.function)
            call = f"{name}({', '.join([*self.leading, *(f'{each}=...' for each in settings)])})"
            raise SettingError(self.key, name, f"cannot be called as {call}: {error}") from None


class _SimulationCell(Cell):
    """`key` is that of the function's stream, and each analysis comes with the settings that it gets."""

    def __init__(
        self,
        identity: dict[str, Any],
        key: tuple[Any, ...],
        values: Settings,
        position: Mapping[str, int],
        analyses: Mapping[str, tuple[Function, Settings]],
    ) -> None:
        self.identity, self.position, self.foreign = identity, position, bool(analyses)
        self._call, self._stream = functools.partial(identity["function"], **values), Stream(*key)
        self.parts = [
            _part(
                label,
                {"analysis": analysis, **({"_given": given} if given else {})},
                functools.partial(_analyse, _bound(analysis, given), Stream(*key, analysis)),
                {"procedure": index},
            )
            for index, (label, (analysis, given)) in enumerate(analyses.items())
        ] or [_part(_name(identity["function"]), {}, self._compute, {})]

    def draw(self, replicate: int) -> Any:
        return (replicate, self.data(replicate)) if self.foreign else replicate

    def data(self, replicate: int) -> Any:
        """What the function returns."""
        return self._call(self._stream.at(replicate))

    def _compute(self, replicate: int) -> Values:
        return snapshot(self._call(self._stream.at(replicate)))


def _part(label: str, identity: dict[str, Any], compute: Function, position: dict[str, int]) -> Part:
    return Part(label, identity, compute, position, AXES, foreign=True)


def _bound(function: Function, settings: Settings) -> Function:
    return functools.partial(function, **settings) if settings else function


def _analyse(analysis: Function, stream: Stream, drawn: tuple[int, Any]) -> Values:
    replicate, data = drawn
    # A copy, so that an analysis that sorts or centres in place does not change what the others see.
    return snapshot(
        analysis(stream.at(replicate), data.copy("K") if type(data) is np.ndarray else copy.deepcopy(data))
    )


def _name(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def _signature(function: Function) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # compiled code without a signature
        return inspect.signature(lambda *args, **keywords: None)


def _defaults(function: Function) -> Settings:
    parameters = _signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _checked_analyses(analyses: Any) -> dict[str, Function]:
    if analyses is None:
        return {}
    if (
        not isinstance(analyses, Mapping)
        or not analyses
        or not all(isinstance(label, str) for label in analyses)
    ):
        raise SettingError("analyses", analyses, "must map at least one name to a function")
    return dict(analyses)
