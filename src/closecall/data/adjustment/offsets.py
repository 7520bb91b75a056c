"""What a share really cost, in a file whose prices may be adjusted.

Every adjustment makes the traded price `(quote + offset) * scale`, with both fixed between ex-dates. The offset is the
dividends that a subtractive adjustment took off, and is otherwise zero. Amount over volume shows both, but noisily, so
each is a median over earlier bars, and is held until it has clearly moved.
"""

import numpy as np
import pandas as pd

from closecall.data.adjustment.vwap import compute_vwap
from closecall.data.bars import Bars

_RECENT = 5
_SAME_PRICE = 0.02
_SAME_OFFSET = 0.01
# The offset as moves show it: from changes over a week that stand clear of the noise, and are too small for a split.
_WEEK, _HALF_YEAR, _FEWEST = 5, 120, 10
_CLEAR_MOVE, _LARGEST_MOVE = 0.02, 0.15
# Two readings of the offset that put the price further apart than this mean that a split is still to come.
_NO_SPLIT = 0.08


def estimate_offset_and_scale(bars: Bars) -> tuple[np.ndarray, np.ndarray] | None:
    """Estimate both from earlier bars. Return None if the file has no amounts and volumes to show them."""
    frame = bars.frame
    paid, close = compute_vwap(frame), frame["close"].to_numpy()
    traded = np.isfinite(paid)
    if bars.instrument.kind == "index" or not traded.any():
        return None
    typical = (frame["high"].to_numpy() + frame["low"].to_numpy() + close) / 3
    typical = np.where(np.isnan(typical), close, typical)
    paid /= _find_volume_unit((paid / typical)[traded])
    offset = _estimate_offset(typical, paid) if bars.adjustment == "subtractive" else np.zeros(len(frame))
    scale = np.log(_compute_trailing_median(paid / (typical + offset), _RECENT))
    return offset, np.exp(_hold_steady(scale, np.full(len(frame), _SAME_PRICE)))


def _find_volume_unit(ratios: np.ndarray) -> float:
    """Return the power of ten that the file's units put into amount over volume.

    Forward adjustment leaves the last prices as they traded, and backward adjustment the first. A file cut short of
    that end shows neither, and is taken to count in shares or lots of 100, whichever is nearer.
    """
    first, last = (np.log10(np.median(end)) for end in (ratios[:_RECENT], ratios[-_RECENT:]))
    for seen, power in ((last, round(last)), (first, 2 * round(first / 2))):
        if abs(10 ** (seen - power) - 1) < _SAME_PRICE:
            return 10.0**power
    return 100.0 ** round(last / 2)


def _estimate_offset(typical: np.ndarray, paid: np.ndarray) -> np.ndarray:
    """Return the gap to the traded price, which is exact unless a later split has scaled the quotes too.

    Then only moves can show it: the quote changes by the traded return times `quote + offset`.
    """
    by_gap = _compute_trailing_median(paid - typical, _RECENT)
    earlier, paid_earlier = (pd.Series(prices).shift(_WEEK).to_numpy() for prices in (typical, paid))
    move = paid / paid_earlier - 1
    move[(abs(move) < _CLEAR_MOVE) | (abs(move) > _LARGEST_MOVE)] = np.nan
    by_moves = _compute_trailing_median((typical - earlier) / move - earlier, _HALF_YEAR, _FEWEST)
    quote = np.concatenate([typical[:1], typical[:-1]])
    split = abs(by_moves - by_gap) > _NO_SPLIT * (quote + by_gap)
    offset = np.maximum(np.where(split, by_moves, by_gap), 0)
    return _hold_steady(offset, _SAME_OFFSET * (quote + offset))


def _compute_trailing_median(values: np.ndarray, window: int, fewest: int = 1) -> np.ndarray:
    return pd.Series(values).rolling(window, min_periods=fewest).median().shift().to_numpy()


def _hold_steady(values: np.ndarray, tolerances: np.ndarray) -> np.ndarray:
    """Follow the values in steps, and rest at zero whenever they are within tolerance of it."""
    steps, held = [], 0.0
    for value, tolerance in zip(values.tolist(), tolerances.tolist(), strict=True):
        if abs(value) <= tolerance:
            held = 0.0
        elif abs(value - held) > tolerance:
            held = value
        steps.append(held)
    return np.array(steps)
