"""A page in the terminal. Everything is printed as `Text`, so that labels are never read as markup."""

from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from simstudy.report.page import Item, Page
from simstudy.report.text import printable

_COLOURS = {"supported": "green", "contradicted": "red", "inconclusive": "yellow"}
_MOST_ROWS = 40


def show(page: Page, console: Console) -> None:
    for item in page.of("facts"):
        facts = RichTable.grid(Column(style="bold", min_width=16), Column(overflow="fold"), padding=(0, 2))
        for name, fact in item.content.items():
            facts.add_row(Text(printable(name)), Text(printable(fact)))
        console.print(facts)
        console.print()
    verdicts = RichTable.grid(padding=(0, 2))
    for item in page.of("claim"):
        found = item.content
        number = "" if item.number == "n/a" else f"{item.number}, claimed {found.rule}"
        detail = printable("; ".join(filter(None, (number, found.where, found.reason, found.incidents))))
        statement = Text.assemble(printable(item.text), "\n", (detail, "dim"))
        verdicts.add_row(Text(found.verdict, _COLOURS[found.verdict]), statement)
    if verdicts.row_count:
        verdicts.columns[0].no_wrap = True
        console.print(verdicts)
        console.print()
    for item in page.of("table")[: page.main_tables]:
        _table(item, console)
    for item in page.of("skipped"):
        console.print(Text(printable(item.text), "yellow"))


def _table(item: Item, console: Console) -> None:
    table = item.content
    header, *rows = ([printable(cell) for cell in row] for row in (table.header, *table.rows[:_MOST_ROWS]))
    widths = [max(map(cell_len, column)) + 2 for column in zip(header, *rows, strict=True)]
    console.print(Text(printable(item.text), "bold"))
    for columns in _fitting(widths, table.stubs, console.width + 2):
        shown = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for index in columns:
            shown.add_column(
                Text(header[index]), justify="left" if index < table.stubs else "right", overflow="fold"
            )
        for row in rows:
            shown.add_row(*(Text(row[index]) for index in columns))
        console.print(shown)
        console.print()
    if table.note:
        console.print(Text(printable(table.note), "dim"), end="\n\n")
    if len(table.rows) > _MOST_ROWS:
        console.print(Text(f"{len(table.rows) - _MOST_ROWS:,} more rows are in tables/{item.name}.csv"))


def _fitting(widths: list[int], stubs: int, room: int) -> Iterator[list[int]]:
    """Groups of columns that fit side by side, each beginning with the row labels."""
    group = list(range(stubs))
    for index in range(stubs, len(widths)):
        if len(group) > stubs and sum(widths[each] for each in (*group, index)) > room:
            yield group
            group = group[:stubs]
        group.append(index)
    yield group
