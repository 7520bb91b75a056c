"""What was read, dropped and repaired."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from closecall.data.bars import Bars
from closecall.data.changes import CHANGES
from closecall.data.skipped import Skipped
from closecall.data.ticks import count_decimals
from closecall.report.blocks import Block, Chart, Paragraph, Table, format_moment, format_stock
from closecall.report.charts.candles import draw_candles
from closecall.report.phrases import Phrases, load_phrases

_MOST_NAMED, _MOST_SKIPPED = 5, 50
_ACTIONS = ("dropped", "repaired", "masked")


def format_last_close(bars: Bars) -> str:
    return f"{bars.read('close')[0][-1]:,.{count_decimals(bars)}f}"


def _list_changes(stocks: list[Bars], action: str, say: Phrases) -> str:
    counts = sum((Counter(bars.changes) for bars in stocks), Counter[str]())
    chosen = [(count, CHANGES[key]) for key, count in counts.items() if CHANGES[key].action == action]
    return say.enumerate(f"{count:,} {getattr(change, say.language)}" for count, change in chosen)


def summarize_bars(stocks: list[Bars], say: Phrases) -> Paragraph:
    first, last = min(bars.frame.index[0] for bars in stocks), max(bars.frame.index[-1] for bars in stocks)
    count = sum(len(bars.frame) for bars in stocks)
    parts = [
        say(
            "read",
            count=count,
            frequency=say(stocks[0].frequency),
            first=format_moment(first),
            last=format_moment(last),
        )
    ]
    parts += [say(action, items=items) for action in _ACTIONS if (items := _list_changes(stocks, action, say))]
    cautions = {
        "looks_unadjusted": sum(bars.adjustment == "unadjusted" for bars in stocks),
        "looks_subtractive": sum(bars.adjustment == "subtractive" and "amount" not in bars.headers for bars in stocks),
    }
    parts += [say(key) + (f" ({n}/{len(stocks)})" if len(stocks) > 1 else "") for key, n in cautions.items() if n]
    if unfinished := [f"{bars.symbol} {format_moment(bars.unfinished)}" for bars in stocks if bars.unfinished]:
        parts.append(say("unfinished_bars", bars=say.enumerate(unfinished, _MOST_NAMED)))
    if thin := [bars.symbol for bars in stocks if bars.thin_last_bar]:
        parts.append(say("thin_last_bar") + (f" ({say.enumerate(thin, _MOST_NAMED)})" if len(stocks) > 1 else ""))
    if column := next((bars.maybe_volume for bars in stocks if bars.maybe_volume), None):
        parts.append(say("maybe_volume", column=column))
    return Paragraph(say("semicolon").join(parts) + say("stop"), "quiet")


def _tabulate_stock(bars: Bars, say: Phrases) -> Table:
    instrument, frame = bars.instrument, bars.frame
    market = [say(f"market_{part}") for part in (instrument.exchange, instrument.board, instrument.kind) if part]
    titles = {name: say(f"column_{name}") if f"column_{name}" in load_phrases() else name for name in bars.headers}
    columns = [
        titles[name] if header.lower() in (name, titles[name]) else f"{titles[name]} = {header}"
        for name, header in sorted(bars.headers.items())
    ]
    facts = {
        # A report is shown to others, who have no need of the folders on the way.
        "source": PurePath(bars.source).name,
        "market": " ".join(market) or say("unknown"),
        "bars": f"{len(frame):,}",
        "frequency": say(bars.frequency),
        "first": format_moment(frame.index[0]),
        "last": format_moment(frame.index[-1]),
        "close": format_last_close(bars),
        "columns": say.enumerate(columns),
        "own_columns": say.enumerate(bars.own_columns),
        "adjustment": say(bars.adjustment),
        **{f"action_{action}": _list_changes([bars], action, say) for action in _ACTIONS},
    }
    return Table([], [[say(key), value or say("none")] for key, value in facts.items()], {0, 1})


def _tabulate_stocks(stocks: list[Bars], say: Phrases) -> Table:
    headers = ["stock", "bars", "first", "last", "adjustment", *(f"action_{action}" for action in _ACTIONS)]
    rows = [
        [
            format_stock(bars),
            f"{len(bars.frame):,}",
            format_moment(bars.frame.index[0]),
            format_moment(bars.frame.index[-1]),
            say(bars.adjustment),
        ]
        + [f"{sum(n for key, n in bars.changes.items() if CHANGES[key].action == action):,}" for action in _ACTIONS]
        for bars in stocks
    ]
    return Table([say(header) for header in headers], rows, {0, 4})


def describe_bars(stocks: list[Bars], say: Phrases) -> list[Block]:
    return [
        _tabulate_stock(stocks[0], say) if len(stocks) == 1 else _tabulate_stocks(stocks, say),
        summarize_bars(stocks, say),
    ]


def make_title(stocks: list[Bars], say: Phrases) -> Paragraph:
    date = format_moment(max(bars.frame.index[-1] for bars in stocks))
    if len(stocks) > 1:
        return Paragraph(say("title_many", count=len(stocks), date=date), "title")
    close = format_last_close(stocks[0])
    return Paragraph(say("title_one", stock=format_stock(stocks[0]), close=close, date=date), "title")


def chart_bars(stocks: list[Bars], say: Phrases) -> Chart:
    return Chart(say("chart_candles"), [draw_candles(bars, None, None, say) for bars in stocks], 340, "candles")


def describe_skipped(skipped: Sequence[Skipped], say: Phrases) -> list[Block]:
    blocks: list[Block] = []
    for file in skipped[:_MOST_SKIPPED]:
        # Most reasons name their file or their stock.
        unsaid = ""
        for part in (file.source, file.symbol, file.name):
            if part not in file.reason + unsaid:
                unsaid += f" {part}"
        reason = say.translate(file.reason)
        reason = say("skipped_twice", reason=reason) if file.kind == "twice" else reason
        blocks.append(Paragraph(say("skipped_file", file=unsaid, reason=reason), "warning"))
    if len(skipped) > _MOST_SKIPPED:
        blocks.append(Paragraph(say("skipped_more", count=len(skipped) - _MOST_SKIPPED), "warning"))
    return blocks
