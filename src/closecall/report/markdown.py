"""Blocks as Markdown."""

import re
from collections.abc import Iterable

from closecall.report.blocks import Block, Paragraph, Table

_MARKUP = re.compile(r"([\\`*_\[\]<>|&])")


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))


def render_markdown(blocks: Iterable[Block]) -> bytes:
    parts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            parts.append({"title": "### ", "heading": "#### "}.get(block.tone, "") + _escape(block.text))
        elif isinstance(block, Table):
            rule = ["---" if index in block.wordy else "--:" for index in range(len(block.headers))]
            rows = [map(_escape, block.headers), rule, *(map(_escape, row) for row in block.rows)]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return ("\n\n".join(parts) + "\n").encode(errors="replace")
