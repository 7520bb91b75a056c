"""Features read straight off the bars."""

from operator import itemgetter

import numpy as np
import pandas as pd

from closecall.data.bars import PRICES
from closecall.features.registry import register_feature

for _price in PRICES:
    register_feature(_price, unit="quote")(itemgetter(_price))
for _size in ("volume", "amount", "turnover"):
    register_feature(_size, unit="size")(itemgetter(_size))


@register_feature("return")
def _return(quotes: pd.DataFrame) -> pd.Series:
    return quotes["log_return"] / quotes["volatility"].shift()


def body(quotes: pd.DataFrame) -> pd.Series:
    """The log return from the open to the close."""
    return np.log(quotes["close"] / quotes["open"])


@register_feature("gap")
def _gap(quotes: pd.DataFrame) -> pd.Series:
    """The overnight part of the return."""
    return (quotes["log_return"] - body(quotes)) / quotes["volatility"].shift()


@register_feature("range")
def _range(quotes: pd.DataFrame) -> pd.Series:
    return np.log(quotes["high"] / quotes["low"]) / quotes["volatility"].shift()


@register_feature("position")
def _position(quotes: pd.DataFrame) -> pd.Series:
    """How far the close stands above the middle of its bar."""
    return np.log(quotes["close"] / np.sqrt(quotes["high"] * quotes["low"])) / quotes["volatility"].shift()


@register_feature("volatility")
def _volatility(quotes: pd.DataFrame) -> pd.Series:
    """Volatility against its own past year."""
    logs = np.log(quotes["volatility"])
    return logs - logs.ewm(halflife=120).mean()


@register_feature("previous_close", unit="price")
def _previous_close(quotes: pd.DataFrame) -> pd.Series:
    return quotes["close"] / np.exp(quotes["log_return"])


@register_feature("change", unit="price change")
def _change(quotes: pd.DataFrame) -> pd.Series:
    return -quotes["close"] * np.expm1(-quotes["log_return"])


@register_feature("percent_change", unit="percent change")
def _percent_change(quotes: pd.DataFrame) -> pd.Series:
    return 100 * np.expm1(quotes["log_return"])


def typical_price(quotes: pd.DataFrame) -> pd.Series:
    return (quotes["high"] + quotes["low"] + quotes["close"]) / 3


@register_feature("vwap", unit="price")
def average_price(quotes: pd.DataFrame) -> pd.Series:
    """Amount over volume, in the terms of the adjusted prices.

    Vendors count volume in shares or lots and adjust prices but not amounts, so the traded price is brought to
    the bars' level by its recent ratio to the typical price, and kept inside the bar.
    """
    traded = quotes["amount"] / quotes["volume"].where(quotes["volume"] > 0) * quotes["factor"]
    level = (typical_price(quotes) / traded.where(traded > 0)).rolling(20, min_periods=1).median()
    return (traded * level).clip(quotes["low"], quotes["high"])
