"""What a result shows, as plain text in paragraphs and tables. The terminal and the page only lay these out."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from closecall.core.splits import day
from closecall.data.bars import Bars

Tone = Literal["plain", "title", "heading", "good", "neutral", "bad", "quiet"]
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


Block = Paragraph | Table | Chart | Tiles


def price(value: float, like: float | None = None) -> str:
    """A price to the precision that one of its size is quoted in."""
    size = value if like is None else like
    return f"{value:,.{2 if size >= 5 else 3 if size >= 0.5 else 3 - math.floor(math.log10(size))}f}"


def number(value: float, form: str) -> str:
    if pd.isna(value):
        return MISSING
    text = format(value, form)
    return text if any(digit in text for digit in "123456789") else text.lstrip("+-")


def when(moment: pd.Timestamp) -> str:
    text = day(moment.to_datetime64())
    return text.removesuffix(":00") if " " in text else text


def label(bars: Bars) -> str:
    return f"{bars.symbol} {bars.name}".strip()
