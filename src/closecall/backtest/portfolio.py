"""Hold the best-scored stocks, swapping a few each day, beside an equal weight of all that were scored."""

from dataclasses import dataclass
from statistics import multimode

import numpy as np
import pandas as pd

from closecall.backtest.execution import ExecutionPrices, make_execution_prices
from closecall.backtest.ledger import Ledger, compute_interest
from closecall.backtest.result import Account, Backtest, tabulate
from closecall.backtest.settings import PortfolioSettings
from closecall.core.splits import find_latest
from closecall.data.bars import Bars
from closecall.markets.instruments import get_currency

_MOST_HELD = 50


@dataclass(frozen=True)
class _Panel:
    """Each array is (dates, stocks), on one calendar, and tells of the stock's latest bar by that date."""

    universe: list[ExecutionPrices]
    dates: np.ndarray
    bar: np.ndarray
    worth: np.ndarray
    trading: np.ndarray  # that bar is this date's
    locked: np.ndarray
    delisted: np.ndarray
    lot_cost: np.ndarray


def _align_prices(universe: list[ExecutionPrices], start: np.datetime64, settings: PortfolioSettings) -> _Panel:
    dates = np.unique(np.concatenate([prices.dates[prices.dates >= start] for prices in universe]))
    bars = [find_latest(prices.dates, dates).clip(min=0) for prices in universe]

    def take_latest(name: str) -> np.ndarray:
        return np.column_stack([getattr(prices, name)[bar] for prices, bar in zip(universe, bars, strict=True)])

    silence = dates[:, None] - take_latest("dates")
    return _Panel(
        universe,
        dates,
        np.column_stack(bars),
        take_latest("worth"),
        (silence == np.timedelta64(0, "s")) & ~take_latest("idle"),
        take_latest("locked"),
        silence >= np.timedelta64(settings.write_off_days, "D"),
        take_latest("price") * [prices.lot.minimum if prices.lot else 0 for prices in universe],
    )


def _choose_sizes(scores: np.ndarray, settings: PortfolioSettings) -> tuple[np.ndarray, np.ndarray]:
    """Return how many stocks to hold and to swap on each date. The defaults follow the most stocks scored so far."""
    scored = np.maximum.accumulate(np.isfinite(scores).sum(axis=1))
    top = np.minimum(settings.top, scored) if settings.top else np.rint(scored / 5).clip(1, _MOST_HELD).astype(int)
    return top, np.full(len(top), settings.swaps) if settings.swaps else np.rint(top / 10).clip(min=1).astype(int)


def _choose_orders(
    scores: np.ndarray, held: np.ndarray, trading: np.ndarray, affordable: np.ndarray, top: int, swaps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the holdings to sell, and all other scored stocks in order of preference.

    The holdings are ranked with the best few outsiders, and up to `swaps` that miss a place go. A holding that traded
    but has no score has left the universe, and ranks last. One that is suspended keeps its place.
    """
    scored = np.isfinite(scores)
    # A tie goes to the holding, which costs nothing to keep.
    ranking = np.lexsort((~held, np.where(scored, -scores, np.inf)))
    outsiders = ranking[(scored & ~held)[ranking]]
    contenders = held & trading
    contenders[outsiders[affordable[outsiders]][: swaps + top - held.sum()]] = True
    ranked = ranking[contenders[ranking]]
    places = top - (held & ~trading).sum()
    beaten = ranked[(np.arange(len(ranked)) >= places) | ~scored[ranked]]
    return beaten[held[beaten]][::-1][:swaps], outsiders


def _place_orders(ledger: Ledger, orders: np.ndarray, trading: np.ndarray) -> np.ndarray:
    """Keep the orders for stocks that have a bar to fill in, and count the rest."""
    ledger.blocked["suspended"] += int((~trading[orders]).sum())
    return orders[trading[orders]]


def _hold_top(panel: _Panel, scores: np.ndarray, settings: PortfolioSettings) -> tuple[Ledger, np.ndarray, np.ndarray]:
    """Return the ledger, and equity and cash at each close. A date without any score changes nothing."""
    ledger, earned = Ledger(settings), compute_interest(settings.risk_free, panel.dates)
    columns = {prices.instrument.symbol: column for column, prices in enumerate(panel.universe)}
    tops, swaps = _choose_sizes(scores, settings)
    units, equity, cash = np.zeros(len(panel.universe)), [ledger.cash], [ledger.cash]
    for now in range(1, len(scores)):
        then, as_of = now - 1, panel.dates[now - 1]
        ledger.cash *= 1 + earned[now]
        for stock in np.flatnonzero((units > 0) & panel.delisted[now]):
            ledger.write_off(panel.universe[stock], panel.bar[now, stock], panel.dates[now], settings.recovery)
        if np.isfinite(scores[then]).any():
            affordable = panel.lot_cost[then] <= equity[-1] / tops[then]
            held, trading = units > 0, panel.trading[then]
            sales, wanted = _choose_orders(scores[then], held, trading, affordable, tops[then], swaps[then])
            for stock in _place_orders(ledger, sales, panel.trading[now]):
                ledger.close(panel.universe[stock], panel.bar[now, stock], as_of)
            vacant = tops[then] - len(ledger.holdings)
            budget = ledger.cash / max(vacant, 1)
            # A stock whose lot costs more than a place is passed over for the next best.
            ledger.blocked["lot"] += int((~affordable[wanted[:vacant]]).sum())
            for stock in _place_orders(ledger, wanted[affordable[wanted]][:vacant], panel.trading[now]):
                ledger.open(panel.universe[stock], panel.bar[now, stock], as_of, budget)
        units[:] = 0
        units[[columns[symbol] for symbol in ledger.holdings]] = [each.units for each in ledger.holdings.values()]
        equity.append(ledger.cash + units @ panel.worth[now])
        cash.append(ledger.cash)
    return ledger, np.array(equity), np.array(cash)


def _hold_equal_weights(panel: _Panel, scores: np.ndarray, settings: PortfolioSettings) -> np.ndarray:
    """Rebalance at each close into the stocks scored at the close before, without lots or costs, as an index does.

    A stock that is suspended or locked at a limit keeps the weight that it has.
    """
    earned, cash = compute_interest(settings.risk_free, panel.dates), settings.capital
    values, equity = np.zeros(len(panel.universe)), [cash]
    for now in range(1, len(scores)):
        values *= panel.worth[now] / panel.worth[now - 1]
        cash = cash * (1 + earned[now]) + settings.recovery * values[panel.delisted[now]].sum()
        values[panel.delisted[now]] = 0
        free = panel.trading[now] & (panel.locked[now] == 0)
        wanted = free & np.isfinite(scores[now - 1])
        if wanted.any():
            values[free], cash = wanted[free] * (cash + values[free].sum()) / wanted.sum(), 0.0
        equity.append(cash + values.sum())
    return np.array(equity)


def _run_account(
    model: str, table: pd.DataFrame, universe: list[ExecutionPrices], settings: PortfolioSettings
) -> Account | None:
    """Trade from the first score's close to the close after the last one's fill."""
    moments = table["as_of"].to_numpy("datetime64[s]")
    panel = _align_prices(universe, moments.min(), settings)
    rows = find_latest(panel.dates, moments)
    dates = panel.dates[: rows.max() + 3]
    if len(dates) < 2:
        return None
    scores = np.full((len(dates), len(universe)), np.nan)
    symbols = pd.Index([prices.instrument.symbol for prices in universe])
    scores[rows, symbols.get_indexer(table["symbol"])] = table["score"]
    top, swaps = _choose_sizes(scores, settings)
    ledger, equity, cash = _hold_top(panel, scores, settings)
    labels = {"model": model, "top": top[-1], "swaps": swaps[-1]}
    return Account(labels, ledger, dates, equity, cash, _hold_equal_weights(panel, scores, settings))


def backtest_portfolio(
    scores: pd.DataFrame, stocks: list[Bars], settings: PortfolioSettings, seed: int
) -> Backtest[PortfolioSettings]:
    """Trade a portfolio for each model in `scores` (`symbol, model, as_of, score`). Orders fill at the next close.

    `scores` must have every stock that could be scored on a date, whether or not its later return is known. An
    account has one currency, so only the stocks in the commonest are traded. An unknown one passes for it.
    """
    scored = set(scores["symbol"].unique())
    currencies = {bars.symbol: get_currency(bars.instrument) for bars in stocks if bars.symbol in scored}
    usual = ("", *multimode(filter(None, currencies.values()))[:1])
    universe = [
        (bars, make_execution_prices(bars, settings, "close") if currencies[bars.symbol] in usual else None)
        for bars in stocks
        if bars.symbol in scored
    ]
    traded = [prices for _, prices in universe if prices]
    usable = scores[scores["symbol"].isin([prices.instrument.symbol for prices in traded]) & scores["score"].notna()]
    found = (_run_account(str(model), table, traded, settings) for model, table in usable.groupby("model", sort=False))
    accounts = [account for account in found if account]
    order = settings.capital / max((account.labels["top"] for account in accounts), default=1)
    return tabulate(accounts, ("model", "top", "swaps"), universe, settings, order, seed)
