"""Three-line tables: a rule above, one under the headers and one below."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from closecall.report.blocks import Block, Chart, Paragraph, Table
from closecall.report.phrases import Phrases

_ROWS_ON_A_PAGE, _LETTERS_ON_A_LINE = 40, 50
_TEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    # After a row's end, a bracket or a star would be read as an option of it.
    | {letter: f"{{{letter}}}" for letter in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "×": r"$\times$", "²": "$^2$"}
)
_PREAMBLE = (
    "% Needs \\usepackage{booktabs,graphicx,longtable}. For Chinese, add \\usepackage{ctex} and run XeLaTeX.\n"
    "% Copy one table, or take them all with \\input{tables}.\n"
)


@dataclass(frozen=True)
class Captioned:
    caption: str
    table: Table
    notes: list[str] = field(default_factory=list)


def captioned(blocks: Sequence[Block], caption: str) -> list[Captioned]:
    """A section's tables, each under the heading or chart before it, with the small print that follows it."""
    found: list[Captioned] = []
    follows_table = False
    for block in blocks:
        if isinstance(block, Paragraph) and block.tone == "quiet":
            if follows_table:
                found[-1].notes.append(block.text)
            continue
        follows_table = False
        if isinstance(block, Table) and block.rows:
            found.append(Captioned(caption, block))
            follows_table = True
        elif isinstance(block, Chart):
            caption = block.title
        elif isinstance(block, Paragraph) and block.tone == "heading":
            caption = block.text
    return found


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _tex(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-{}", _printable(text).translate(_TEX))
    return re.sub(r"(?<![^\s}(])-(?=\d)", "$-$", escaped)


def _tex_table(one: Captioned) -> list[str]:
    table, caption = one.table, rf"\caption{{{_tex(one.caption)}}}"
    columns = ["l" if index in table.wordy else "r" for index in range(len(table.rows[0]))]
    if max(len(row[-1].encode()) for row in table.rows) > _LETTERS_ON_A_LINE:
        columns[-1] = r"p{0.7\linewidth}"
    header, *rows = (" & ".join(map(_tex, row)) + r" \\" for row in (table.headers, *table.rows))
    top = [r"\toprule", *([header, r"\midrule"] if table.headers else [])]
    notes = [rf"\par\smallskip{{\footnotesize\raggedright {_tex(note)}\par}}" for note in one.notes]
    if len(rows) > _ROWS_ON_A_PAGE:
        start = [r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}", rf"\begin{{longtable}}{{{''.join(columns)}}}"]
        heads = [caption + r" \\", *top, r"\endfirsthead", *top, r"\endhead", r"\bottomrule", r"\endfoot"]
        return [*start, *heads, *rows, r"\end{longtable}\endgroup", *notes]
    return [
        *(r"\begin{table}[htbp]", r"\centering", caption, r"\smallskip"),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *(rf"\begin{{tabular}}{{{''.join(columns)}}}", *top, *rows, r"\bottomrule", r"\end{tabular}}"),
        *(*notes, r"\end{table}"),
    ]


def latex(tables: Sequence[Captioned]) -> bytes:
    return "\n".join([_PREAMBLE, *("\n".join(_tex_table(one)) + "\n" for one in tables)]).encode()


def _rule(cells: Sequence[Any], **eighths_of_a_point: int) -> None:
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    sides = "".join(f'<w:{side} w:val="single" w:sz="{size}"/>' for side, size in eighths_of_a_point.items() if size)
    for cell in cells if sides else ():
        cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{sides}</w:tcBorders>"))


def word(tables: Sequence[Captioned], say: Phrases) -> bytes:
    from docx import Document
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Cm, Pt

    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Cm(2.2)
    style = document.styles["Normal"]
    style.font.name, style.font.size = "Times New Roman", Pt(9)
    style.element.rPr.rFonts.set(qn("w:eastAsia"), "SimSun")
    style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(2)
    for number, one in enumerate(tables, 1):
        caption = document.add_paragraph()
        caption.add_run(_printable(say("paper_table", number=number, caption=one.caption))).bold = True
        caption.alignment, caption.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
        caption.paragraph_format.space_before = Pt(18)
        lines = [one.table.headers, *one.table.rows] if one.table.headers else one.table.rows
        grid = document.add_table(0, len(lines[0]))
        lengths = [min(max(len(text.encode()) for text in column), 60) + 4 for column in zip(*lines, strict=True)]
        for column, length in zip(grid.columns, lengths, strict=True):
            column.width = Cm(17 * length / sum(lengths))
        for place, texts in enumerate(lines):
            row, is_header = grid.add_row(), bool(one.table.headers) and not place
            for index, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
                paragraph = cell.paragraphs[0]
                paragraph.add_run(_printable(text))
                paragraph.alignment = None if index in one.table.wordy else WD_ALIGN_PARAGRAPH.RIGHT
            _rule(row.cells, top=12 * (not place), bottom=12 if place == len(lines) - 1 else 6 * is_header)
            if is_header:
                row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for note in one.notes:
            document.add_paragraph().add_run(_printable(note)).font.size = Pt(8)
    document.save(content := io.BytesIO())
    return content.getvalue()
