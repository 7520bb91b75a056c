"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader

from closecall.report.blocks import Block
from closecall.report.phrases import Phrases


@cache
def _templates() -> Environment:
    return Environment(loader=PackageLoader("closecall.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def fragment(blocks: Sequence[Block]) -> str:
    """Blocks as HTML for a notebook."""
    return _templates().get_template("blocks.html").render(blocks=blocks)


def page(title: str, sections: Sequence[Sequence[Block]], say: Phrases, stocks: Sequence[str] = ()) -> bytes:
    """Each section is a card. With several `stocks`, a menu switches the charts between them."""
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    template = _templates().get_template("report.html")
    return template.render(title=title, sections=sections, say=say, stocks=stocks, plotly=plotly).encode(
        errors="replace"
    )
