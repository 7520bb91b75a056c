"""Why a forecast and its range are what they are, and what has changed, in sentences."""

from typing import Any

import pandas as pd

from closecall.commands.forecast.view.formats import Sheet, format_change
from closecall.forecasters.explanation import INPUT
from closecall.report.blocks import Block, Paragraph, format_number
from closecall.report.phrases import Phrases


def _name_cause(row: Any, say: Phrases) -> str:
    if row.cause.startswith(INPUT):
        return say("cause_input", name=row.cause.removeprefix(INPUT))
    cause = say(f"cause_{row.cause}")
    return (
        say("cause_with", cause=cause, fact=say(f"fact_{row.cause}", value=row.value)) if pd.notna(row.value) else cause
    )


def _measure(row: Any) -> dict[str, Any]:
    return {
        "change": format_change(row.forecast, row.last_close, "+.2%"),
        "width": (row.q90 - row.q10) / row.last_close,
    }


def explain_forecast(sheet: Sheet, symbol: str) -> str:
    say, facts = sheet.say, _measure(sheet.days[symbol][0])
    if facts["change"][0] not in "+-":
        return say("why_no_call", **facts)
    rows = [row for row in sheet.reasons.get(symbol, ()) if row.of == "forecast"]
    parts = [say("why_adds", cause=_name_cause(row, say), effect=format_number(row.effect, "+.2%")) for row in rows]
    return (
        say("why_forecast", reasons=say("semicolon").join(parts), **facts) if parts else say("why_no_reason", **facts)
    )


def _explain_width(sheet: Sheet, symbol: str) -> str:
    say, facts = sheet.say, _measure(sheet.days[symbol][0])
    parts = [
        say("why_widens" if row.effect > 0 else "why_narrows", cause=_name_cause(row, say), effect=abs(row.effect))
        for row in sheet.reasons.get(symbol, ())
        if row.of == "width"
    ]
    return say("why_width", reasons=say("semicolon").join(parts), **facts) if parts else say("why_usual_width", **facts)


def _explain_change(sheet: Sheet, symbol: str) -> str:
    say = sheet.say
    parts = [say("why_since_forecast", **_measure(row)) for row in sheet.previous.get(symbol, ())]
    for row in sheet.standing.get(symbol, ()):
        if abs(row.earlier_rank - row.rank) > 0:
            parts.append(say("why_since_rank", before=row.earlier_rank, now=row.rank))
    parts += [
        say("why_since_cause", cause=_name_cause(row, say))
        for row in sheet.reasons.get(symbol, ())
        if row.of == "change"
    ]
    return say("why_since", changes=say("semicolon").join(parts)) if parts else ""


def describe_reasons(sheet: Sheet, symbol: str) -> list[Block]:
    if symbol not in sheet.days:
        return []
    texts = [explain(sheet, symbol) for explain in (explain_forecast, _explain_width, _explain_change)]
    texts += [
        sheet.say("standing", share=row.percentile) for row in sheet.standing.get(symbol, ()) if row.percentile >= 0
    ]
    return [Paragraph(text) for text in texts if text]
