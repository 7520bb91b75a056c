"""The dividends that an adjustment took off the quotes, or added to them, as the traded price shows them.

A bar's true return is its quoted change over `previous quote + offset`. Each offset rests on its own bar and earlier
ones, and is zero until those prove that there is one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from closecall.data.adjustment.evidence import find_creep, guess_first, is_in_step, measure_share, prove_offset
from closecall.data.adjustment.moves import Moves, pair_moves
from closecall.data.adjustment.vwap import Values, compute_typical, compute_vwap, shift

_MONTH, _QUARTER = 20, 60
# A larger jump of the traded price is more likely bonus shares, which leave the offset as it was, than cash.
_LARGEST_DIVIDEND = 0.08
# As shares of the price: the dividends that a quarter may hide, and the least that tells a bonus issue from none.
_DRIFT, _SAME_SCALE = 0.012, 0.05
# Where the typical price is a poor guide to the mean one, this much of the offset's share may be its error.
_COARSE_ERROR = 0.08
# Overlapping moves share their errors.
_OVERLAP = 2.0
# A return is not given if its standard error is above this.
_WIDEST_ERROR = 0.01


@dataclass(frozen=True)
class Offsets:
    """For each bar: the offset, whether the bars so far prove that the file has any, and whether it is of no use."""

    values: np.ndarray
    proven: np.ndarray
    doubtful: np.ndarray

    def take(self, positions: np.ndarray) -> "Offsets":
        return Offsets(self.values[positions], self.proven[positions], self.doubtful[positions])


def estimate_offsets(values: Values, tick: float, *, is_coarse: bool) -> Offsets | None:
    """Return None if no bar has one. Coarse bars are so long that ex-dates often fall inside them."""
    vwap, close = compute_vwap(values), values["close"]
    high, low = (values.get(role, np.full(len(close), np.nan)) for role in ("high", "low"))
    has_range = np.isfinite(high - low)
    typical = np.where(has_range, compute_typical(values), (2 * close + shift(close, close[0])) / 3)
    unit = 10 ** np.rint(np.log10(vwap / typical))
    is_misquoted = ~(abs(vwap / unit - typical) < 0.014 * typical) & np.isfinite(vwap)
    # Most files are quoted as they traded, and need none of this work.
    is_off_range = is_misquoted & ~((low < vwap / unit) & (vwap / unit < high))
    if not is_off_range.any():
        return None
    moves = pair_moves(values, typical, vwap, tick)
    share, error = measure_share(moves)
    sure = np.sign(share) * np.maximum(abs(share) - np.where(is_coarse | ~has_range, _COARSE_ERROR, 0), 0)
    in_step = is_in_step(moves, vwap)
    is_proof = is_off_range & in_step & prove_offset(moves, sure, error, find_creep(moves, typical, vwap, tick))
    # No adjustment by ratio gives three closes below zero.
    opens_below_zero = np.logical_and.accumulate(close <= 0) & np.isfinite(vwap)
    proven = np.logical_or.accumulate(is_proof | (opens_below_zero & (np.arange(len(close)) > 1))) & in_step
    first = slice(_MONTH)
    guess = guess_first(close[first], typical[first], vwap[first], share[first], error[first], tick)
    guess *= (is_off_range & in_step & has_range)[first]
    if not (proven.any() or guess.any() or opens_below_zero[0]):
        return None

    offset, doubt = _track(moves, typical)
    offset, doubt = _snap(offset, doubt, typical, vwap, ~is_misquoted)
    is_known = proven & (doubt < 0.5)
    offset = np.where(is_known, offset, 0)
    offset[first] = np.where(is_known[first], offset[first], guess)
    is_blind = (opens_below_zero | proven) & (close <= 0) & ~(is_known & (doubt < 0.1))
    move = np.diff(close, prepend=np.nan) / (shift(close) + offset)
    is_rough = proven & ~(np.hypot(move * doubt, tick / (close + offset) / 6**0.5) < _WIDEST_ERROR)
    return Offsets(offset, proven, is_blind | is_rough)


def _track(moves: Moves, typical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow the offset with a Kalman filter. Return it, and its standard error as a share of the price.

    The filter steps only at breaks and once a quarter. Between steps, the moves so far are added to its prior.
    """
    count = np.arange(len(typical))
    is_step = (moves.jump != 0) | (count % _QUARTER == 0)
    steps, stretch = np.flatnonzero(is_step), is_step.cumsum() - 1
    sums = (np.array([moves.excess, moves.traded]) * moves.traded / _OVERLAP).cumsum(axis=1)
    evidence, precision = sums - np.pad(sums, ((0, 0), (1, 0)))[:, steps[stretch]]
    ends = np.append(steps[1:], len(count)) - 1

    priors, offset, weight, bonus_is_cash = [], 0.0, 0.0, False
    columns = (moves.jump[steps], typical[steps], evidence[ends], precision[ends])
    for jump, quote, found, sureness in zip(*(column.tolist() for column in columns), strict=True):
        level = max(quote + offset, 1e-9)
        as_cash = offset + max(jump, -0.9) * level
        is_large = abs(jump) > _LARGEST_DIVIDEND
        likely, other = (offset, as_cash) if is_large and not bonus_is_cash else (as_cash, offset)
        drift = level * (2 * _DRIFT if is_large else _DRIFT)
        weight /= 1 + weight * drift * drift
        priors.append((likely, other, weight))
        offset, is_other = _choose(likely, other, weight, found, sureness)
        bonus_is_cash ^= bool(is_large and is_other)
        weight += sureness
    likely_ones, others, weights = np.array(priors)[stretch].T
    offsets, _ = _choose(likely_ones, others, weights, evidence, precision)
    level = typical + offsets
    return offsets, np.where(level > 0, (weights + precision) ** -0.5 / level, np.inf)


def _choose(likely: Any, other: Any, weight: Any, evidence: Any, precision: Any) -> tuple[Any, Any]:
    """Update the likely prior, or the other if the moves clearly favour it. This takes numbers and arrays alike."""
    is_other = (other - likely) * (evidence - precision * (other + likely) / 2) > 2
    return ((likely + is_other * (other - likely)) * weight + evidence) / (weight + precision + 1e-300), is_other


def _snap(
    offset: np.ndarray, doubt: np.ndarray, typical: np.ndarray, vwap: np.ndarray, is_as_traded: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where no bonus issue has scaled the quotes, the gap to the traded price is the offset, and far more exact."""
    level = typical + offset
    traded = vwap / 10 ** np.rint(np.log10(vwap / level))
    is_unscaled = (abs(np.log(traded / level)) < np.maximum(2 * doubt, _SAME_SCALE)) & (doubt < 0.5)
    offset = np.where(is_unscaled, traded - typical, offset)
    is_none = (abs(offset) < 0.015 * level) | (is_as_traded & (abs(offset) < 0.15 * level))
    return np.where(is_none, 0, offset), np.where(is_unscaled, doubt / 2, doubt)
