"""Features read straight off the bars."""

from operator import itemgetter

import numpy as np
import pandas as pd

from closecall.data.adjustment.share_factor import compute_share_factor
from closecall.data.adjustment.vwap import compute_vwap
from closecall.data.bars import PRICES
from closecall.features.registry import register_feature

for _price in PRICES:
    register_feature(_price, unit="quote")(itemgetter(_price))
for _size in ("volume", "amount", "turnover"):
    register_feature(_size, unit="size")(itemgetter(_size))


@register_feature("return")
def _compute_return(quotes: pd.DataFrame) -> pd.Series:
    return quotes["log_return"] / quotes["volatility"].shift()


def compute_body(quotes: pd.DataFrame) -> pd.Series:
    return np.log(quotes["close"] / quotes["open"])


@register_feature("gap")
def _compute_gap(quotes: pd.DataFrame) -> pd.Series:
    return (quotes["log_return"] - compute_body(quotes)) / quotes["volatility"].shift()


@register_feature("range")
def _compute_range(quotes: pd.DataFrame) -> pd.Series:
    return np.log(quotes["high"] / quotes["low"]) / quotes["volatility"].shift()


@register_feature("position")
def _compute_position(quotes: pd.DataFrame) -> pd.Series:
    """Return how far the close stands above the middle of its bar."""
    return np.log(quotes["close"] / np.sqrt(quotes["high"] * quotes["low"])) / quotes["volatility"].shift()


@register_feature("volatility")
def _compute_volatility(quotes: pd.DataFrame) -> pd.Series:
    logs = np.log(quotes["volatility"])
    return logs - logs.ewm(halflife=120).mean()


@register_feature("previous_close", unit="price")
def _compute_previous_close(quotes: pd.DataFrame) -> pd.Series:
    return quotes["close"] / np.exp(quotes["log_return"])


@register_feature("change", unit="price change")
def _compute_change(quotes: pd.DataFrame) -> pd.Series:
    return -quotes["close"] * np.expm1(-quotes["log_return"])


@register_feature("percent_change", unit="percent change")
def _compute_percent_change(quotes: pd.DataFrame) -> pd.Series:
    return 100 * np.expm1(quotes["log_return"])


def compute_typical_price(quotes: pd.DataFrame) -> pd.Series:
    return (quotes["high"] + quotes["low"] + quotes["close"]) / 3


@register_feature("vwap", unit="price")
def compute_average_price(quotes: pd.DataFrame) -> pd.Series:
    """Return amount over volume, in the terms of the adjusted prices.

    Vendors count volume in shares or lots and adjust prices but not amounts, so the traded price is brought to
    the bars' level by its recent ratio to the typical price, and kept inside the bar.
    """
    traded = compute_vwap(quotes) * compute_share_factor(quotes["factor"].to_numpy())
    level = (compute_typical_price(quotes) / traded).rolling(20, min_periods=1).median()
    return (traded * level).clip(quotes["low"], quotes["high"])
