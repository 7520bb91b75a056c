"""Three-line tables for Word: a rule above, one under the headers and one below."""

import io
from collections.abc import Sequence
from typing import Any

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt

from closecall.core.text import make_printable
from closecall.report.paper.tables import CaptionedTable
from closecall.report.phrases import Phrases


def _rule(cells: Sequence[Any], **eighths_of_a_point: int) -> None:

    sides = "".join(f'<w:{side} w:val="single" w:sz="{size}"/>' for side, size in eighths_of_a_point.items() if size)
    for cell in cells if sides else ():
        cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{sides}</w:tcBorders>"))


def render_word(tables: Sequence[CaptionedTable], say: Phrases) -> bytes:

    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Cm(2.2)
    style = document.styles["Normal"]
    style.font.name, style.font.size = "Times New Roman", Pt(9)
    style.element.rPr.rFonts.set(qn("w:eastAsia"), "SimSun")
    style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(2)
    for number, one in enumerate(tables, 1):
        caption = document.add_paragraph()
        caption.add_run(make_printable(say("paper_table", number=number, caption=one.caption))).bold = True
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
                paragraph.add_run(make_printable(text))
                paragraph.alignment = None if index in one.table.wordy else WD_ALIGN_PARAGRAPH.RIGHT
            _rule(row.cells, top=12 * (not place), bottom=12 if place == len(lines) - 1 else 6 * is_header)
            if is_header:
                row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for note in one.notes:
            document.add_paragraph().add_run(make_printable(note)).font.size = Pt(8)
    document.save(content := io.BytesIO())
    return content.getvalue()
