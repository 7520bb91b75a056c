"""Whether a file's quotes have an offset at all. Most have none, and must be left exactly as they are."""

import numpy as np

from closecall.data.adjustment.moves import Moves
from closecall.data.adjustment.vwap import shift, sum_trailing

_FORTNIGHT, _YEAR = 10, 250
# An offset is proven once it is this share of the price, and this many standard errors more.
_LEAST_SHARE, _PROOF = 0.025, 5.0
# Beside other evidence, this many standard errors will do.
_SUPPORT = 2.5
# A file's first bars cannot prove much. If they are in whole ticks, as subtraction leaves them, this many will do.
_HINT = 1.25
# The fortnight's mean of the traded price over the quoted one does not wander this far by chance.
_CREEP = 0.02


def measure_share(moves: Moves) -> tuple[np.ndarray, np.ndarray]:
    """Return the offset's share of the price over the last year, and its standard error."""
    instrument = np.clip(moves.change, -8, 8)
    weight, squares = (sum_trailing(instrument * each, _YEAR) for each in (moves.change, instrument))
    return sum_trailing(instrument * moves.excess, _YEAR) / weight, np.sqrt(squares) / weight


def prove_offset(moves: Moves, share: np.ndarray, error: np.ndarray, has_crept: np.ndarray) -> np.ndarray:
    """Mark the bars at which no adjustment by ratio explains the moves so far."""
    is_proof = abs(share) > _LEAST_SHARE + _PROOF * error
    # Among few moves, one ex-date can pass for an offset.
    is_proof[: len(moves.lean)] &= moves.lean * np.sign(share[: len(moves.lean)]) > _SUPPORT
    return is_proof | (has_crept & (abs(share) > _LEAST_SHARE + _SUPPORT * error))


def is_in_step(moves: Moves, vwap: np.ndarray) -> np.ndarray:
    """Mark where the last year's amounts have followed the prices. Those that have not prove nothing."""
    agreement = np.minimum(abs(moves.change), 8) * ((moves.change * moves.traded > 0) - 0.7)
    breaks = (moves.is_break & np.isfinite(vwap)) - 0.35
    return (sum_trailing(agreement, _YEAR) >= 0) & (sum_trailing(breaks, _YEAR) < 1)


def find_creep(moves: Moves, typical: np.ndarray, vwap: np.ndarray, tick: float) -> np.ndarray:
    """Mark where the traded price has gained on the quoted one by degrees. Adjusted by ratio, it only steps down."""
    ratio = np.log(vwap / typical)
    is_known = np.isfinite(ratio)
    is_cut = moves.is_break | ~is_known
    mean = sum_trailing(np.where(is_known, ratio, 0), _FORTNIGHT) / _FORTNIGHT
    mean[sum_trailing(is_cut | (np.arange(len(mean)) == 0), _FORTNIGHT) > 0] = np.nan
    # Lowering each stretch far below the one before starts the running minimum anew.
    mean -= 1000 * is_cut.cumsum()
    return mean - np.fmin.accumulate(mean) > _CREEP * moves.roughness + tick / typical


def guess_first(
    close: np.ndarray, typical: np.ndarray, vwap: np.ndarray, share: np.ndarray, error: np.ndarray, tick: float
) -> np.ndarray:
    """Take the whole gap to the traded price for the offset, where the moves lean that way and a return hangs on it."""
    gap = vwap / 100 ** np.rint(np.log10(vwap * (1 - share) / typical) / 2) - typical
    expected = gap / (typical + gap)
    fits = (share * np.sign(gap) > _HINT * error) & (abs(share - expected) < np.minimum(2 * error, abs(share) / 2))
    move = abs(close / shift(close) - 1)
    in_ticks = np.logical_and.accumulate(abs(close / tick - np.rint(close / tick)) < 1e-6)
    # Near zero, a quote leaps while the traded price hardly moves.
    has_leapt = np.logical_or.accumulate(move > np.maximum(0.11, 3 * abs(vwap / shift(vwap) - 1)))
    is_hinted = fits & in_ticks & (abs(expected) > np.maximum(0.1, 0.004 / move))
    return np.where(is_hinted | (has_leapt & (expected > 0.6) & (abs(share - expected) < 0.15)), gap, 0)
