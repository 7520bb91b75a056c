"""Jumps that nobody gained or lost by: ex-dates that the file does not state, and slips of the pen."""

from dataclasses import dataclass

import numpy as np

from closecall.data.adjustment.vwap import Values, compute_vwap, was_adjusted
from closecall.data.bars import Frequency
from closecall.markets.instruments import Instrument
from closecall.markets.limits import SLACK

_TICK = 0.01
_SPLITS = np.log([2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100])
# A slipped decimal point moves a close by at least this factor, even against a day at its limit.
SLIP = np.log(7)
# Few limits allow a larger log return.
WIDE_JUMP = 0.25
# In days: the longest holiday, and a gap after which a mainland stock may be relisted without a limit.
_HOLIDAY, _LONG_SUSPENSION = 11, 15
# No bonus issue leaves a share this cheap, or takes this much off it.
_DELISTING_PRICE, _LARGEST_BONUS = 2.0, 0.78


@dataclass(frozen=True)
class Jumps:
    """The bars that moved far enough to be looked at, and for each the facts that it is judged by."""

    instrument: Instrument
    values: Values
    at: np.ndarray
    log_return: np.ndarray
    # The log return from the close before to the open.
    gap: np.ndarray
    limits: np.ndarray
    days_elapsed: np.ndarray
    # Whether a suspension may have come before.
    resumed: np.ndarray

    def find_falls_past_limit(self, frequency: Frequency, stretched: np.ndarray) -> np.ndarray:
        """Mark the falls that the exchange would not have allowed, at the open and at the close alike."""
        close, fall = self.values["close"], -np.expm1(self.log_return)
        allowed = self.limits + _TICK / close[self.at - 1]
        past = (fall > allowed + SLACK) & (-np.expm1(self.gap) > allowed)
        if frequency == "weekly":
            past |= 1 - fall < (1 - allowed - SLACK) ** 5
        if past.any():
            # An adjustment may stretch a lawful fall past the limit, though not to twice the limit.
            past &= ~(was_adjusted(self.values, self.at) | stretched) | (fall > 2 * self.limits)
        is_crash = (close[self.at] < _DELISTING_PRICE) & (fall > 0.4) | (fall > _LARGEST_BONUS)
        return past & ~(is_crash & self._is_relisted(frequency))

    def find_reverse_splits(self) -> np.ndarray:
        """Mark the rises past the limit of a fund, which unlike a stock never trades without one."""
        rise = np.expm1(np.minimum(self.log_return, self.gap))
        return (self.instrument.kind == "fund") & (rise > 2 * self.limits)

    def find_splits(self, is_stated: np.ndarray) -> np.ndarray:
        """Where no limit helps, mark each jump overnight on a day that was otherwise calm.

        A real crash or surge of that size brings a wide range and many times the usual money.
        """
        gap, close = self.gap, self.values["close"][self.at]
        high, low = (self.values[role][self.at] if role in self.values else close for role in ("high", "low"))
        splits = (abs(gap) > np.log(1.45)) & (abs(self.log_return - gap) < np.maximum(0.15, gap / 6))
        splits &= ~(high / low > np.maximum(1.25, 1 + gap / 4))
        for row in np.flatnonzero(splits):
            jump, shares = gap[row], self._compare_volume(row)
            is_busy = (shares * np.exp(jump) if jump < 0 else shares) > 3
            # Prices do halve and double on news, so for those the number of shares must move the other way.
            is_borne_out = abs(jump) > 1 or np.log(shares) * -np.sign(jump) > np.log(1.3)
            # Splits are by round ratios, and vendors seldom miss them. Reverse splits are by any, and are missed.
            is_round = abs(abs(jump) - _SPLITS).min() < 0.04 and not is_stated[row]
            is_reverse = jump > 1 or shares < np.exp(-jump / 2) < 1
            splits[row] = not is_busy and is_borne_out and (is_round or is_reverse)
        return splits

    def find_slips(self, frequency: Frequency) -> np.ndarray:
        """Mark the moves that the limit, the volume or the traded price contradicts."""
        slips, size = np.zeros(len(self.at), bool), abs(self.log_return)
        is_limited = np.isfinite(self.limits) & ~self.resumed & (frequency in ("daily", "intraday"))
        for row in np.flatnonzero((size > SLIP) & ~self._is_relisted(frequency)):
            # A real crash or surge of this size brings many times the shares.
            slips[row] = is_limited[row] or not self._compare_volume(row) > np.exp(min(size[row], np.log(10)))
        # A row that is missing from the file joins two days' moves.
        days = np.where(self.days_elapsed < 3, np.maximum(self.days_elapsed, 1), self.days_elapsed - 2)
        rounding = _TICK / self.values["close"][self.at - 1]
        unlawful = is_limited & (self.log_return > days * np.log1p(self.limits + 2 * SLACK) + rounding)
        if "high" in self.values and "low" in self.values:
            # A whole bar bears out its close, unless it has doubled.
            unlawful &= self.log_return > np.log(1.9)
        slips |= unlawful
        if "amount" in self.values and (size > WIDE_JUMP).any():
            vwap = compute_vwap(self.values)
            # On resuming, an adjusted price may leap while the traded one goes ex-rights. After a holiday it may not.
            is_limited |= (self.days_elapsed <= _HOLIDAY) & (frequency == "daily")
            is_wide = (size > WIDE_JUMP) & (abs(np.expm1(self.log_return)) > self.limits + 2 * SLACK)
            slips |= is_limited & is_wide & (abs(np.log(vwap[self.at] / vwap[self.at - 1])) < size / 2)
        return slips

    def moves_shares(self) -> np.ndarray:
        """Mark the large jumps that the number of shares answered, as it does after a split and not after a slip."""
        moved = abs(self.log_return) < SLIP
        for row in np.flatnonzero(~moved):
            moved[row] = -np.log(self._compare_volume(row)) / self.log_return[row] > 0.5
        return moved

    def _is_relisted(self, frequency: Frequency) -> np.ndarray:
        return (self.days_elapsed > _LONG_SUSPENSION) & (self.instrument.kind == "stock" and frequency != "monthly")

    def _compare_volume(self, row: int | np.integer) -> float:
        """Return the bar's volume as a multiple of the usual one, or NaN."""
        at, volume = self.at[row], self.values.get("volume", np.zeros(0))
        earlier = volume[max(0, at - 20) : at]
        return float(volume[at] / np.median(earlier[earlier > 0])) if (earlier > 0).any() else np.nan
