"""Blocks on a terminal, or as plain text."""

import io
from collections.abc import Iterable, Iterator
from itertools import groupby

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from closecall.core.text import make_printable
from closecall.report.blocks import Block, Paragraph, StockList, Table

_STYLES = {
    "title": "bold",
    "heading": "bold",
    "good": "bold green",
    "neutral": "bold yellow",
    "bad": "bold red",
    "warning": "yellow",
    "quiet": "dim",
}


def make_literal(text: str, style: str = "") -> Text:
    """Text from a user's file, which must act neither as Rich's markup nor as a terminal's escape codes."""
    return Text("\n".join(map(make_printable, text.split("\n"))), style)


def _make_grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_header=bool(table.headers), pad_edge=False, collapse_padding=True)
    for index, header in enumerate(table.headers or [""] * len(table.rows[0])):
        grid.add_column(header, justify="left" if index in table.wordy else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(make_literal, row))
    return grid


def _pad(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _render_list(stocks: StockList, room: int) -> Iterator[Text]:
    """Rich's tables cannot span a title or a note over columns, and take long over hundreds of rows."""
    columns, texts = zip(*stocks.list_texts(), strict=True)
    places = [stocks.columns.index(column) - 1 for column in columns]
    # Each column's width takes in the gap before it, which is wider between groups.
    widths = [max(map(cell_len, [column.title, *own])) + 1 for column, own in zip(columns, texts, strict=True)]
    groups = []
    for group, members in groupby(range(len(columns)), lambda index: columns[index].group):
        own = list(members)
        widths[own[0]] += max(bool(group), cell_len(group) + 2 - sum(widths[index] for index in own))
        groups.append(_pad(group, sum(widths[index] for index in own)))
    labels = [make_literal(f"{row.symbol}{row.mark} {row.name}".replace("\n", " ").strip()) for row in stocks.rows]
    title = stocks.columns[0].title
    # Names are cut to fit, codes never.
    shortest = max(cell_len(title), *(cell_len(row.symbol + row.mark) + bool(row.name) for row in stocks.rows))
    first = max(min(max(each.cell_len for each in labels), room - sum(widths)), shortest)
    titles = (_pad(column.title, width) for column, width in zip(columns, widths, strict=True))
    yield Text(" " * first + "".join(groups), "bold")
    yield Text(title + " " * (first - cell_len(title)) + "".join(titles), "bold")
    yield Text("─" * min(first + sum(widths), room))
    for row, line in zip(stocks.rows, labels, strict=True):
        line.truncate(first, overflow="ellipsis", pad=True)
        for place, width in zip(places, widths, strict=True):
            if place < len(row.cells):
                line.append(_pad(row.cells[place].text, width), row.cells[place].colour)
        yield line.append("  ").append(make_literal(row.note, _STYLES["warning"])) if row.note else line


def show(blocks: Iterable[Block], console: Console) -> None:
    for block in blocks:
        if isinstance(block, Paragraph):
            console.print(make_literal(block.text, _STYLES.get(block.tone, "")), soft_wrap=not console.is_terminal)
        elif isinstance(block, Table):
            console.print(_make_grid(block))
        elif isinstance(block, StockList):
            console.print(Text("\n").join([Text(), *_render_list(block, console.width), Text()]), soft_wrap=True)


def render_text(blocks: Iterable[Block]) -> str:
    text = io.StringIO()
    show(blocks, Console(file=text, width=120, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
