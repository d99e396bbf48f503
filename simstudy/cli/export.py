"""`action=export`: the replicates and their summaries as long CSV files, for R and spreadsheets."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import xarray as xr

from simstudy.analysis import mean, summarize, tidy
from simstudy.engine.files import checksum, claim, json_with, write_file
from simstudy.names import ALL_NOTES, OUTPUTS
from simstudy.report.text import as_text

_INDEX = "export.json"


def export(results: xr.Dataset, folder: Path) -> list[Path]:
    """Replaces the files of an earlier export, but none that were edited since."""
    files = {f"{name}.csv": _csv(frame) for name, frame in _frames(results)}
    earlier = json_with(folder / _INDEX, "exported").get("exported", {})

    def is_ours(path: Path) -> bool:
        return bool(earlier) if path.name == _INDEX else earlier.get(path.name) == checksum(path.read_bytes())

    claim([folder / name for name in (*files, _INDEX)], is_ours)
    for path in filter(is_ours, folder.glob("*.csv")):
        path.unlink()
    index = {"exported": {name: checksum(content) for name, content in files.items()}}
    for name, content in ({_INDEX: json.dumps(index).encode()} | files).items():
        write_file(folder / name, content)
    return [folder / name for name in files]


def _frames(results: xr.Dataset) -> Iterator[tuple[str, pd.DataFrame]]:
    lead = next((x for x in (*OUTPUTS, "status", "Err_T", "truth_status") if x in results), None)
    dims = set(results[lead].dims if lead else ())
    names = [str(name) for name in results.data_vars if name != "text"]
    main = [name for name in names if dims.issuperset(results[name].dims)]
    yield "replicates" if "replicate" in results.dims else "estimates", tidy(results, main)
    for number, name in enumerate((name for name in names if name not in main), 1):
        yield f"replicates_{name if name.isidentifier() else number}", tidy(results, [name])
    if "replicate" not in results.dims:
        return
    if lead in OUTPUTS:
        yield "summary", tidy(summarize(results)).dropna(subset="value")
    others = [x for x in main if "replicate" in results[x].dims and x not in (*ALL_NOTES, *OUTPUTS)]
    if means := [tidy(mean(results[x])).assign(variable=x) for x in others if results[x].dtype.kind != "c"]:
        yield "means", pd.concat(means, ignore_index=True).dropna(subset="value")


def _csv(frame: pd.DataFrame) -> bytes:
    frame = frame.assign(**{str(x): frame[x].astype(int) for x in frame.select_dtypes(bool)})
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].map({value: as_text(value) for value in frame[name].unique()})
    return frame.rename(columns=as_text).to_csv(index=False).encode()
