"""Regenerate this folder: python results/gallery/build.py [EXPERIMENT ...]

Runs the named experiments, or all, through the command line, which reuses stored work. The other shipped
experiments keep their sections, figures and verdicts. verdicts.json holds the verdicts for the tests.
"""

import argparse
import io
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from simstudy.report.text import markdown
from simstudy.report.writing import INDEX

ROOT = Path(__file__).resolve().parents[2]
MOST_BYTES = 5_000_000
VERDICTS = ("supported", "contradicted", "inconclusive")
INTRODUCTION = """# Gallery

Each experiment's claims, verdicts and figures. `python -m simstudy experiment=NAME` writes the full report,
and `python results/gallery/build.py` regenerates this page.

Verdicts rest on 99.9% intervals, simultaneous over a claim's cells. The number is that of the cell least
favourable to the claim, with its Monte Carlo standard error in parentheses. Error bars are 95% Monte Carlo
intervals. A remark in italics counts what was lost, undefined, infinite or floored: the most in any of the
claim's cells, over all replicates.
"""


@dataclass(frozen=True)
class Entry:
    """One experiment's part of the gallery."""

    overview_row: str
    section: str
    verdicts: list[dict]
    images: dict[str, bytes]


def small(path: Path) -> bytes:
    """The figure at 130 dots per inch, in 128 colours."""
    with Image.open(path) as image:
        reduced = image.convert("RGB").resize(
            [round(0.65 * side) for side in image.size], Image.Resampling.LANCZOS
        )
    reduced.quantize(128, Image.Quantize.MAXCOVERAGE).save(buffer := io.BytesIO(), "png", optimize=True)
    return buffer.getvalue()


def claim_row(claim: dict[str, str]) -> str:
    statement = claim["text"] + (f" ({claim['source']})" if claim["source"] else "")
    note = f"<br><sub>{markdown(claim['note'])}</sub>" if claim["note"] else ""
    detail = "; ".join(filter(None, (claim["rule"], claim["where"], claim["reason"])))
    incidents = f"<br>*{markdown(claim['incidents'])}*" if claim["incidents"] else ""
    cells = (
        markdown(statement) + note,
        f"**{claim['verdict']}**",
        claim["number"],
        markdown(detail) + incidents,
    )
    return f"| {' | '.join(cells)} |"


def verdicts(report: dict) -> list[dict]:
    return [
        {"claim": item["text"], "verdict": item["verdict"], "cells": item["cells"]}
        for item in report["items"]
        if item["kind"] == "claim"
    ]


def section(name: str, report: dict) -> list[str]:
    items = report["items"]
    title = report["title"] if report["title"].endswith("?") else report["title"] + "."
    blocks = [f"## {name}", f"**{markdown(title)}** {markdown(report['summary'])}".strip()]
    if rows := [claim_row(item) for item in items if item["kind"] == "claim"]:
        blocks.append(
            "\n".join(
                ["| Claim | Verdict | Number (MCSE) | Claimed, and where |", "|---|---|--:|---|", *rows]
            )
        )
    for item in items:
        if item["kind"] == "figure":
            blocks.append(f"![{item['name']}]({name}-{item['name']}.png)")
        if item["kind"] in ("figure", "text", "skipped") and item["text"]:
            blocks.append(markdown(item["text"]))
    return blocks


def from_report(name: str, folder: Path) -> Entry:
    report = json.loads((folder / INDEX).read_bytes())
    tally = Counter(item.get("verdict") for item in report["items"])
    counts = " | ".join(str(tally[verdict]) for verdict in VERDICTS)
    figures = [item["name"] for item in report["items"] if item["kind"] == "figure"]
    return Entry(
        f"| [{name}](#{name}) | {markdown(report['title'])} | {counts} |",
        "\n\n".join(section(name, report)),
        verdicts(report),
        {f"{name}-{figure}.png": small(folder / "figures" / f"{figure}.png") for figure in figures},
    )


def from_gallery(gallery: Path) -> dict[str, Entry]:
    """The experiments that the gallery shows now."""
    listed = json.loads((gallery / "verdicts.json").read_bytes())
    page = (gallery / "README.md").read_text(encoding="utf-8")
    head, *sections = re.split(r"\n\n(?=## )", page.removesuffix("\n"))
    rows = [line for line in head.splitlines() if line.startswith("| [")]
    entries = {}
    for name, row, text in zip(listed, rows, sections, strict=True):
        images = {path.name: path.read_bytes() for path in gallery.glob(f"{name}-*.png")}
        entries[name] = Entry(row, text, listed[name], images)
    return entries


def build(results: Path, names: list[str], gallery: Path, keep: Collection[str] = ()) -> None:
    """Write the gallery from the reports in results/NAME, and from its own entries for those in `keep`."""
    entries = {name: entry for name, entry in from_gallery(gallery).items() if name in keep} if keep else {}
    entries |= {name: from_report(name, results / name) for name in names}
    entries = dict(sorted(entries.items()))
    overview = ["| Experiment | | Supported | Contradicted | Inconclusive |", "|---|---|--:|--:|--:|"]
    overview += [entry.overview_row for entry in entries.values()]
    sections = [entry.section for entry in entries.values()]
    page = "\n\n".join([INTRODUCTION.strip(), "\n".join(overview), *sections]) + "\n"
    listing = json.dumps(
        {name: each.verdicts for name, each in entries.items()}, indent=1, ensure_ascii=False
    )
    images = {name: image for entry in entries.values() for name, image in entry.images.items()}
    files = images | {"README.md": page.encode(), "verdicts.json": f"{listing}\n".encode()}
    if (size := sum(map(len, files.values()))) > MOST_BYTES:
        sys.exit(f"The gallery would take {size:,} bytes; the limit is {MOST_BYTES:,}.")
    for old in gallery.glob("*.png"):
        old.unlink()
    for name, content in files.items():
        (gallery / name).write_bytes(content)
    print(f"{gallery / 'README.md'}: {len(entries)} experiments, {len(images)} figures, {size / 1e6:.1f} MB")


def main() -> None:
    shipped = sorted(path.stem for path in (ROOT / "conf" / "experiment").glob("*.yaml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", nargs="*", help="by default, all")
    asked = parser.parse_args().experiment or shipped
    if unknown := sorted(set(asked) - set(shipped)):
        parser.error(f"unknown: {', '.join(unknown)}. Shipped: {', '.join(shipped)}")
    for name in asked:
        command = [sys.executable, "-m", "simstudy", f"experiment={name}"]
        if subprocess.run(command, cwd=ROOT, check=False).returncode:
            sys.exit(f"experiment={name} failed, so the gallery is unchanged.")
    build(ROOT / "results", asked, ROOT / "results" / "gallery", keep=set(shipped) - set(asked))


if __name__ == "__main__":
    main()
