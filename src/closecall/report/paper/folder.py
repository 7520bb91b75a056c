"""What `--paper` needs, and the files that it writes."""

import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from closecall.core.errors import SettingError
from closecall.core.files import check_folder, check_writable
from closecall.jobs.spec import PATHS, Spec
from closecall.report.blocks import Block, Chart, Figure, flattened
from closecall.report.page import shortened
from closecall.report.paper.latex import latex
from closecall.report.paper.tables import captioned
from closecall.report.phrases import Phrases

FOLDER = "paper"
_WORD, _LATEX = f"{FOLDER}/tables.docx", f"{FOLDER}/tables.tex"
_LIBRARIES = {"matplotlib": "matplotlib", "docx": "python-docx"}
_MOST_STOCKS = 6


def check_drawable(text: str) -> None:
    """Fail if a library is missing, or a font that figures with this text would need."""
    if missing := [package for module, package in _LIBRARIES.items() if not find_spec(module)]:
        raise SettingError(f"--paper needs the extra named paper. Run: pip install {' '.join(missing)}")
    from closecall.report.paper.fonts import families

    families(text)


def check_paper(folder: Path, spec: Spec) -> None:
    # Of the spec's words, only the names of models and inputs reach a figure.
    names = spec.model_dump_json(exclude={*PATHS, "symbol", "factors", "factor_settings", "plugins"})
    check_drawable(names + Phrases(spec.lang)("forecast"))
    check_writable(folder / FOLDER)
    # The figures' names are not known until the run is over, so all that could be theirs must be free.
    figures = [path for kind in ("svg", "png") for path in (folder / FOLDER).glob(f"figure-*.{kind}")]
    check_folder(folder, [_WORD, _LATEX, *(f"{FOLDER}/{path.name}" for path in figures)])


def _slug(text: str) -> str:
    """Safe in a file's name on any system, and short enough for two of them."""
    return re.sub(r"[\W_]+", "-", text.lower()).encode()[:80].decode(errors="ignore").strip("-")


def _named(chart: Chart, stocks: Sequence[str]) -> Iterator[tuple[str, Figure]]:
    labels = chart.choices or (stocks[:_MOST_STOCKS] if stocks and len(chart.figures) > 1 else [""])
    for label, figure in zip(labels, chart.figures, strict=False):
        if figure["data"]:
            yield "-".join(filter(None, ["figure", _slug(chart.name or chart.title), _slug(label)])), figure


def paper_files(
    title: str, sections: Sequence[Sequence[Block]], say: Phrases, stocks: Sequence[str]
) -> dict[str, bytes]:
    # Late, because their libraries are an extra.
    from closecall.report.paper.figures import pictures
    from closecall.report.paper.word import word

    sections = [flattened(blocks) for blocks in sections]
    tables = [table for blocks in sections for table in captioned(shortened(blocks, say), title)]
    files = {_WORD: word(tables, say), _LATEX: latex(tables)}
    for chart in (block for blocks in sections for block in blocks if isinstance(block, Chart)):
        for name, figure in _named(chart, stocks):
            stem, repeat = f"{FOLDER}/{name}", 1
            while f"{stem}.svg" in files:
                repeat += 1
                stem = f"{FOLDER}/{name}-{repeat}"
            files |= {f"{stem}.{kind}": content for kind, content in pictures(chart, figure).items()}
    return files
