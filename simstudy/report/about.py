"""What every report says about its run: design, failures, timing and provenance."""

import json
from typing import Any

import pandas as pd
import xarray as xr

from simstudy.analysis import cells, incidents, tallies
from simstudy.report.overviews import grid_dims
from simstudy.report.tables import Table, table


def design(results: xr.Dataset) -> dict[str, str]:
    facts = {"Replicates": f"{results.sizes['replicate']:,}"} if "replicate" in results.dims else {}
    titles = {"model": "Models", "procedure": "Methods", "loss": "Loss"}
    for name in (*grid_dims(results), *titles):
        if name in results.coords:
            labels = [cells.label_text(label) for label in results[name].values.ravel()]
            shown = labels if len(labels) <= 30 else [*labels[:25], f"… {labels[-1]} ({len(labels)} in all)"]
            facts[titles.get(name, f"Grid: {name}")] = ", ".join(shown)
    return facts | _attributes(results, level="Level of intervals", seed="Seed")


def timing(results: xr.Dataset) -> dict[str, str]:
    seconds = {"wall_seconds": "Wall time", "cpu_seconds": "CPU time"}
    facts = {
        title: f"{results.attrs[name]:,.1f} s" for name, title in seconds.items() if name in results.attrs
    }
    return facts | _attributes(results, computed="Part-replicates computed", reused="Part-replicates reused")


def provenance(results: xr.Dataset) -> dict[str, str]:
    facts = _attributes(results, command="Command", created="Created", git_commit="Git commit")
    versions = json.loads(results.attrs.get("versions") or "{}")
    if versions:
        facts["Versions"] = ", ".join(f"{name} {version}" for name, version in versions.items())
    return facts | _attributes(results, format_version="Format version")


def config(results: xr.Dataset) -> str:
    stored = results.attrs.get("config")
    return json.dumps(json.loads(stored), indent=2, ensure_ascii=False) if stored else ""


def failures(results: xr.Dataset) -> Table:
    """One row per kind, method and message: how often, and its first occurrence."""
    frame = incidents(results)
    frame["message"] = frame["message"].mask(
        frame["incident"].str.replace(" ", "_").isin([*tallies.EVENTS, tallies.OF_SPLITS]), ""
    )
    keys = [name for name in ("incident", "procedure", "message") if name in frame]
    firsts = {name: (name, "first") for name in ("model", "replay") if name in frame}
    grouped: pd.DataFrame = (
        frame.fillna("").groupby(keys, sort=False).agg(count=("count", "sum"), **firsts).reset_index()
    )
    names = {
        "incident": "Incident",
        "message": "Message",
        "count": "Count",
        "model": "First model",
        "replay": "Replay",
    }
    return table(grouped, names=names)


def _attributes(results: xr.Dataset, **titles: Any) -> dict[str, str]:
    return {
        title: str(results.attrs[name]) for name, title in titles.items() if results.attrs.get(name, "") != ""
    }
