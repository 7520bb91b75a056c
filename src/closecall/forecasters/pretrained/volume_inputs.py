"""Inputs from volume, amount and turnover. None changes with the volume's unit or the price's level."""

import numpy as np

from closecall.core.rolling import lag, rolling_max, rolling_means, rolling_median
from closecall.forecasters.pretrained.history import History
from closecall.forecasters.pretrained.price_inputs import Columns, by_lag, by_window

# A mean price this far outside the bar's range shows an ex-date in adjusted prices, or a bad amount.
_VWAP_SLACK = 0.005


def describe_volume(history: History, unit: np.ndarray) -> Columns:
    volume = history.volume
    week, month, quarter, year = rolling_means(volume, 5, 20, 60, 250)
    yield "has_volume", 1.0 * np.isfinite(volume)
    for bars in range(3):
        yield f"volume_lag{bars}", 2 * (lag(volume, bars) - month)
    yield "volume_5", 3 * (week - month)
    yield "volume_20", 3 * (month - quarter)
    yield "volume_60", 2 * (quarter - year)
    surprise, move = (volume - month).clip(-2, 2), (history.returns / unit).clip(-3, 3)
    yield "volume_variance", np.log(rolling_means(surprise**2, 20)[0] / 0.2 + 0.05)
    yield from by_window("signed_volume", move * surprise, (1, 5, 20, 60), 0.7)
    yield "volume_peak", 2 * (rolling_max(volume, 20) - volume) - 1.5
    yield "return_by_volume", (move * (volume - lag(volume))).clip(-4, 4) * 1.5
    # What recent buyers paid, on average, against the close.
    level, shares = np.nan_to_num(history.returns).cumsum(), np.exp(volume)
    windows = (10, 60)
    pairs = zip(windows, rolling_means(level * shares, *windows), rolling_means(shares, *windows), strict=True)
    for window, paid, bought in pairs:
        yield f"above_cost_{window}", 2 * (level - paid / bought) / unit / np.sqrt(window)


def describe_amount(history: History, unit: np.ndarray) -> Columns:
    yield "has_amount", 1.0 * np.isfinite(history.amount)
    yield "amount_20", (rolling_means(history.amount, 20)[0] - 18).clip(-4, 4) / 1.5


def describe_vwap(history: History, unit: np.ndarray) -> Columns:
    # Lots and adjustment both shift amount over volume by a constant, which the typical price reveals.
    typical = (history.high + history.low) / 3
    vwap = history.vwap - rolling_median(history.vwap - typical, 15)
    vwap = np.where((vwap < history.high + _VWAP_SLACK) & (vwap > history.low - _VWAP_SLACK), vwap, np.nan)
    yield "has_vwap", 1.0 * np.isfinite(vwap)
    yield from by_lag("vwap", vwap, 2, unit / 3)
    followed = (history.returns / unit).clip(-2, 2) * lag((vwap / unit).clip(-1, 1))
    yield from by_window("return_after_vwap", followed, (250,), 0.35)
    yield from by_window("vwap_skew", (vwap - typical) / unit, (1, 5), 0.15)


def describe_turnover(history: History, unit: np.ndarray) -> Columns:
    yield "has_turnover", 1.0 * np.isfinite(history.turnover)
    yield "turnover", history.turnover - 0.5
    yield "turnover_20", rolling_means(history.turnover, 20)[0] - 0.5
