"""The holdings: their totals, each one's part, and the chance of each stop and target."""

from typing import Any

import pandas as pd

from closecall.commands.common.notice_view import MOST_NAMED
from closecall.commands.forecast.holdings import Holdings
from closecall.commands.forecast.levels import PERIODS
from closecall.commands.forecast.positions import LEFT_OUT
from closecall.commands.forecast.view.formats import Sheet, format_change
from closecall.report.blocks import MISSING, Block, Paragraph, Table, format_number
from closecall.report.phrases import Phrases

# Fewer past dates say nothing of a loss that comes one day in 20.
_FEWEST_DATES = 40
_BAD_CELLS = ("shares", "cost", "stop", "target", "price")


def _format_money(value: float, sign: str = "") -> str:
    return format_number(value, f"{sign},.0f")


def _format_range(row: Any, say: Phrases) -> str:
    low, high = (_format_money(end - row.value, "+") for end in (row.q10, row.q90))
    return say("holdings_to", low=low, high=high) if pd.notna(row.q10) else MISSING


def _name_stock(row: Any) -> str:
    return f"{row.symbol} {row.name}".strip()


def _state_totals(holdings: Holdings, total: Any, outlook: pd.DataFrame, sheet: Sheet) -> list[Block]:
    say = sheet.say
    sentences = [
        say(
            "holdings_total",
            currency=say(f"currency_{total.currency}"),
            count=total.count,
            value=_format_money(total.value),
        )
    ]
    if total.costed:
        key = "holdings_profit" if total.costed == total.count else "holdings_part_profit"
        sentences.append(say(key, profit=_format_money(total.profit, "+"), count=total.costed))
    for row in outlook[outlook["horizon"] == 1].itertuples() if sheet.result.stocks[0].frequency == "daily" else ():
        sentences.append(
            say("holdings_worst", loss=_format_money(row.value - row.q05), shortfall=_format_money(row.shortfall))
        )
    if omitted := [fault.label for fault in holdings.faults if fault.kind in LEFT_OUT]:
        sentences.append(say("holdings_left_out", stocks=say.enumerate(dict.fromkeys(omitted), MOST_NAMED)))
    return [Paragraph(say.join(sentences), "title")]


def _tabulate_outlook(total: Any, outlook: pd.DataFrame, sheet: Sheet) -> list[Block]:
    say = sheet.say
    rows = [
        [
            sheet.name_period(row.horizon),
            _format_range(row, say),
            say("holdings_to", low=format_change(row.q10, row.value), high=format_change(row.q90, row.value)),
            _format_money(row.value - row.q05),
            _format_money(row.shortfall),
        ]
        for row in outlook.itertuples()
    ]
    headers = ("within", "holdings_change", "in_percent", "holdings_loss", "holdings_shortfall")
    blocks: list[Block] = [Table([*map(say, headers)], rows, {0})] if rows else []
    if total.dates >= _FEWEST_DATES:
        blocks.append(Paragraph(say("holdings_record", dates=total.dates, held=total.held, passed=total.passed)))
    return blocks


def _tabulate_positions(positions: pd.DataFrame, sheet: Sheet) -> Table:
    rows = [
        [
            _name_stock(row),
            _format_money(row.value),
            _format_money(row.profit, "+") + (f" ({format_change(row.price, row.cost)})" if row.cost > 0 else ""),
            _format_range(row, sheet.say),
            format_number(row.risk_share, ".0%"),
            f"{row.shares:,.4f}".rstrip("0").rstrip("."),
        ]
        for row in positions.sort_values("value", ascending=False, kind="stable").itertuples()
    ]
    headers = (f"holdings_{name}" for name in ("value", "gain", "range", "risk", "shares"))
    return Table([*map(sheet.say, ("stock", *headers))], rows, {0})


def _format_chance(chance: float, say: Phrases) -> str:
    return say("holdings_reached") if chance == 1 else "<1%" if chance < 0.01 else format_number(chance, ".0%")


def _tabulate_chances(positions: pd.DataFrame, sheet: Sheet) -> list[Block]:
    say = sheet.say
    rows = [
        [
            _name_stock(row),
            say(f"holdings_{side}"),
            f"{sheet.format_price(row.symbol, level)} ({format_change(level, row.price)})",
            *(_format_chance(getattr(row, f"p_{side}_{horizon}"), say) for horizon in PERIODS),
        ]
        for row in positions.itertuples()
        for side in ("stop", "target")
        if (level := getattr(row, side)) > 0
    ]
    table = Table([say("stock"), "", say("trading_price"), *map(sheet.name_period, PERIODS)], rows, {0, 1})
    return [Paragraph(say("holdings_touch"), "heading"), table] if rows else []


def _describe_faults(holdings: Holdings, say: Phrases) -> list[Block]:
    labels: dict[str, dict[str, None]] = {}
    for fault in holdings.faults:
        labels.setdefault(f"bad_{fault.kind}" if fault.kind in _BAD_CELLS else fault.kind, {})[fault.label] = None
    return [Paragraph(say(f"holdings_{key}", stocks=say.enumerate(own, 50)), "warning") for key, own in labels.items()]


def describe_holdings(sheet: Sheet) -> list[Block]:
    if not (holdings := sheet.result.holdings):
        return []
    say, faults = sheet.say, _describe_faults(holdings, sheet.say)
    blocks: list[Block] = [Paragraph(say("holdings"), "heading")]
    if holdings.positions.empty:
        return [*blocks, Paragraph(say("holdings_none" if faults else "holdings_empty"), "warning"), *faults]
    for total in holdings.totals.itertuples():
        positions, outlook = (
            each[each["currency"] == total.currency] for each in (holdings.positions, holdings.outlook)
        )
        blocks += [*_state_totals(holdings, total, outlook, sheet), *_tabulate_outlook(total, outlook, sheet)]
        blocks.append(_tabulate_positions(positions, sheet))
    return [*blocks, Paragraph(say("holdings_legend"), "quiet"), *faults, *_tabulate_chances(holdings.positions, sheet)]
