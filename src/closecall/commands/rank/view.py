from html import escape

import pandas as pd

from closecall.commands.common.sections import describe_data, frame_summary
from closecall.commands.rank.result import RankResult
from closecall.evaluation.ranking import QUINTILES
from closecall.report.blocks import Block, Chart, Paragraph, Table, format_moment, format_number
from closecall.report.charts.networks import chart_losses
from closecall.report.charts.traces import PALETTE, draw_model, format_dates, round_values
from closecall.report.phrases import Phrases
from closecall.report.sections import trading
from closecall.report.sections.scores import format_verdict
from closecall.report.sections.verdict import describe_suspicions, describe_unchecked

_ON_SCREEN = 10


def _state_verdict(result: RankResult, say: Phrases) -> list[Block]:
    winners, dates = list(result.winners["model"]), result.daily["as_of"]
    suspicions = describe_suspicions(result.suspects, say)
    claims = [*suspicions, say("rank_better", models=say.enumerate(winners))] if winners else suspicions
    lead = Paragraph(
        say.join(claims) or say("rank_unproven"), "bad" if suspicions else "good" if winners else "neutral"
    )
    span = {"first": format_moment(dates.min()), "last": format_moment(dates.max())}
    notes = [
        say("rank_tested", count=dates.nunique(), seen=format_moment(pd.Timestamp(result.plan.refit_dates[-1])), **span)
    ]
    if not result.spec.members:
        notes.append(say("rank_hindsight"))
    if result.absent:
        notes.append(say("rank_absent", count=len(result.absent), example=result.absent[0]))
    return [lead, *describe_unchecked(result.winners, say), *map(Paragraph, notes)]


def _tabulate_scores(metrics: pd.DataFrame, say: Phrases) -> list[Block]:
    rows = [
        [
            row.model,
            f"{format_number(row.rank_ic, '.4f')} ± {row.rank_ic_error:.4f}",
            format_number(row.rank_icir, ".2f"),
            format_number(row.ic, ".4f"),
            format_number(row.quintile5 - row.quintile1, "+.3%"),
            *format_verdict(row, "", say),
        ]
        for row in metrics.itertuples()
    ]
    headers = [say("model"), "Rank IC", "IR", "IC", say("rank_spread"), "p", say("verdict")]
    return [Table(headers, rows, {0, 6}), Paragraph(say("rank_legend"), "quiet")]


def _tabulate_today(result: RankResult, say: Phrases, most: int | None = None) -> list[Block]:
    table = result.today[result.today["model"] == result.plan.models[0]]
    counts, table = {"count": len(table), "total": len(result.stocks)}, table.iloc[:most]
    rows = [[str(row.rank), f"{row.symbol} {row.name}".strip(), f"{row.score:+.3f}"] for row in table.itertuples()]
    title = say("rank_today", date=format_moment(table["as_of"].max()), model=result.plan.models[0], **counts)
    return [Paragraph(title, "heading"), Table([say("rank_place"), say("stock"), say("rank_score")], rows, {1})]


def _chart_record(result: RankResult, say: Phrases) -> list[Chart]:
    metrics = result.metrics.set_index("model").sort_values("rank_ic", ascending=False, kind="stable")
    order, daily = list(metrics.index), dict(iter(result.daily.groupby("model")))
    sums = [
        draw_model(
            model, format_dates(daily[model]["as_of"]), round_values(daily[model]["rank_ic"].cumsum()), order, say
        )
        for model in order
        if model in daily
    ]
    fifths = [
        {"x": list("12345"), "y": round_values(row[list(QUINTILES)]), "name": escape(model), "type": "bar"}
        | ({"visible": "legendonly"} if place >= len(PALETTE) else {})
        for place, (model, row) in enumerate(metrics.iterrows())
    ]
    axes = {"xaxis": {"type": "category"}, "yaxis": {"tickformat": "+.2%"}}
    return [
        Chart(say("rank_chart_ic"), [{"data": sums, "layout": {}}], name="rank-ic"),
        Chart(say("rank_chart_quintiles"), [{"data": fifths, "layout": axes}], name="quintiles"),
    ]


def summarize(result: RankResult, say: Phrases) -> list[Block]:
    blocks = (
        _tabulate_today(result, say, _ON_SCREEN) + _state_verdict(result, say) + _tabulate_scores(result.metrics, say)
    )
    return frame_summary(blocks + trading.summarize_portfolio(result.portfolio, say), result.stocks, say)


def draw(result: RankResult, say: Phrases) -> Chart:
    return _chart_record(result, say)[0]


def compose(result: RankResult, say: Phrases) -> list[list[Block]]:
    return [
        _state_verdict(result, say) + _tabulate_scores(result.metrics, say),
        _tabulate_today(result, say),
        [*_chart_record(result, say)],
        chart_losses(result.history, say),
        trading.describe_portfolio(result.portfolio, say),
        describe_data(result.stocks, say),
    ]
