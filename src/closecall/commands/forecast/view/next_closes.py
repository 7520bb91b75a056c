"""One stock's next closes, in a table and in tiles."""

from typing import Any

from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.table import STALE
from closecall.report.blocks import Block, Paragraph, Table, Tile, format_moment, format_number, format_price
from closecall.report.phrases import Phrases


def _format_cells(row: Any) -> list[str]:
    def format_range(low: float, high: float) -> str:
        return f"{format_price(low, row.last_close)} - {format_price(high, row.last_close)}"

    return [
        format_moment(row.target_date) + ("*" if row.date_is_estimate else ""),
        format_price(row.forecast, row.last_close),
        format_number(row.forecast / row.last_close - 1, "+.2%"),
        format_range(row.q10, row.q90),
        format_range(row.q025, row.q975),
        f"{row.p_up:.0%}",
    ]


def tabulate_next_closes(result: ForecastResult, say: Phrases) -> list[Block]:
    table = result.forecast[result.forecast["model"] == result.plan.models[0]]
    headers = [say(header) for header in ("date", "forecast", "change", "range80", "range95", "p_up")]
    blocks: list[Block] = [Table(headers, [*map(_format_cells, table.itertuples())], {0})]
    return [*blocks, Paragraph(say("estimated"), "quiet")] if table["date_is_estimate"].any() else blocks


def list_next_tiles(result: ForecastResult, say: Phrases) -> list[Tile]:
    row = next(result.select_next_bar(result.forecast).itertuples())
    if len(result.stocks) > 1 or row.status == STALE:
        return []
    date, forecast, change, range80, *_ = _format_cells(row)
    return [
        Tile(say("tile_next"), forecast, say("tile_change", change=change, date=date)),
        Tile(say("range80"), range80, say("tile_rise", chance=row.p_up)),
    ]
