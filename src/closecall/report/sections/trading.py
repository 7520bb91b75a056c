"""The backtest and the ranked portfolio, for the page and for the terminal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from closecall.backtest.ledger import BLOCKS, WRITE_OFF
from closecall.backtest.performance import judge_excess, take_medians
from closecall.backtest.result import Backtest
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.data.bars import Bars
from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import (
    MISSING,
    Block,
    Chart,
    Figure,
    Paragraph,
    Table,
    format_moment,
    format_number,
    format_price,
)
from closecall.report.charts.traces import (
    INK,
    budget_points,
    draw_line,
    draw_model,
    format_dates,
    make_axis,
    round_values,
    thin,
)
from closecall.report.phrases import Phrases
from closecall.report.sections import trading_terms

_LATEST_TRADES, _BRIEF_ROWS = 10, 5


def _drop_naive(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out the last close, which forecasts no move and so never trades."""
    return table[table["model"] != NAIVE]


def _format_interval(row: Any, name: str, form: str) -> str:
    value, low, high = (format_number(getattr(row, name + end), form) for end in ("", "_low", "_high"))
    return MISSING if value == MISSING else f"{value} [{low}, {high}]"


def _draw_equity(
    equity: pd.DataFrame, capital: float, benchmark: str, order: Sequence[str], say: Phrases, stocks: int = 1
) -> Figure:
    curves, points = equity.groupby("model", sort=False).indices, budget_points(stocks * (len(order) + 1))
    columns = {name: equity[name].to_numpy() for name in ("date", "equity", "benchmark")}

    def path(rows: np.ndarray, column: str) -> tuple[list[str], list[float | None]]:
        shown = rows[thin(len(rows), points)]
        return format_dates(columns["date"][shown]), round_values(columns[column][shown] / capital - 1)

    traces = [draw_model(model, *path(curves[model], "equity"), order, say) for model in order if model in curves]
    if curves:
        traces.append(draw_line(benchmark, *path(max(curves.values(), key=len), "benchmark"), INK, 1.2, dash="dot"))
    return {"data": traces, "layout": {"yaxis": make_axis(say("axis_return"), "+.1~%")}}


def _format_performance(row: Any, prefix: str = "") -> list[str]:
    return [
        format_number(getattr(row, f"{prefix}total_return"), "+.1%"),
        _format_interval(row, f"{prefix}sharpe", ".2f"),
        format_number(getattr(row, f"{prefix}max_drawdown"), ".0%"),
    ]


def _tabulate_results(summary: pd.DataFrame, benchmark: str, say: Phrases) -> list[Block]:
    """Give each model a row, and after those that share a stock and dates, their benchmark's."""
    many = "symbol" in summary and summary["symbol"].nunique() > 1
    rows, lines = [], list(summary.itertuples())
    keys = ["symbol"] if many else []
    groups = summary.groupby([*keys, "first_date", "last_date"], sort=False).indices.values()
    for places in sorted(groups, key=min):
        stock = [lines[places[0]].symbol] if many else []
        for row in (lines[place] for place in places):
            activity = [f"{row.exposure:.0%}", f"{row.turnover:.1f}", f"{row.costs:,.0f}"]
            rows.append(
                [*stock, row.model, *_format_performance(row), _format_interval(row, "excess", "+.1%"), *activity]
            )
        rows.append([*stock, benchmark, *_format_performance(row, "benchmark_"), *[MISSING] * 4])
    headers = ["stock", "model"] if many else ["model"]
    headers += [f"trading_{name}" for name in ("return", "sharpe", "drawdown", "excess", "held", "turnover", "costs")]
    counts = {reason: int(summary[f"blocked_{reason}"].sum()) for reason in BLOCKS}
    reasons = [say(f"trading_blocked_{reason}", count=count) for reason, count in counts.items() if count]
    blocked = say("trading_blocked", reasons=say.enumerate(reasons)) if reasons else say("trading_none_blocked")
    return [
        Table([say(header) for header in headers], rows, set(range(1 + many))),
        Paragraph(say.join([say("trading_legend", benchmark=benchmark), blocked]), "quiet"),
    ]


def _tabulate_trades(trades: pd.DataFrame, say: Phrases) -> list[Block]:
    if trades.empty:
        return []
    latest = trades.sort_values("date", kind="stable").tail(_LATEST_TRADES).iloc[::-1]
    rows = [
        [
            *(format_moment(row.date), row.symbol, row.model, say(f"trading_{row.side}")),
            f"{row.shares:,.2f}".removesuffix(".00"),
            format_price(row.price) if row.price else "0",
            f"{row.value:,.0f}",
            f"{row.commission + row.stamp_duty + row.levies + row.slippage:,.2f}",
        ]
        for row in latest.itertuples()
    ]
    headers = ["date", "stock", "model", *(f"trading_{name}" for name in ("side", "shares", "price", "value", "costs"))]
    return [
        Paragraph(say("trading_latest", shown=len(rows), count=len(trades)), "heading"),
        Table([say(header) for header in headers], rows, {0, 1, 2, 3}),
    ]


def _describe_account(row: Any, benchmark: str, say: Phrases) -> Paragraph:
    """Compare one strategy with its benchmark."""
    values = {"model": row.model, "benchmark": benchmark, "theirs": format_number(row.benchmark_total_return, "+.1%")}
    if not row.trades:
        return Paragraph(say("trading_unfilled" if row.blocked else "trading_idle", **values))
    sentences = [say("trading_result", mine=format_number(row.total_return, "+.1%"), count=row.trades, **values)]
    if pd.notna(row.sharpe):
        sentences.append(say("trading_ratio", ratio=_format_interval(row, "sharpe", ".2f")))
    return Paragraph(say.join([*sentences, say(f"trading_{judge_excess(row)}")]))


def _summarize(summary: pd.DataFrame, benchmark: str, say: Phrases) -> list[Block]:
    """Give one strategy a sentence. Of more, show the best few models, each by its median over the stocks."""
    if len(summary) < 2:
        return [_describe_account(row, benchmark, say) for row in summary.itertuples()]
    forms = {"total_return": "+.1%", "sharpe": ".2f", "max_drawdown": ".0%"}
    medians, theirs = take_medians(summary, list(forms))
    best = medians.head(_BRIEF_ROWS)
    rows = [
        [str(model), *(format_number(row[name], form) for name, form in forms.items()), f"{row['trades']:,.0f}"]
        for model, row in best.iterrows()
    ]
    rows.append([benchmark, *map(format_number, theirs, forms.values()), MISSING])
    headers = [say(f"trading_{name}") for name in ("after_costs", "return", "sharpe", "drawdown", "trades")]
    stocks = summary["symbol"].nunique() if "symbol" in summary else 1
    notes = [say("trading_medians", count=stocks)] if stocks > 1 else []
    if len(best) < len(medians):
        notes.append(say("trading_best", shown=len(best), count=len(medians)))
    return [Table(headers, rows, {0}), *([Paragraph(say.join(notes), "quiet")] if notes else [])]


def summarize_backtest(result: Backtest[BacktestSettings], say: Phrases) -> list[Block]:
    return [
        *_summarize(_drop_naive(result.summary), say("trading_hold"), say),
        *trading_terms.describe_untraded(result.terms, say),
    ]


def describe_backtest(
    result: Backtest[BacktestSettings], stocks: list[Bars], say: Phrases, order: Sequence[str] = ()
) -> list[Block]:
    """The models take their colours in `order`."""
    summary, equity, benchmark = _drop_naive(result.summary), _drop_naive(result.equity), say("trading_hold")
    if summary.empty:
        return trading_terms.describe_untraded(result.terms, say)
    curves = dict(iter(equity.groupby("symbol")))
    order, capital = order or list(summary["model"].unique()), result.settings.capital
    figures = [
        _draw_equity(curves.get(bars.symbol, equity.iloc[:0]), capital, benchmark, order, say, len(stocks))
        for bars in stocks
    ]
    return [
        Chart(say("trading_chart"), figures, name="backtest"),
        *(_summarize(summary, benchmark, say) if len(summary) == 1 else []),
        *_tabulate_results(summary, benchmark, say),
        *_tabulate_trades(result.trades, say),
        *trading_terms.describe_assumptions(result, trading_terms.describe_backtest_rule(result.settings, say), say),
    ]


def describe_portfolio(result: Backtest[PortfolioSettings], say: Phrases) -> list[Block]:
    summary, benchmark = result.summary, say("trading_equal")
    if summary.empty:
        return trading_terms.describe_untraded(result.terms, say)
    order = list(summary.sort_values("total_return", ascending=False, kind="stable")["model"])
    figure = _draw_equity(result.equity, result.settings.capital, benchmark, order, say)
    written_off = int((result.trades["side"] == WRITE_OFF).sum())
    return [
        Chart(say("trading_portfolio_chart"), [figure], name="portfolio"),
        *(_summarize(summary, benchmark, say) if len(summary) == 1 else []),
        *_tabulate_results(summary, benchmark, say),
        *([Paragraph(say("trading_written_off", count=written_off), "quiet")] if written_off else []),
        *_tabulate_trades(result.trades, say),
        *trading_terms.describe_assumptions(result, trading_terms.describe_portfolio_rule(result, say), say),
    ]
