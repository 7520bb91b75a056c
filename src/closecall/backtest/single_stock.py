"""Trade each stock on each model's forecasts, beside buying it once and holding it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from closecall.backtest.execution import ExecutionPrices, make_execution_prices
from closecall.backtest.ledger import Ledger, compute_interest
from closecall.backtest.result import Account, Backtest, tabulate
from closecall.backtest.settings import BacktestSettings
from closecall.core.errors import SettingError
from closecall.core.splits import find_latest
from closecall.data.bars import Bars
from closecall.evaluation.predictions import to_log_returns

# A short position is bought back once the account is worth less than this share of it.
_MARGIN = 0.3


def _choose_side(
    ledger: Ledger, prices: ExecutionPrices, bar: int, edge: float, held: float, settings: BacktestSettings
) -> int:
    """Go long (1), to cash (0) or short (-1), judged at this bar's close. `held` is the position's value there."""
    side, equity = (1 if held > 0 else -1 if held < 0 else 0), ledger.cash + held
    if equity <= 0 or equity < -held * _MARGIN:
        return 0
    favoured = side
    if edge > 0:
        favoured = 1
    elif edge < 0:
        favoured = 0 if settings.long_only else -1
    if favoured == side:
        return side
    threshold = settings.threshold
    if threshold is None:
        buy, sell = (ledger.estimate_costs(prices, bar, equity, buying=buying) for buying in (True, False))
        threshold = sum(buy + sell) / equity / 2
    return favoured if abs(edge) > threshold else side


def _trade(
    prices: ExecutionPrices, first: int, edges: np.ndarray, settings: BacktestSettings
) -> tuple[Ledger, np.ndarray, np.ndarray]:
    """Return the ledger, and equity and cash at each close from bar `first`.

    `edges` has, for each close but the last, the return expected above cash. NaN is no forecast, and changes nothing.
    """
    ledger, symbol = Ledger(settings), prices.instrument.symbol
    span = slice(first, first + len(edges) + 1)
    earned = compute_interest(settings.risk_free, prices.dates[span]).tolist()
    owed = compute_interest(settings.borrow_rate, prices.dates[span]).tolist()
    worth = prices.worth[span].tolist()
    held, equity, cash = 0.0, [ledger.cash], [ledger.cash]
    for step, edge in enumerate(edges.tolist(), 1):
        bar = first + step
        wanted = _choose_side(ledger, prices, bar - 1, edge, held, settings)
        borrowed = max(-held, 0)
        ledger.cash += (ledger.cash - borrowed) * earned[step] - borrowed * owed[step]
        if held and wanted * held <= 0:
            ledger.close(prices, bar, prices.dates[bar - 1])
        # A position that thin volume cut short is built up over the next bars. A short one's proceeds are not spent.
        is_building = ledger.is_unfilled and wanted * held > 0
        budget = ledger.cash - 2 * borrowed if is_building else ledger.cash
        if wanted and (is_building or not ledger.holdings) and budget > 0:
            ledger.open(prices, bar, prices.dates[bar - 1], budget, short=wanted < 0)
        held = float(ledger.holdings[symbol].units) * worth[step] if ledger.holdings else 0.0
        equity.append(ledger.cash + held)
        cash.append(ledger.cash)
    return ledger, np.array(equity), np.array(cash)


def _run_models(prices: ExecutionPrices, predictions: pd.DataFrame, settings: BacktestSettings) -> Iterator[Account]:
    """Yield an account for each model, from its first forecast's close to its last one's target."""
    bought_and_held: dict[tuple[int, int], np.ndarray] = {}
    for model, table in predictions[predictions["as_of"] >= prices.dates[0]].groupby("model", sort=False):
        origins = find_latest(prices.dates, table["as_of"].to_numpy())
        first, last = origins.min(), min(origins.max() + settings.horizon, len(prices.dates) - 1)
        if first == last:
            continue
        dates = prices.dates[first : last + 1]
        expected = np.full(len(dates), np.nan)
        expected[origins - first] = np.expm1(to_log_returns(table, "forecast"))
        # What cash would earn meanwhile, at the pace of the bars so far: the next bar's date is not yet known.
        pace = compute_interest(settings.risk_free, prices.dates[: last + 1]).cumsum() / np.arange(last + 1).clip(min=1)
        edges = (expected - pace[first:] * settings.horizon)[:-1]
        if (first, last) not in bought_and_held:
            bought_and_held[first, last] = _trade(prices, first, np.full(len(edges), np.inf), settings)[1]
        ledger, equity, cash = _trade(prices, first, edges, settings)
        labels = {"symbol": prices.instrument.symbol, "model": model, "horizon": settings.horizon}
        yield Account(labels, ledger, dates, equity, cash, bought_and_held[first, last])


def backtest_stocks(
    predictions: pd.DataFrame, stocks: list[Bars], settings: BacktestSettings, seed: int
) -> Backtest[BacktestSettings]:
    """Each symbol and model has an account of its own. Orders fill at the open after the close that gave them."""
    used = predictions[predictions["horizon"] == settings.horizon]
    if used.empty and not predictions.empty:
        horizons = ", ".join(map(str, sorted(predictions["horizon"].unique())))
        raise SettingError(
            f"backtest.horizon is {settings.horizon}, but the forecasts are for {horizons} bars ahead. "
            f"Set it to one of those, or pass --horizon {settings.horizon}."
        )
    tables = dict(iter(used[["symbol", "model", "as_of", "last_close", "forecast"]].groupby("symbol")))
    priced = [(bars, make_execution_prices(bars, settings, "open")) for bars in stocks if bars.symbol in tables]
    accounts = [one for bars, prices in priced if prices for one in _run_models(prices, tables[bars.symbol], settings)]
    return tabulate(accounts, ("symbol", "model", "horizon"), priced, settings, settings.capital, seed)
