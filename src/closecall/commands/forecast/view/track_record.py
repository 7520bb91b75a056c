"""Whether the forecasts have been right: a sentence, and the table behind it."""

from typing import Any

from closecall.commands.forecast.track_record import EVENTS
from closecall.commands.forecast.view.formats import Sheet
from closecall.report.blocks import MISSING, Block, Paragraph, Table, format_moment

_PROMISED = {"held": "80%", "low": "10%", "high": "10%"}


def state_record(sheet: Sheet, symbol: str = "") -> list[Block]:
    """Speak of one stock, or else of them all."""
    rows = sheet.outcomes.get(symbol, []) if symbol else sheet.result.total_outcomes.reset_index().itertuples()
    if not (row := next((row for row in rows if row.horizon == 1 and row.held_of), None)):
        return []
    say, source = sheet.say, sheet.result.recent[0]
    ranges = say(f"right_{source}", count=row.held_of, held=row.held, share=10 * row.held / row.held_of)
    calls = say("right_no_calls")
    if row.right_of:
        calls = say("right_calls", calls=row.right_of, right=row.right, share=10 * row.right / row.right_of)
    return [Paragraph(say.join([ranges, calls]))]


def _format_count(sheet: Sheet, row: Any, event: str) -> str:
    if not (total := row[f"{event}_of"]):
        return MISSING
    text = sheet.say("right_count", count=row[event], total=total, share=row[event] / total)
    return f"{text} [{row[f'{event}_expected'] / total:.0%}]" if f"{event}_expected" in row else text


def describe_record(sheet: Sheet) -> list[Block]:
    say, totals = sheet.say, sheet.result.total_outcomes
    totals = totals[totals.any(axis=1)]
    promised = _PROMISED | {"right": say("right_coin")} | dict.fromkeys(("stop", "target"), say("right_as_said"))
    rows = [
        [say(f"right_{event}"), promised[event], *(_format_count(sheet, row, event) for _, row in totals.iterrows())]
        for event in EVENTS
        if totals[f"{event}_of"].any()
    ]
    table = Table([say("right_claim"), say("right_promised"), *map(sheet.name_period, totals.index)], rows, {0})
    blocks = [Paragraph(say("right_heading"), "heading"), *state_record(sheet), table]
    return [*blocks, Paragraph(say("right_legend"), "quiet")] if rows else []


def tabulate_evenings(sheet: Sheet) -> list[Block]:
    say, events = sheet.say, ("held", "right")
    rows = [
        [format_moment(date), f"{row['stocks']:,.0f}", *(_format_count(sheet, row, event) for event in events)]
        for date, row in sheet.result.evenings.iterrows()
    ]
    headers = [say("right_issued"), say("right_stocks"), *(say(f"right_{event}") for event in events)]
    return [Paragraph(say("right_evenings"), "heading"), Table(headers, rows, {0})] if rows else []
