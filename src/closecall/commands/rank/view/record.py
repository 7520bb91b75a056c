"""What the order earned on unseen dates."""

from html import escape
from typing import Any

import pandas as pd

from closecall.backtest.performance import judge_excess
from closecall.backtest.tilts import TILTS
from closecall.commands.rank.result import RankResult
from closecall.evaluation.pretrained_record import FRESH_YEARS
from closecall.evaluation.ranking import QUINTILES
from closecall.report.blocks import (
    Block,
    Chart,
    Paragraph,
    Table,
    Tile,
    Tiles,
    choose_tone,
    format_moment,
    format_number,
)
from closecall.report.charts.traces import (
    PALETTE,
    draw_level,
    draw_line,
    draw_model,
    format_dates,
    make_axis,
    round_values,
)
from closecall.report.phrases import Phrases
from closecall.report.sections.scores import format_verdict
from closecall.report.sections.verdict import describe_suspicions, describe_unchecked

_DAYS_SHOWN = (1, 2, 3, 5, 10, 20)


def _get_first(result: RankResult) -> Any:
    return next(result.record.itertuples())


def _format_lead(row: Any, name: str = "excess") -> dict[str, str]:
    parts = {"lead": name, "low": f"{name}_low", "high": f"{name}_high"}
    return {part: format_number(getattr(row, column), "+.1%") for part, column in parts.items()}


def _state_lead(row: Any, say: Phrases) -> Paragraph:
    if pd.isna(row.excess):
        return Paragraph(say("rank_untested"), "neutral")
    outcome = judge_excess(row)
    text = say(f"rank_{outcome}", model=row.model, **_format_lead(row))
    return Paragraph(text, choose_tone(better=outcome == "ahead", worse=outcome == "behind"))


def _describe_test(result: RankResult, row: Any, say: Phrases) -> list[str]:
    if pd.isna(row.excess):
        return []
    span = {"first": format_moment(row.first_date), "last": format_moment(row.last_date)}
    mine, theirs = (format_number(each, "+.1%") for each in (row.total_return, row.benchmark_total_return))
    sentences = [say("rank_returns", mine=mine, theirs=theirs, turnover=row.turnover, **span)]
    if pd.notna(row.larger_excess):
        sentences.append(say("rank_larger", **_format_lead(row, "larger_excess")))
    if result.spec.load:
        sentences.append(say("rank_loaded" if result.is_saved_record else "loaded_fresh"))
    if result.absent:
        sentences.append(say("rank_absent", count=len(result.absent), example=result.absent[0]))
    return sentences if result.spec.members else [*sentences, say("rank_hindsight")]


def _describe_network(result: RankResult, say: Phrases) -> list[Block]:
    blocks: list[Block] = []
    for found in result.pretrained:
        used = say("rank_pretrained", model=result.plan.models[0], date=found.seen_until)
        sentences = [used] if found.records else [used, say("pretrained_no_record")]
        blocks.append(Paragraph(say.join(sentences) if found.models else say("rank_refuted"), "quiet"))
        if found.models and found.is_old:
            blocks.append(Paragraph(say("pretrained_old", years=FRESH_YEARS), "warning"))
    return blocks


def state_verdict(result: RankResult, say: Phrases) -> list[Block]:
    row, suspicions = _get_first(result), describe_suspicions(result.suspects, say)
    blocks: list[Block] = [Paragraph(say.join(suspicions), "bad")] if suspicions else []
    lead = _state_lead(row, say)
    blocks.append(Paragraph(lead.text) if suspicions else lead)
    if sentences := _describe_test(result, row, say):
        blocks.append(Paragraph(say.join(sentences)))
    return blocks + describe_unchecked(result.winners, say) + _describe_network(result, say)


def make_tiles(result: RankResult, say: Phrases) -> list[Block]:
    if pd.isna((row := _get_first(result)).excess):
        return []
    leads = {"rank_tile_lead": "excess", "rank_tile_larger": "larger_excess"}
    tiles = [
        Tile(say(title), format_number(getattr(row, name), "+.1%"), say("rank_interval", **_format_lead(row, name)))
        for title, name in leads.items()
        if pd.notna(getattr(row, name))
    ]
    return [Tiles([*tiles, Tile("Rank IC", format_number(row.rank_ic, ".3f"), say(row.verdict))])]


def _make_section(title: str, headers: list[str], rows: list[list[str]], legend: str, wordy: int = 1) -> list[Block]:
    table = Table(headers, rows, set(range(wordy)))
    return [Paragraph(title, "heading"), table, Paragraph(legend, "quiet")] if rows else []


def tabulate_fifths(result: RankResult, say: Phrases) -> list[Block]:
    rows = [
        [row["model"], *(format_number(row[name], "+.2%") for name in reversed(QUINTILES))]
        for _, row in result.record.dropna(subset=list(QUINTILES), how="all").iterrows()
    ]
    headers = [say("model"), *(say(f"rank_fifth{number}") for number in range(5, 0, -1))]
    return _make_section(say("rank_fifths"), headers, rows, say("rank_fifths_legend", horizon=result.plan.horizon))


def _select_decay(result: RankResult) -> pd.DataFrame:
    return result.decay[(result.decay["model"] == result.plan.models[0]) & (not result.is_saved_record)]


def tabulate_decay(result: RankResult, say: Phrases) -> list[Block]:
    decay = _select_decay(result)
    shown = decay[decay["day"].isin(_DAYS_SHOWN)]
    lines = {say("rank_fifth5"): ("best", "+.3%"), say("rank_fifth1"): ("worst", "+.3%"), "Rank IC": ("rank_ic", ".3f")}
    rows = [[title, *(format_number(each, form) for each in shown[name])] for title, (name, form) in lines.items()]
    headers = [say("rank_day"), *map(str, shown["day"])]
    return _make_section(say("rank_decay"), headers, rows if len(shown) else [], say("rank_decay_legend"))


def chart_decay(result: RankResult, say: Phrases) -> list[Block]:
    if (decay := _select_decay(result)).empty:
        return []
    lines = zip(("rank_fifth5", "rank_fifth1"), ("best", "worst"), PALETTE, strict=False)
    traces = [
        draw_line(say(title), decay["day"].tolist(), round_values(decay[name], 3), ink) for title, name, ink in lines
    ]
    layout = {"xaxis": make_axis(say("rank_day")), "yaxis": {"tickformat": "+.2%"}, "shapes": [draw_level(0)]}
    return [
        Chart(say("rank_decay"), [{"data": traces, "layout": layout}], 240, "decay"),
        *tabulate_decay(result, say)[1:],
    ]


def tabulate_years(result: RankResult, say: Phrases) -> list[Block]:
    years = result.years[(result.years["model"] == result.plan.models[0]) & (not result.is_saved_record)]
    rows = [
        [
            str(row["year"]),
            str(row["dates"]),
            *(format_number(row[name], "+.1%") for name in ("return", "benchmark_return", "lead")),
        ]
        for _, row in years.iterrows()
    ]
    headers = [*map(say, ("rank_year", "list_dates", "rank_portfolio", "rank_equal", "rank_lead"))]
    return _make_section(say("rank_years"), headers, rows, say("rank_years_legend"))


def tabulate_tilts(result: RankResult, say: Phrases) -> list[Block]:
    record = result.record.dropna(subset=list(TILTS), how="all").dropna(subset="excess")
    record = record.assign(rest=record["excess"] - record[list(TILTS)].sum(axis=1))
    names = ("excess", *TILTS, "rest")
    rows = [[row["model"], *(format_number(row[name], "+.1%") for name in names)] for _, row in record.iterrows()]
    headers = [say("model"), *(say(f"rank_{name}") for name in names)]
    return _make_section(say("rank_tilts"), headers, rows, say("rank_tilts_legend"))


def tabulate_scores(result: RankResult, say: Phrases) -> list[Block]:
    rows = [
        [
            row.model,
            format_number(row.excess, "+.1%"),
            f"{format_number(row.rank_ic, '.4f')} ± {format_number(row.rank_ic_error, '.4f')}",
            format_number(row.rank_icir, ".2f"),
            format_number(row.ic, ".4f"),
            *format_verdict(row, "", say),
        ]
        for row in result.record[result.record["n"] > 0].itertuples()
    ]
    headers = [say("model"), say("rank_excess"), "Rank IC", "IR", "IC", "p", say("verdict")]
    return _make_section(say("rank_order"), headers, rows, say("rank_legend", horizon=result.plan.horizon))


def chart_rank_ic(result: RankResult, say: Phrases) -> Chart:
    order, daily = list(result.metrics["model"]), dict(iter(result.daily.groupby("model")))
    sums = [
        draw_model(name, format_dates(daily[name]["as_of"]), round_values(daily[name]["rank_ic"].cumsum()), order, say)
        for name in order
        if name in daily
    ]
    return Chart(say("rank_chart_ic"), [{"data": sums, "layout": {}}], name="rank-ic")


def chart_fifths(result: RankResult, say: Phrases) -> Chart:
    names = [say(f"rank_fifth{number}") for number in range(5, 0, -1)]
    fifths = [
        {
            "x": names,
            "y": round_values(row[list(QUINTILES[::-1])].tolist()),
            "name": escape(row["model"]),
            "type": "bar",
        }
        | ({"visible": "legendonly"} if place >= len(PALETTE) else {})
        for place, row in result.record.iterrows()
    ]
    axes = {"xaxis": {"type": "category"}, "yaxis": {"tickformat": "+.2%"}}
    return Chart(say("rank_fifths"), [{"data": fifths, "layout": axes}], 240, "quintiles")
