"""Rank stocks against each other, and find what that order would have earned."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from closecall.backtest.performance import split_years
from closecall.backtest.portfolio import backtest_portfolio
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.backtest.universe import list_universe
from closecall.commands.common.evening import Evening, read_evening
from closecall.commands.common.function import command
from closecall.commands.common.notices import find_old_bars, measure_age
from closecall.commands.common.saved_model import FEWEST_FRESH, build_model
from closecall.commands.rank import tables
from closecall.commands.rank.result import RankResult
from closecall.commands.rank.scoring import Members, Scoring, apply_saved_model, train_models
from closecall.commands.rank.spec import RankSpec
from closecall.core.errors import DataError, SettingError
from closecall.core.parallel import use_workers
from closecall.data.bars import Bars, find_last_date
from closecall.data.cleaning.staleness import find_stale_stocks
from closecall.data.universe import read_members
from closecall.evaluation.caveats import mark_reliance
from closecall.evaluation.pretrained_record import find_pretrained_records
from closecall.evaluation.ranking import measure_decay, score_days, score_ranking
from closecall.forecasters.archive import blame_damage, save_model
from closecall.forecasters.registry import MARKET, make_learner


def _check_options(spec: RankSpec) -> None:
    if BacktestSettings(**spec.backtest) != BacktestSettings():
        raise SettingError("rank trades a portfolio. Address its settings there, as in --set portfolio.capital=500000.")
    for name in spec.models:
        if name != MARKET and not make_learner(name, {}).reads_inputs:
            raise SettingError(
                f"{name} reads no inputs, so it cannot rank. Use auto, market, ridge, lightgbm or a network."
            )


def _select_rivals(spec: RankSpec, evening: Evening, members: Members) -> list[Bars]:
    """An index that lies in the folder cannot be bought, and is no stock's rival."""
    listed = {period.symbol for period in members or ()}
    stocks = [bars for bars in evening.stocks if bars.instrument.kind != "index"]
    if len(stocks) < 2:
        reasons = "".join(f" {each.reason}" for each in evening.skipped[:3])
        raise DataError(
            f"rank needs at least 2 stocks, and got {len(stocks)}. Give it a folder or a long table with more.{reasons}"
        )
    if members is not None and len(stocks := [bars for bars in stocks if bars.symbol in listed]) < 2:
        raise DataError(f"rank needs at least 2 stocks, and got {len(stocks)}. Check the symbols in {spec.members}.")
    return stocks


def _list_absent(members: Members, stocks: list[Bars]) -> list[str]:
    """Return the members of the bars' years that have no bars."""
    first, last = min(bars.frame.index.to_numpy()[0] for bars in stocks), find_last_date(stocks)
    listed = {period.symbol for period in members or () if period.first <= last and period.after > first}
    return sorted(listed - {bars.symbol for bars in stocks})


def _build_result(spec: RankSpec, evening: Evening, members: Members, scoring: Scoring) -> RankResult:
    scores, stocks, holding, saved = scoring.walk.predictions, scoring.stocks, scoring.plan.horizon, evening.saved
    daily, settings = score_days(scores), PortfolioSettings(**spec.portfolio)
    metrics, date = score_ranking(daily, scoring.walk.fit_seconds, holding), scoring.latest["as_of"].max()
    universe = list_universe(stocks, settings, np.datetime64(scores["as_of"].min() if len(scores) else date, "s"))
    portfolio = backtest_portfolio(scores, universe, settings, holding, spec.seed)
    metrics.insert(metrics.shape[1] - 1, "sharpe", metrics["model"].map(portfolio.summary.set_index("model")["sharpe"]))
    reliance, leading = scoring.audit(metrics), portfolio.summary.query("excess_low > 0")["model"]
    # The headline is the portfolio's, which may lead on fewer dates than Rank IC needs for its verdict.
    suspects = [model for model, own in reliance.items() if own.is_suspect]
    metrics = mark_reliance(metrics, reliance, metrics["model"].isin([*leading, *suspects]))
    record, fit = tables.join_record(metrics, portfolio.summary), scoring.walk.latest[scoring.plan.models[0]]
    model = build_model(spec, scoring.work, [fit], record[:1]) if scoring.work else saved
    assert model
    if is_saved_record := bool(saved and metrics["n"].max() < max(FEWEST_FRESH, 10 * holding)):
        with blame_damage(Path(spec.load or "")):
            record = tables.restore_record(model.record)
    today = tables.rank_today(scoring.latest, universe, find_stale_stocks(stocks))
    current = None if members is None else {each.symbol for each in members if each.first <= date < each.after}
    old_bars = [] if spec.end else find_old_bars(tables.date_next_session(today, stocks), stocks)
    return RankResult(
        spec=spec,
        stocks=stocks,
        plan=scoring.plan,
        today=today,
        unranked=tables.list_unranked(today, stocks, evening.skipped, current),
        scores=scores,
        daily=daily,
        metrics=metrics,
        decay=measure_decay(scores, scoring.data),
        years=split_years(portfolio.equity),
        history=scoring.walk.history,
        portfolio=portfolio,
        absent=_list_absent(members, stocks),
        skipped=evening.skipped,
        model=model,
        record=record,
        is_saved_record=is_saved_record,
        pretrained=find_pretrained_records([fit], stocks),
        early=evening.early,
        old_bars=[replace(each, symbols=[]) for each in old_bars],
        age=measure_age(saved, stocks) if saved else None,
    )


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
    _check_options(spec)
    members = read_members(Path(spec.members)) if spec.members else None
    with use_workers(spec.jobs, spec.ray):
        evening = read_evening(spec)
        stocks, saved = _select_rivals(spec, evening, members), evening.saved
        scoring = apply_saved_model(spec, stocks, members, saved) if saved else train_models(spec, stocks, members)
        result = _build_result(spec, evening, members, scoring)
    if spec.save:
        save_model(result.model, Path(spec.save))
    return result
