"""Quoted prices against the traded price. Amount over volume is what was really paid, whatever the adjustment."""

import numpy as np
import pandas as pd

from closecall.data.bars import Adjustment

Values = dict[str, np.ndarray]

# A day's mean price is seldom further than this from its typical one.
_SAME_PRICE = 0.03
_RECENT, _MONTH = 5, 20


def compute_vwap(values: Values | pd.DataFrame) -> np.ndarray:
    """Return amount over volume, in the file's units. It is NaN where either is missing or not above zero."""
    if "amount" not in values or "volume" not in values:
        return np.full(len(values["close"]), np.nan)
    amount, volume = np.asarray(values["amount"]), np.asarray(values["volume"])
    return amount / np.where((amount > 0) & (volume > 0), volume, np.nan)


def compute_typical(values: Values) -> np.ndarray:
    """Return the quoted price that stays nearest to the bar's mean traded price."""
    if "high" not in values or "low" not in values:
        return values["close"]
    typical = (values["high"] + values["low"] + values["close"]) / 3
    return np.where(np.isfinite(typical), typical, values["close"])


def shift(series: np.ndarray, first: float | bool = np.nan) -> np.ndarray:
    """Return the value of the bar before each."""
    return np.concatenate([[first], series[:-1]])


def sum_trailing(series: np.ndarray, width: int) -> np.ndarray:
    """Sum the `width` values that end at each bar."""
    sums = series.cumsum()
    sums[width:] = sums[width:] - sums[:-width]
    return sums


def find_latest(marks: np.ndarray) -> np.ndarray:
    """Return the position of the last marked bar up to each, or 0."""
    return np.maximum.accumulate(np.where(marks, np.arange(len(marks)), 0))


def measure_misquote(values: Values) -> np.ndarray:
    """Return the log distance of the quoted price from the traded one, less the powers of ten that are units."""
    scale = np.log10(compute_vwap(values) / compute_typical(values))
    return abs(scale - np.rint(scale)) * np.log(10)


def was_adjusted(values: Values, positions: np.ndarray) -> np.ndarray:
    """Return whether the bars before each position were quoted at other prices than they traded at."""
    earlier = sum_trailing(shift(measure_misquote(values) > _SAME_PRICE, False), _RECENT)
    return earlier[positions] > _RECENT // 2


def detect_adjustment(values: Values) -> Adjustment | None:
    """Say how the whole file was adjusted, if the traded price shows that it was. No return may depend on this."""
    if "amount" not in values:
        return None
    misquote = measure_misquote(values)
    if (misquote > _SAME_PRICE).sum() <= max(_MONTH, np.isfinite(misquote).sum() / 20):
        return None
    # Over a week, the noise of a day's mean price no longer hides a stretch of a few percent.
    quoted, paid = (prices[5:] / prices[:-5] - 1 for prices in (compute_typical(values), compute_vwap(values)))
    ratios = (quoted / paid)[(abs(paid) > 0.03) & np.isfinite(quoted) & (misquote[5:] > _SAME_PRICE)]
    return "subtractive" if len(ratios) >= _MONTH and np.median(ratios) > 1.02 else "ratio"
