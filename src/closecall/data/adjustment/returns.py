"""True returns across splits and dividends."""

from dataclasses import dataclass

import numpy as np

from closecall.data.adjustment.vwap import Values, compute_moves, sum_before, was_adjusted
from closecall.data.bars import Adjustment, Frequency
from closecall.data.parsing.timestamps import DAY
from closecall.markets.instruments import Instrument
from closecall.markets.limits import get_price_limits

# Adjusted and rounded prices hide the exact limit price.
_SLACK = 0.005
_TICK = 0.01
_SPLITS = np.log([2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100])
# A gap this long between bars may hide a suspension.
_SUSPENSION_DAYS = 5
# This many rises past the limit within a year of bars are no slips of the pen.
_UNLAWFUL_RISES, _YEAR = 3, 250
# The squared gaps that a factor must open, or close, to show whether the prices already hold it.
_PROOF = 0.02**2


@dataclass(frozen=True)
class Returns:
    factor: np.ndarray
    log_return: np.ndarray
    # The column that gave the adjustment, if one did.
    adjustment: Adjustment | None
    ex_dates: int
    unknown: int
    distorted: int


def compute_true_returns(
    instrument: Instrument,
    frequency: Frequency,
    dates: np.ndarray,
    values: Values,
    *,
    broken: np.ndarray,
    idle: np.ndarray,
    wild: np.ndarray,
) -> Returns:
    """`broken` marks the bars that follow one that traded but was dropped, and `idle` those after a suspension.

    `wild` marks the moves that are known to be distorted by a subtractive adjustment.
    """
    quoted = _diff_logs(values["close"])
    days = dates.astype(np.int64) // DAY
    elapsed = np.concatenate([[0], days[1:] - days[:-1]])
    new_day = elapsed > 0
    gap = np.log(values.get("open", values["close"]) / values["close"]) + quoted
    gap = np.where(np.isnan(gap), quoted, gap)
    adjustment, steps, overruled = _read_steps(values, gap, new_day)
    stated = np.isfinite(steps)
    steps = np.where(stated, steps, 0)
    log_return, gap = quoted + steps, gap + steps

    if "log_return" in values:  # closecall's own file, where this work has been done.
        judged = stated
        unknown = stated & np.isnan(values["log_return"])
    else:
        judged, unknown = np.zeros(len(dates), bool), _find_stray_closes(values)
        unknown |= broken & ~(stated & (adjustment == "previous close"))
    # Some resumptions have no limit, so there a vendor's adjustment is believed. Elsewhere it may have missed one.
    resumed = idle | (elapsed >= _SUSPENSION_DAYS)
    doubted = new_day & ~judged & ~unknown & ~(stated & resumed)
    limits = get_price_limits(instrument, dates, np.where(stated, 0, values["is_st"]) if "is_st" in values else None)
    stretched, distorted = np.zeros(len(dates), bool), wild & ~unknown
    if frequency == "daily" and adjustment is None and "amount" not in values:
        stretched = _find_stretched(values["close"], np.where(doubted & ~resumed, limits, np.nan))
        distorted |= doubted & stretched & (abs(np.expm1(quoted)) > 2 * limits)
    ex_dates = doubted & ~distorted & _find_falls_past_limit(frequency, values, log_return, gap, limits, stretched)
    if instrument.exchange in (None, "HK", "US") and instrument.kind != "index":
        # A previous close may be no more than the row above.
        unproven = doubted & ~distorted & (~stated | (adjustment == "previous close"))
        ex_dates |= unproven & _find_splits(values, log_return, gap)
    unknown[0] = False
    masked = ex_dates | unknown | distorted
    factor = np.exp(np.cumsum(np.where(masked, -quoted, steps)))
    counts = (int(rows.sum()) for rows in (ex_dates, unknown, distorted))
    # Only the name changes, and only now: whether a later bar was overruled must not bear on an earlier one.
    if overruled and adjustment == "previous close":
        adjustment = "factor"
    return Returns(factor, np.where(masked, np.nan, log_return), adjustment, *counts)


def _diff_logs(series: np.ndarray) -> np.ndarray:
    return np.diff(np.log(np.where(series > 0, series, np.nan)), prepend=np.nan)


def _read_steps(values: Values, gap: np.ndarray, new_day: np.ndarray) -> tuple[Adjustment | None, np.ndarray, bool]:
    """Return the change of the log factor into each bar, as the file's columns give it; NaN where they do not.

    With it come the first column that gives any, and whether a factor overruled the previous close.
    """
    close = values["close"]
    overruled = np.zeros(len(close), bool)
    steps: dict[Adjustment, np.ndarray] = {}
    if "adjusted_close" in values:
        steps["adjusted close"] = _diff_logs(values["adjusted_close"] / close)
    if "previous_close" in values:
        # Minute bars may all repeat the day's previous close.
        reliable = new_day & (values["previous_close"] > 0) & (values.get("trading", 1) != 0)
        steps["previous close"] = np.where(reliable, np.log(np.roll(close, 1) / values["previous_close"]), np.nan)
    if "factor" in values:
        step = _diff_logs(values["factor"])
        # Some vendors give the factor beside prices that it has already adjusted. Using it would then open gaps.
        harm = np.nan_to_num((gap + step) ** 2 - gap**2)
        steps["factor"] = step if "log_return" in values else np.where(harm.cumsum() > _PROOF, 0 * step, step)
        if (previous := steps.get("previous close")) is not None:
            # One that repeats the row above means adjusted prices, unless the factor has been closing real gaps.
            repeats = abs(previous) < 1e-6
            overruled = repeats & np.isfinite(step) & ((harm * repeats).cumsum() < -_PROOF)
            previous[overruled] = np.nan
    merged = np.full(len(close), np.nan)
    for step in steps.values():
        merged = np.where(np.isfinite(merged), merged, step)
    first = next((name for name, step in steps.items() if np.isfinite(step).any()), None)
    return first, merged, bool(overruled.any())


def _find_stray_closes(values: Values) -> np.ndarray:
    """Mark the returns into and out of a close that is out of all proportion to its own bar."""
    if "high" not in values or "low" not in values:
        return np.zeros(len(values["close"]), bool)
    high, low = np.fmax(values["high"], values["low"]), np.fmin(values["high"], values["low"])
    stray = (values["close"] > 2 * high) | (values["close"] < low / 2)
    return stray | np.concatenate([[False], stray[:-1]])


def _find_stretched(close: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Mark where earlier bars show a subtractive adjustment: no ex-date makes a price rise."""
    rises = compute_moves(close) > limits + _SLACK + _TICK / np.roll(close, 1)
    return sum_before(rises, _YEAR) >= _UNLAWFUL_RISES


def _find_falls_past_limit(
    frequency: Frequency,
    values: Values,
    log_return: np.ndarray,
    gap: np.ndarray,
    limits: np.ndarray,
    stretched: np.ndarray,
) -> np.ndarray:
    """Return falls that the exchange would not have allowed, at the open and at the close alike."""
    at = np.flatnonzero(log_return < -limits)
    fall, limits = -np.expm1(log_return[at]), limits[at]
    allowed = limits + _TICK / values["close"][at - 1]
    past = (fall > allowed + _SLACK) & (-np.expm1(gap[at]) > allowed)
    if frequency == "weekly":
        past |= 1 - fall < (1 - allowed - _SLACK) ** 5
    if past.any():
        # Subtractive adjustment stretches a lawful fall past the limit, though not to twice the limit.
        past &= ~(was_adjusted(values, at) | stretched[at]) | (fall > 2 * limits)
    ex_dates = np.zeros(len(log_return), bool)
    ex_dates[at[past]] = True
    return ex_dates


def _find_splits(values: Values, log_return: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Mark each jump overnight by a round ratio, on a day that was otherwise calm.

    A real crash of that size brings a wide range and many times the usual money.
    """
    close = values["close"]
    splits = np.zeros(len(close), bool)
    volume = values.get("volume", np.full(len(close), np.nan))
    spread = values.get("high", close) / values.get("low", close)
    for at in np.flatnonzero(abs(gap) > _SPLITS[0] - 0.04):
        if abs(abs(gap[at]) - _SPLITS).min() > 0.04 or abs(log_return[at] - gap[at]) > 0.15 or spread[at] > 1.25:
            continue
        earlier = volume[max(0, at - 20) : at]
        shares = volume[at] / np.median(earlier[earlier > 0]) if (earlier > 0).any() else np.nan
        busy = (shares * np.exp(gap[at]) if gap[at] < 0 else shares) > 3
        # Prices do halve and double on news, so for those the number of shares must move the other way.
        splits[at] = not busy and (abs(gap[at]) > 1 or np.log(shares) * -np.sign(gap[at]) > np.log(1.3))
    return splits
