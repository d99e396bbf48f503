"""How to run a job: everything that has no effect on its results."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simstudy import checks
from simstudy.engine.run.pools import allotted_cores
from simstudy.engine.store.folder import store_folder
from simstudy.errors import SettingError


@dataclass
class Options:
    """The arguments of `Job.run`, checked."""

    n_jobs: int | None = None
    output: Path | None = None
    store: Path | None = None
    shards: int = 1
    shard: Any = None
    backend: str = "joblib"
    scheduler: str | None = None
    client: Any = None
    time_limit: Any = None
    progress: bool | None = None
    collect: bool = True

    def __post_init__(self) -> None:
        if self.n_jobs is not None:
            self.n_jobs = (
                allotted_cores() if self.n_jobs == -1 else checks.whole("n_jobs", self.n_jobs, least=1)
            )
        if self.output is not None:
            self.store = store_folder(self.output, self.store)
        for key, path in (("output", self.output), ("store", self.store)):
            if path is not None and path.exists() and not path.is_dir():
                raise SettingError(key, str(path), "must be a folder, but is a file")
        self._check_shards()
        if not self.collect and self.output is None:
            raise SettingError("output", None, "must name a folder for a shard, or for collect=False")
        self._check_backend()
        if self.time_limit is not None:
            self.time_limit = seconds_in("time_limit", self.time_limit)

    def _check_shards(self) -> None:
        self.shards = checks.whole("shards", self.shards, least=1)
        if self.shard is None and self.shards > 1:
            rule = f"must say which of the {self.shards} shards to run; to collect them, leave out shards"
            raise SettingError("shard", None, rule)
        self.collect = self.collect and self.shard is None
        self.shard = checks.whole("shard", self.shard or 0)
        if self.shard >= self.shards:
            raise SettingError(
                "shard", self.shard, f"counts from 0, so it must be below shards={self.shards}"
            )

    def _check_backend(self) -> None:
        self.backend = checks.choice("backend", self.backend, ("joblib", "dask"))
        if self.client is not None or self.scheduler is not None:
            self.backend = "dask"
        if self.backend == "dask" and (self.client is None) == (self.scheduler is None):
            rule = "backend=dask needs either an address, such as tcp://HOST:8786, or a client from Python"
            raise SettingError("scheduler", self.scheduler, rule)


def seconds_in(key: str, value: Any) -> float:
    """A length of time: seconds, or text such as "90s", "45m", "12h", "2d" or "1:30:00"."""
    if isinstance(value, str):
        if match := re.fullmatch(r"(\d+(?:\.\d+)?) *(s|m|min|h|d|)", value):
            value = float(match[1]) * {"m": 60, "min": 60, "h": 3600, "d": 86_400}.get(match[2], 1)
        elif match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", value):
            value = sum(
                int(x or 0) * unit for x, unit in zip(match.groups(), (86_400, 3600, 60, 1), strict=True)
            )
        else:
            raise SettingError(key, value, "must be seconds, or a time such as 45m, 12h or 1:30:00")
    return checks.number(key, value, above=0)
