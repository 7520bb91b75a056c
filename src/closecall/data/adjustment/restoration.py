"""Prices adjusted by subtraction or addition, put back on a base from which their moves are true."""

import numpy as np

from closecall.data.adjustment.limit_closes import infer_offsets
from closecall.data.adjustment.offsets import Offsets, estimate_offsets
from closecall.data.adjustment.vwap import Values, compute_vwap
from closecall.data.bars import PRICES, Frequency
from closecall.markets.instruments import Instrument
from closecall.markets.limits import get_price_limits, get_tick

# A gap this long between bars may hide a suspension.
SUSPENSION = np.timedelta64(5, "D")
# Once quotes have been below zero, those under this share of the restored price are no use as prices.
_LEAST_QUOTE = 0.5


def find_offsets(instrument: Instrument, frequency: Frequency, dates: np.ndarray, values: Values) -> Offsets | None:
    """Return what must be added to each quote, or None if nothing must."""
    if instrument.kind == "index" or "log_return" in values or not len(dates):
        return None
    tick = get_tick(instrument)
    has_vwap = np.isfinite(compute_vwap(values)) if "amount" in values else np.zeros(1, bool)
    first = int(has_vwap.argmax()) if has_vwap.any() else len(dates)
    early = None
    if first and (frequency == "daily" or values["close"].min() <= 0):
        limits = get_price_limits(instrument, dates[:first]) if frequency == "daily" else np.full(first, np.nan)
        is_free = np.diff(dates[:first], prepend=dates[0]) >= SUSPENSION
        early = infer_offsets({role: column[:first] for role, column in values.items()}, limits, is_free, tick)
    late = None
    if first < len(dates):
        late = estimate_offsets(
            {role: column[first:] for role, column in values.items()}, tick, is_coarse=frequency == "monthly"
        )
    if not early and not late:
        return None
    offsets = Offsets(np.zeros(len(dates)), np.zeros(len(dates), bool), np.zeros(len(dates), bool))
    for part, rows in ((early, slice(first)), (late, slice(first, None))):
        if part:
            offsets.values[rows], offsets.proven[rows], offsets.doubtful[rows] = part.values, part.proven, part.doubtful
    return offsets


def restore(values: Values, offsets: Offsets) -> Values:
    """Add the offsets to the prices."""
    return values | {role: values[role] + offsets.values for role in PRICES if role in values}


def requote(restored: Values, close: np.ndarray, was_negative: np.ndarray) -> tuple[Values, np.ndarray]:
    """Scale each restored bar to its quoted close. Return the values, and the scale."""
    close = np.where(was_negative, np.maximum(close, _LEAST_QUOTE * restored["close"]), close)
    scale = close / restored["close"]
    return restored | {role: restored[role] * scale for role in PRICES if role in restored} | {"close": close}, scale
