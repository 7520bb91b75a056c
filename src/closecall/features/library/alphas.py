"""Traits that tell stocks apart on one day. Unlike the base inputs, they are not divided by a stock's volatility."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from closecall.features.library.prices import average_price, body
from closecall.features.registry import register_feature
from closecall.features.volatility import log_size

Trait = Callable[[pd.DataFrame, int], pd.Series]


def _trait(name: str, *spans: int) -> Callable[[Trait], Trait]:
    """Register one line for each span of bars."""

    def register(trait: Trait) -> Trait:
        register_feature(name, [f"{name}{bars}" for bars in spans])(lambda quotes: [trait(quotes, n) for n in spans])
        return trait

    return register


def _mean(values: pd.Series, bars: int) -> pd.Series:
    return values.rolling(bars, min_periods=(bars + 1) // 2).mean()


@_trait("momentum", 1, 2, 3, 5, 10, 20, 60, 120, 240)
def _momentum(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(quotes["log_return"], bars)


@_trait("overnight", 1, 5, 20, 60)
def _overnight(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(quotes["log_return"] - body(quotes), bars)


@_trait("intraday", 1, 5, 20)
def _intraday(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(body(quotes), bars)


@_trait("amplitude", 1, 5, 20, 60)
def _amplitude(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(np.log(quotes["high"] / quotes["low"]), bars)


@_trait("upper_shadow", 1, 5, 20)
def _upper_shadow(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(np.log(quotes["high"] / np.maximum(quotes["open"], quotes["close"])), bars)


@_trait("lower_shadow", 1, 5, 20)
def _lower_shadow(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(np.log(np.minimum(quotes["open"], quotes["close"]) / quotes["low"]), bars)


@_trait("late_move", 1, 3, 10)
def _late_move(quotes: pd.DataFrame, bars: int) -> pd.Series:
    """The close over the day's average traded price."""
    return _mean(np.log(quotes["close"] / average_price(quotes)), bars)


@_trait("channel", 5, 20, 60, 240)
def _channel(quotes: pd.DataFrame, bars: int) -> pd.Series:
    """Where the close stands among the recent ones."""
    window = quotes["close"].rolling(bars, min_periods=3)
    return (quotes["close"] - window.mean()) / window.std().where(lambda deviation: deviation > 0)


@_trait("deviation", 10, 60)
def _deviation(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return np.sqrt(_mean(quotes["log_return"] ** 2, bars))


@_trait("best_day", 5, 20)
def _best_day(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return quotes["log_return"].rolling(bars, min_periods=3).max()


@_trait("worst_day", 5, 20)
def _worst_day(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return quotes["log_return"].rolling(bars, min_periods=3).min()


@_trait("up_days", 20, 120)
def _up_days(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(np.sign(quotes["log_return"]), bars)


@_trait("volume_burst", 5, 20)
def _volume_burst(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return log_size(quotes["volume"]) - _mean(log_size(quotes["volume"]), bars)


@_trait("volume_trend", 3, 10, 30)
def _volume_trend(quotes: pd.DataFrame, bars: int) -> pd.Series:
    """Recent volume against that of a span eight times as long."""
    return _mean(log_size(quotes["volume"]), bars) - _mean(log_size(quotes["volume"]), 8 * bars)


@_trait("volume_swing", 5, 20)
def _volume_swing(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return log_size(quotes["volume"]).rolling(bars, min_periods=3).std()


@_trait("price_with_volume", 5, 10, 30)
def _price_with_volume(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return quotes["high"].rolling(bars).corr(log_size(quotes["volume"]))


@_trait("return_with_volume", 10, 30)
def _return_with_volume(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return quotes["log_return"].rolling(bars, min_periods=bars // 2).corr(log_size(quotes["volume"]).diff())


@_trait("mean_turnover", 1, 20)
def _mean_turnover(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(log_size(quotes["turnover"]), bars)


@_trait("mean_amount", 20)
def _mean_amount(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(log_size(quotes["amount"]), bars)


@_trait("market_value", 5)
def _market_value(quotes: pd.DataFrame, bars: int) -> pd.Series:
    return _mean(log_size(quotes["amount"]) - log_size(quotes["turnover"]), bars)
