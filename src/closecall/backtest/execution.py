"""One stock's bars as a trader meets them: where an order fills, what a holding is worth, and what stops a trade."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from closecall.backtest.liquidity import estimate_shares_traded
from closecall.backtest.settings import TradingSettings
from closecall.data.adjustment.scale import estimate_scale
from closecall.data.bars import PRICES, Bars
from closecall.markets.instruments import Instrument
from closecall.markets.limits import SLACK, get_price_limits
from closecall.markets.lots import Lot, get_lot, is_t_plus_one

Fill = Literal["open", "close"]
_NARROWEST_LIMIT = 0.05


@dataclass(frozen=True)
class ExecutionPrices:
    """One value a bar. A holding is a number of units, each worth `worth` at a close and `fill_worth` at a fill.

    Worth takes in splits and reinvests dividends, so it alone decides profit. `price` is what one share cost.
    """

    instrument: Instrument
    dates: np.ndarray
    days: np.ndarray
    fill: Fill
    lot: Lot | None  # None trades fractions
    worth: np.ndarray
    fill_worth: np.ndarray
    price: np.ndarray  # at the fill
    locked: np.ndarray  # at the fill: 1 at the upper limit, -1 at the lower, else 0
    shares_traded: np.ndarray  # infinite where it is not known
    idle: np.ndarray  # nothing traded in the bar
    overnight: np.ndarray  # T+1 applies


def make_execution_prices(bars: Bars, settings: TradingSettings, fill: Fill) -> ExecutionPrices | None:
    """Return None if the file cannot show what a holding earned. A bar without an open fills at its close."""
    scale = estimate_scale(bars)
    if scale is None and bars.adjustment == "subtractive":
        return None
    opens, high, low, close, volume, log_return = bars.read(*PRICES, "volume", "log_return")
    at_open = np.isfinite(opens) & (fill == "open")
    quote = np.where(at_open, opens, close)
    price = quote if scale is None else quote * scale

    masked = np.isnan(log_return)
    worth = np.exp(np.cumsum(np.where(masked, 0, log_return)))
    fill_worth = np.where(masked, worth, worth * quote / close)

    dates = bars.frame.index.to_numpy().astype("datetime64[s]")
    days = dates.astype("datetime64[D]")
    one_price = high == low
    # A weekly or monthly close is several days' limits away from the close before it.
    judged = at_open | (bars.frequency in ("daily", "intraday"))
    move = fill_worth / worth[np.maximum(np.searchsorted(days, days) - 1, 0)] - 1
    return ExecutionPrices(
        bars.instrument,
        dates,
        days,
        "open" if at_open.any() else "close",
        _choose_lot(bars, settings, priced=scale is not None),
        worth,
        fill_worth,
        price,
        np.where(judged & _is_at_limit(bars, dates, move, one_price), np.sign(move), 0),
        estimate_shares_traded(bars, price),
        (volume == 0) & one_price & np.maximum.accumulate(volume > 0),
        is_t_plus_one(bars.instrument, days),
    )


def _is_at_limit(bars: Bars, dates: np.ndarray, move: np.ndarray, one_price: np.ndarray) -> np.ndarray:
    limits = get_price_limits(bars.instrument, dates, *bars.read("is_st"))
    if bars.frequency == "daily":
        # Most files do not flag ST days, but a whole day at one price, that far from the last, was a locked one.
        limits = np.where(one_price, np.minimum(limits, _NARROWEST_LIMIT), limits)
    return abs(move) >= limits - SLACK


def _choose_lot(bars: Bars, settings: TradingSettings, *, priced: bool) -> Lot | None:
    """Whole lots need the traded price. Quotes are that price if ex-dates show in them."""
    if settings.lot is not None:
        return Lot(settings.lot, settings.lot) if settings.lot else None
    (factor,) = bars.read("factor")
    as_traded = bars.adjustment == "unadjusted" or (bars.adjustment != "unknown" and np.ptp(factor) > 0.01)
    return get_lot(bars.instrument) if priced or as_traded else None
