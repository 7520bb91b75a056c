"""Warnings on a forecast: what was left out, and how old the bars and the model are."""

import pandas as pd

from closecall.commands.common.notice_view import describe_dates
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.table import CURRENT, STALE
from closecall.report.blocks import Block, Paragraph, format_moment
from closecall.report.phrases import Phrases


def describe_notices(result: ForecastResult, say: Phrases) -> list[Block]:
    rows = result.select_next_bar(result.forecast)
    current, stale = (rows[rows["status"] == status] for status in (CURRENT, STALE))
    gaps, omitted = _describe_gaps(result, len(current), stale, say), result.evaluation.omitted
    blocks: list[Block] = [Paragraph(say("omitted", count=omitted), "quiet")] if omitted else []
    return blocks + ([Paragraph(gaps, "warning")] if gaps else []) + describe_dates(result, len(current), say)


def _describe_gaps(result: ForecastResult, current: int, stale: pd.DataFrame, say: Phrases) -> str:
    """Say nothing when every file has a current forecast."""
    counts, sentences = {"current": current, "stale": len(stale), "skipped": len(result.skipped)}, []
    if result.skipped or (len(stale) and len(result.stocks) > 1):
        sentences.append(say.enumerate(say(f"count_{key}", count=n) for key, n in counts.items() if n) + say("stop"))
    if len(result.stocks) == 1:
        sentences += [say("stale_alone", date=format_moment(moment)) for moment in stale["as_of"]]
    return say.join(sentences)
