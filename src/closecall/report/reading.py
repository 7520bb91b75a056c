"""What was read, dropped and repaired."""

from collections import Counter
from pathlib import PurePath

from closecall.data.bars import Bars
from closecall.data.changes import CHANGES
from closecall.report.blocks import Block, Paragraph, Table, label, price, when
from closecall.report.phrases import Phrases

_ACTIONS = ("dropped", "repaired", "masked")


def _changes(stocks: list[Bars], action: str, say: Phrases) -> str:
    counts = sum((Counter(bars.changes) for bars in stocks), Counter[str]())
    chosen = [(count, CHANGES[key]) for key, count in counts.items() if CHANGES[key].action == action]
    return say("comma").join(f"{count:,} {getattr(change, say.language)}" for count, change in chosen)


def one_line(stocks: list[Bars], say: Phrases) -> Paragraph:
    first, last = min(bars.frame.index[0] for bars in stocks), max(bars.frame.index[-1] for bars in stocks)
    count = sum(len(bars.frame) for bars in stocks)
    parts = [say("read", count=count, frequency=say(stocks[0].frequency), first=when(first), last=when(last))]
    parts += [say(action, items=items) for action in _ACTIONS if (items := _changes(stocks, action, say))]
    cautions = {
        "looks_unadjusted": sum(bars.adjustment == "unadjusted" for bars in stocks),
        "looks_subtractive": sum(bars.adjustment == "subtractive" for bars in stocks),
        "thin_last_bar": sum(bars.thin_last_bar for bars in stocks),
    }
    parts += [say(key) + (f" ({n}/{len(stocks)})" if len(stocks) > 1 else "") for key, n in cautions.items() if n]
    return Paragraph(say("semicolon").join(parts) + say("stop"), "quiet")


def _facts(bars: Bars, say: Phrases) -> Table:
    instrument, frame = bars.instrument, bars.frame
    market = [part for part in (instrument.exchange, instrument.board, instrument.kind) if part]
    columns = [
        name if header.lower() == name else f"{name} = {header}" for name, header in sorted(bars.headers.items())
    ]
    facts = {
        # A report is shown to others, who have no need of the folders on the way.
        "source": PurePath(bars.source).name,
        "market": " ".join(market) or say("unknown"),
        "bars": f"{len(frame):,}",
        "frequency": say(bars.frequency),
        "first": when(frame.index[0]),
        "last": when(frame.index[-1]),
        "close": price(frame["close"].iloc[-1]),
        "columns": say("comma").join(columns),
        "own_columns": say("comma").join(bars.own_columns),
        "adjustment": say(bars.adjustment),
        **{f"action_{action}": _changes([bars], action, say) for action in _ACTIONS},
    }
    return Table([], [[say(key), value or say("none")] for key, value in facts.items()], {0, 1})


def _overview(stocks: list[Bars], say: Phrases) -> Table:
    headers = ["stock", "bars", "first", "last", "adjustment", *(f"action_{action}" for action in _ACTIONS)]
    rows = [
        [
            label(bars),
            f"{len(bars.frame):,}",
            when(bars.frame.index[0]),
            when(bars.frame.index[-1]),
            say(bars.adjustment),
        ]
        + [f"{sum(n for key, n in bars.changes.items() if CHANGES[key].action == action):,}" for action in _ACTIONS]
        for bars in stocks
    ]
    return Table([say(header) for header in headers], rows, {0, 4})


def in_full(stocks: list[Bars], say: Phrases) -> list[Block]:
    return [_facts(stocks[0], say) if len(stocks) == 1 else _overview(stocks, say), one_line(stocks, say)]


def title(stocks: list[Bars], say: Phrases) -> Paragraph:
    date = when(max(bars.frame.index[-1] for bars in stocks))
    if len(stocks) > 1:
        return Paragraph(say("title_many", count=len(stocks), date=date), "title")
    close = price(stocks[0].frame["close"].iloc[-1])
    return Paragraph(say("title_one", stock=label(stocks[0]), close=close, date=date), "title")
