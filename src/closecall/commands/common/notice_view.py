"""Warnings that an evening's bars or its model are old."""

from closecall.commands.common.evening_result import EveningResult
from closecall.commands.common.notices import ModelAge
from closecall.report.blocks import Block, Paragraph, format_moment
from closecall.report.phrases import Phrases

MOST_NAMED = 8


def describe_dates(result: EveningResult, current: int, say: Phrases) -> list[Block]:
    """`current` counts the stocks that are not stale."""
    warnings = []
    for date in dict.fromkeys(result.early.values()):
        symbols = [symbol for symbol, own in result.early.items() if own == date]
        warnings.append(say("early_bar", stocks=say.enumerate(symbols, MOST_NAMED), date=format_moment(date)))
    for old in result.old_bars:
        text = say("old_bars_maybe" if old.is_estimate else "old_bars", date=format_moment(old.last), days=old.days)
        is_all = len(old.symbols) in (0, current)
        warnings.append(
            text if is_all else say("trading_for", stocks=say.enumerate(old.symbols, MOST_NAMED), text=text)
        )
    blocks: list[Block] = [Paragraph(text, "warning") for text in warnings]
    if result.age:
        blocks.append(_describe_age(result.age, result.stocks[0].frequency, say))
    return blocks


def _describe_age(age: ModelAge, frequency: str, say: Phrases) -> Paragraph:
    count = say("age_days" if frequency == "daily" else "age_bars", count=age.bars_since)
    count = say("at_least", count=count) if age.is_lower_bound else count
    sentences = [say("model_age", seen=format_moment(age.seen_until), count=count)]
    if age.is_old:
        sentences.append(say("retrain"))
    if age.untested:
        sentences.append(say("model_unseen", stocks=say.enumerate(age.untested, MOST_NAMED)))
    return Paragraph(say.join(sentences), "warning" if age.is_old else "plain")
