"""Prices that their own bar contradicts. A few are repaired or left out; many mean that the file is misread."""

from functools import reduce

import numpy as np
import pandas as pd

from closecall.core.splits import format_date
from closecall.data.adjustment.jumps import SLIP, WIDE_JUMP
from closecall.data.adjustment.vwap import Values, shift, sum_trailing
from closecall.data.bars import PRICES
from closecall.markets.instruments import Instrument
from closecall.markets.limits import SLACK, get_price_limits

# A close this far outside its own bar is mistyped: the first if it also breaks the price limit.
_PAST_BAR, _FAR_PAST_BAR = 0.01, 0.2
# A file is misread if, in some stretch of bars, this many miss their range by more than rounding.
_STRETCH, _MOST_REPAIRS, _ROUNDING = 20, 15, 2e-4


def blank_impossible(values: Values) -> np.ndarray:
    """Blank the figures that no bar can have, and return the bars that had any."""
    close = values["close"]
    touched = np.zeros(len(close), bool)
    for role in values.keys() & {*PRICES, "volume", "amount", "turnover"}:
        impossible = (values[role] <= 0 if role in PRICES else values[role] < 0) | np.isinf(values[role])
        values[role][impossible] = np.nan
        touched |= impossible
    if values.keys() >= set(PRICES):
        rows = np.flatnonzero(
            ~(values["high"] < 5 * values["low"]) | _is_far(values["open"], close) | (values["high"] < values["low"])
        )
        prices = np.array([values[role][rows] for role in PRICES])
        # A slipped point in one price, which the other three outvote.
        slipped = _is_far(prices, np.median(prices, axis=0))
        for role, is_slipped in zip(PRICES[:3], slipped & (slipped.sum(axis=0) == 1), strict=False):
            values[role][rows[is_slipped]] = np.nan
            touched[rows[is_slipped]] = True
    return touched


def _is_far(prices: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (prices > np.exp(SLIP) * others) | (prices < others / np.exp(SLIP))


def find_stray_closes(values: Values, instrument: Instrument, dates: np.ndarray) -> np.ndarray:
    """Mark the closes that lie far outside their own bar."""
    close = values["close"]
    stray = np.zeros(len(close), bool)
    if "high" not in values or "low" not in values:
        return stray
    at = np.flatnonzero((close > values["high"]) | (close < values["low"]))
    if len(at):
        others = np.array([values[role][at] for role in PRICES[:3] if role in values])
        outside = np.maximum(close[at] / np.fmax.reduce(others), np.fmin.reduce(others) / close[at]) - 1
        is_unlawful = abs(close / shift(close) - 1)[at] > get_price_limits(instrument, dates)[at] + SLACK
        stray[at] = outside > np.where(is_unlawful, _PAST_BAR, _FAR_PAST_BAR)
    return stray


def widen_ranges(values: Values, stray: np.ndarray) -> np.ndarray:
    """Make each range hold its open and close, and return by what share it had missed them.

    Beside a stray close the other prices are blanked, as the factor that hides the close would spoil them.
    """
    prices = [values[role] for role in PRICES if role in values]
    missed = np.zeros(len(stray))
    for role, extreme in (("high", np.fmax), ("low", np.fmin)):
        if role in values:
            widened = reduce(extreme, prices)
            if len(at := np.flatnonzero(widened != values[role])):
                missed[at] = np.fmax(missed[at], abs(widened[at] / values[role][at] - 1))
                values[role] = np.where(np.isnan(values[role]), np.nan, widened)
    for role in values.keys() & PRICES[:3]:
        values[role][stray] = np.nan
    return missed


def describe_misprint(
    dates: pd.DatetimeIndex,
    close: np.ndarray,
    returns: np.ndarray,
    rows: np.ndarray,
    missed: np.ndarray,
    is_suspect: np.ndarray,
) -> str:
    """Name the row and the fault, if a misprint cannot be left out."""
    is_missed = missed > _ROUNDING
    if is_missed.sum() >= _MOST_REPAIRS and (is_run := sum_trailing(is_missed, _STRETCH) >= _MOST_REPAIRS).any():
        start = max(int(is_run.argmax()) + 1 - _STRETCH, 0)
        return (
            f"row {rows[start + is_missed[start:].argmax()]}: this bar and {is_missed.sum() - 1:,} others have "
            "prices outside their own high and low, which is too many to repair. Check that the headers are over the "
            "right columns, and that all four prices are adjusted alike."
        )
    # A jump that was believed, until the next bar undid it.
    jumps = np.flatnonzero(abs(returns[:-1]) > WIDE_JUMP)
    is_next_day = np.diff(dates.to_numpy())[jumps] < np.timedelta64(5, "D")
    is_lopsided = (abs(returns[jumps]) > SLIP) | (np.isnan(returns[jumps + 1]) & is_next_day)
    undone = jumps[is_lopsided & (abs(np.log(close[jumps + 1] / close[jumps - 1])) < 0.1)]
    if not len(undone) and not (is_suspect[-1] and len(close) > 1):
        return ""
    at = int(undone[0]) if len(undone) else len(close) - 1
    return (
        f"row {rows[at]}: the close goes from {close[at - 1]:,.6g} to {close[at]:,.6g} on "
        f"{format_date(dates[at].to_datetime64())}, which looks like neither a split nor a real move. "
        "Correct the close or its decimal point, or export adjusted prices again."
    )
