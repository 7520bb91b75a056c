"""The pretrained network's record on the whole market, beside the one on the user's stocks."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from closecall.evaluation.list_metrics import count_needed_dates
from closecall.evaluation.pretrained_record import FRESH_YEARS, PretrainedRecord
from closecall.evaluation.verdict import Verdict
from closecall.forecasters.pretrained.inputs import FEWEST_BARS
from closecall.forecasters.pretrained.records import HORIZONS
from closecall.forecasters.pretrained.vintages import Record
from closecall.report.blocks import Block, Paragraph, Table, format_number
from closecall.report.phrases import Phrases


def describe_pretrained(found: list[PretrainedRecord], verdict: Verdict, say: Phrases) -> list[Block]:
    return [block for each in found for block in _describe_weights(each, verdict, say)]


def _describe_weights(found: PretrainedRecord, verdict: Verdict, say: Phrases) -> list[Block]:
    if not found.models:
        return [Paragraph(say("pretrained_refuted"), "quiet")]
    own = verdict.scores[verdict.scores["model"].isin(found.models)]
    is_partial = (own["first_target"] <= pd.Timestamp(found.serves_from)).any()
    rows = ([] if is_partial else _format_own_rows(own, verdict, say)) + format_market_rows(found.records, say)
    sentences = [say("pretrained_use", models=say.enumerate(found.models), date=found.seen_until)]
    edges = [_describe_edge(record, say) for record in found.records if record.horizon == 1]
    sentences += [say("pretrained_unseen"), *edges] if edges else [say("pretrained_no_record")]
    warnings = [
        say("pretrained_partial", date=found.serves_from) if is_partial else "",
        say("pretrained_young", stocks=say.enumerate(found.too_young, 5), count=FEWEST_BARS) if found.too_young else "",
        say("pretrained_old", years=FRESH_YEARS) if found.is_old else "",
    ]
    blocks: list[Block] = [tabulate_records(rows, say)] if rows else []
    return [*blocks, Paragraph(say.join(sentences)), *(Paragraph(text, "warning") for text in warnings if text)]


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


def _format_own_rows(scores: pd.DataFrame, verdict: Verdict, say: Phrases) -> list[list[str]]:
    scores = scores[scores["horizon"].isin(HORIZONS)]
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
