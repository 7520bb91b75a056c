"""Score stocks against each other, with the same models and the same walk as `compare`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.backtest.portfolio import backtest_portfolio
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.commands.common.function import command
from closecall.commands.common.output import check_output
from closecall.commands.common.plan import prepare
from closecall.commands.common.stocks import read_stocks
from closecall.commands.rank.result import RankResult
from closecall.commands.rank.spec import RankSpec
from closecall.core.errors import DataError, SettingError
from closecall.core.parallel import use_workers
from closecall.data.bars import Bars
from closecall.data.universe import read_members
from closecall.evaluation.caveats import mark_reliance
from closecall.evaluation.leaks import audit_ranking
from closecall.evaluation.ranking import compute_forward_returns, score_days, score_ranking, tabulate_scores
from closecall.evaluation.walk_forward import walk_forward
from closecall.features.cross_section import FEWEST_STOCKS, rank_by_date
from closecall.features.dataset import Dataset
from closecall.forecasters.registry import MARKET, make_learner


def _mark_members(path: str | None, data: Dataset) -> tuple[np.ndarray, list[str]]:
    """Return whether each row's stock was a member on its date, and the members of those years without bars."""
    if path is None:
        return np.ones(len(data), bool), []
    is_member, absent, rows_of = np.zeros(len(data), bool), set(), data.rows_by_symbol()
    first, last = data.dates.min(), data.dates.max()
    for period in read_members(Path(path)):
        if (rows := rows_of.get(period.symbol)) is not None:
            is_member[rows[(data.dates[rows] >= period.first) & (data.dates[rows] < period.after)]] = True
        elif period.first <= last and period.after > first:
            absent.add(period.symbol)
    return is_member, sorted(absent)


def _check(spec: RankSpec, stocks: list[Bars]) -> None:
    if (spec.horizon or 1) != 1:
        raise SettingError("rank scores the return from the next close to the one after. Drop --horizon.")
    if BacktestSettings(**spec.backtest) != BacktestSettings():
        raise SettingError("rank trades a portfolio. Address its settings there, as in --set portfolio.capital=500000.")
    for name in spec.models:
        if name != MARKET and not make_learner(name, {}).reads_inputs:
            raise SettingError(
                f"{name} reads no inputs, so it cannot rank. Use auto, market, ridge, lightgbm or a network."
            )
    if len(stocks) < FEWEST_STOCKS:
        raise DataError(
            f"rank needs at least {FEWEST_STOCKS} stocks, and got {len(stocks)}. "
            "Give it a folder or a long table with more, or use forecast for a few."
        )


def _rank_last_date(scores: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    table = scores[scores["as_of"] == scores["as_of"].max()].drop(columns="forward_return")
    rank = table.groupby("model")["score"].rank(method="min", ascending=False).astype(int)
    table = table.assign(rank=rank, name=table["symbol"].map({bars.symbol: bars.name for bars in stocks}))
    return table.sort_values(["model", "rank"], kind="stable", ignore_index=True)


@command(RankSpec)
def rank(spec: RankSpec) -> RankResult:
    """Returns:
        A RankResult, whose `today` table has the last date's ranking.

    Example:
        >>> import closecall, numpy as np, pandas as pd
        >>> symbols, dates = list("ABCDEFGHIJ"), pd.bdate_range("2023", "2024")
        >>> index = pd.MultiIndex.from_product([symbols, dates], names=["symbol", "date"])
        >>> closes = pd.Series(np.random.default_rng(0).normal(100, 1, len(index)), index)
        >>> len(closecall.rank(closes, "ridge").today)
        10
    """
    check_output(spec, spec.out)
    # An index that lies in the folder cannot be bought, and is no stock's rival.
    stocks = [bars for bars in read_stocks(spec) if bars.instrument.kind != "index"]
    _check(spec, stocks)
    features = spec.features or "ranking"
    work = prepare(
        replace(spec, features=f"ranking,{features}" if features.lstrip()[:1] in ("+", "-") else features), stocks
    )
    is_member, absent = _mark_members(spec.members, work.data)
    most = np.unique(work.data.dates[is_member & (work.data.dates <= work.refits[0])], return_counts=True)[1]
    if most.max(initial=0) < FEWEST_STOCKS:
        raise DataError(
            f"No date before the test has {FEWEST_STOCKS} stocks to rank; the most is {most.max(initial=0)}. "
            + (f"Check the symbols and dates in {spec.members}." if spec.members else "Give stocks of the same years.")
        )
    tabulate = partial(tabulate_scores, compute_forward_returns(work.data))
    work = replace(work, data=rank_by_date(work.data, is_member))
    with use_workers(spec.jobs, spec.ray):
        learners = {name: work.learners[name] for name in spec.names}
        walk = walk_forward(learners, work.data, work.refits, spec.seed, tabulate)
        if walk.predictions.empty or (daily := score_days(walk.predictions)).empty:
            raise DataError(
                f"No test date has {FEWEST_STOCKS} stocks with a known outcome. Use an earlier --test-start."
            )
        metrics = score_ranking(daily, walk.fit_seconds)
        reliance = audit_ranking(learners, work.data, work.refits, spec.seed, tabulate, metrics)
    scores = walk.predictions.sort_values(["model", "as_of"], kind="stable", ignore_index=True)
    portfolio = backtest_portfolio(scores, stocks, PortfolioSettings(**spec.portfolio), spec.seed)
    metrics.insert(metrics.shape[1] - 1, "sharpe", metrics["model"].map(portfolio.summary.set_index("model")["sharpe"]))
    metrics, today = mark_reliance(metrics, reliance), _rank_last_date(scores, stocks)
    return RankResult(spec, work.stocks, work.plan, today, scores, daily, metrics, walk.history, portfolio, absent)
