"""Subtractive forward adjustment, which takes dividends off old prices until their moves are wild or they pass zero.

Only the bars before a move can show that it is a distortion. So a crash, real or mistyped, does not cost a sound file
its history.
"""

import numpy as np

from closecall.data.adjustment.vwap import (
    FEWEST,
    WINDOW,
    Agreement,
    Values,
    compute_moves,
    measure_agreement,
    take_before,
)

# Quoted moves this many times the traded ones are inflated beyond doubt.
_INFLATED = 1.5
# A move is real if the traded price made this share of it too.
_REAL = 0.65


def find_distortion(values: Values, limits: np.ndarray) -> tuple[int, np.ndarray]:
    """Count the bars up to the last at or below zero or past twice its limit, and list later distorted moves."""
    close = values["close"]
    move = compute_moves(close)
    wild = np.flatnonzero(abs(move) > 2 * limits)
    if not len(wild):
        return 0, wild
    traded = measure_agreement(values)
    start = _skip_negatives(close, move, limits, traded)
    wild = wild[wild > start]

    # Once quoted prices have strayed from traded ones, they prove nothing until they are back in step.
    # A wild move too near the top to be compared may have been such a stray.
    strays = traded.unexplained | (np.isnan(traded.inflation) & (abs(move) > 2 * limits))
    strayed = np.cumsum(strays & (np.arange(len(close)) > start))[wild] > 0
    trusted = ~strayed | (traded.in_step & ~traded.unexplained)[wild]
    distorted = trusted & (traded.inflation[wild] > _INFLATED) & (traded.traded_move[wild] / move[wild] < _REAL)
    late = wild[:0]
    if start:
        # Without a traded price, the negative closes show how much was taken off, and so how low is too low:
        # by their depth, and by their changes, which are a percent or two of the real price.
        negative = np.flatnonzero(close[:start] < 0)
        too_low = max(-3 * close[negative].min(), 100 * abs(np.diff(close, prepend=close[0])[negative]).mean())
        rough = np.nanmean(abs(take_before(move, wild, WINDOW, np.nan)), axis=1) > limits[wild] / 2
        near_zero = rough | (close[wild - 1] < too_low)
        blind = np.logical_and.accumulate(np.isnan(traded.inflation))[wild]
        guessed = blind & np.logical_and.accumulate(near_zero | ~blind)
        # No forecast is made from a stock's first WINDOW bars, so only those may be lost on a guess.
        soon = np.logical_and.accumulate(np.diff(wild, prepend=start) <= WINDOW)
        distorted |= guessed & soon
        late = wild[guessed & ~soon]
    return int(wild[distorted][-1]) + 1 if distorted.any() else start, late


def _skip_negatives(close: np.ndarray, move: np.ndarray, limits: np.ndarray, traded: Agreement) -> int:
    """Return the position after the last run of negative closes that opens the file, or that prices slid into."""
    edges = np.flatnonzero(np.diff(close < 0, prepend=False, append=False))
    firsts, ends = edges[::2], edges[1::2]
    run_up = take_before(np.nan_to_num(abs(move), nan=1.0), firsts, FEWEST, 1.0)
    slid = (np.median(run_up, axis=1) > limits[firsts] / 2) & ~traded.unexplained[firsts]
    # One or two negative closes are slips of the pen.
    return int(ends[slid][-1]) if (ends - firsts)[slid].sum() > 2 else 0
