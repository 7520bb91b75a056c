"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from jinja2 import Environment, PackageLoader

from closecall.report.blocks import Block, Chart, Figure, Paragraph, Table, flatten
from closecall.report.charts.traces import PALETTE
from closecall.report.phrases import Phrases

_MOST_ROWS = 3000
# Further rows of a list wait unseen, since a browser takes seconds to lay out thousands.
_SHOWN_AT_ONCE = 100


@dataclass(frozen=True)
class Page:
    title: str
    # Each is a card.
    sections: Sequence[Sequence[Block]]
    say: Phrases
    # With several, a menu switches the charts between them.
    stocks: Sequence[str] = ()


def _pack(figures: list[Figure]) -> dict[str, Any]:
    """Most lines of a chart have the same dates, so each list of them is kept once and named by its place."""
    places: dict[tuple[Any, ...], int] = {}

    def pack(trace: dict[str, Any]) -> dict[str, Any]:
        return trace | {"x": places.setdefault(tuple(trace["x"]), len(places))} if "x" in trace else trace

    return {"figures": [figure | {"data": [*map(pack, figure["data"])]} for figure in figures], "xs": list(places)}


def _format_points(levels: Sequence[float]) -> str:
    """Place an SVG line in a box that is 99 high."""
    return " ".join(f"{place},{99 - 99 * level:.0f}" for place, level in enumerate(levels))


@cache
def _load_templates() -> Environment:
    found = Environment(loader=PackageLoader("closecall.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    found.filters |= {"packed": _pack, "points": _format_points}
    found.globals |= {"shown_at_once": _SHOWN_AT_ONCE, "palette": PALETTE}
    found.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return found


def shorten(blocks: Sequence[Block], say: Phrases) -> list[Block]:
    """Cut endless tables short, and say so."""
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Table) and len(block.rows) > _MOST_ROWS:
            note = Paragraph(say("first_rows", shown=_MOST_ROWS, count=len(block.rows)), "quiet")
            kept += [replace(block, rows=block.rows[:_MOST_ROWS]), note]
        else:
            kept.append(block)
    return kept


def render_fragment(blocks: Sequence[Block]) -> str:
    """Return blocks as HTML for a notebook."""
    return _load_templates().get_template("blocks.html").render(blocks=flatten(blocks))


def _place_menu(cards: list[list[Block]]) -> int | None:
    """The menu of stocks stands before the first card that it acts on. A watchlist's rows need none."""
    is_switched = (
        any(isinstance(block, Chart) and len(block.figures) > 1 and not block.choices for block in blocks)
        for blocks in cards
    )
    return next((place for place, found in enumerate(is_switched) if found), None)


def locate_plotly() -> Traversable:
    return files("plotly") / "package_data" / "plotly.min.js"


def _lay_out(page: Page) -> dict[str, Any]:
    cards = [shorten(blocks, page.say) for blocks in page.sections if blocks]
    return vars(page) | {"sections": cards, "menu_before": _place_menu(cards)}


def render_cards(page: Page) -> bytes:
    """Return the page's body alone, for the app to frame."""
    return _load_templates().get_template("cards.html").render(_lay_out(page)).encode(errors="replace")


def render_part(name: str, say: Phrases) -> str:
    """Return one of the page's scripts or style sheets."""
    return _load_templates().get_template(name).render(say=say)


def render_page(page: Page) -> bytes:
    values = _lay_out(page) | {"plotly": locate_plotly().read_text("utf-8")}
    return _load_templates().get_template("report.html").render(values).encode(errors="replace")
