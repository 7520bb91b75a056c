"""A factor's values in forms that keep their meaning over the years. Each reads only what was published before it.

Matrices here have a row for each stock and a column for each of its publications. They are NumPy's, because pandas
would take each of many short histories in a call of its own.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from closecall.data.factors.factor import Factor
from closecall.data.parsing.timestamps import DAY
from closecall.features.volatility import SLOW, blend_variances

# A series needs this many earlier values before it can say what is usual.
FEWEST = 3
_CLIP = 6.0
# A value goes stale after this many of its series' recent gaps, but not within a long holiday.
_GAPS, _RECENT, _SHORTEST_LIFE = 2.5, 5, 14 * DAY
# Over this many values, the growing weights of a trailing mean stay far from overflow.
_STRETCH = 1024


@dataclass(frozen=True)
class FactorHistory:
    """What was known of a factor after each publication, stock after stock. Times are in seconds."""

    stock: np.ndarray
    known: np.ndarray
    stale: np.ndarray
    # (forms, publications) for a series. For bars and posts, a running total and a running count.
    values: np.ndarray


class _ByStock:
    def __init__(self, stock: np.ndarray) -> None:
        self.stock, self.place = stock, np.arange(len(stock)) - np.searchsorted(stock, stock)

    def to_wide(self, values: np.ndarray) -> np.ndarray:
        matrix = np.full((self.stock.max(initial=0) + 1, self.place.max(initial=0) + 1), np.nan)
        matrix[self.stock, self.place] = values
        return matrix

    def to_long(self, matrix: np.ndarray) -> np.ndarray:
        return matrix[self.stock, self.place]


def list_forms(factor: Factor) -> tuple[str, ...]:
    if factor.kind == "series":
        return ("level", "change") if factor.settings.form == "both" else (factor.settings.form,)
    return ("tone", "count") if factor.kind == "posts" else ("return",)


# Before a series has a past, its means are 0/0. A rate that has never moved has a usual move of zero.
@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def build_history(factor: Factor) -> FactorHistory:
    stocks, rows = _ByStock(factor.stock), np.arange(len(factor.values))
    period = factor.period.astype(np.int64)
    if factor.kind == "series":
        # A restatement of an earlier period is no news of the latest one.
        rows = np.flatnonzero(period == stocks.to_long(np.fmax.accumulate(stocks.to_wide(period), axis=1)))
        stocks = _ByStock(factor.stock[rows])
    gaps = np.diff(stocks.to_wide(period[rows]), prepend=np.nan)
    if factor.kind == "series":
        values = _transform_series(factor, rows, stocks, gaps)
    else:
        steps = stocks.to_wide(factor.values)
        if factor.kind == "bars":
            steps = _scale_by_volatility(steps)
        values = np.array([stocks.to_long(np.nancumsum(part, axis=1)) for part in (steps, np.isfinite(steps))], float)
    known, stale = factor.known[rows].astype(np.int64), factor.settings.stale
    life = np.fmax(_GAPS * stocks.to_long(_roll_median(gaps)), _SHORTEST_LIFE) if stale is None else stale * DAY
    return FactorHistory(stocks.stock, known, (known + life).astype(np.int64), values)


def _roll_median(gaps: np.ndarray) -> np.ndarray:
    padded = np.pad(np.where(gaps > 0, gaps, np.nan), ((0, 0), (_RECENT - 1, 0)), constant_values=np.nan)
    ordered = np.sort(sliding_window_view(padded, _RECENT, axis=1))
    return np.take_along_axis(ordered, np.isfinite(ordered).sum(axis=2, keepdims=True) // 2, axis=2)[..., 0]


def _shift(values: np.ndarray) -> np.ndarray:
    return np.pad(values[:, :-1], ((0, 0), (1, 0)), constant_values=np.nan)


def _average_past(values: np.ndarray, halflife: float) -> np.ndarray:
    sums = np.array([np.nan_to_num(values), np.isfinite(values)])
    for start in range(0, values.shape[1], _STRETCH):
        part = sums[..., start : start + _STRETCH]
        weights = np.exp2(np.arange(1, part.shape[2] + 1) / halflife)
        part[:] = ((part * weights).cumsum(axis=2) + (sums[..., start - 1 : start] if start else 0)) / weights
    return _shift(sums[0] / sums[1])


def _scale_by_volatility(moves: np.ndarray) -> np.ndarray:
    usual = np.sqrt(blend_variances(partial(_average_past, moves**2)))
    sizes = np.where(moves == 0, 0, moves / usual).clip(-_CLIP, _CLIP)
    return np.where(np.isfinite(moves).cumsum(axis=1) >= FEWEST, sizes, np.nan)


def _transform_series(factor: Factor, rows: np.ndarray, stocks: _ByStock, gaps: np.ndarray) -> np.ndarray:
    if factor.settings.form == "raw":
        return factor.values[None, rows]
    values = stocks.to_wide(factor.values[rows])
    forms = _compute_level_and_change(values, gaps)
    if factor.by_month:
        months = stocks.to_wide(factor.period[rows].astype("datetime64[M]").astype(np.int64))
        if (accumulates := _is_cumulative(values, months)).any():
            growth = _compute_level_and_change(stocks.to_wide(_compute_yearly_growth(factor, rows)), gaps)
            forms = {name: np.where(accumulates, growth[name], form) for name, form in forms.items()}
    return np.array([stocks.to_long(forms[name]) for name in list_forms(factor)])


def _compute_level_and_change(values: np.ndarray, gaps: np.ndarray) -> dict[str, np.ndarray]:
    # Counted from the first value, a series that has never moved is exactly at its mean.
    values = values - np.take_along_axis(values, np.isfinite(values).argmax(axis=1, keepdims=True), axis=1)
    # A restated figure is compared with the period before it, as the original was.
    original = np.maximum.accumulate(np.where(gaps > 0, np.arange(gaps.shape[1]), 0), axis=1)
    return {
        "level": _scale_by_volatility(values - _average_past(values, SLOW)),
        "change": _scale_by_volatility(values - np.take_along_axis(_shift(values), original, axis=1)),
    }


def _is_cumulative(values: np.ndarray, months: np.ndarray) -> np.ndarray:
    """Return whether the figures so far look like year-to-date totals: growing all year, then starting again."""
    ratio, turns = np.abs(values / _shift(values)), months // 12 > _shift(months) // 12
    steps = ~turns & (months > _shift(months))
    restarts, rises = (turns & (ratio < 0.6)).cumsum(axis=1), (steps & (ratio > 1)).cumsum(axis=1)
    return (restarts > 0.7 * turns.cumsum(axis=1)) & (rises > 0.8 * steps.cumsum(axis=1))


def _compute_yearly_growth(factor: Factor, rows: np.ndarray) -> np.ndarray:
    """Compare with the same period a year before, as that stood when each value came out. Losses are allowed."""
    count, months = len(factor.values), factor.period.astype("datetime64[M]").astype(np.int64)
    slots = factor.stock * 10_000 + months - months.min() + 12
    keys = np.sort(slots * count + np.arange(count))
    slot, row = np.divmod(keys[np.searchsorted(keys, (slots[rows] - 12) * count + rows) - 1], count)
    now, then = factor.values[rows], np.where(slot == slots[rows] - 12, factor.values[row], np.nan)
    return (now - then) / np.maximum(abs(now) + abs(then), 1e-300)
