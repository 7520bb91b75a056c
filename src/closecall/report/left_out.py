"""What a list goes on without: bars that came early."""

from closecall.jobs.result import Outlook
from closecall.report.blocks import Block, Paragraph, when
from closecall.report.phrases import Phrases


def early_bars(outlook: Outlook, say: Phrases) -> list[Block]:
    return [
        Paragraph(say("early_bar", stock=symbol, date=when(date)), "warning") for symbol, date in outlook.early.items()
    ]
