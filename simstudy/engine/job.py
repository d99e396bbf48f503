"""The base of everything that the engine runs."""

import html
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from simstudy import checks
from simstudy.engine import upkeep
from simstudy.engine.files import StrPath, claim
from simstudy.engine.identity.named_files import NamedFiles
from simstudy.engine.identity.request import Request
from simstudy.engine.progress import say
from simstudy.engine.results import netcdf
from simstudy.engine.results.assembly import assemble
from simstudy.engine.run import plan, replay
from simstudy.engine.run.options import Options, seconds_in
from simstudy.engine.run.plan import Plan
from simstudy.engine.run.runner import described, execute
from simstudy.engine.store import folder
from simstudy.engine.work import Cell, Values
from simstudy.settings import label

if TYPE_CHECKING:
    import xarray as xr


class Job(ABC):
    """A grid of cells, each replicated. Subclasses say what to compute; this class runs it."""

    replicates: int
    seed: int

    @abstractmethod
    def cells(self, seed: int | str) -> Sequence[Cell]:
        """The cells, with their streams keyed by `seed`: the job's own, or a pilot's."""

    @abstractmethod
    def frame(self) -> "xr.Dataset":
        """The results before any replicate: coordinates but `replicate`, fixed variables and attributes."""

    def finish(self, results: "xr.Dataset") -> "xr.Dataset":
        """Add what is derived from the assembled replicates."""
        return results

    def check_attrs(self, attrs: Mapping[str, Any]) -> None:  # noqa: B027
        """Refuse attributes that would misdescribe the results."""

    def run(
        self,
        n_jobs: int | None = None,
        output: StrPath | None = None,
        *,
        store: StrPath | None = None,
        shards: int = 1,
        shard: int | None = None,
        backend: Literal["joblib", "dask"] = "joblib",
        scheduler: str | None = None,
        client: Any = None,
        time_limit: float | str | None = None,
        timeout: float | str | None = None,
        progress: bool | None = None,
        attrs: Mapping[str, Any] | None = None,
        collect: bool = True,
    ) -> "xr.Dataset":
        """Compute what is missing and return the results, which depend on none of these arguments.

        Args:
            n_jobs: Processes; by default those of `joblib.parallel_config`, or else the cores allotted.
                With 1, everything runs in this process, or in one worker under `time_limit` or `timeout`.
            output: A folder for `results.nc`, which makes the run resumable. None keeps it in memory.
            store: The folder of the work, by default `output/store`. Several outputs may share one.
            shards, shard: Compute only this share, counted from 0, and do not collect.
            backend, scheduler, client: "dask", with a scheduler's address or a `distributed.Client`.
            time_limit: Seconds, or text such as "12h", after which to save and return what exists.
                The attribute `missing` is then above 0, and no `results.nc` is written.
            timeout: Seconds, or such text, after which one part of one replicate fails. The next run tries
                it again. Compiling and importing do not count.
            progress: False for silence; True for a summary even if nothing is stored and nothing fails.
            attrs: Further attributes for the results.
            collect: False stores the work and returns only coordinates and attributes; see `load_cells`.

        Returns:
            The results, as docs/results-format.md lays them out.

        Ctrl-C and SIGTERM save the work, then raise `KeyboardInterrupt` and `SystemExit(143)`.
        """
        output, store = (None if path is None else Path(path) for path in (output, store))
        options = Options(
            n_jobs,
            output,
            store,
            shards,
            shard,
            backend,
            scheduler,
            client,
            time_limit,
            timeout,
            progress,
            collect,
        )
        if options.output:
            claim([options.output / folder.REQUEST], folder.is_request)
        if options.output and options.collect:
            claim([options.output / folder.RESULTS], netcdf.is_ours)
        self.check_attrs(attrs or {})
        cells = self.cells(self.seed)
        frame = described(self.frame(), cells, self.seed, dict(attrs or {}))
        run = execute(frame, self.replicates, cells, options)
        results = (
            self.finish(assemble(run.request, run.store.records)) if options.collect else run.request.frame
        )
        results = results.assign_attrs(run.attrs())
        if options.output and options.collect and not run.missing:
            results.attrs["request"] = run.request.id
            netcdf.save(results, options.output / folder.RESULTS)
        if progress or (progress is None and (options.store or run.ledger.failed or run.missing)):
            say(run.summary(results if options.collect else None))
        return results

    def status(
        self, output: StrPath, store: StrPath | None = None, attrs: Mapping[str, Any] | None = None
    ) -> upkeep.StoreStatus:
        """What is done, failed and missing, and what would be recomputed and why. Changes nothing."""
        return upkeep.status(self._request(attrs), folder.store_folder(output, store))

    def prune(self, output: StrPath, store: StrPath | None = None, *, delete: bool = False) -> upkeep.Pruned:
        """List the stored work that neither this job nor an output folder's latest results use.

        It is deleted only with `delete=True`.
        """
        path = folder.store_folder(output, store)
        return upkeep.prune(self._request(), Path(output), path, checks.flag("delete", delete))

    def plan(
        self,
        precision: float,
        mcse: Callable[["xr.Dataset"], Any],
        *,
        pilot: int | None = None,
        least: int = 2,
        n_jobs: int | None = None,
        time_limit: float | str | None = None,
        progress: bool | None = None,
    ) -> Plan:
        """The replicates at which `mcse(results)` falls to `precision`, and their cost.

        mcse: gives a number, or an array whose largest value counts. See also `simstudy.planning.plan`.
        pilot: its number of replicates; by default what fits in ten seconds, from 30 to 2,000.
        least: the fewest replicates to advise.
        time_limit: the time that one shard may take; by default an hour.
        """
        precision = checks.number("precision", precision, above=0)
        pilot = None if pilot is None else checks.whole("pilot", pilot, least=2)
        seconds = 3600.0 if time_limit is None else seconds_in("time_limit", time_limit)
        return plan.plan(self, precision, mcse, pilot, least, seconds, Options(n_jobs, progress=progress))

    def replay(self, cell: int | Mapping[str, Any], replicate: int) -> dict[str, Values]:
        """Run one replicate in this process and return each part's values. A failure raises.

        `cell` is an index in C order over the grid, or values such as `{"n": 50}`.
        """
        return replay.replay(*self._locate(cell, replicate))

    def data(self, cell: int | Mapping[str, Any], replicate: int) -> Any:
        """The data of one replicate, exactly as the run drew them."""
        return replay.data(*self._locate(cell, replicate))

    def __repr__(self) -> str:
        return "\n".join(
            [type(self).__name__, *(f"  {name}: {fact}" for name, fact in self._facts().items())]
        )

    def _repr_html_(self) -> str:
        cell = '<td style="text-align: left">{}</td>'
        rows = "".join(
            f"<tr>{cell.format(html.escape(name))}{cell.format(html.escape(fact))}</tr>"
            for name, fact in self._facts().items()
        )
        return f"<table><caption>{type(self).__name__}</caption>{rows}</table>"

    def _facts(self) -> dict[str, str]:
        frame = self.frame()
        config, facts = json.loads(frame.attrs.get("config", "{}")), {}
        for name in (name for name in ("dgp", "function") if config.get(name)):
            source = config[name]
            facts[name] = source if isinstance(source, str) else label(source.pop("_name_"), source)
        for name in dict.fromkeys([*map(str, frame.sizes), *({"loss"} & frame.coords.keys())]):
            labels = list(map(str, frame[name].values.ravel()))
            facts[str(name)] = ", ".join(labels[:12]) + (
                f", ... ({len(labels):,} in all)" if len(labels) > 12 else ""
            )
        return {name: x for name, x in facts.items() if x} | {
            "replicates": f"{self.replicates:,}",
            "seed": str(self.seed),
        }

    def _locate(self, cell: int | Mapping[str, Any], replicate: int) -> tuple[Cell, int]:
        found = replay.find_cell(self.cells(self.seed), self.frame(), cell)
        return found, checks.whole("replicate", replicate)

    def _request(self, attrs: Mapping[str, Any] | None = None) -> Request:
        cells = self.cells(self.seed)
        frame = described(self.frame(), cells, self.seed, dict(attrs or {}))
        return Request.of(frame, self.replicates, cells, NamedFiles())
