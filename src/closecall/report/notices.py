"""What to know before trusting a forecast: how old the bars and the model are, and what was left out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from closecall.data.skipped import Skipped
from closecall.jobs.outlook import CURRENT, STALE
from closecall.jobs.result import Outlook, Run
from closecall.markets.exchanges import HOURS, Exchange
from closecall.report.blocks import Block, Paragraph, when
from closecall.report.live import next_bar
from closecall.report.phrases import Phrases

_NAMED = 8
_RETRAIN_AFTER = pd.Timedelta(days=90)


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def some(names: Sequence[str], say: Phrases) -> str:
    listed = say("comma").join(names[:_NAMED])
    return say("and_more", names=listed, count=len(names) - _NAMED) if len(names) > _NAMED else listed


def _market_dates(exchange: Exchange | None) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The market's date, and its latest date whose closing time has passed. An unknown market may be anywhere."""
    if not exchange:
        today = now().tz_localize(None).normalize()
        return today, today - pd.Timedelta(days=1)
    hours = HOURS[exchange]
    there = now().tz_convert(hours.zone).tz_localize(None)
    return there.normalize(), (there - hours.close).normalize()


def _old_bars(run: Run, outlook: Outlook, say: Phrases) -> list[Block]:
    """When the bar that is forecast has already closed. With --end, the past was asked for."""
    if run.spec.end:
        return []
    current = next_bar(outlook.table[outlook.table["status"] == CURRENT], run)
    exchanges = {bars.symbol: bars.instrument.exchange for bars in run.stocks}
    clocks = {exchange: _market_dates(exchange) for exchange in set(exchanges.values())}
    behind: dict[tuple[pd.Timestamp, int, bool], list[str]] = {}
    for line in current.itertuples():
        today, closed = clocks[exchanges[line.symbol]]
        if line.target_date.normalize() <= closed:
            key = line.as_of, (today - line.as_of.normalize()).days, bool(line.date_is_estimate)
            behind.setdefault(key, []).append(line.symbol)
    blocks: list[Block] = []
    for (last, days, is_estimate), symbols in behind.items():
        text = say("old_bars_maybe" if is_estimate else "old_bars", date=when(last), days=days)
        whose = text if len(symbols) == len(current) else say("trading_for", stocks=some(symbols, say), text=text)
        blocks.append(Paragraph(whose, "warning"))
    return blocks


def _model_age(run: Run, outlook: Outlook, say: Phrases) -> list[Block]:
    if not run.spec.load:
        return []
    seen = pd.Timestamp(outlook.model.forecasters[0].seen_until)
    dates = [bars.frame.index.to_numpy() for bars in run.stocks]
    since = max(len(own) - np.searchsorted(own, seen.to_datetime64(), side="right") for own in dates)
    # Bars that begin after the model's last cannot show all that has passed.
    count = say("age_days" if run.stocks[0].frequency == "daily" else "age_bars", count=since)
    count = say("at_least", count=count) if min(own[0] for own in dates) > seen else count
    is_old = max(own[-1] for own in dates) - seen > _RETRAIN_AFTER
    sentences = [say("model_age", seen=when(seen), count=count), *[say("retrain")] * bool(is_old)]
    known = {line["symbol"] for line in outlook.model.record}
    if new := [bars.symbol for bars in run.stocks if bars.symbol not in known]:
        sentences.append(say("model_unseen", stocks=some(new, say)))
    return [Paragraph(say("space").join(sentences), "warning" if is_old else "plain")]


def _left_out(run: Run, outlook: Outlook, say: Phrases) -> list[Block]:
    """Nothing when every file has a current forecast."""
    lines, sentences = next_bar(outlook.table, run), []
    current, stale = (lines[lines["status"] == status] for status in (CURRENT, STALE))
    counts = {"current": len(current), "stale": len(stale), "skipped": len(outlook.skipped)}
    if counts["skipped"] or (len(stale) and len(run.stocks) > 1):
        sentences.append(
            say("comma").join(say(f"count_{key}", count=n) for key, n in counts.items() if n) + say("stop")
        )
    if len(run.stocks) == 1:
        sentences += [say("stale_alone", date=when(moment)) for moment in stale["as_of"]]
    return [Paragraph(say("space").join(sentences), "warning")] if sentences else []


def _early_bars(outlook: Outlook, say: Phrases) -> list[Block]:
    by_date: dict[pd.Timestamp, list[str]] = {}
    for symbol, date in outlook.early.items():
        by_date.setdefault(date, []).append(symbol)
    return [
        Paragraph(say("early_bar", stocks=some(symbols, say), date=when(date)), "warning")
        for date, symbols in by_date.items()
    ]


def before_trusting(run: Run, outlook: Outlook, say: Phrases) -> list[Block]:
    return [
        *_left_out(run, outlook, say),
        *_early_bars(outlook, say),
        *_old_bars(run, outlook, say),
        *_model_age(run, outlook, say),
    ]


def skipped_files(skipped: Sequence[Skipped], say: Phrases) -> list[Block]:
    blocks: list[Block] = []
    for file in skipped:
        # Most reasons name their file or their stock.
        unsaid = ""
        for part in (file.source, file.symbol, file.name):
            unsaid += f" {part}" * (part not in file.reason + unsaid)
        reason = say(f"skipped_{file.kind}", reason=file.reason)
        blocks.append(Paragraph(say("skipped_file", file=unsaid, reason=reason), "warning"))
    return blocks
