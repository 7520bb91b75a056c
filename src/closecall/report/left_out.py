"""What a list goes on without: files, and bars that came early."""

from closecall.data.skipped import Skipped
from closecall.jobs.result import Outlook
from closecall.report.blocks import Block, Paragraph, when
from closecall.report.phrases import Phrases


def skipped_files(skipped: list[Skipped], say: Phrases) -> list[Block]:
    """For `inspect`. A reason names its file."""
    if not skipped:
        return []
    lines = [f"{each.symbol}: " * (each.symbol not in each.reason) + each.reason for each in skipped]
    return [Paragraph(say("unusable", count=len(skipped)), "heading"), *(Paragraph(line, "warning") for line in lines)]


def early_bars(outlook: Outlook, say: Phrases) -> list[Block]:
    return [
        Paragraph(say("early_bar", stock=symbol, date=when(date)), "warning") for symbol, date in outlook.early.items()
    ]
