"""Cash, holdings and the orders that change them. Every trade of every strategy goes through here."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from closecall.backtest.costs import Costs, compute_costs
from closecall.backtest.execution import ExecutionPrices
from closecall.backtest.settings import TradingSettings
from closecall.markets.fees import get_tariff

YEAR = np.timedelta64(31_557_600, "s")
# Why an order was not filled, or not in full: a price limit, no trading, T+1, too little money for a lot, thin volume.
BLOCKS = ("limit", "suspended", "same_day", "lot", "volume")
WRITE_OFF = "write-off"


class Trade(NamedTuple):
    symbol: str
    as_of: np.datetime64  # the close that gave the order
    date: np.datetime64
    side: str
    shares: float
    price: float
    value: float
    commission: float
    stamp_duty: float
    levies: float
    slippage: float
    cash: float  # after the trade


@dataclass(frozen=True)
class Holding:
    units: float  # negative when short
    since: np.datetime64


def compute_interest(rate: float, dates: np.ndarray) -> np.ndarray:
    """Return what a yearly rate earns from the date before to each date."""
    return (1 + rate) ** (np.diff(dates, prepend=dates[0]) / YEAR) - 1


class Ledger:
    """An order is good for one bar. What cannot fill there is counted and lapses."""

    def __init__(self, settings: TradingSettings) -> None:
        self.settings = settings
        self.cash = settings.capital
        self.holdings: dict[str, Holding] = {}
        self.trades: list[Trade] = []
        self.blocked: Counter[str] = Counter()
        # Whether the latest order to open a position was cut short by the bar's volume.
        self.is_unfilled = False
        # The stock and bar of the latest order, and the shares that it filled.
        self._latest = ("", -1, 0.0)

    def estimate_costs(self, prices: ExecutionPrices, bar: int, value: float, *, buying: bool) -> Costs:
        charges = get_tariff(prices.instrument, str(prices.days[bar]))
        return compute_costs(charges, self.settings, value, value / prices.price[bar], buying=buying)

    def open(
        self, prices: ExecutionPrices, bar: int, as_of: np.datetime64, budget: float, *, short: bool = False
    ) -> None:
        """Take as large a position as the budget pays for, costs included."""
        if self._is_blocked(prices, bar, buying=not short):
            return
        shares = (budget - sum(self.estimate_costs(prices, bar, budget, buying=not short))) / prices.price[bar]
        if prices.lot:
            shares = prices.lot.within(shares)
        if shares <= 0:
            self.blocked["lot"] += 1
            self.is_unfilled = False
            return
        wanted, shares = shares, self._cap(prices, bar, shares)
        self.is_unfilled = shares < wanted
        if shares:
            value, symbol = shares * prices.price[bar], prices.instrument.symbol
            held = self.holdings[symbol].units if symbol in self.holdings else 0
            units = (-value if short else value) / prices.fill_worth[bar]
            self.holdings[symbol] = Holding(held + units, prices.days[bar])
            self._fill(prices, bar, as_of, value, "short" if short else "buy")

    def close(self, prices: ExecutionPrices, bar: int, as_of: np.datetime64) -> None:
        """Give up the whole position, odd shares included, or as much as the bar's volume allows."""
        holding = self.holdings[symbol := prices.instrument.symbol]
        if prices.overnight[bar] and holding.since == prices.days[bar]:
            self.blocked["same_day"] += 1
        elif not self._is_blocked(prices, bar, buying=holding.units < 0):
            value = abs(holding.units) * prices.fill_worth[bar]
            share = self._cap(prices, bar, shares := value / prices.price[bar]) / shares
            if share == 1:
                del self.holdings[symbol]
            else:
                self.holdings[symbol] = Holding(holding.units * (1 - share), holding.since)
            if share:
                self._fill(prices, bar, as_of, value * share, "cover" if holding.units < 0 else "sell")

    def _cap(self, prices: ExecutionPrices, bar: int, shares: float) -> float:
        """Cut an order to its share of the bar's volume, less what a reversal has just taken of that."""
        place = prices.instrument.symbol, bar
        room = self.settings.participation * prices.shares_traded[bar]
        room -= self._latest[2] if self._latest[:2] == place else 0
        if shares > room:
            self.blocked["volume"] += 1
            shares = prices.lot.within(room) if prices.lot else max(room, 0)
        self._latest = (*place, shares)
        return shares

    def write_off(self, prices: ExecutionPrices, last_bar: int, date: np.datetime64, recovery: float) -> None:
        """Turn a stock that no longer trades into a share of its last value."""
        symbol, price = prices.instrument.symbol, prices.price[last_bar]
        shares = self.holdings.pop(symbol).units * prices.fill_worth[last_bar] / price
        value = shares * price * recovery
        self.cash += value
        self.trades.append(Trade(symbol, date, date, WRITE_OFF, shares, price * recovery, value, 0, 0, 0, 0, self.cash))

    def _is_blocked(self, prices: ExecutionPrices, bar: int, *, buying: bool) -> bool:
        reason = "suspended" if prices.idle[bar] else "limit" if prices.locked[bar] == (1 if buying else -1) else None
        if reason:
            self.blocked[reason] += 1
        return reason is not None

    def _fill(self, prices: ExecutionPrices, bar: int, as_of: np.datetime64, value: float, side: str) -> None:
        buying, price = side in ("buy", "cover"), prices.price[bar]
        costs = self.estimate_costs(prices, bar, value, buying=buying)
        self.cash += (-value if buying else value) - sum(costs)
        symbol, date = prices.instrument.symbol, prices.dates[bar]
        self.trades.append(Trade(symbol, as_of, date, side, value / price, price, value, *costs, self.cash))
