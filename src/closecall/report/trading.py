"""The backtest and the ranked portfolio, for the page and for the terminal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from closecall.backtest.ledger import BLOCKS, WRITE_OFF
from closecall.backtest.result import Backtest
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.data.bars import Bars
from closecall.forecasters.registry import NAIVE
from closecall.report import charts, trading_terms
from closecall.report.blocks import MISSING, Block, Chart, Figure, Paragraph, Table, number, price, when
from closecall.report.charts import INK, axis, dated, model_line, points_each, rounded, thinned
from closecall.report.phrases import Phrases

_LATEST_TRADES, _BRIEF_ROWS = 10, 5


def _tested(table: pd.DataFrame) -> pd.DataFrame:
    """Without the last close, which forecasts no move and so never trades."""
    return table[table["model"] != NAIVE]


def _interval(line: Any, name: str, form: str) -> str:
    value, low, high = (number(getattr(line, name + end), form) for end in ("", "_low", "_high"))
    return MISSING if value == MISSING else f"{value} [{low}, {high}]"


def _figure(
    equity: pd.DataFrame, capital: float, benchmark: str, order: Sequence[str], say: Phrases, stocks: int = 1
) -> Figure:
    curves, points = equity.groupby("model", sort=False).indices, points_each(stocks * (len(order) + 1))
    columns = {name: equity[name].to_numpy() for name in ("date", "equity", "benchmark")}

    def path(rows: np.ndarray, column: str) -> tuple[list[str], list[float | None]]:
        shown = rows[thinned(len(rows), points)]
        return dated(columns["date"][shown]), rounded(columns[column][shown] / capital - 1)

    traces = [model_line(model, *path(curves[model], "equity"), order, say) for model in order if model in curves]
    if curves:
        traces.append(charts.line(benchmark, *path(max(curves.values(), key=len), "benchmark"), INK, 1.2, dash="dot"))
    return {"data": traces, "layout": {"yaxis": axis(say("axis_return"), "+.1~%")}}


def _figures(line: Any, prefix: str = "") -> list[str]:
    return [
        number(getattr(line, f"{prefix}total_return"), "+.1%"),
        _interval(line, f"{prefix}sharpe", ".2f"),
        number(getattr(line, f"{prefix}max_drawdown"), ".0%"),
    ]


def _results(summary: pd.DataFrame, benchmark: str, say: Phrases) -> list[Block]:
    """Each model's row, and after those that share a stock and dates, their benchmark's."""
    many = "symbol" in summary and summary["symbol"].nunique() > 1
    rows, lines = [], list(summary.itertuples())
    groups = summary.groupby(["symbol"] * many + ["first_date", "last_date"], sort=False).indices.values()
    for places in sorted(groups, key=min):
        stock = [lines[places[0]].symbol] if many else []
        for line in (lines[place] for place in places):
            activity = [f"{line.exposure:.0%}", f"{line.turnover:.1f}", f"{line.costs:,.0f}"]
            rows.append([*stock, line.model, *_figures(line), _interval(line, "excess", "+.1%"), *activity])
        rows.append([*stock, benchmark, *_figures(line, "benchmark_"), *[MISSING] * 4])
    headers = ["stock"] * many + ["model"]
    headers += [f"trading_{name}" for name in ("return", "sharpe", "drawdown", "excess", "held", "turnover", "costs")]
    counts = {reason: int(summary[f"blocked_{reason}"].sum()) for reason in BLOCKS}
    reasons = [say(f"trading_blocked_{reason}", count=count) for reason, count in counts.items() if count]
    blocked = say("trading_blocked", reasons=say("comma").join(reasons)) if reasons else say("trading_none_blocked")
    return [
        Table([say(header) for header in headers], rows, set(range(1 + many))),
        Paragraph(say("space").join([say("trading_legend", benchmark=benchmark), blocked]), "quiet"),
    ]


def _latest_trades(trades: pd.DataFrame, say: Phrases) -> list[Block]:
    if trades.empty:
        return []
    latest = trades.sort_values("date", kind="stable").tail(_LATEST_TRADES).iloc[::-1]
    rows = [
        [
            *(when(line.date), line.symbol, line.model, say(f"trading_{line.side}")),
            f"{line.shares:,.2f}".removesuffix(".00"),
            price(line.price) if line.price else "0",
            f"{line.value:,.0f}",
            f"{line.commission + line.stamp_duty + line.levies + line.slippage:,.2f}",
        ]
        for line in latest.itertuples()
    ]
    headers = ["date", "stock", "model", *(f"trading_{name}" for name in ("side", "shares", "price", "value", "costs"))]
    return [
        Paragraph(say("trading_latest", shown=len(rows), count=len(trades)), "heading"),
        Table([say(header) for header in headers], rows, {0, 1, 2, 3}),
    ]


def _sentence(line: Any, benchmark: str, say: Phrases) -> Paragraph:
    """One strategy against its benchmark."""
    values = {"model": line.model, "benchmark": benchmark, "theirs": number(line.benchmark_total_return, "+.1%")}
    if not line.trades:
        return Paragraph(say("trading_unfilled" if line.blocked else "trading_idle", **values))
    sentences = [say("trading_result", mine=number(line.total_return, "+.1%"), count=line.trades, **values)]
    if pd.notna(line.sharpe):
        sentences.append(say("trading_ratio", ratio=_interval(line, "sharpe", ".2f")))
    gap = "ahead" if line.excess_low > 0 else "behind" if line.excess_high < 0 else "luck"
    return Paragraph(say("space").join([*sentences, say(f"trading_{gap}")]))


def _brief(summary: pd.DataFrame, benchmark: str, say: Phrases) -> list[Block]:
    """A sentence for one strategy. For more, the best few models, each by its median over the stocks."""
    if len(summary) < 2:
        return [_sentence(line, benchmark, say) for line in summary.itertuples()]
    forms = {"total_return": "+.1%", "sharpe": ".2f", "max_drawdown": ".0%"}
    theirs = [f"benchmark_{name}" for name in forms]
    medians = summary.groupby("model", sort=False)[[*forms, "trades"]].median()
    best = medians.sort_values("total_return", ascending=False, kind="stable").head(_BRIEF_ROWS)
    rows = [
        [str(model), *(number(line[name], form) for name, form in forms.items()), f"{line['trades']:,.0f}"]
        for model, line in best.iterrows()
    ]
    rows.append([benchmark, *map(number, summary[theirs].median(), forms.values()), MISSING])
    headers = [say(f"trading_{name}") for name in ("after_costs", "return", "sharpe", "drawdown", "trades")]
    stocks = summary["symbol"].nunique() if "symbol" in summary else 1
    notes = [say("trading_medians", count=stocks)] * (stocks > 1)
    notes += [say("trading_best", shown=len(best), count=len(medians))] * (len(best) < len(medians))
    return [Table(headers, rows, {0}), *[Paragraph(say("space").join(notes), "quiet")] * bool(notes)]


def backtest_brief(result: Backtest[BacktestSettings], say: Phrases) -> list[Block]:
    return [*_brief(_tested(result.summary), say("trading_hold"), say), *trading_terms.left_out(result.terms, say)]


def portfolio_brief(result: Backtest[PortfolioSettings], say: Phrases) -> list[Block]:
    return [*_brief(result.summary, say("trading_equal"), say), *trading_terms.left_out(result.terms, say)]


def backtest_blocks(
    result: Backtest[BacktestSettings], stocks: list[Bars], say: Phrases, order: Sequence[str] = ()
) -> list[Block]:
    """Nothing if no model was traded. The models take their colours in `order`."""
    summary, equity, benchmark = _tested(result.summary), _tested(result.equity), say("trading_hold")
    if summary.empty:
        return trading_terms.left_out(result.terms, say)
    curves = dict(iter(equity.groupby("symbol")))
    order, capital = order or list(summary["model"].unique()), result.settings.capital
    figures = [
        _figure(curves.get(bars.symbol, equity.iloc[:0]), capital, benchmark, order, say, len(stocks))
        for bars in stocks
    ]
    return [
        Chart(say("trading_chart"), figures, name="backtest"),
        *(_brief(summary, benchmark, say) if len(summary) == 1 else []),
        *_results(summary, benchmark, say),
        *_latest_trades(result.trades, say),
        *trading_terms.assumptions(result, trading_terms.backtest_rule(result.settings, say), say),
    ]


def portfolio_blocks(result: Backtest[PortfolioSettings], say: Phrases) -> list[Block]:
    summary, benchmark = result.summary, say("trading_equal")
    if summary.empty:
        return trading_terms.left_out(result.terms, say)
    order = list(summary.sort_values("total_return", ascending=False, kind="stable")["model"])
    figure = _figure(result.equity, result.settings.capital, benchmark, order, say)
    written_off = int((result.trades["side"] == WRITE_OFF).sum())
    return [
        Chart(say("trading_portfolio_chart"), [figure], name="portfolio"),
        *(_brief(summary, benchmark, say) if len(summary) == 1 else []),
        *_results(summary, benchmark, say),
        *[Paragraph(say("trading_written_off", count=written_off), "quiet")] * bool(written_off),
        *_latest_trades(result.trades, say),
        *trading_terms.assumptions(result, trading_terms.portfolio_rule(result, say), say),
    ]
