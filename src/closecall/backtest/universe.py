"""The stocks that a portfolio may hold, on one calendar."""

from dataclasses import dataclass, fields
from functools import partial
from statistics import multimode

import numpy as np

from closecall.backtest.execution import ExecutionPrices, make_execution_prices
from closecall.backtest.settings import PortfolioSettings
from closecall.backtest.traits import Traits, find_traits
from closecall.core.blocks import map_stocks
from closecall.core.splits import find_latest
from closecall.data.adjustment.scale import keep_priced
from closecall.data.bars import Bars
from closecall.markets.instruments import get_currency

# Earlier bars that the traits and the traded price are read from.
_REACH = 260
# Files that were exported together begin within this of each other, if only because of holidays.
_SAME_START = np.timedelta64(14, "D")


@dataclass(frozen=True)
class Listing:
    bars: Bars
    # None if it cannot be traded in this account.
    prices: ExecutionPrices | None
    traits: Traits


def _read_stock(settings: PortfolioSettings, first: np.datetime64, bars: Bars) -> tuple[ExecutionPrices | None, Traits]:
    prices = make_execution_prices(bars, settings, "close")
    return prices, find_traits(bars, prices, is_listed_later=bars.frame.index.to_numpy()[0] > first + _SAME_START)


def list_universe(stocks: list[Bars], settings: PortfolioSettings, since: np.datetime64) -> list[Listing]:
    """An account has one currency, so only the stocks in the commonest are traded. An unknown one passes for it."""
    currencies = [get_currency(bars.instrument) for bars in stocks]
    usual, first = (
        ("", *multimode(filter(None, currencies))[:1]),
        min(bars.frame.index.to_numpy()[0] for bars in stocks),
    )
    recent = [keep_priced(bars, since, _REACH) for bars in stocks]
    found = map_stocks(partial(_read_stock, settings, first), recent, "prices")
    return [
        Listing(bars, prices if currency in usual else None, traits)
        for bars, currency, (prices, traits) in zip(recent, currencies, found, strict=True)
    ]


@dataclass(frozen=True)
class Panel:
    """Each array is (dates, stocks), and tells of the stock's latest bar by that date."""

    universe: list[ExecutionPrices]
    dates: np.ndarray
    bar: np.ndarray
    worth: np.ndarray
    trading: np.ndarray  # that bar is this date's
    locked: np.ndarray
    delisted: np.ndarray
    lot_cost: np.ndarray
    traits: Traits

    @property
    def size(self) -> np.ndarray:
        """The market value on dates when nearly every stock has one, and otherwise the money that is traded."""
        known = (np.isfinite(self.traits.market_value) & self.trading).sum(axis=1) > 0.9 * self.trading.sum(axis=1)
        return np.where(known[:, None], self.traits.market_value, self.traits.money)


def align_universe(listings: list[Listing], start: np.datetime64, settings: PortfolioSettings) -> Panel:
    """Every listing must have prices."""
    universe, traits = [each.prices for each in listings if each.prices], [each.traits for each in listings]
    dates = np.unique(np.concatenate([prices.dates[prices.dates >= start] for prices in universe]))
    bars = [find_latest(prices.dates, dates).clip(min=0).astype(np.int32) for prices in universe]

    def take_latest(name: str, sources: list[ExecutionPrices] | list[Traits] = universe) -> np.ndarray:
        return np.column_stack([getattr(source, name)[bar] for source, bar in zip(sources, bars, strict=True)])

    silence = dates[:, None] - take_latest("dates")
    return Panel(
        universe,
        dates,
        np.column_stack(bars),
        take_latest("worth"),
        (silence == np.timedelta64(0, "s")) & ~take_latest("idle"),
        take_latest("locked"),
        silence >= np.timedelta64(settings.write_off_days, "D"),
        take_latest("price") * [prices.lot.minimum if prices.lot else 0 for prices in universe],
        Traits(*(take_latest(field.name, traits) for field in fields(Traits))),
    )
