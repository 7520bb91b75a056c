"""The offset of a file without amounts, from moves that break the price limit.

No true move exceeds the limit, so each quoted one gives `offset >= change / limit - previous quote`. A day that
closed at its limit gives the offset itself, and two such days agree.
"""

import numpy as np

from closecall.data.adjustment.offsets import Offsets
from closecall.data.adjustment.vwap import Values, shift, sum_trailing
from closecall.markets.limits import SLACK

# This many rises past the limit within a year, or closes below zero in a row, are no slips of the pen.
_PROOF, _YEAR = 3, 250
# Where no limit applies, few moves are larger than this.
_NOMINAL_LIMIT = 0.2
# Each dividend that passes takes this share of the price off the offset, in a usual year.
_YIELD = 0.02
_AGREEMENT, _READINGS = 0.03, 6
# Returns are not given where the offset is known only to be more than this share of the price.
_DISTORTED = 0.1


def infer_offsets(values: Values, limits: np.ndarray, is_free: np.ndarray, tick: float) -> Offsets | None:
    """Return None if no bar has one. `is_free` marks the bars that may have resumed trading without a limit."""
    close = values["close"]
    before = shift(close)
    change = close - before
    # No ex-date makes a price rise, and a slip of the pen seldom stops so near the limit.
    rises = (change > (limits + SLACK) * before + tick) & (change < 2 * limits * before) & ~is_free
    if rises.sum() < _PROOF and not (close <= 0).any():
        return None
    # Prices slide below zero, or open the file there. A slip of the sign leaps.
    has_leapt = (
        (close <= 0) & (before > 0) & (abs(change) > 10 * shift(sum_trailing(np.nan_to_num(abs(change)), 5)) / 5)
    )
    is_below = (close <= 0) & ~np.logical_or.accumulate(has_leapt)
    is_proof = (sum_trailing(rises, _YEAR) >= _PROOF) | (sum_trailing(is_below, _PROOF) == _PROOF)
    proven = np.logical_or.accumulate(is_proof)
    if not proven[-1] and not is_below.any():
        return None

    limit = np.where(np.isfinite(limits), limits, _NOMINAL_LIMIT)
    least = abs(change) / limit - before
    extreme = np.where(change > 0, values.get("high", close), values.get("low", close))
    is_limit_close = (close == extreme) & np.isfinite(limits)
    is_past = least > SLACK / limit * before
    is_reading = (is_past | (is_limit_close & (least > -SLACK / limit * before))) & ~is_free & (change != 0)
    # Until the file is known to be adjusted, a fall may be an ex-date.
    readings = np.flatnonzero(is_reading & (proven | (change > 0) | is_below))
    paid = np.cumsum(np.maximum(close, 0)) * _YIELD / _YEAR
    columns = (readings, (least + paid)[readings], (abs(change) / limit)[readings], is_limit_close[readings])
    found = np.array([(0.0, False), *_agree(list(zip(*(column.tolist() for column in columns), strict=True)))])
    offset, is_agreed = found[np.searchsorted(readings, np.arange(len(close)), side="right")].T
    # Odd bars may have passed for proof. Without agreement or quotes below zero, it lapses after a quiet year.
    holds = (is_agreed > 0) | (sum_trailing(rises, _YEAR) > 0) | np.logical_or.accumulate(is_below)
    offset = np.where(proven & holds & (offset - paid > 0.015 * close), offset - paid, 0)
    is_distorted = (is_agreed == 0) & (offset > _DISTORTED * (close + offset))
    return Offsets(offset, proven, is_distorted | (is_below & ~(close + offset > 0)))


def _agree(readings: list[tuple[int, float, float, bool]]) -> list[tuple[float, bool]]:
    """After each reading, return the offset and whether two limit closes agree on it. One stray reading is spared."""
    found: list[tuple[float, bool]] = []
    highest: list[tuple[int, float, float, bool]] = []
    for number, reading in enumerate(readings):
        oldest = min(reading[0] - _YEAR, readings[max(number - 2, 0)][0])
        highest = sorted([reading, *(each for each in highest if each[0] >= oldest)], key=lambda each: -each[1])
        del highest[_READINGS:]
        _, second, level, _ = highest[min(1, len(highest) - 1)]
        agreeing = sum(each[3] and abs(each[1] - second) < _AGREEMENT * level for each in highest)
        found.append((second, agreeing > 1))
    return found
