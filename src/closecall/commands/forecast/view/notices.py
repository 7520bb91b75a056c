"""Warnings on a forecast: what was left out, and how old the bars and the model are."""

import pandas as pd

from closecall.commands.forecast.notices import ModelAge
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.table import CURRENT, STALE
from closecall.report.blocks import Block, Paragraph, format_moment
from closecall.report.phrases import Phrases

MOST_NAMED = 8


def describe_notices(result: ForecastResult, say: Phrases) -> list[Block]:
    rows = result.select_next_bar(result.forecast)
    current, stale = (rows[rows["status"] == status] for status in (CURRENT, STALE))
    warnings = [_describe_gaps(result, len(current), stale, say)]
    for date in dict.fromkeys(result.early.values()):
        symbols = [symbol for symbol, own in result.early.items() if own == date]
        warnings.append(say("early_bar", stocks=say.enumerate(symbols, MOST_NAMED), date=format_moment(date)))
    for old in result.old_bars:
        text = say("old_bars_maybe" if old.is_estimate else "old_bars", date=format_moment(old.last), days=old.days)
        is_all = len(old.symbols) == len(current)
        warnings.append(
            text if is_all else say("trading_for", stocks=say.enumerate(old.symbols, MOST_NAMED), text=text)
        )
    blocks: list[Block] = [Paragraph(text, "warning") for text in warnings if text]
    if result.age:
        blocks.append(_describe_age(result.age, result.stocks[0].frequency, say))
    return blocks


def _describe_gaps(result: ForecastResult, current: int, stale: pd.DataFrame, say: Phrases) -> str:
    """Say nothing when every file has a current forecast."""
    counts, sentences = {"current": current, "stale": len(stale), "skipped": len(result.skipped)}, []
    if result.skipped or (len(stale) and len(result.stocks) > 1):
        sentences.append(say.enumerate(say(f"count_{key}", count=n) for key, n in counts.items() if n) + say("stop"))
    if len(result.stocks) == 1:
        sentences += [say("stale_alone", date=format_moment(moment)) for moment in stale["as_of"]]
    return say.join(sentences)


def _describe_age(age: ModelAge, frequency: str, say: Phrases) -> Paragraph:
    count = say("age_days" if frequency == "daily" else "age_bars", count=age.bars_since)
    count = say("at_least", count=count) if age.is_lower_bound else count
    sentences = [say("model_age", seen=format_moment(age.seen_until), count=count)]
    if age.is_old:
        sentences.append(say("retrain"))
    if age.untested:
        sentences.append(say("model_unseen", stocks=say.enumerate(age.untested, MOST_NAMED)))
    return Paragraph(say.join(sentences), "warning" if age.is_old else "plain")
