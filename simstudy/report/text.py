"""Numbers as text, and users' text made harmless in each format."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from simstudy.analysis import tallies
from simstudy.analysis.montecarlo import MonteCarlo

_NUMBER = r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf)"
NUMERIC = re.compile(rf"{_NUMBER}%?(?: \((?:{_NUMBER}%?|\?)\))?")

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\`{}",
    "-": "-{}", "\N{EN DASH}": "--", "—": "---", "…": r"\dots{}", "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "“": "``", "”": "''", "ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}", "ł": r"\l{}", "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$", "±": r"$\pm$", "≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$",
    "≠": r"$\ne$", "²": "$^2$", "³": "$^3$", "√": r"$\surd$", "∞": r"$\infty$", "→": r"$\to$",
    "·": r"$\cdot$",
}  # fmt: skip
_GREEK_CAPITALS = ("GAMMA", "DELTA", "THETA", "LAMDA", "XI", "PI", "SIGMA", "PHI", "PSI", "OMEGA")
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}


def with_mcse(
    value: float | MonteCarlo, mcse: float = 0.0, *, percent: bool = False, digits: int | None = None
) -> str:
    """A number with its Monte Carlo standard error, as text.

    Args:
        value: A number, or a `MonteCarlo` estimate of a single cell.
        mcse: The MCSE of a number. An estimate brings its own.
        percent: Whether to show both as percentages.
        digits: A number of decimals for both. An MCSE that would read 0 keeps its first digit.

    Returns:
        "estimate (MCSE)", both rounded to two digits of the MCSE. An exact number stands alone, and a missing
        one reads "n/a". An estimate's tallies follow, as in "[3 lost replicates]".

    Example:
        >>> with_mcse(0.123456, 0.00432), with_mcse(0.25)
        ('0.1235 (0.0043)', '0.25')
    """
    if isinstance(value, MonteCarlo):
        number = with_mcse(value.value.item(), value.mcse.item(), percent=percent, digits=digits)
        return number + bracketed(tallies.of_cells(value.summary()))
    if math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return str(value)
    if percent:
        return re.sub(r"(?<=\d)(?= |\)|$)", "%", with_mcse(100 * value, 100 * mcse, digits=digits))
    if digits is not None:
        fixed = [f"{round(number, digits) + 0.0:.{digits}f}" for number in (value, mcse)]
        if float(fixed[1]) == 0 and mcse > 1e-12 * abs(value):
            fixed[1] = f"{mcse:.1g}"
        return fixed[0] if mcse == 0 else f"{fixed[0]} ({fixed[1] if math.isfinite(mcse) else '?'})"
    if not math.isfinite(mcse):
        return f"{value:.4g} (?)"
    if mcse <= 1e-12 * abs(value):
        if (value % 1 == 0 or abs(value) >= 99_999.5) and abs(value) < 1e9:
            return f"{value:.0f}"
        # Trailing zeros stay only where they are digits of a longer number.
        return f"{value:.5g}" if float(f"{value:.5g}") == value else f"{value:#.5g}".rstrip(".")
    decimals = 1 - int(f"{mcse:.1e}".split("e")[1])
    if not -5 <= decimals <= 8:
        return f"{value:.3g} ({mcse:.2g})"
    return (
        " (".join(f"{round(number, decimals) + 0.0:.{max(decimals, 0)}f}" for number in (value, mcse)) + ")"
    )


def bracketed(words: list[str]) -> str:
    return f" [{', '.join(words)}]" if words else ""


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def printable(text: str) -> str:
    """One line without control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in text)


def latex(text: str) -> str:
    """Text for pdflatex without further packages. A character that it lacks appears as its code point."""
    if NUMERIC.fullmatch(text):
        return text.replace("-", "$-$").replace("%", r"\%")
    return "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text)))).replace("-{} ", "- ")


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#!])", r"\\\1", printable(text))


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(buffer := io.StringIO()).writerows(map(as_text, row) for row in rows)
    return buffer.getvalue()


def as_text(cell: Any) -> Any:
    """For CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(cell, str):
        return "" if cell != cell else cell
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) and not NUMERIC.fullmatch(cell) else cell


def file_name(text: str) -> str:
    """A name that is safe on every file system and cannot leave its folder."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_-")[:80] or "unnamed"
    return f"{name}_" if re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", name) else name


def _latex_character(char: str) -> str:
    if char in _LATEX or char.isascii():
        return _LATEX.get(char, char)
    base, *marks = list(unicodedata.normalize("NFD", char))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(char, ""))
    if greek and "\u0391" <= char <= "\u03c9" and greek[2] != "OMICRON":
        name = greek[2].lower().replace("lamda", "lambda")
        if greek[1] == "SMALL" or greek[2] in _GREEK_CAPITALS:
            return f"$\\{name if greek[1] == 'SMALL' else name.capitalize()}$"
    return f"{{[}}U+{ord(char):04X}{{]}}"
