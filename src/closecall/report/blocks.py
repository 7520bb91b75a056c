"""What a result shows, as plain text in paragraphs and tables. The terminal and the page only lay these out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from closecall.core.splits import format_date
from closecall.data.bars import Bars

Tone = Literal["plain", "title", "heading", "good", "neutral", "bad", "warning", "quiet"]
Colour = Literal["", "red", "green"]
# What plotly.js takes: {"data": [...], "layout": {...}}.
Figure = dict[str, Any]
MISSING = "-"


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    headers: list[str]  # empty for a list of facts
    rows: list[list[str]]
    # The columns that hold words, not numbers.
    wordy: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class Chart:
    """Not for the terminal: one figure, one for each stock of the page's menu, or one for each of `choices`."""

    title: str
    figures: list[Figure]
    height: int = 280
    # For its files under --paper. Without one, they are named after the title.
    name: str = ""
    choices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    note: str


@dataclass(frozen=True)
class Tiles:
    """Key numbers, on the page only."""

    tiles: list[Tile]


@dataclass(frozen=True)
class Probe:
    """On the page only: a price to drag or type, with the chance of touching it within each period."""

    label: str
    close: float
    start: float
    decimals: int
    # By period: prices in rising order, and the chance of touching each.
    curves: dict[str, tuple[list[float | None], list[float | None]]]


@dataclass(frozen=True)
class Cell:
    text: str
    # What the page sorts by. A cell without it goes last.
    key: float | None = None
    colour: Colour = ""
    # The page's small picture. What the numbers mean is for the column's `kind` to say.
    drawn: tuple[float, ...] = ()
    # A second line, on the page only.
    note: str = ""


@dataclass(frozen=True)
class Column:
    # trend: closes from 0 to 1. range: the low end, forecast and high end, from -1 to 1 around the last close.
    # held: for each recent close, -1 below its range, 0 inside, 1 above.
    kind: Literal[
        "stock", "close", "trend", "change", "range", "p_up", "held", "hits", "rank", "score", "words", "number"
    ]
    title: str
    # Neighbours with one group stand under it.
    group: str = ""
    is_page_only: bool = False


@dataclass(frozen=True)
class Row:
    stock: int  # its place in the page's menu, and among the chart's figures
    symbol: str
    name: str
    # For the columns after the first. A stock with no current forecast has fewer, and a note in place of the rest.
    cells: list[Cell]
    note: str = ""
    # After the symbol, for a footnote to explain.
    mark: str = ""
    # On the page, what opens under its chart.
    details: Sequence["Block"] = ()


@dataclass(frozen=True)
class StockList:
    """One row a stock. On the page it sorts and filters, and a row opens its stock's figure of `chart`."""

    columns: list[Column]
    rows: list[Row]
    chart: Chart | None = None

    def list_texts(self) -> list[tuple[Column, list[str]]]:
        """The columns after the first that need no picture, each with its text for every row."""
        return [
            (column, [row.cells[place].text if place < len(row.cells) else "" for row in self.rows])
            for place, column in enumerate(self.columns[1:])
            if not column.is_page_only
        ]

    def to_table(self) -> list["Block"]:
        """For paper and notebooks."""
        columns, texts = zip(*self.list_texts(), strict=True)
        names = [
            " ".join(filter(None, (row.symbol + row.mark, row.name, row.note and f"({row.note})"))) for row in self.rows
        ]
        headers = [f"{column.group} {column.title}".strip() for column in (self.columns[0], *columns)]
        table = Table(headers, [list(line) for line in zip(names, *texts, strict=True)], {0})
        return [self.chart, table] if self.chart else [table]


Block = Paragraph | Table | Chart | Tiles | Probe | StockList


def flatten(blocks: Sequence[Block]) -> list[Block]:
    return [part for block in blocks for part in (block.to_table() if isinstance(block, StockList) else [block])]


def format_price(value: float, like: float | None = None) -> str:
    """A price to the precision that one of its size is quoted in."""
    size = value if like is None else like
    return f"{value:,.{2 if size >= 5 else 3 if size >= 0.5 else 3 - math.floor(math.log10(size))}f}"


def format_number(value: float, form: str) -> str:
    if pd.isna(value):
        return MISSING
    text = format(value, form)
    return text if any(digit in text for digit in "123456789") else text.lstrip("+-")


def format_p(p: float) -> str:
    """What follows the letter p in a sentence."""
    return "< 0.001" if p < 0.001 else f"= {p:.3f}"


def choose_tone(*, better: bool, worse: bool) -> Tone:
    return "good" if better else "bad" if worse else "neutral"


def format_moment(moment: pd.Timestamp) -> str:
    text = format_date(moment.to_datetime64())
    return text.removesuffix(":00") if " " in text else text


def format_stock(bars: Bars) -> str:
    return f"{bars.symbol} {bars.name}".strip()
