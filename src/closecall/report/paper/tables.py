"""The page's tables, with the captions and notes that they need to stand alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from closecall.report.blocks import Block, Chart, Paragraph, Table


@dataclass(frozen=True)
class CaptionedTable:
    caption: str
    table: Table
    notes: list[str] = field(default_factory=list)


def add_captions(blocks: Sequence[Block], caption: str) -> list[CaptionedTable]:
    """A section's tables, each under the heading or chart before it, with the small print that follows it."""
    found: list[CaptionedTable] = []
    follows_table = False
    for block in blocks:
        if isinstance(block, Paragraph) and block.tone == "quiet":
            if follows_table:
                found[-1].notes.append(block.text)
            continue
        follows_table = False
        if isinstance(block, Table) and block.rows:
            found.append(CaptionedTable(caption, block))
            follows_table = True
        elif isinstance(block, Chart):
            caption = block.title
        elif isinstance(block, Paragraph) and block.tone == "heading":
            caption = block.text
    return found
