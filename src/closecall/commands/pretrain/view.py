from closecall.commands.pretrain.result import PretrainResult
from closecall.forecasters.pretrained.vintages import TRUSTED_BARS, Metadata
from closecall.report.blocks import Block, Paragraph
from closecall.report.phrases import Phrases
from closecall.report.sections.pretrained import format_market_rows, tabulate_records
from closecall.report.sections.reading import describe_skipped


def summarize(result: PretrainResult, say: Phrases) -> list[Block]:
    facts = result.metadata
    rows = format_market_rows(facts.records, say)
    is_market, model = isinstance(facts, Metadata), result.spec.models[0]
    is_small = isinstance(facts, Metadata) and not facts.trusted_markets
    return [
        Paragraph(say("pretrained_on", stocks=facts.stocks, bars=facts.bars, date=facts.seen_until), "title"),
        tabulate_records(rows, say) if rows else Paragraph(say("pretrained_untested"), "warning"),
        *([Paragraph(say("pretrained_small", count=TRUSTED_BARS), "warning")] if is_small else []),
        *describe_skipped(result.skipped, say),
        Paragraph(
            say("pretrained_saved" if is_market else "pretrained_saved_network", model=model, path=result.spec.save),
            "quiet",
        ),
    ]
