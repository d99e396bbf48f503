"""Running a reporting script, and writing what it made."""

import base64
import html
import io
import json
import runpy
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure
from rich.console import Console
from rich.text import Text

from simstudy.analysis import Finding, cells, tallies
from simstudy.engine.files import checksum, claim, json_with, write_file
from simstudy.errors import InputError
from simstudy.report import about, standard, terminal
from simstudy.report.page import Item, Page
from simstudy.report.style import SYMBOLS, styled
from simstudy.report.tables import Table, template
from simstudy.report.text import csv_text

Script = Callable[[xr.Dataset, Page], None]
INDEX = "report.json"
_CLAIM_COLUMNS = ("claim", *(each.name for each in fields(Finding)), "source", "note")


@dataclass(frozen=True, repr=False)
class Report:
    """A written report, as `write_report` returns it.

    Args:
        page: What the script added.
        folder: Where it was written.
        files: The names of its files, relative to `folder`.
    """

    page: Page
    folder: Path
    files: list[str]

    @property
    def claims(self) -> dict[str, Finding]:
        """The `Finding` of each claim, by its statement."""
        return {item.text: item.content for item in self.page.of("claim")}

    def __repr__(self) -> str:
        return f"Report: {self.folder / 'report.html'}"

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles stay out of the notebook."""
        page = html.escape((self.folder / "report.html").read_text(encoding="utf-8"))
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 40rem; border: 0"></iframe>'

    def show(self, console: Console | None = None) -> None:
        """Print the verdicts, the main table and where the files are.

        Args:
            console: The rich console to print to; by default standard output.
        """
        console = console or Console()
        terminal.show(self.page, console)
        beside = dict.fromkeys(name.split("/")[0] + "/" * ("/" in name) for name in self.files)
        others = ", ".join(name for name in beside if name not in ("report.html", INDEX))
        console.print(Text(f"Report: {self.folder / 'report.html'}\nBeside it: {others}"), soft_wrap=True)


def write_report(
    results: xr.Dataset, folder: str | PathLike[str], script: str | PathLike[str] | Script | None = None
) -> Report:
    """Write claims.csv, figures/, tables/ and report.html, in place of any earlier report.

    Args:
        results: Those of a study, a simulation or `assess`.
        folder: Where to write.
        script: A function `report(results, page)`, or the path of a file that defines one. That file's
            docstring opens the page. None gives the default report.

    Returns:
        The report, whose `show` prints its verdicts.

    Raises:
        InputError: If it would replace a file that no report wrote, or one that was edited since.

    Example:
        >>> def report(results, page):
        ...     page.claim("The mean is positive", ss.analysis.greater(ss.analysis.mean(results.x)))
        >>> results = ss.simulate(lambda rng: {"x": rng.normal(1)}, replicates=100, n_jobs=1)
        >>> write_report(results, "my_report", report).claims["The mean is positive"].verdict
        'supported'
    """
    folder = Path(folder)
    function, summary = _load(script)
    summary = summary or str(results.attrs.get("description", ""))
    claim_report(folder)
    clear_report(folder)
    with styled({} if cells.is_study(results) else SYMBOLS) as theme:
        page = Page(str(results.attrs.get("name") or "Results"), theme)
        with page.section():
            function(tallies.carrying(results), page)
        files = {
            name: content.encode() if isinstance(content, str) else content
            for name, content in _files(results, page, summary).items()
        }
    claim_report(folder, files)
    index = {
        "title": page.title,
        "summary": summary,
        "items": list(map(_entry, page.items)),
        "files": {name: checksum(content) for name, content in files.items()},
    }
    for name, content in ({INDEX: json.dumps(index, indent=1).encode()} | files).items():
        write_file(folder / name, content)
    return Report(page, folder, [*files, INDEX])


def claim_report(folder: Path, names: Iterable[str] = (INDEX, "report.html", "claims.csv")) -> None:
    """Refuse a folder in which a report would replace a file of the user's."""
    claim([folder / name for name in names], _written(folder).__contains__)


def clear_report(folder: str | PathLike[str]) -> None:
    """Remove the files of a report, but none that were added or edited since.

    Args:
        folder: Where the report was written.
    """
    for path in _written(Path(folder)):
        path.unlink()


def _written(folder: Path) -> list[Path]:
    """The files that are still as a report wrote them, with its index last."""
    index = json_with(folder / INDEX, "title", "summary", "items", "files")
    if not index:
        return []
    listed, unchanged = index["files"], []
    for pattern in ("report.html", "claims.csv", "figures/*", "tables/*"):
        for path in folder.glob(pattern):
            name = path.relative_to(folder).as_posix()
            # In format 1 the index is a list of names, which was written just before the files.
            if name in listed and (
                path.stat().st_mtime < (folder / INDEX).stat().st_mtime + 5
                if isinstance(listed, list)
                else listed[name] == checksum(path.read_bytes())
            ):
                unchanged.append(path)
    return [*unchanged, folder / INDEX]


def _load(script: str | PathLike[str] | Script | None) -> tuple[Script, str]:
    """The script's function, and its docstring."""
    if script is None or callable(script):
        return script or standard.report, ""
    if not Path(script).is_file():
        raise InputError(f"the reporting script {script} does not exist")
    names = runpy.run_path(str(script))
    if not callable(names.get("report")):
        raise InputError(f"{script} must define a function report(results, page)")
    return names["report"], " ".join((names["__doc__"] or "").split())


def _files(results: xr.Dataset, page: Page, summary: str) -> dict[str, str | bytes]:
    claims = [
        (item.text, *asdict(item.content).values(), item.source, item.note) for item in page.of("claim")
    ]
    files: dict[str, str | bytes] = {"claims.csv": csv_text([_CLAIM_COLUMNS, *claims])}
    images = {}
    for item in page.of("figure"):
        png, pdf = _rendered(item.content)
        files |= {f"figures/{item.name}.png": png, f"figures/{item.name}.pdf": pdf}
        images[item.name] = base64.b64encode(png).decode()
    for item in page.of("table"):
        for suffix, write in (("tex", Table.latex), ("md", Table.markdown), ("csv", Table.csv)):
            files[f"tables/{item.name}.{suffix}"] = write(item.content)
    files["report.html"] = template("page.html").render(
        page=page,
        summary=summary,
        tally=Counter(item.content.verdict for item in page.of("claim")),
        images=images,
        design=about.design(results),
        failures=about.failures(results),
        timing=about.timing(results),
        provenance=about.provenance(results),
        config=about.config(results),
    )
    return files


def _rendered(figure: Figure) -> tuple[bytes, bytes]:
    figure.savefig(png := io.BytesIO(), format="png")
    figure.set_layout_engine(None if figure.get_layout_engine() is None else "none")
    figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def _entry(item: Item) -> dict[str, Any]:
    entry = {"kind": item.kind, "text": item.text, "name": item.name}
    if item.kind == "claim":
        entry |= {
            name: getattr(item.content, name)
            for name in ("verdict", "rule", "where", "reason", "incidents", "cells")
        }
        entry |= {"number": item.number, "source": item.source, "note": item.note}
    return entry
