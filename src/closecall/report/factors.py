"""The outside factors that a run read, and whether they helped."""

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.data.factors.factor import Factor
from closecall.evaluation.metrics import BETTER, WORSE
from closecall.features.factors import list_columns
from closecall.report.blocks import Block, Paragraph, Table, number, verdict_tone
from closecall.report.phrases import Phrases

_NAMED = 5


def factor_table(stocks: list[Bars]) -> pd.DataFrame:
    """For each factor: its dates, its lag, the share of the bars that have a value, and whether a last bar has."""
    factors = stocks[0].factors
    columns = [list_columns(factor) for factor in factors]
    names, starts = [name for own in columns for name in own], np.cumsum([0, *map(len, columns)])[:-1]
    covered, current = np.zeros(len(factors)), np.zeros(len(factors), bool)
    for bars in stocks if factors else ():
        filled = np.logical_or.reduceat(bars.frame[names].notna().to_numpy(), starts, axis=1)
        covered, current = covered + filled.sum(axis=0), current | filled[-1]
    lines = [
        (one.name, one.source, one.kind, len(one.symbols), len(one.values), *_span(one), one.dating, one.lag)
        for one in factors
    ]
    headers = ["factor", "source", "kind", "stocks", "values", "first", "last", "dated_by", "lag_days"]
    table = pd.DataFrame(lines, columns=headers)
    return table.assign(coverage=covered / sum(len(bars.frame) for bars in stocks), current=current)


def _span(factor: Factor) -> tuple[pd.Timestamp, pd.Timestamp]:
    dates = pd.DatetimeIndex(factor.period).normalize()
    return dates.min(), dates.max()


def one_line(stocks: list[Bars], say: Phrases) -> list[Block]:
    if not stocks[0].factors:
        return []
    table = factor_table(stocks)
    parts = [say("factors_joined", count=len(table))]
    if stale := list(table.loc[~table["current"], "factor"]):
        parts.append(say("factors_stale", count=len(stale), names=say("comma").join(stale[:_NAMED])))
    return [Paragraph(say("semicolon").join(parts) + say("stop"), "quiet")]


def in_full(stocks: list[Bars], say: Phrases) -> list[Block]:
    if not stocks[0].factors:
        return []
    rows = [
        [
            line.factor,
            say("factor_stocks" if line.stocks else "factor_values", count=line.values, stocks=line.stocks),
            *(str(date)[:10] for date in (line.first, line.last)),
            say(f"after_{line.dated_by}") + (say("factor_lag", days=line.lag_days) if line.lag_days else ""),
            f"{line.coverage:.0%}",
        ]
        for line in factor_table(stocks).itertuples()
    ]
    headers = [say(key) for key in ("factor_name", "factor_rows", "first", "last", "factor_known", "factor_coverage")]
    table = Table(headers, rows, {0, 4})
    return [Paragraph(say("factors"), "heading"), table, *one_line(stocks, say), Paragraph(say("factor_note"), "quiet")]


def effect(effects: pd.DataFrame, say: Phrases) -> list[Block]:
    if effects.empty:
        return []
    helped, hurt = (effects.loc[effects["verdict"] == each, "model"].unique() for each in (BETTER, WORSE))
    claims = [say("factors_helped", models=say("comma").join(helped)) if len(helped) else say("factors_unproven")]
    if len(hurt):
        claims.append(say("factors_hurt", models=say("comma").join(hurt)))
    rows = [
        [
            line.model,
            str(line.horizon),
            *(number(skill, "+.2%") for skill in (line.skill_with, line.skill_without)),
            f"{line.p_value:.3f}",
            say(line.verdict),
        ]
        for line in effects.itertuples()
    ]
    headers = [say("model"), say("horizon"), say("skill_with"), say("skill_without"), "p", say("verdict")]
    headline = Paragraph(say("space").join(claims), verdict_tone(better=len(helped) > 0, worse=len(hurt) > 0))
    return [headline, Table(headers, rows, {0, 5})]
