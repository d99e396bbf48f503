"""The style sheet, and the colour and marker that each label keeps."""

import io
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from simstudy.analysis.cells import label_text
from simstudy.report.text import printable

COLUMN, PAGE = 3.4, 7.0  # a journal's column and text widths, in inches
GREY = "#777777"
# Okabe and Ito's palette for colour-blind readers without its yellow, then two of Paul Tol's colours.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#E69F00", "#CC79A7", "#56B4E9", "#882255", "#999933")
MARKERS = "osD^vP<X>*"
DASHES: tuple[Any, ...] = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))

# The usual methods look the same in every report.
_HABITS = {
    r"(kfold|cv)(10|\[k=10\])?": 0, r"(kfold|cv)(2|\[k=2\])|nested.*": 1, r"(kfold|cv)(5|\[k=5\])|cp|aic": 2,
    r"loo": 3, r"hold_?out|bic": 4, r"(kfold|cv)(20|\[k=20\])|apparent": 5,
    r"aicc": 6, r"boot.*": 7, r"mdl": 8,
}  # fmt: skip
_WORDS = {
    "n": "Sample size $n$", "p": "Number of inputs $p$", "k": "Number of folds $K$", "procedure": "Method",
    "snr": "Signal-to-noise ratio", "rho": r"Correlation $\rho$", "sigma": r"Noise level $\sigma$",
    "complexity": "Complexity setting",
    "Err": r"$\mathrm{Err}$", "Err_T": r"$\mathrm{Err}_T$", "Err_in": r"$\mathrm{Err}_\mathrm{in}$",
}  # fmt: skip
# Outside a study of prediction error, p need not count inputs, nor k folds.
SYMBOLS = {"p": "$p$", "k": "$k$", "rho": r"$\rho$", "sigma": r"$\sigma$"}


@dataclass
class Theme:
    """What the figures of one report share: display names, and the look given to each label."""

    names: dict[Any, str] = field(default_factory=dict)
    slots: dict[str, int] = field(default_factory=dict)

    def label(self, value: Any) -> str:
        """A value from the results, safe from mathtext and from the legend's rule about underscores."""
        if value in self.names:
            return self.names[value]
        text = printable(label_text(value)).replace("$", r"\$")
        text = text if len(text) <= 60 else f"{text[:40]}…{text[-19:]}"
        return f" {text}" if text.startswith("_") else text

    def title(self, name: str) -> str:
        """The name of a coordinate or a target, in words."""
        if name in self.names or name in _WORDS:
            return (_WORDS | self.names)[name]
        words = self.label(name.replace("_", " "))
        return words[:1].upper() + words[1:] if len(words) > 2 else words

    def plain_names(self) -> dict[Any, str]:
        """The display names that a table can show: those with no mathematics beyond single symbols."""
        plain = {key: re.sub(r"\$([^\W_]+)\$", r"\1", name) for key, name in self.names.items()}
        return {key: name for key, name in plain.items() if name.count("$") < 2}

    def setting(self, name: str, value: Any) -> str:
        """A coordinate's value as a panel's title or a legend's entry."""
        if isinstance(value, str) or value in self.names:
            return self.label(value)
        symbol = re.search(r"\$[^$]+\$$", self.title(name))
        return f"{symbol[0] if symbol else self.title(name)} = {self.label(value)}"

    def looks(self, labels: Sequence[Any]) -> list[dict[str, Any]]:
        """Colour and marker per label. Numbers, and labels too many to tell apart, get a ramp."""
        if len(labels) > 2 * len(COLOURS) or not all(isinstance(label, str) for label in labels):
            ramp = mpl.colormaps["viridis"]
            shades = [ramp(0.85 * index / max(len(labels) - 1, 1)) for index in range(len(labels))]
            return [{"color": shade, "marker": MARKERS[i % len(MARKERS)]} for i, shade in enumerate(shades)]
        placed: list[str] = []
        for label in sorted(labels, key=lambda label: (_habit(label) is None, label not in self.slots)):
            earlier = {self.slots[other] for other in placed}
            if (wish := self.slots.get(label, _habit(label))) is None or wish in earlier:
                wish = self._free_slot(label, labels)
            self.slots[label] = wish
            placed.append(label)
        slots = [self.slots[label] for label in labels]
        return [
            {"color": COLOURS[slot % len(COLOURS)], "marker": MARKERS[slot % len(MARKERS)]} for slot in slots
        ]

    def _free_slot(self, label: str, beside: Sequence[str]) -> int:
        wish = _habit(label)
        wish = zlib.crc32(label.encode()) % 3 if wish is None else wish
        shown = {self.slots[other] % len(COLOURS) for other in beside if other in self.slots}
        free = [
            slot
            for slot in range(wish, wish + len(self.slots) + len(COLOURS))
            if slot not in self.slots.values()
        ]
        return next((slot for slot in free if slot % len(COLOURS) not in shown), free[0])


_theme: ContextVar[Theme | None] = ContextVar("theme", default=None)


@contextmanager
def styled(names: Mapping[Any, str] | None = None) -> Iterator[Theme]:
    """Apply the style sheet for a block only. Nested blocks share the outer one's looks and names."""
    outer = _theme.get() or Theme()
    theme = Theme(outer.names | dict(names or {}), outer.slots)
    token = _theme.set(theme)
    try:
        with mpl.rc_context(_sheet()):
            yield theme
    finally:
        _theme.reset(token)


class PaperFigure(Figure):
    """A figure that keeps its style when it is saved later, and shows itself in a notebook."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with styled():
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def _habit(label: str) -> int | None:
    return next((slot for pattern, slot in _HABITS.items() if re.fullmatch(pattern, label.lower())), None)


@cache
def _sheet() -> Any:
    return dict(
        mpl.rc_params_from_file(Path(__file__).with_name("paper.mplstyle"), use_default_template=False)
    )
