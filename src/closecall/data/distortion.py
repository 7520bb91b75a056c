"""Subtractive forward adjustment, which takes dividends off old prices until their moves are wild or they pass zero.

Only the bars before a move can show that it is a distortion. So a crash, real or mistyped, never costs a sound file
its history.
"""

import numpy as np

from closecall.data.bars import Adjustment

Values = dict[str, np.ndarray]

_WINDOW = 20
_FEWEST = 5
_SAME_PRICE = 0.03
# Quoted moves this many times the traded ones are inflated beyond doubt.
_INFLATED = 1.5
# A move of the traded price beyond this is an ex-date or a bad volume, and says nothing about inflation.
_LARGEST_TRADED_MOVE = 0.15


def _moves(prices: np.ndarray) -> np.ndarray:
    """Each price's change on the one before. It is NaN for the first, and 100% at or below zero."""
    changes = np.full(len(prices), np.nan)
    changes[1:] = np.where((prices[1:] <= 0) | (prices[:-1] <= 0), 1.0, prices[1:] / prices[:-1] - 1)
    return changes


def _traded_prices(values: Values) -> np.ndarray:
    """Amount over volume: what was really paid, in some unit, whatever the adjustment."""
    if "amount" not in values or "volume" not in values:
        return np.full(len(values["close"]), np.nan)
    return np.where((values["amount"] > 0) & (values["volume"] > 0), values["amount"] / values["volume"], np.nan)


def _inflation_before(values: Values, positions: np.ndarray) -> np.ndarray:
    """How many times larger the quoted moves were than the traded ones, over the bars before each position."""
    quoted, traded = np.minimum(abs(_moves(_typical(values))), 1), abs(_moves(_traded_prices(values)))
    usable = (traded < _LARGEST_TRADED_MOVE) & np.isfinite(quoted)
    count, quoted_sum, traded_sum = (
        _before(np.where(usable, series, 0), positions, _WINDOW, 0).sum(axis=1) for series in (1.0, quoted, traded)
    )
    return np.where(count >= _FEWEST, quoted_sum / traded_sum, np.nan)


def distorted_start(values: Values, limits: np.ndarray) -> int:
    """How many bars to leave out: up to the last that adjustment drove below zero or moved by twice its limit."""
    close = values["close"]
    move = _moves(close)
    start = _after_negatives(close, move, limits)
    wild = np.flatnonzero(abs(move) > 2 * limits)
    wild = wild[wild > start]
    if not len(wild):
        return start
    size, inflation = abs(move[wild]), _inflation_before(values, wild)
    real = _moves(_traded_prices(values))[wild] / move[wild] > 0.65
    inflated = inflation > _INFLATED
    if start:
        # Without amounts: the deepest negative price shows how much was taken off, and so how low is too low.
        rough = np.nanmean(abs(_before(move, wild, _WINDOW, np.nan)), axis=1) > limits[wild] / 2
        low = close[wild - 1] < -3 * close[:start].min()
        inflated = np.where(np.isnan(inflation), rough | low, inflated)
    # No adjustment explains a move far beyond the inflation of the bars before it, so nothing from there on counts.
    unexplained = (inflation < 2) & (size > 2 * limits[wild] * inflation) & ~real
    if start:
        unexplained |= np.isnan(inflation) & ~inflated
    distorted = wild[inflated & ~real & (np.cumsum(unexplained) == 0)]
    return int(distorted[-1]) + 1 if len(distorted) else start


def adjusted_before(values: Values, positions: np.ndarray) -> np.ndarray:
    """Whether the bars before each position were quoted at other prices than they traded at."""
    return np.median(_before(np.nan_to_num(_misquote(values)), positions, _FEWEST, 0), axis=1) > _SAME_PRICE


def kind_of_adjustment(values: Values) -> Adjustment | None:
    """How the prices were adjusted, if the traded price shows that they were."""
    misquote = _misquote(values)
    if (misquote > _SAME_PRICE).sum() <= max(_WINDOW, np.isfinite(misquote).sum() / 20):
        return None
    # Over a week, the noise of a day's mean price no longer hides a stretch of a few percent.
    quoted, paid = (prices[5:] / prices[:-5] - 1 for prices in (_typical(values), _traded_prices(values)))
    ratios = (quoted / paid)[(abs(paid) > 0.03) & np.isfinite(quoted) & (misquote[5:] > _SAME_PRICE)]
    if len(ratios) < _WINDOW:
        return None
    return "subtractive" if np.median(ratios) > 1.02 else "ratio"


def _misquote(values: Values) -> np.ndarray:
    """The log distance of the quoted price from the traded one. Powers of ten are lots and units, and do not count."""
    scale = np.log10(_traded_prices(values) / _typical(values))
    return abs(scale - np.rint(scale)) * np.log(10)


def _after_negatives(close: np.ndarray, move: np.ndarray, limits: np.ndarray) -> int:
    """The position after the last run of negative closes that opens the file, or that prices slid into."""
    edges = np.flatnonzero(np.diff(close < 0, prepend=False, append=False))
    firsts, ends = edges[::2], edges[1::2]
    if not len(firsts):
        return 0
    run_up = _before(np.nan_to_num(abs(move), nan=1.0), firsts, _FEWEST, 1.0)
    slid = np.median(run_up, axis=1) > limits[firsts] / 2
    # One or two negative closes are slips of the pen.
    return int(ends[slid][-1]) if (ends - firsts)[slid].sum() > 2 else 0


def _typical(values: Values) -> np.ndarray:
    """The quoted price that stays nearest to the day's mean traded price."""
    prices = [values[role] for role in ("high", "low", "close") if role in values]
    return sum(prices[1:], prices[0]) / len(prices)


def _before(series: np.ndarray, positions: np.ndarray, width: int, padding: float) -> np.ndarray:
    """For each position, a row of the `width` values before it."""
    padded = np.concatenate([np.full(width, padding), series])
    return padded[positions[:, None] + np.arange(width)]
