"""Blocks on a terminal, or as plain text."""

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from closecall.report.blocks import Block, Paragraph, Table

_STYLES = {
    "title": "bold",
    "heading": "bold",
    "good": "bold green",
    "neutral": "bold yellow",
    "bad": "bold red",
    "quiet": "dim",
}


def literal(text: str, style: str = "") -> Text:
    """Text from a user's file, which must act neither as Rich's markup nor as a terminal's escape codes."""
    return Text("".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text), style)


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_header=bool(table.headers), pad_edge=False, collapse_padding=True)
    for index, header in enumerate(table.headers or [""] * len(table.rows[0])):
        grid.add_column(header, justify="left" if index in table.wordy else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(literal, row))
    return grid


def show(blocks: Iterable[Block], console: Console) -> None:
    for block in blocks:
        if isinstance(block, Paragraph):
            console.print(literal(block.text, _STYLES.get(block.tone, "")), soft_wrap=not console.is_terminal)
        elif isinstance(block, Table):
            console.print(_grid(block))


def as_text(blocks: Iterable[Block]) -> str:
    text = io.StringIO()
    show(blocks, Console(file=text, width=120, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
