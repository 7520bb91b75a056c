"""Today's ranking: its best, its worst, and what cannot be bought."""

import pandas as pd

from closecall.backtest.traits import NEW_BARS, OBSTACLES, SUSPENDED, THIN_MONEY
from closecall.commands.common.notice_view import MOST_NAMED
from closecall.commands.rank.result import RankResult
from closecall.report.blocks import Block, Cell, Column, Paragraph, Row, StockList, Table, format_moment, format_number
from closecall.report.phrases import Phrases

_BEST, _WORST = 10, 5


def _select_first(result: RankResult) -> pd.DataFrame:
    return result.today[result.today["model"] == result.plan.models[0]]


def _name_obstacle(obstacle: str, say: Phrases) -> str:
    return say(f"cannot_buy_{obstacle}") if obstacle else ""


def _tabulate(table: pd.DataFrame, say: Phrases) -> Table:
    rows = [
        [
            str(row.rank),
            f"{row.symbol} {row.name}".strip(),
            format_number(row.score, "+.3f"),
            _name_obstacle(row.obstacle, say),
        ]
        for row in table.itertuples()
    ]
    return Table([*map(say, ("rank_place", "stock", "rank_score", "rank_obstacle"))], rows, {1, 3})


def _list_obstacles(result: RankResult, say: Phrases) -> list[Block]:
    unranked = result.unranked.rename(columns={"reason": "obstacle"})
    table = pd.concat([each[["symbol", "name", "obstacle"]] for each in (_select_first(result), unranked)])
    names = (table["symbol"] + " " + table["name"]).str.strip().groupby(table["obstacle"].to_numpy()).agg(list)
    rows = [
        [f"{_name_obstacle(each, say)} ({len(names[each]):,})", say.enumerate(names[each], MOST_NAMED)]
        for each in (*OBSTACLES[1:], SUSPENDED)
        if each in names
    ]
    if not rows:
        return [Paragraph(say("rank_all_buyable"), "quiet")]
    legend = Paragraph(say("rank_obstacle_legend", bars=NEW_BARS, money=THIN_MONEY), "quiet")
    return [Paragraph(say("rank_unbuyable"), "heading"), Table([], rows, {0, 1}), legend]


def tabulate_ends(result: RankResult, say: Phrases) -> list[Block]:
    table = _select_first(result)
    facts = {"date": format_moment(table["as_of"].max()), "model": result.plan.models[0], "count": len(table)}
    if len(table) <= _BEST + _WORST:
        blocks: list[Block] = [Paragraph(say("rank_today", **facts), "heading"), _tabulate(table, say)]
    else:
        blocks = [Paragraph(say("rank_best", shown=_BEST, **facts), "heading"), _tabulate(table.head(_BEST), say)]
        blocks += [Paragraph(say("rank_worst", shown=_WORST), "heading"), _tabulate(table.tail(_WORST), say)]
    legend = Paragraph(say("rank_score_legend", horizon=result.plan.horizon), "quiet")
    return [*blocks, legend, *_list_obstacles(result, say)]


def list_all(result: RankResult, say: Phrases) -> list[Block]:
    if len(table := _select_first(result)) <= _BEST + _WORST:
        return []
    columns = [Column("stock", say("stock")), Column("rank", say("rank_place")), Column("score", say("rank_score"))]
    rows = [
        Row(
            0,
            row.symbol,
            row.name,
            [
                Cell(str(row.rank), -row.rank),
                Cell(format_number(row.score, "+.3f"), round(row.score, 6)),
                Cell(_name_obstacle(row.obstacle, say), bool(row.obstacle) * 1),
            ],
        )
        for row in table.itertuples()
    ]
    return [Paragraph(say("rank_all"), "heading"), StockList([*columns, Column("words", say("rank_obstacle"))], rows)]
