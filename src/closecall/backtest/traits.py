"""What kind of stock it is at each close, and what would keep a holder from buying it the next day."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from closecall.backtest.execution import ExecutionPrices
from closecall.core.rolling import rolling_means, rolling_sums
from closecall.data.bars import Bars
from closecall.markets.limits import get_price_limits

# A bar has the first that fits. `likely st` is for files that do not mark special treatment.
OBSTACLES = ("", "limit up", "limit down", "st", "likely st", "new", "thin")
SUSPENDED = "suspended"
# A stock counts as newly listed for this many bars, and as thin if less money than this changes hands on a mean day.
NEW_BARS, THIN_MONEY = 60, 1_000_000
_ROUNDING, _MONTH, _QUARTER = 0.003, 20, 60


@dataclass(frozen=True)
class Traits:
    """One value a bar, from that bar and earlier ones. Each is NaN where the file cannot give it."""

    obstacle: np.ndarray  # an index into OBSTACLES
    money: np.ndarray  # traded on a mean day of the last month
    market_value: np.ndarray
    price: np.ndarray
    volatility: np.ndarray


def mark_st_limits(bars: Bars) -> tuple[np.ndarray, np.ndarray]:
    """Return the side of each close at the limit of special treatment, and the bars that moved further than that.

    Most files do not mark that status, so it takes a close at the bar's extreme after a month within the limit.
    """
    dates, (close, high, low, returns) = bars.frame.index.to_numpy(), bars.read("close", "high", "low", "log_return")
    limit, move = get_price_limits(bars.instrument, dates, np.ones(len(dates))), abs(np.expm1(returns))
    is_narrow = (limit < get_price_limits(bars.instrument, dates)) & (bars.frequency == "daily")
    is_beyond = ~is_narrow & np.isfinite(move) | (move >= limit + _ROUNDING)
    is_held = (move > limit - _ROUNDING) & (rolling_sums(is_beyond, _MONTH)[0] == 0)
    return np.where(is_held & ((close == high) | (close == low)), np.sign(returns), 0), is_beyond


def _mark_st(bars: Bars, closes: np.ndarray, is_beyond: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the bars that are known to be under special treatment, and those that look it."""
    (flags,) = bars.read("is_st")
    # A name is today's, so it says nothing of earlier bars.
    if bars.instrument.board and bars.name and np.isnan(flags[-1]):
        flags = np.append(flags[:-1], "ST" in unicodedata.normalize("NFKC", bars.name)[:4].upper())
    is_bound = (rolling_sums(closes != 0, _QUARTER)[0] >= 2) & (rolling_sums(is_beyond, _QUARTER)[0] == 0)
    return flags == 1, np.isnan(flags) & is_bound


def is_under_st(bars: Bars) -> bool:
    """Whether the stock is under special treatment at its last bar, or looks it."""
    return any(marks[-1] for marks in _mark_st(bars, *mark_st_limits(bars)))


@np.errstate(divide="ignore", invalid="ignore")
def find_traits(bars: Bars, prices: ExecutionPrices | None, *, is_listed_later: bool) -> Traits:
    """A stock `is_listed_later` than the rest of its list began, or else its first bars are only those of its file."""
    close, returns, turnover = bars.read("close", "log_return", "turnover")
    price, money, locked = close, np.full(len(close), np.nan), np.zeros(len(close))
    if prices:
        price, money, locked = prices.price, prices.shares_traded * prices.price, prices.locked
    st_closes, is_beyond = mark_st_limits(bars)
    is_st, is_likely_st = _mark_st(bars, st_closes, is_beyond)
    locked, usual = np.where(is_likely_st & (locked == 0), st_closes, locked), rolling_means(money, _MONTH)[0]
    is_new = (np.arange(len(close)) < NEW_BARS) & is_listed_later
    is_thin = (usual < THIN_MONEY) & (bars.frequency != "intraday")
    found = [locked > 0, locked < 0, is_st, is_likely_st, is_new, is_thin]
    sizes = usual, rolling_means(100 * money / turnover, 5)[0], price, np.sqrt(rolling_means(returns**2, _QUARTER)[0])
    obstacle = np.select(found, list(range(1, len(OBSTACLES)))).astype(np.int8)
    return Traits(obstacle, *(each.astype(np.float32) for each in sizes))
