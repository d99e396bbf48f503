"""The page that a reporting script fills with claims, figures, tables and text."""

import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from matplotlib.figure import Figure

from simstudy.analysis import Absent, Claim, Finding
from simstudy.analysis.claims import INCONCLUSIVE
from simstudy.errors import InputError
from simstudy.report import tables
from simstudy.report.layout import skip_reason
from simstudy.report.style import Theme
from simstudy.report.text import file_name, with_mcse

ItemKind = Literal["heading", "text", "facts", "claim", "figure", "table", "skipped"]

# What a run may lack because of its `truths`, `keep`, methods or grid. Any other missing name is a bug.
_OPTIONAL = re.compile(
    r"(?:No variable named|object has no attribute) '(Err\w*|se|lower|upper|df|sigma2|p_value|split_error|"
    r"n|k|repeats|kind|scenario|"
    r"true_model|squared_bias|variance|noise|fold_error|losses|prediction|support|undefined_splits|separated_fits)'"
)


@dataclass(frozen=True)
class Item:
    """One block of the page: a heading, text, claim, figure, table, or the reason one was skipped."""

    kind: ItemKind
    text: str
    name: str = ""
    content: Any = None
    source: str = ""
    note: str = ""

    @property
    def number(self) -> str:
        """A claim's deciding number, with its MCSE."""
        return with_mcse(self.content.value, self.content.mcse)


@dataclass
class Page:
    """What a reporting script fills. `write_report` makes one and hands it to the script.

    Blocks appear in the order in which they are added. All text is plain text.

    Args:
        title: The page's heading, which a script may set.
        theme: The display names, colours and markers that its figures share.
        items: The blocks so far.
        main_tables: How many of the first tables the terminal shows.

    Example:
        >>> def report(results, page):
        ...     page.title = "The bias of cross-validation"
        ...     bias = ss.analysis.measure(results, "bias", target="Err")
        ...     page.claim("Two folds are pessimistic", ss.analysis.greater(bias.sel(procedure="cv2")))
        ...     page.figure("bias", ss.report.plot(bias, "n", reference=0), "Bias against the sample size.")
    """

    title: str = ""
    theme: Theme = field(default_factory=Theme)
    items: list[Item] = field(default_factory=list)
    main_tables: int = 1

    def text(self, text: str) -> None:
        """Add paragraphs.

        Args:
            text: The paragraphs, separated by blank lines. `with_mcse` formats a number for them.
        """
        paragraphs = re.split(r"\n\s*\n", text.strip())
        self.items += [Item("text", " ".join(paragraph.split())) for paragraph in paragraphs]

    def facts(self, facts: Mapping[str, str]) -> None:
        """Add a list of facts, which the terminal shows first.

        Args:
            facts: Each under its heading.
        """
        text = " ".join(f"{name}: {fact}." for name, fact in facts.items())
        self.items.append(Item("facts", text, content=dict(facts)))

    def claim(self, statement: str, test: Claim, source: str = "", note: str = "") -> Finding:
        """Add a statement with its verdict.

        Args:
            statement: What is claimed, in words.
            test: The same as a `Claim`, from `equal`, `less` and the like.
            source: Who makes the claim.
            note: A remark that is shown with the verdict.

        Returns:
            The verdict, with the numbers that decided it.
        """
        if not isinstance(test, Claim):
            raise InputError(
                f"the claim {statement!r} needs a test such as equal(...) or less(...), not {test!r}"
            )
        self.items.append(Item("claim", statement, content=test.finding, source=source, note=note))
        return test.finding

    def figure(self, name: str, figure: Figure, caption: str = "") -> None:
        """Add a figure. A plot of cells that have no results is skipped.

        Args:
            name: It is saved as figures/NAME.pdf and .png.
            figure: Any matplotlib figure.
            caption: The text that goes with it.
        """
        if reason := skip_reason(figure):
            self.skip(f"Figure {name}", reason)
        else:
            self.items.append(Item("figure", caption, self._unused(name, "figure"), figure))

    def table(self, name: str, content: Any, caption: str = "", **layout: Any) -> None:
        """Add a table. One without rows is skipped.

        Args:
            name: It is saved as tables/NAME.tex, .md and .csv.
            content: A `Table`, or whatever the function `table` takes.
            caption: The text that goes with it.
            **layout: `rows`, `columns`, `names`, `percent` and `digits`, as for that function.
                A finished `Table` ignores them.
        """
        layout["names"] = self.theme.plain_names() | dict(layout.get("names") or {})
        table = content if isinstance(content, tables.Table) else tables.table(content, **layout)
        if table.rows:
            self.items.append(Item("table", caption, self._unused(name, "table"), table))
        else:
            self.skip(f"Table {name}", "this run has no results for its cells")

    def names(self, names: Mapping[Any, str]) -> None:
        """Set display names for later figures and tables.

        Args:
            names: A name for each label or coordinate, which may use mathtext. Tables show `$K$` as K, and
                pass over names with further mathematics.
        """
        self.theme.names.update(names)

    def skip(self, what: str, reason: str) -> None:
        """Add a line that says why something is left out.

        Args:
            what, reason: The line reads "WHAT is skipped: REASON".
        """
        self.items.append(Item("skipped", f"{what} is skipped: {reason}"))

    @contextmanager
    def section(self, heading: str = "") -> Iterator[None]:
        """A heading. If the block asks for results that the run lacks, the script goes on after the block.

        The block's remaining claims are then recorded as one inconclusive claim. Other errors are raised.

        Args:
            heading: The text of the heading; by default there is none.

        Returns:
            A context manager, for `with page.section("Coverage"):`.
        """
        if heading:
            self.items.append(Item("heading", heading))
        try:
            yield
        except (Absent, KeyError, AttributeError) as error:
            if not (reason := _absence(error)):
                raise
            statement = f"The rest of {f'the section {heading!r}' if heading else 'the reporting script'}"
            self.items.append(Item("claim", statement, content=Finding(INCONCLUSIVE, reason=reason)))

    def of(self, kind: ItemKind) -> list[Item]:
        """The blocks of one kind.

        Args:
            kind: "heading", "text", "facts", "claim", "figure", "table" or "skipped".

        Returns:
            Those blocks, in the order of the page.
        """
        return [item for item in self.items if item.kind == kind]

    def _unused(self, name: str, kind: ItemKind) -> str:
        taken = {item.name.lower() for item in self.of(kind)}
        options = (file_name(name) + (f"_{count}" if count > 1 else "") for count in range(1, len(taken) + 2))
        return next(option for option in options if option.lower() not in taken)


def _absence(error: Exception) -> str:
    """What the results lack, if that is what the error means."""
    if isinstance(error, Absent):
        return str(error)
    steps = list(traceback.walk_tb(error.__traceback__))
    inside = [frame.f_globals.get("__name__", "").startswith("xarray.") for frame, _ in steps]
    called = {frame.f_code.co_name for (frame, _), within in zip(steps, inside, strict=True) if within}
    if isinstance(error, KeyError) and called & {"sel", "drop_sel"}:
        caller = traceback.extract_tb(error.__traceback__)[inside.index(True) - 1]
        return f"a label is not in these results (line {caller.lineno}: {caller.line})"
    if called and (missing := _OPTIONAL.search(str(error))):
        return f"the results have no variable {missing[1]!r}"
    return ""
