"""Score stocks against each other, with the same models and the same walk as `compare`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from closecall.backtest.portfolio import backtest_portfolio
from closecall.backtest.result import Backtest
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.core.errors import DataError, SettingError
from closecall.core.parallel import use_workers
from closecall.data.bars import Bars
from closecall.data.universe import read_members
from closecall.evaluation.ranking import daily_record, forward_returns, rank_metrics, score_table
from closecall.evaluation.walk_forward import walk_forward
from closecall.features.cross_section import FEWEST_STOCKS, rank_by_date
from closecall.features.dataset import Dataset
from closecall.forecasters.registry import make_learner
from closecall.jobs.plan import plan
from closecall.jobs.spec import Spec


class RankSpec(Spec):
    members: str | None = None
    portfolio: PortfolioSettings = Field(default_factory=PortfolioSettings)


@dataclass(frozen=True)
class Ranking:
    spec: RankSpec
    stocks: list[Bars]
    scores: pd.DataFrame
    daily: pd.DataFrame
    metrics: pd.DataFrame
    history: pd.DataFrame
    portfolio: Backtest[PortfolioSettings]
    # The last date's scores, best first.
    today: pd.DataFrame
    # Members of the universe that have no bars.
    absent: list[str]


def _membership(path: str | None, data: Dataset) -> tuple[np.ndarray, list[str]]:
    """Whether each row's stock was a member on its date, and the members of those years that have no bars."""
    if path is None:
        return np.ones(len(data), bool), []
    is_member, absent, rows_of = np.zeros(len(data), bool), set(), data.rows_by_symbol()
    first, last = data.dates.min(), data.dates.max()
    for spell in read_members(Path(path)):
        if (rows := rows_of.get(spell.symbol)) is not None:
            is_member[rows[(data.dates[rows] >= spell.first) & (data.dates[rows] < spell.after)]] = True
        elif spell.first <= last and spell.after > first:
            absent.add(spell.symbol)
    return is_member, sorted(absent)


def _check(spec: RankSpec, stocks: list[Bars]) -> None:
    if (spec.horizon or 1) != 1:
        raise SettingError("rank scores the return from the next close to the one after. Drop --horizon.")
    if spec.backtest != BacktestSettings():
        raise SettingError("rank trades a portfolio. Address its settings there, as in --set portfolio.capital=500000.")
    for name in spec.models:
        if not make_learner(name, {}).reads_inputs:
            raise SettingError(f"{name} reads no inputs, so it cannot rank. Use auto, ridge, lightgbm or a network.")
    indices = sum(bars.instrument.kind == "index" for bars in stocks)
    if len(stocks) - indices < FEWEST_STOCKS:
        raise DataError(
            f"rank needs at least {FEWEST_STOCKS} stocks, and got {len(stocks) - indices}. "
            "Give it a folder or a long table with more, or use forecast for a few."
        )


def _today(scores: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    table = scores[scores["as_of"] == scores["as_of"].max()].drop(columns="forward_return")
    rank = table.groupby("model")["score"].rank(method="min", ascending=False).astype(int)
    table = table.assign(rank=rank, name=table["symbol"].map({bars.symbol: bars.name for bars in stocks}))
    return table.sort_values(["model", "rank"], kind="stable", ignore_index=True)


def run_rank(spec: RankSpec, stocks: list[Bars]) -> Ranking:
    _check(spec, stocks)
    features = spec.features or "ranking"
    features = f"ranking,{features}" if features.lstrip()[:1] in ("+", "-") else features
    # An index that lies in the folder cannot be bought, and is no stock's rival.
    stocks = [bars for bars in stocks if bars.instrument.kind != "index"]
    planned = plan(spec.model_copy(update={"features": features}), stocks)
    assert isinstance(planned.spec, RankSpec)
    is_member, absent = _membership(spec.members, planned.data)
    most = np.unique(planned.data.dates[is_member & (planned.data.dates <= planned.refits[0])], return_counts=True)[1]
    if most.max(initial=0) < FEWEST_STOCKS:
        raise DataError(
            f"No date before the test has {FEWEST_STOCKS} stocks to rank; the most is {most.max(initial=0)}. "
            + (f"Check the symbols and dates in {spec.members}." if spec.members else "Give stocks of the same years.")
        )
    tabulate = partial(score_table, forward_returns(planned.data))
    spec, planned = planned.spec, replace(planned, data=rank_by_date(planned.data, is_member))
    with use_workers(spec.jobs, spec.ray):
        learners = {name: planned.learners[name] for name in spec.models}
        walk = walk_forward(learners, planned.data, planned.refits, spec.seed, tabulate)
    if walk.predictions.empty or (daily := daily_record(walk.predictions)).empty:
        raise DataError(f"No test date has {FEWEST_STOCKS} stocks with a known outcome. Use an earlier --test-start.")
    scores = walk.predictions.sort_values(["model", "as_of"], kind="stable", ignore_index=True)
    portfolio = backtest_portfolio(scores, stocks, spec.portfolio, spec.seed)
    metrics = rank_metrics(daily, walk.fit_seconds)
    metrics.insert(metrics.shape[1] - 1, "sharpe", metrics["model"].map(portfolio.summary.set_index("model")["sharpe"]))
    return Ranking(
        spec, planned.stocks, scores, daily, metrics, walk.history, portfolio, _today(scores, stocks), absent
    )
