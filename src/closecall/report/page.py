"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader

from closecall.report.blocks import Block, Chart, Figure, Paragraph, Table, flattened
from closecall.report.charts import PALETTE
from closecall.report.phrases import Phrases

_MOST_ROWS = 3000


def _packed(figures: list[Figure]) -> dict[str, Any]:
    """Most lines of a chart have the same dates, so each list of them is kept once and named by its place."""
    places: dict[tuple[Any, ...], int] = {}

    def pack(trace: dict[str, Any]) -> dict[str, Any]:
        return trace | {"x": places.setdefault(tuple(trace["x"]), len(places))} if "x" in trace else trace

    return {"figures": [figure | {"data": [*map(pack, figure["data"])]} for figure in figures], "xs": list(places)}


def _points(levels: Sequence[float]) -> str:
    """An SVG line in a box that is 99 high."""
    return " ".join(f"{place},{99 - 99 * level:.0f}" for place, level in enumerate(levels))


@cache
def _templates() -> Environment:
    found = Environment(loader=PackageLoader("closecall.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    found.filters |= {"packed": _packed, "points": _points}
    found.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return found


def shortened(blocks: Sequence[Block], say: Phrases) -> list[Block]:
    """With endless tables cut short, and saying so."""
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Table) and len(block.rows) > _MOST_ROWS:
            note = Paragraph(say("first_rows", shown=_MOST_ROWS, count=len(block.rows)), "quiet")
            kept += [replace(block, rows=block.rows[:_MOST_ROWS]), note]
        else:
            kept.append(block)
    return kept


def fragment(blocks: Sequence[Block]) -> str:
    """Blocks as HTML for a notebook."""
    return _templates().get_template("blocks.html").render(blocks=flattened(blocks))


def _menu_place(cards: list[list[Block]]) -> int | None:
    """The menu of stocks stands before the first card that it acts on. A watchlist's rows need none."""
    is_switched = (
        any(isinstance(block, Chart) and len(block.figures) > 1 and not block.choices for block in blocks)
        for blocks in cards
    )
    return next((place for place, found in enumerate(is_switched) if found), None)


def page(title: str, sections: Sequence[Sequence[Block]], say: Phrases, stocks: Sequence[str] = ()) -> bytes:
    """Each section is a card. With several `stocks`, a menu switches the charts between them."""
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    cards = [shortened(blocks, say) for blocks in sections if blocks]
    template = _templates().get_template("report.html")
    menu = {"stocks": stocks, "menu_before": _menu_place(cards)}
    text = template.render(title=title, sections=cards, say=say, plotly=plotly, palette=PALETTE, **menu)
    return text.encode(errors="replace")
