"""Alphas tell stocks apart on one day. Unlike the base inputs, they are not divided by a stock's volatility."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from closecall.core.rolling import rolling_sums
from closecall.features.library.prices import compute_average_price, compute_body
from closecall.features.registry import register_feature
from closecall.features.volatility import to_log_size

Alpha = Callable[[pd.DataFrame, int], pd.Series]


def _register_alpha(name: str, *spans: int) -> Callable[[Alpha], Alpha]:
    def register(alpha: Alpha) -> Alpha:
        register_feature(name, [f"{name}{bars}" for bars in spans])(lambda quotes: [alpha(quotes, n) for n in spans])
        return alpha

    return register


def _average(values: pd.Series, bars: int) -> pd.Series:
    # Several times as fast as pandas' own, which counts when there are thousands of stocks.
    total, count = (rolling_sums(each, bars)[0] for each in (values.to_numpy(), np.isfinite(values.to_numpy())))
    # Rounding keeps what the running sum has lost from telling equal means apart.
    return pd.Series(total.round(11) / np.where(count >= (bars + 1) // 2, count, np.nan), values.index, copy=False)


@_register_alpha("momentum", 1, 2, 3, 5, 10, 20, 60, 120, 240)
def _compute_momentum(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(quotes["log_return"], bars)


@_register_alpha("overnight", 1, 5, 20, 60)
def _compute_overnight(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(quotes["log_return"] - compute_body(quotes), bars)


@_register_alpha("intraday", 1, 5, 20)
def _compute_intraday(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(compute_body(quotes), bars)


@_register_alpha("amplitude", 1, 5, 20, 60)
def _compute_amplitude(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(np.log(quotes["high"] / quotes["low"]), bars)


@_register_alpha("upper_shadow", 1, 5, 20)
def _compute_upper_shadow(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(np.log(quotes["high"] / np.maximum(quotes["open"], quotes["close"])), bars)


@_register_alpha("lower_shadow", 1, 5, 20)
def _compute_lower_shadow(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(np.log(np.minimum(quotes["open"], quotes["close"]) / quotes["low"]), bars)


@_register_alpha("late_move", 1, 3, 10)
def _compute_late_move(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(np.log(quotes["close"] / compute_average_price(quotes)), bars)


@_register_alpha("channel", 5, 20, 60, 240)
def _compute_channel(quotes: pd.DataFrame, bars: int) -> pd.Series:
    window = quotes["close"].rolling(bars, min_periods=3)
    return (quotes["close"] - window.mean()) / window.std().where(lambda deviation: deviation > 0)


@_register_alpha("deviation", 10, 60)
def _compute_deviation(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return np.sqrt(_average(quotes["log_return"] ** 2, bars))


@_register_alpha("best_day", 5, 20)
def _compute_best_day(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return quotes["log_return"].rolling(bars, min_periods=3).max()


@_register_alpha("worst_day", 5, 20)
def _compute_worst_day(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return quotes["log_return"].rolling(bars, min_periods=3).min()


@_register_alpha("up_days", 20, 120)
def _compute_up_days(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(np.sign(quotes["log_return"]), bars)


@_register_alpha("volume_burst", 5, 20)
def _compute_volume_burst(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return to_log_size(quotes["volume"]) - _average(to_log_size(quotes["volume"]), bars)


@_register_alpha("volume_trend", 3, 10, 30)
def _compute_volume_trend(quotes: pd.DataFrame, bars: int) -> pd.Series:
    """Return recent volume against that of a span eight times as long."""
    return _average(to_log_size(quotes["volume"]), bars) - _average(to_log_size(quotes["volume"]), 8 * bars)


@_register_alpha("volume_swing", 5, 20)
def _compute_volume_swing(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return to_log_size(quotes["volume"]).rolling(bars, min_periods=3).std()


@_register_alpha("price_with_volume", 5, 10, 30)
def _compute_price_with_volume(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return quotes["high"].rolling(bars).corr(to_log_size(quotes["volume"]))


@_register_alpha("return_with_volume", 10, 30)
def _compute_return_with_volume(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return quotes["log_return"].rolling(bars, min_periods=bars // 2).corr(to_log_size(quotes["volume"]).diff())


@_register_alpha("mean_turnover", 1, 20)
def _compute_mean_turnover(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(to_log_size(quotes["turnover"]), bars)


@_register_alpha("mean_amount", 20)
def _compute_mean_amount(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(to_log_size(quotes["amount"]), bars)


@_register_alpha("market_value", 5)
def _compute_market_value(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _average(to_log_size(quotes["amount"]) - to_log_size(quotes["turnover"]), bars)
