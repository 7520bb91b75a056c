"""Quoted prices against the traded price. Amount over volume is what was really paid, whatever the adjustment."""

from dataclasses import dataclass

import numpy as np

from closecall.data.bars import Adjustment

Values = dict[str, np.ndarray]

WINDOW = 20
FEWEST = 5
# A day's mean price is seldom further than this from its typical one.
_SAME_PRICE = 0.03
# A move of the traded price beyond this is an ex-date or a bad volume, and says nothing about the quoted one.
_LARGEST_MOVE = 0.15


@dataclass(frozen=True)
class Comparison:
    """For each bar; NaN or false without amounts and volumes."""

    traded_move: np.ndarray
    # How many times larger the quoted moves were than the traded ones, over the bars before.
    inflation: np.ndarray
    # Whether, over those bars, the quoted changes kept step with the traded ones, as under any adjustment they do.
    in_step: np.ndarray
    # Whether this bar's quoted change is far more than its traded change accounts for.
    unexplained: np.ndarray


def moves(prices: np.ndarray) -> np.ndarray:
    """Each price's relative change. It is NaN for the first, and 100% at or below zero."""
    changes = np.full(len(prices), np.nan)
    changes[1:] = np.where((prices[1:] <= 0) | (prices[:-1] <= 0), 1.0, prices[1:] / prices[:-1] - 1)
    return changes


def before(series: np.ndarray, positions: np.ndarray, width: int, padding: float) -> np.ndarray:
    """For each position, a row of the `width` values before it."""
    padded = np.concatenate([np.full(width, padding), series])
    return padded[positions[:, None] + np.arange(width)]


def sum_before(series: np.ndarray, width: int) -> np.ndarray:
    """For each position, the sum of the `width` values before it."""
    sums = np.concatenate([np.zeros(width + 1), series.cumsum()])
    return np.asarray(sums[width:-1] - sums[: len(series)])


def compare(values: Values) -> Comparison:
    typical, traded = _typical(values), _traded(values)
    traded_move = moves(traded)
    usable = (abs(traded_move) < _LARGEST_MOVE) & np.isfinite(moves(typical))

    def total(series: np.ndarray) -> np.ndarray:
        return sum_before(np.where(usable, series, 0), WINDOW)

    enough = np.where(total(usable) >= FEWEST, 1, np.nan)
    inflation = enough * total(np.minimum(abs(moves(typical)), 1)) / total(abs(traded_move))
    # In money, a quoted change is a fixed multiple of the traded one, however near zero the quoted price is.
    quoted, closed, paid = (np.diff(prices, prepend=np.nan) for prices in (typical, values["close"], traded))
    multiple = enough * total(abs(quoted)) / total(abs(paid))
    allowed = multiple * (2 * abs(paid) + 0.08 * (traded - paid))
    in_step = enough * total(quoted * paid) / np.sqrt(total(quoted**2) * total(paid**2)) > 0.9
    # The close strays further from the day's mean than the typical price does.
    change = np.max([abs(quoted), abs(closed) / 2, abs(values["close"] - typical) / 2], axis=0)
    return Comparison(traded_move, inflation, in_step, change > allowed)


def adjusted_before(values: Values, positions: np.ndarray) -> np.ndarray:
    """Whether the bars before each position were quoted at other prices than they traded at."""
    return np.median(before(np.nan_to_num(_misquote(values)), positions, FEWEST, 0), axis=1) > _SAME_PRICE


def kind_of_adjustment(values: Values) -> Adjustment | None:
    """How the prices were adjusted, if the traded price shows that they were."""
    if "amount" not in values:
        return None
    misquote = _misquote(values)
    if (misquote > _SAME_PRICE).sum() <= max(WINDOW, np.isfinite(misquote).sum() / 20):
        return None
    # Over a week, the noise of a day's mean price no longer hides a stretch of a few percent.
    quoted, paid = (prices[5:] / prices[:-5] - 1 for prices in (_typical(values), _traded(values)))
    ratios = (quoted / paid)[(abs(paid) > 0.03) & np.isfinite(quoted) & (misquote[5:] > _SAME_PRICE)]
    if len(ratios) < WINDOW:
        return None
    return "subtractive" if np.median(ratios) > 1.02 else "ratio"


def _traded(values: Values) -> np.ndarray:
    if "amount" not in values or "volume" not in values:
        return np.full(len(values["close"]), np.nan)
    return np.where((values["amount"] > 0) & (values["volume"] > 0), values["amount"] / values["volume"], np.nan)


def _typical(values: Values) -> np.ndarray:
    """The quoted price that stays nearest to the day's mean traded price."""
    prices = [values[role] for role in ("high", "low", "close") if role in values]
    return sum(prices[1:], prices[0]) / len(prices)


def _misquote(values: Values) -> np.ndarray:
    """The log distance of the quoted price from the traded one. Powers of ten are lots and units, and do not count."""
    scale = np.log10(_traded(values) / _typical(values))
    return abs(scale - np.rint(scale)) * np.log(10)
