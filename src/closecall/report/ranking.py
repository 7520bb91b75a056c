"""What `rank` shows and writes."""

from html import escape
from pathlib import Path

import pandas as pd

from closecall.core.files import lock_folder
from closecall.core.spreadsheet import csv_bytes
from closecall.evaluation.metrics import BETTER
from closecall.evaluation.ranking import QUINTILES
from closecall.jobs.rank import Ranking
from closecall.report import factors, reading, trading
from closecall.report.blocks import Block, Chart, Paragraph, Table, number, when
from closecall.report.charts import PALETTE, dated, model_line, rounded
from closecall.report.configs import run_toml
from closecall.report.networks import loss_curves
from closecall.report.outputs import TRADING_FILES, check_out, trading_files, write_with_report
from closecall.report.phrases import Phrases

RANK_FILES = ("report.html", "ranking.csv", "scores.csv", "metrics.csv", "history.csv", *TRADING_FILES, "run.toml")
_ON_SCREEN = 10


def _verdict(ranking: Ranking, say: Phrases) -> list[Block]:
    winners, dates = ranking.metrics.loc[ranking.metrics["verdict"] == BETTER, "model"], ranking.daily["as_of"]
    lead = say("rank_better", models=say("comma").join(winners)) if len(winners) else say("rank_unproven")
    span = {"first": when(dates.min()), "last": when(dates.max())}
    notes = [say("rank_tested", count=dates.nunique(), seen=when(pd.Timestamp(ranking.spec.refit_dates[-1])), **span)]
    if not ranking.spec.members:
        notes.append(say("rank_hindsight"))
    if ranking.absent:
        notes.append(say("rank_absent", count=len(ranking.absent), example=ranking.absent[0]))
    return [Paragraph(lead, "good" if len(winners) else "neutral"), *map(Paragraph, notes)]


def _scores(metrics: pd.DataFrame, say: Phrases) -> list[Block]:
    rows = [
        [
            line.model,
            f"{number(line.rank_ic, '.4f')} ± {line.rank_ic_error:.4f}",
            number(line.rank_icir, ".2f"),
            number(line.ic, ".4f"),
            number(line.quintile5 - line.quintile1, "+.3%"),
            f"{line.p_value:.3f}",
            say(line.verdict),
        ]
        for line in metrics.itertuples()
    ]
    headers = [say("model"), "Rank IC", "IR", "IC", say("rank_spread"), "p", say("verdict")]
    return [Table(headers, rows, {0, 6}), Paragraph(say("rank_legend"), "quiet")]


def _today(ranking: Ranking, say: Phrases, most: int | None = None) -> list[Block]:
    table = ranking.today[ranking.today["model"] == ranking.spec.models[0]]
    counts, table = {"count": len(table), "total": len(ranking.stocks)}, table.iloc[:most]
    rows = [[str(line.rank), f"{line.symbol} {line.name}".strip(), f"{line.score:+.3f}"] for line in table.itertuples()]
    title = say("rank_today", date=when(table["as_of"].max()), model=ranking.spec.models[0], **counts)
    return [Paragraph(title, "heading"), Table([say("rank_place"), say("stock"), say("rank_score")], rows, {1})]


def _charts(ranking: Ranking, say: Phrases) -> list[Block]:
    metrics = ranking.metrics.set_index("model").sort_values("rank_ic", ascending=False, kind="stable")
    order, daily = list(metrics.index), dict(iter(ranking.daily.groupby("model")))
    sums = [
        model_line(model, dated(daily[model]["as_of"]), rounded(daily[model]["rank_ic"].cumsum()), order, say)
        for model in order
        if model in daily
    ]
    fifths = [
        {"x": list("12345"), "y": rounded(line[list(QUINTILES)]), "name": escape(model), "type": "bar"}
        | ({"visible": "legendonly"} if place >= len(PALETTE) else {})
        for place, (model, line) in enumerate(metrics.iterrows())
    ]
    axes = {"xaxis": {"type": "category"}, "yaxis": {"tickformat": "+.2%"}}
    return [
        Chart(say("rank_chart_ic"), [{"data": sums, "layout": {}}], name="rank-ic"),
        Chart(say("rank_chart_quintiles"), [{"data": fifths, "layout": axes}], name="quintiles"),
    ]


def summary(ranking: Ranking, say: Phrases) -> list[Block]:
    return [
        reading.title(ranking.stocks, say),
        *_today(ranking, say, _ON_SCREEN),
        *_verdict(ranking, say),
        *_scores(ranking.metrics, say),
        *trading.portfolio_brief(ranking.portfolio, say),
        reading.one_line(ranking.stocks, say),
        *factors.one_line(ranking.stocks, say),
    ]


def write_ranking(ranking: Ranking, folder: Path) -> None:
    check_out(folder, RANK_FILES, ranking.spec)
    say = Phrases(ranking.spec.lang)
    sections = [
        _verdict(ranking, say) + _scores(ranking.metrics, say),
        _today(ranking, say),
        _charts(ranking, say),
        loss_curves(ranking.history, say),
        trading.portfolio_blocks(ranking.portfolio, say),
        [Paragraph(say("data"), "heading"), *reading.in_full(ranking.stocks, say)],
        factors.in_full(ranking.stocks, say),
    ]
    tables = {
        "ranking": ranking.today,
        "scores": ranking.scores,
        "metrics": ranking.metrics,
        "history": ranking.history,
    }
    contents = {
        **{f"{name}.csv": csv_bytes(table) for name, table in tables.items()},
        **trading_files(ranking.portfolio),
        "run.toml": run_toml(ranking.spec, ranking.stocks),
    }
    with lock_folder(folder):
        write_with_report(folder, contents, ranking.spec, ranking.stocks, sections)
