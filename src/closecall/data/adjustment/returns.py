"""True returns across splits and dividends."""

from dataclasses import dataclass

import numpy as np

from closecall.data.adjustment.jumps import WIDE_JUMP, Jumps
from closecall.data.adjustment.offsets import Offsets
from closecall.data.adjustment.restoration import SUSPENSION
from closecall.data.adjustment.stated import SAME_CLOSE, Steps, diff_logs, read_steps
from closecall.data.adjustment.vwap import Values, shift, was_adjusted
from closecall.data.bars import Adjustment, Frequency
from closecall.data.parsing.timestamps import DAY
from closecall.markets.instruments import Instrument
from closecall.markets.limits import get_price_limits

# No smaller move than the narrowest limit is ever in doubt.
_LEAST_JUMP = 0.05


@dataclass(frozen=True)
class Returns:
    factor: np.ndarray
    log_return: np.ndarray
    # The column that gave the adjustment, if one did.
    adjustment: Adjustment | None
    # The bars whose move looks like a slip of the pen.
    slips: np.ndarray
    changes: dict[str, int]


def compute_true_returns(
    instrument: Instrument,
    frequency: Frequency,
    dates: np.ndarray,
    values: Values,
    offsets: Offsets | None,
    *,
    broken: np.ndarray,
    idle: np.ndarray,
    stray: np.ndarray,
) -> Returns:
    """`values` have their `offsets` added.

    `broken` marks the bars that follow one that traded but was dropped, `idle` those after a suspension, and `stray`
    those whose close is mistyped.
    """
    close = values["close"]
    quoted = diff_logs(close)
    days = dates.view(np.int64) // DAY
    elapsed = np.diff(days, prepend=days[0])
    resumed = idle | (elapsed >= SUSPENSION.astype(int))
    gap = np.log(values.get("open", close) / close) + quoted
    gap = np.where(np.isnan(gap), quoted, gap)
    limits = get_price_limits(instrument, dates)
    steps = read_steps(values, gap, elapsed > 0, np.where(resumed | (frequency != "daily"), np.nan, limits))
    stated = np.isfinite(steps.values)
    step, distorted = np.where(stated, steps.values, 0), np.zeros(len(dates), bool)
    stretched = offsets.proven if offsets else np.zeros(len(dates), bool)
    contradicted = steps.contradicted
    if offsets:
        # The close before is put on this bar's base. A column beside such quotes is as distorted as they are.
        rebased = np.log(shift(close) / (shift(close - offsets.values) + offsets.values))
        is_restored = (offsets.values != 0) | (shift(offsets.values, 0) != 0)
        step = np.where(is_restored, rebased, step)
        contradicted = contradicted & ~is_restored
        distorted = offsets.doubtful | ~np.isfinite(step)
    log_return = quoted + step

    if "log_return" in values:  # In closecall's own file, this work has been done.
        unknown, judged = stated & np.isnan(values["log_return"]), stated
    else:
        unknown = stray | shift(stray, False) | (broken & ~steps.from_previous)
        judged = unknown | distorted
    at = np.flatnonzero((abs(log_return) > _LEAST_JUMP) & ~judged)
    if "is_st" in values:
        limits = get_price_limits(instrument, dates, np.where(stated, 0, values["is_st"]))
    jumps = Jumps(instrument, values, at, log_return[at], gap[at] + step[at], limits[at], elapsed[at], resumed[at])
    ex_dates, slips = np.zeros((2, len(dates)), bool)
    ex_dates[at], slips[at] = _judge(jumps, frequency, steps, stretched[at])
    # A jump that the next bar takes back was a slip, and so is the way back.
    before = log_return[at - 1]
    back = at[(ex_dates | slips)[at - 1] & (abs(before) > WIDE_JUMP) & (log_return[at] / before < -0.5)]
    unknown[back] = unknown[back - 1] = True
    ex_dates &= ~unknown
    unknown |= slips & ~ex_dates
    unknown[0] = distorted[0] = False
    masks = {"ex_date": ex_dates, "unknown_return": unknown & ~distorted, "distorted_return": distorted}
    masked = ex_dates | unknown | distorted
    step[0] = 0
    changes = {key: int(np.count_nonzero(rows)) for key, rows in (masks | {"contradicted": contradicted}).items()}
    factor = np.exp(np.cumsum(np.where(masked, -quoted, step)))
    return Returns(factor, np.where(masked, np.nan, log_return), steps.source, slips, changes)


def _judge(jumps: Jumps, frequency: Frequency, steps: Steps, stretched: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which jumps are ex-dates, and which are slips."""
    at, instrument = jumps.at, jumps.instrument
    if not len(at):
        return np.zeros(0, bool), np.zeros(0, bool)
    # A previous close may be no more than the row above, until it has once differed, or the prices are adjusted.
    has_differed = np.logical_or.accumulate(abs(steps.values) > SAME_CLOSE)[at] | was_adjusted(jumps.values, at)
    is_stated = np.isfinite(steps.values[at])
    is_exact = is_stated & ~steps.from_previous[at]
    # Some resumptions have no limit, so there a vendor's adjustment is believed. Elsewhere it may have missed one.
    is_believed = jumps.resumed & (is_exact | (is_stated & has_differed))
    ex_dates = (jumps.find_falls_past_limit(frequency, stretched) & ~is_believed) | jumps.find_reverse_splits()
    if instrument.exchange in (None, "HK", "US") and instrument.kind != "index":
        splits = jumps.find_splits(is_exact)
        # A thin stock may leap and fall back. Only one of the two must never be left out.
        undoes = (np.diff(at, prepend=0) == 1) & (abs(jumps.log_return / shift(jumps.log_return) + 1) < 0.5)
        ex_dates |= splits & ~(undoes & ~shift(splits, False))
    ex_dates &= jumps.days_elapsed > 0
    return ex_dates, jumps.find_slips(frequency) & ~(ex_dates & jumps.moves_shares())
