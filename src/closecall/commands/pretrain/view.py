from closecall.commands.pretrain.result import PretrainResult
from closecall.forecasters.pretrained.vintages import TRUSTED_BARS
from closecall.report.blocks import Block, Paragraph
from closecall.report.phrases import Phrases
from closecall.report.sections.pretrained import format_market_rows, tabulate_records
from closecall.report.sections.reading import describe_skipped


def summarize(result: PretrainResult, say: Phrases) -> list[Block]:
    facts = result.metadata
    rows = format_market_rows(facts.records, say)
    return [
        Paragraph(say("pretrained_on", stocks=facts.stocks, bars=facts.bars, date=facts.seen_until), "title"),
        tabulate_records(rows, say) if rows else Paragraph(say("pretrained_untested"), "warning"),
        *([] if facts.trusted_markets else [Paragraph(say("pretrained_small", count=TRUSTED_BARS), "warning")]),
        *describe_skipped(result.skipped, say),
        Paragraph(say("pretrained_saved", path=result.spec.save), "quiet"),
    ]
