"""The outside factors that a run read, and whether they helped."""

import pandas as pd

from closecall.data.bars import Bars
from closecall.evaluation.metrics import BETTER, SUSPECT, WORSE
from closecall.features.factor_coverage import tabulate_factors
from closecall.report.blocks import Block, Paragraph, Table, choose_tone, format_number
from closecall.report.phrases import Phrases
from closecall.report.sections.scores import format_verdict

_NAMED = 5


def summarize_factors(stocks: list[Bars], say: Phrases) -> list[Block]:
    if not stocks[0].factors:
        return []
    table = tabulate_factors(stocks)
    parts = [say("factors_joined", count=len(table))]
    if stale := list(table.loc[~table["current"], "factor"]):
        parts.append(say("factors_stale", count=len(stale), names=say.enumerate(stale[:_NAMED])))
    return [Paragraph(say("semicolon").join(parts) + say("stop"), "quiet")]


def describe_factors(stocks: list[Bars], say: Phrases) -> list[Block]:
    if not stocks[0].factors:
        return []
    rows = [
        [
            row.factor,
            say("factor_stocks" if row.stocks else "factor_values", count=row.values, stocks=row.stocks),
            *(str(date)[:10] for date in (row.first, row.last)),
            say(f"after_{row.dated_by}") + (say("factor_lag", days=row.lag_days) if row.lag_days else ""),
            f"{row.coverage:.0%}",
        ]
        for row in tabulate_factors(stocks).itertuples()
    ]
    headers = [say(key) for key in ("factor_name", "factor_rows", "first", "last", "factor_known", "factor_coverage")]
    table = Table(headers, rows, {0, 4})
    return [
        Paragraph(say("factors"), "heading"),
        table,
        *summarize_factors(stocks, say),
        Paragraph(say("factor_note"), "quiet"),
    ]


def describe_effects(effects: pd.DataFrame, say: Phrases) -> list[Block]:
    if effects.empty:
        return []
    if effects["skill_with"].isna().all():
        return [Paragraph(say("factors_untested"), "warning")]
    helped, hurt, suspect = (
        effects.loc[effects["verdict"] == each, "model"].unique() for each in (BETTER, WORSE, SUSPECT)
    )
    claims = [say("factors_helped", models=say.enumerate(helped))] if len(helped) else []
    if len(suspect):
        claims.append(say("factors_suspect", models=say.enumerate(suspect)))
    claims = claims or [say("factors_unproven")]
    if len(hurt):
        claims.append(say("factors_hurt", models=say.enumerate(hurt)))
    rows = [
        [
            row.model,
            str(row.horizon),
            *(format_number(skill, "+.2%") for skill in (row.skill_with, row.skill_without)),
            *format_verdict(row, "", say),
        ]
        for row in effects.itertuples()
    ]
    headers = [say("model"), say("horizon"), say("skill_with"), say("skill_without"), "p", say("verdict")]
    headline = Paragraph(say.join(claims), choose_tone(better=len(helped) > 0, worse=len(hurt) + len(suspect) > 0))
    return [headline, Table(headers, rows, {0, 5})]
