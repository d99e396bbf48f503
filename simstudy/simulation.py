"""Any Monte Carlo study, from plain functions."""

import copy
import functools
import inspect
import json
from collections.abc import Callable, Container, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy import checks
from simstudy.engine.files import StrPath
from simstudy.engine.grid import Grid
from simstudy.engine.job import Job
from simstudy.engine.run.stacking import not_a_dict
from simstudy.engine.work import Cell, Part, Values
from simstudy.errors import SettingError, suggest
from simstudy.names import OF_ANY_JOB
from simstudy.settings import describe
from simstudy.streams import Stream

if TYPE_CHECKING:
    import xarray as xr

Function = Callable[..., Any]

_IMMUTABLE = frozenset({float, int, bool, np.float64, np.int64, np.bool_})


class Simulation(Job):
    """Calls `function(rng, **cell)` for every replicate of every cell of `grid`.

    Args:
        function: Returns a dict of numbers, booleans or arrays, and each key becomes a variable. With
            `analyses` it returns data instead.
        analyses: By their labels along `procedure`, functions `analysis(rng, data)`. Each gets a copy of the
            data and returns such a dict.
        grid: For some of the function's arguments, the values to sweep. Each becomes a dimension.
        replicates: How many times each cell is run.
        seed: Keys every random stream.
        level: That of the intervals and tests. It goes to each function that has an argument `level`, unless
            the grid or a `functools.partial` sets that.

    The function's `rng` depends on the seed, its name, the cell's non-default values and the replicate.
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
    ) -> None:
        self.function, self.analyses = function, _checked_analyses(analyses)
        self.grid = Grid(grid, taken=OF_ANY_JOB)
        self.replicates = checks.whole("replicates", replicates, least=1)
        self.seed, self.level = checks.whole("seed", seed), checks.level(level)
        _check_call("function", function, ("rng",), self.grid.axes)

    def cells(self, seed: int | str) -> list[Cell]:
        function, fixed = self.function, {}
        if (
            isinstance(function, functools.partial) and not function.args
        ):  # fixed or swept, a setting is the same
            fixed, function = function.keywords, function.func
        defaults = {
            name: describe(parameter.default)
            for name, parameter in _parameters(function).items()
            if parameter.default is not parameter.empty
        }
        return [
            _SimulationCell(seed, function, fixed | values, defaults, position, self.analyses, self.level)
            for position, values in self.grid
        ]

    def frame(self) -> "xr.Dataset":
        import xarray as xr

        coordinates = self.grid.coordinates() | ({"procedure": list(self.analyses)} if self.analyses else {})
        config = {"function": self.function, "analyses": self.analyses, "grid": self.grid.axes}
        config |= {"replicates": self.replicates, "seed": self.seed, "level": self.level}
        attrs = {"name": _name(self.function), "config": json.dumps(describe(config, rows=False))}
        return xr.Dataset(coords=coordinates, attrs=attrs | self._about_level())

    def check_attrs(self, attrs: Mapping[str, Any]) -> None:
        about = self._about_level()
        if attrs.get("level", about["level"]) != about["level"] and "level_was_passed" in about:
            rule = f"the functions are given level={about['level']}; set it with the argument level"
            raise SettingError("attrs.level", attrs["level"], rule)

    def _about_level(self) -> dict[str, Any]:
        """If all the functions that take a level get the same one, the results are at that level."""
        named = [x for x in (self.function, *self.analyses.values()) if "level" in _parameters(x)]
        levels = {getattr(each, "keywords", {}).get("level", self.level) for each in named}
        if len(levels) == 1 and "level" not in self.grid.axes:
            return {"level": checks.level(levels.pop()), "level_was_passed": 1}
        return {"level": self.level}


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
    **options: Any,
) -> "xr.Dataset":
    """Build a `Simulation` and run it.

    Args:
        function, analyses, grid, replicates, seed, level: As for `Simulation`.
        n_jobs, output, **options: As for `Simulation.run`.

    Returns:
        A variable for each name that was returned, and `status`, over the grid and `replicate`.

    Example:
        >>> def sample_mean(rng, n):
        ...     return {"estimate": rng.exponential(size=n).mean()}
        >>> simulate(sample_mean, grid={"n": [5, 50]}, replicates=10).estimate.dims
        ('n', 'replicate')
    """
    return Simulation(function, analyses, grid, replicates, seed, level).run(n_jobs, output, **options)


class _SimulationCell(Cell):
    def __init__(
        self,
        seed: int | str,
        function: Function,
        values: dict[str, Any],
        defaults: Mapping[str, Any],
        position: Mapping[str, int],
        analyses: Mapping[str, Function],
        level: float,
    ) -> None:
        settings = {
            name: x for name, x in values.items() if name not in defaults or describe(x) != defaults[name]
        }
        self.position, self.foreign = position, bool(analyses)
        # The level keys no stream, so that intervals at two levels come from the same draws.
        given = _level_for(function, level, values)
        self.identity = {"seed": seed, "function": function, "settings": settings | given}
        self._call = functools.partial(function, **values, **given)
        self._stream = Stream(seed, function, settings)
        self.parts = [
            _part(
                label,
                {"analysis": analysis, **given},
                functools.partial(
                    _analyse, functools.partial(analysis, **given) if given else analysis, stream
                ),
                {"procedure": index},
            )
            for index, (label, analysis) in enumerate(analyses.items())
            for stream, given in [
                (Stream(seed, function, settings, analysis), _level_for(analysis, level, leading=2))
            ]
        ] or [_part(_name(function), {}, self._compute, {})]

    def draw(self, replicate: int) -> Any:
        return (replicate, self.data(replicate)) if self.foreign else replicate

    def data(self, replicate: int) -> Any:
        """What the function returns."""
        return self._call(self._stream.at(replicate))

    def _compute(self, replicate: int) -> Values:
        return _snapshot(self._call(self._stream.at(replicate)))


def _level_for(
    function: Function, level: float, already: Container[str] = (), leading: int = 1
) -> dict[str, float]:
    """The keyword for a function that names `level`, and has not been given one."""
    named = "level" in list(_parameters(function))[leading:] and "level" not in already
    return {"level": level} if named and "level" not in getattr(function, "keywords", ()) else {}


def _part(label: str, identity: dict[str, Any], compute: Function, position: dict[str, int]) -> Part:
    return Part(label, identity, compute, position, foreign=True)


def _analyse(analysis: Function, stream: Stream, drawn: tuple[int, Any]) -> Values:
    replicate, data = drawn
    # A copy, so that an analysis that sorts or centres in place does not change what the others see.
    return _snapshot(
        analysis(stream.at(replicate), data.copy("K") if type(data) is np.ndarray else copy.deepcopy(data))
    )


def _snapshot(outcome: Any) -> Values:
    """A copy, since the function may fill the same dict or array again in the next replicate."""
    if type(outcome) is dict and _IMMUTABLE.issuperset(map(type, outcome.values())):
        return outcome.copy()
    if not isinstance(outcome, Mapping):
        raise not_a_dict(outcome)
    return {name: copy.deepcopy(value) for name, value in outcome.items()}


def _name(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def _parameters(function: Function) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # compiled code without a signature
        return inspect.signature(lambda *args, **keywords: None).parameters


def _checked_analyses(analyses: Any) -> dict[str, Function]:
    if analyses is None:
        return {}
    if (
        not isinstance(analyses, Mapping)
        or not analyses
        or not all(isinstance(label, str) for label in analyses)
    ):
        raise SettingError("analyses", analyses, "must map at least one name to a function")
    for label, analysis in analyses.items():
        _check_call(f"analyses.{label}", analysis, ("rng", "data"), {})
    return dict(analyses)


def _check_call(key: str, function: Any, leading: tuple[str, ...], axes: Mapping[str, Any]) -> None:
    if not callable(function):
        raise SettingError(key, function, "must be a function")
    parameters, name = list(_parameters(function).values()), _name(function)
    if isinstance(function, functools.partial):
        _check_keywords(key, function.func, function.keywords, len(leading))
    _check_keywords("grid", function, axes, len(leading))
    given = _level_for(function, 0.95, axes, len(leading))
    try:
        inspect.Signature(parameters).bind(*leading, **axes, **given)
    except TypeError as error:
        call = f"{name}({', '.join([*leading, *(f'{axis}=...' for axis in axes)])})"
        raise SettingError(key, name, f"cannot be called as {call}: {error}") from None


def _check_keywords(key: str, function: Function, keywords: Mapping[str, Any], leading: int) -> None:
    parameters = list(_parameters(function).values())
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
        names = [
            each.name
            for index, each in enumerate(parameters)
            if index >= leading or each.kind is each.KEYWORD_ONLY
        ]
        for name, value in keywords.items():
            if name not in names:
                raise SettingError(
                    f"{key}.{name}", value, f"{_name(function)} has no such argument; {suggest(name, names)}"
                )
