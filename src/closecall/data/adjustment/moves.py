"""Moves of the quoted price, each beside the move of the traded price over the same bars.

Between two ex-dates every adjustment has `traded = scale * (quote + offset)`, and so

    change of the quote = traded return * (quote + offset)

whatever the scale and the unit of volume. An adjustment by ratio has no offset.
"""

from dataclasses import dataclass

import numpy as np

from closecall.data.adjustment.vwap import Values, find_latest, shift, sum_trailing

_WEEK, _MONTH, _QUARTER = 5, 20, 60
# The mean traded price strays from the typical price by about this share of the bar's range.
_STRAY = 0.1
# A traded return that misses the quoted change by this many deviations crosses an ex-date, or a wrong figure.
_BREAK = 4
# No trading moves the mean price by more than this in a bar, or so seldom that such moves can be spared.
_LARGEST_RETURN = 0.22


@dataclass(frozen=True)
class Moves:
    """For each bar, the move from up to a week before it, but not from before a break. Unusable ones are zero."""

    # The quoted change, the traded return, and the part of the change that the quote at the start leaves unexplained.
    # Each is in deviations of the noise.
    change: np.ndarray
    traded: np.ndarray
    excess: np.ndarray
    is_break: np.ndarray
    # At a break, the traded return that the quotes do not show. Elsewhere it is zero.
    jump: np.ndarray
    # For the first quarter: how steadily single bars have had an excess of one sign, in standard errors.
    lean: np.ndarray
    # How many times further than usual the traded price has lately strayed from the typical one.
    roughness: np.ndarray


def pair_moves(values: Values, typical: np.ndarray, vwap: np.ndarray, tick: float) -> Moves:
    count = np.arange(len(typical))
    change, traded = np.diff(typical, prepend=typical[0]), vwap / shift(vwap) - 1
    usual = sum_trailing(abs(change), _MONTH) / np.clip(count, 1, _MONTH)
    spread = abs(values["high"] - values["low"]) if "high" in values and "low" in values else np.nan
    noise = _STRAY**2 * (np.where(np.isfinite(spread), spread, 4 * usual) ** 2 + usual**2)
    # Prices are rounded to the tick, and volumes to the lot.
    noise += (tick**2 + np.where(np.isfinite(vwap), typical / values["volume"], 0) ** 2) / 12
    deviation = np.sqrt(noise + shift(noise, 0))

    # A first estimate serves to find the breaks. The quoted change is its instrument, as no ex-date moves that.
    is_slip = (abs(change) > 30 * np.sqrt(shift(noise, np.inf))) & (abs(traded) < 0.04)
    is_plain = (abs(traded) < _LARGEST_RETURN) & ~is_slip
    instrument = np.where(is_plain, np.clip(change / deviation, -4, 4) / deviation, 0)
    traded, before = np.nan_to_num(traded, nan=0, posinf=0), shift(typical, typical[0])
    excess, weight = (sum_trailing(instrument * each, _QUARTER) for each in (change - before * traded, traded))
    level = before + np.where(weight > 0, excess / weight, 0)
    miss = np.where(is_plain, abs(change - level * traded) / deviation, 0)
    roughness = np.maximum(sum_trailing(np.minimum(miss, _BREAK), _QUARTER) / np.clip(count, _WEEK, _QUARTER), 1)
    noise, deviation = noise * roughness**2, deviation * roughness
    is_break = ~is_plain | (miss / roughness > _BREAK + 0.15 * abs(change) / deviation)
    jump = np.where(is_break & ~is_slip & (level > 0), (1 + traded) / (1 + change / level) - 1, 0)
    quoted, left = (np.clip((each / deviation)[:_QUARTER], -2, 2) for each in (change, change - before * traded))
    quoted, left = np.where(is_break[:_QUARTER], 0, [quoted, left])
    lean = (quoted * left).cumsum() / np.sqrt((quoted**2).cumsum())

    start = np.maximum(count - _WEEK, find_latest(is_break))
    # The moves just after a break share their start, and so its error.
    deviation = np.sqrt(noise + noise[start] * np.where(start == shift(start, -1), _WEEK, 1))
    change, traded = (typical - typical[start]) / deviation, np.where(is_break, 0, vwap / vwap[start] - 1) / deviation
    is_usable = np.isfinite(traded)
    change, traded = np.where(is_usable, change, 0), np.where(is_usable, traded, 0)
    jump = np.where(np.isfinite(jump), jump, 0)
    return Moves(change, traded, change - typical[start] * traded, is_break, jump, lean, roughness)
