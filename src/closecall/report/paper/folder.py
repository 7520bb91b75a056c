"""What `--paper` needs, and the files that it writes."""

import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from closecall.core.errors import SettingError
from closecall.core.files import check_folder, check_writable
from closecall.report.blocks import Chart, Figure, flatten
from closecall.report.html import Page, shorten
from closecall.report.paper.latex import render_latex
from closecall.report.paper.tables import add_captions

FOLDER = "paper"
_WORD, _LATEX = f"{FOLDER}/tables.docx", f"{FOLDER}/tables.tex"
_LIBRARIES = {"matplotlib": "matplotlib", "docx": "python-docx"}
_MOST_STOCKS = 6


def check_paper(folder: Path, text: str) -> None:
    """Fail if a library is missing, or a font that figures with this text would need, or the room for the files."""
    if missing := [package for module, package in _LIBRARIES.items() if not find_spec(module)]:
        raise SettingError(f"--paper needs the extra named paper. Run: pip install {' '.join(missing)}")
    from closecall.report.paper.fonts import find_fonts

    find_fonts(text)
    check_writable(folder / FOLDER)
    # The figures' names are not known until the run is over, so all that could be theirs must be free.
    figures = [path for kind in ("svg", "png") for path in (folder / FOLDER).glob(f"figure-*.{kind}")]
    check_folder(folder, [_WORD, _LATEX, *(f"{FOLDER}/{path.name}" for path in figures)])


def _slugify(text: str) -> str:
    """Make text safe in a file's name on any system, and short enough for two of them."""
    return re.sub(r"[\W_]+", "-", text.lower()).encode()[:80].decode(errors="ignore").strip("-")


def _name_figures(chart: Chart, stocks: Sequence[str]) -> Iterator[tuple[str, Figure]]:
    labels = chart.choices or (stocks[:_MOST_STOCKS] if stocks and len(chart.figures) > 1 else [""])
    for label, figure in zip(labels, chart.figures, strict=False):
        if figure["data"]:
            yield "-".join(filter(None, ["figure", _slugify(chart.name or chart.title), _slugify(label)])), figure


def render_paper(page: Page) -> dict[str, bytes]:
    # Late, because their libraries are an extra.
    from closecall.report.paper.figures import render_figure
    from closecall.report.paper.word import render_word

    sections = [flatten(blocks) for blocks in page.sections]
    tables = [table for blocks in sections for table in add_captions(shorten(blocks, page.say), page.title)]
    files = {_WORD: render_word(tables, page.say), _LATEX: render_latex(tables)}
    for chart in (block for blocks in sections for block in blocks if isinstance(block, Chart)):
        for name, figure in _name_figures(chart, page.stocks):
            stem, repeat = f"{FOLDER}/{name}", 1
            while f"{stem}.svg" in files:
                repeat += 1
                stem = f"{FOLDER}/{name}-{repeat}"
            files |= {f"{stem}.{kind}": content for kind, content in render_figure(chart, figure).items()}
    return files
