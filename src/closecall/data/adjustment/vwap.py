"""Quoted prices against the traded price. Amount over volume is what was really paid, whatever the adjustment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from closecall.data.bars import Adjustment

Values = dict[str, np.ndarray]

WINDOW = 20
FEWEST = 5
# A day's mean price is seldom further than this from its typical one.
_SAME_PRICE = 0.03
# A move of the traded price beyond this is an ex-date or a bad volume, and says nothing about the quoted one.
_LARGEST_MOVE = 0.15


@dataclass(frozen=True)
class Agreement:
    """For each bar; NaN or false without amounts and volumes."""

    traded_move: np.ndarray
    # How many times larger the quoted moves were than the traded ones, over the bars before.
    inflation: np.ndarray
    # Whether, over those bars, the quoted changes kept step with the traded ones, as under any adjustment they do.
    in_step: np.ndarray
    # Whether this bar's quoted change is far more than its traded change accounts for.
    unexplained: np.ndarray


def compute_moves(prices: np.ndarray) -> np.ndarray:
    """Return each price's relative change. It is NaN for the first, and 100% at or below zero."""
    changes = np.full(len(prices), np.nan)
    changes[1:] = np.where((prices[1:] <= 0) | (prices[:-1] <= 0), 1.0, prices[1:] / prices[:-1] - 1)
    return changes


def take_before(series: np.ndarray, positions: np.ndarray, width: int, padding: float) -> np.ndarray:
    return sliding_window_view(np.pad(series, (width, 0), constant_values=padding), width)[positions]


def sum_before(series: np.ndarray, width: int) -> np.ndarray:
    sums = np.concatenate([np.zeros(width + 1), series.cumsum()])
    return np.asarray(sums[width:-1] - sums[: len(series)])


def measure_agreement(values: Values) -> Agreement:
    typical, traded = compute_typical(values), compute_vwap(values)
    traded_move = compute_moves(traded)
    usable = (abs(traded_move) < _LARGEST_MOVE) & np.isfinite(compute_moves(typical))

    def sum_usable(series: np.ndarray) -> np.ndarray:
        return sum_before(np.where(usable, series, 0), WINDOW)

    enough = np.where(sum_usable(usable) >= FEWEST, 1, np.nan)
    inflation = enough * sum_usable(np.minimum(abs(compute_moves(typical)), 1)) / sum_usable(abs(traded_move))
    # In money, a quoted change is a fixed multiple of the traded one, however near zero the quoted price is.
    quoted, closed, paid = (np.diff(prices, prepend=np.nan) for prices in (typical, values["close"], traded))
    multiple = enough * sum_usable(abs(quoted)) / sum_usable(abs(paid))
    allowed = multiple * (2 * abs(paid) + 0.08 * (traded - paid))
    in_step = enough * sum_usable(quoted * paid) / np.sqrt(sum_usable(quoted**2) * sum_usable(paid**2)) > 0.9
    # The close strays further from the day's mean than the typical price does.
    change = np.max([abs(quoted), abs(closed) / 2, abs(values["close"] - typical) / 2], axis=0)
    return Agreement(traded_move, inflation, in_step, change > allowed)


def was_adjusted(values: Values, positions: np.ndarray) -> np.ndarray:
    """Return whether the bars before each position were quoted at other prices than they traded at."""
    return np.median(take_before(np.nan_to_num(_measure_misquote(values)), positions, FEWEST, 0), axis=1) > _SAME_PRICE


def detect_adjustment(values: Values) -> Adjustment | None:
    """Return how the prices were adjusted, if the traded price shows that they were."""
    if "amount" not in values:
        return None
    misquote = _measure_misquote(values)
    if (misquote > _SAME_PRICE).sum() <= max(WINDOW, np.isfinite(misquote).sum() / 20):
        return None
    # Over a week, the noise of a day's mean price no longer hides a stretch of a few percent.
    quoted, paid = (prices[5:] / prices[:-5] - 1 for prices in (compute_typical(values), compute_vwap(values)))
    ratios = (quoted / paid)[(abs(paid) > 0.03) & np.isfinite(quoted) & (misquote[5:] > _SAME_PRICE)]
    if len(ratios) < WINDOW:
        return None
    return "subtractive" if np.median(ratios) > 1.02 else "ratio"


def compute_vwap(values: Values | pd.DataFrame) -> np.ndarray:
    """Return amount over volume, in the file's units. It is NaN where either is missing or not above zero."""
    if "amount" not in values or "volume" not in values:
        return np.full(len(values["close"]), np.nan)
    amount, volume = np.asarray(values["amount"]), np.asarray(values["volume"])
    return amount / np.where((amount > 0) & (volume > 0), volume, np.nan)


def compute_typical(values: Values) -> np.ndarray:
    prices = [values[role] for role in ("high", "low", "close") if role in values]
    return sum(prices[1:], prices[0]) / len(prices)


def _measure_misquote(values: Values) -> np.ndarray:
    """Return the log distance of the quoted price from the traded one, less the powers of ten that are units."""
    scale = np.log10(compute_vwap(values) / compute_typical(values))
    return abs(scale - np.rint(scale)) * np.log(10)
