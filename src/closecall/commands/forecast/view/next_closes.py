"""One stock's next closes and stop levels, in tables and in tiles."""

from typing import Any

import numpy as np

from closecall.commands.forecast.holdings import find_reaches, list_distances
from closecall.commands.forecast.levels import PERIODS
from closecall.commands.forecast.view.formats import Sheet, format_change, format_date
from closecall.evaluation.touching import list_touch_points
from closecall.report.blocks import MISSING, Block, Paragraph, Probe, Table, Tile, format_number
from closecall.report.charts.traces import round_values


def _format_cells(sheet: Sheet, row: Any) -> list[str]:
    def format_range(low: float, high: float) -> str:
        return f"{sheet.format_price(row.symbol, low)} - {sheet.format_price(row.symbol, high)}"

    return [
        format_date(row),
        sheet.format_price(row.symbol, row.forecast),
        format_change(row.forecast, row.last_close, "+.2%"),
        format_range(row.q10, row.q90),
        format_range(row.q025, row.q975),
        format_number(row.p_up, ".0%"),
    ]


def tabulate_days(sheet: Sheet, rows: list[Any]) -> list[Block]:
    headers = [*map(sheet.say, ("date", "forecast", "change", "range80", "range95", "p_up"))]
    blocks: list[Block] = [Table(headers, [_format_cells(sheet, row) for row in rows], {0})]
    return (
        [*blocks, Paragraph(sheet.say("estimated"), "quiet")] if any(row.date_is_estimate for row in rows) else blocks
    )


def tabulate_periods(sheet: Sheet, symbol: str) -> list[Block]:
    """Day, week and month side by side."""
    say, rows = sheet.say, [row for row in sheet.levels.get(symbol, ()) if row.horizon in PERIODS]

    def format_level(price: float) -> str:
        return (
            f"{sheet.format_price(symbol, price)} ({format_change(price, rows[0].last_close)})"
            if price > 0
            else MISSING
        )

    lines = {"periods_top": "q90", "forecast": "forecast", "periods_floor": "q10"}
    if has_stops := any(row.low_q10 > 0 for row in rows):
        lines = {"stops_high_long": "high_q90", **lines, "stops_low_long": "low_q10"}
    if not rows or (len(rows) == 1 and not has_stops):
        return []
    cells = [[say(title), *(format_level(getattr(row, name)) for row in rows)] for title, name in lines.items()]
    blocks: list[Block] = [
        Table(["", *(f"{sheet.name_period(row.horizon)} {format_date(row)[5:]}" for row in rows)], cells, {0})
    ]
    if rows[0].limit_up > 0:
        down, up = (sheet.format_price(symbol, price) for price in (rows[0].limit_down, rows[0].limit_up))
        blocks.append(Paragraph(say("stops_limit_prices", down=down, up=up)))
    return blocks


def describe_sources(sheet: Sheet) -> list[str]:
    levels, say = sheet.result.levels, sheet.say
    notes = [say("stops_legend")] if levels["low_q10"].notna().any() else []
    return [*notes, say("by_network")] if (levels["model"] != sheet.result.plan.models[0]).any() else notes


def _trace_chances(row: Any, first: Any) -> tuple[list[float | None], list[float | None]]:
    sides = []
    for sign, distances, reach in zip((-1, 1), list_distances(row), find_reaches(first, row.horizon), strict=True):
        points, chances = list_touch_points(distances, row.horizon)
        kept = np.unique(points.clip(max=reach))
        sides.append(
            np.array([row.last_close * np.exp(sign * kept), np.exp(np.interp(kept, points, np.log(chances)))])[
                :, ::sign
            ]
        )
    prices, chances = np.hstack(sides)
    return round_values(prices, 7), round_values(chances, 3)


def make_probe(sheet: Sheet, symbol: str) -> list[Block]:
    """It starts at the holder's own stop, or else at the week's low."""
    rows = [row for row in sheet.levels.get(symbol, ()) if row.horizon in PERIODS and row.low_q10 > 0]
    if not rows:
        return []
    stops = [own.stop * rows[0].last_close / own.price for own in sheet.positions.get(symbol, ()) if own.stop > 0]
    curves = {sheet.name_period(row.horizon): _trace_chances(row, rows[0]) for row in rows}
    start = stops[0] if stops else rows[min(1, len(rows) - 1)].low_q10
    return [Probe(sheet.say("probe"), rows[0].last_close, start, sheet.decimals[symbol], curves)]


def list_next_tiles(sheet: Sheet) -> list[Tile]:
    if len(sheet.result.stocks) > 1 or not sheet.days:
        return []
    row, say = next(iter(sheet.days.values()))[0], sheet.say
    date, forecast, change, range80, *_ = _format_cells(sheet, row)
    return [
        Tile(say("tile_next"), forecast, say("tile_change", change=change, date=date)),
        Tile(say("range80"), range80, say("tile_rise", chance=row.p_up)),
    ]
