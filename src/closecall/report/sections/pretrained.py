"""The pretrained network's record on the whole market, beside the one on the user's stocks."""

from collections.abc import Iterable

import numpy as np

from closecall.evaluation.list_metrics import count_needed_dates
from closecall.evaluation.pretrained_record import FRESH_YEARS, PretrainedRecord
from closecall.evaluation.verdict import Verdict
from closecall.forecasters.pretrained.records import HORIZONS
from closecall.forecasters.pretrained.vintages import Record
from closecall.report.blocks import Block, Paragraph, Table, format_number
from closecall.report.phrases import Phrases


def describe_pretrained(found: PretrainedRecord | None, verdict: Verdict, say: Phrases) -> list[Block]:
    if not found:
        return []
    if not found.models:
        return [Paragraph(say("pretrained_refuted"), "quiet")]
    rows = _format_own_rows(found.models, verdict, say) + format_market_rows(found.records, say)
    sentences = [say("pretrained_use", models=say.enumerate(found.models), date=found.seen_until)]
    sentences += [_describe_edge(record, say) for record in found.records if record.horizon == 1]
    if not found.records:
        sentences.append(say("pretrained_no_record"))
    blocks: list[Block] = [tabulate_records(rows, say)] if rows else []
    blocks.append(Paragraph(say.join(sentences)))
    return [*blocks, Paragraph(say("pretrained_old", years=FRESH_YEARS), "warning")] if found.is_old else blocks


def tabulate_records(rows: list[list[str]], say: Phrases) -> Table:
    headers = ("record_on", "record_years", "horizon", "skill", "without_limits", "direction", "held")
    return Table([*map(say, headers)], rows, {0, 1})


def format_market_rows(records: Iterable[Record], say: Phrases) -> list[list[str]]:
    return [
        _format_row(
            say(f"stocks_of_{each.market}", count=each.stocks),
            (each.first_date.year, each.last_date.year),
            each.horizon,
            (each.skill, each.skill_without_limits, each.right_directions, each.coverage80),
        )
        for each in records
    ]


def _format_own_rows(models: list[str], verdict: Verdict, say: Phrases) -> list[list[str]]:
    scores = verdict.scores[verdict.scores["model"].isin(models) & verdict.scores["horizon"].isin(HORIZONS)]
    if not verdict.is_list and scores["symbol"].nunique() > 1:
        return []
    return [
        _format_row(
            (say("this_list") if verdict.is_list else row["symbol"])
            + (f" ({row['model']})" if len(verdict.models) > 1 else ""),
            (row["first_target"].year, row["last_target"].year),
            row["horizon"],
            row[["skill", "skill_without_limits", "direction", "coverage80"]],
        )
        for _, row in scores.iterrows()
        # A few dates would show a large skill by chance alone.
        if row.get("dates", row["n"]) >= count_needed_dates(row["horizon"])
    ]


def _format_row(name: str, years: tuple[int, int], horizon: int, scores: Iterable[float | None]) -> list[str]:
    pairs = zip(scores, ("+.2%", "+.2%", ".0%", ".0%"), strict=True)
    cells = [format_number(np.nan if score is None else score, form) for score, form in pairs]
    return [name, "-".join(map(str, dict.fromkeys(years))), str(horizon), *cells]


def _describe_edge(record: Record, say: Phrases) -> str:
    skill = record.skill_without_limits or 0
    facts = {"stocks": say(f"stocks_of_{record.market}", count=record.stocks), "right": record.right_directions}
    return say("edge_small" if skill >= 0.0005 else "edge_none", skill=skill, **facts)
