"""Settling forecasts. Every run looks at every outcome again, so outcomes follow the best bars known."""

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.journal.entries import match_entries

_OUTCOME = ("actual", "settled_on", "settled_close")
_SAME = 1e-9
# Two adjustments of one history give outcomes within this share of each other, apart from rounding.
_ADJUSTED = 5e-4

# Some entries, by column.
Entries = dict[str, np.ndarray]


def settle(table: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Fill in outcomes by return, not by price: a later file may quote the same day's close in other terms."""
    names = ("as_of", "horizon", "last_close", "last_return", *_OUTCOME)
    columns, provisional = {name: table[name].to_numpy(copy=True) for name in names}, table["provisional"].array.copy()
    columns["superseded"] = table["superseded"].to_numpy(bool)
    columns["is_open"] = np.isnan(columns["actual"]) | provisional.to_numpy(bool, na_value=False)
    # closecall gives each of its own outcomes that flag.
    columns["is_typed"] = ~columns["is_open"] & provisional.isna()
    for bars, places, rows in match_entries(table, stocks):
        dates, close = bars.frame.index.to_numpy("datetime64[s]"), bars.frame["close"].to_numpy()
        entries = {name: values[places] for name, values in columns.items()}
        targets = rows + entries["horizon"]
        actual = _compute_outcomes(bars, entries, rows)
        is_known, targets = np.isfinite(actual), targets.clip(max=len(dates) - 1)
        is_better = is_known & _is_correction(bars, entries, rows, targets, actual)
        columns["actual"][places[is_better]] = actual[is_better]
        columns["settled_close"][places[is_better]] = close[targets[is_better]]
        is_dated = is_better | (is_known & np.isnat(entries["settled_on"]))
        columns["settled_on"][places[is_dated]] = dates[targets[is_dated]]
        # A file's last bar may have been exported before the close.
        is_seen = is_known & (is_better | entries["is_open"])
        provisional[places[is_seen]] = targets[is_seen] == len(dates) - 1
    return table.assign(**{name: columns[name] for name in _OUTCOME}, provisional=provisional)


def _compute_outcomes(bars: Bars, entries: Entries, rows: np.ndarray) -> np.ndarray:
    """Return what these bars give for each entry, or NaN."""
    dates, actual = bars.frame.index.to_numpy("datetime64[s]"), np.full(len(rows), np.nan)
    is_witness = (rows > 0) & ~entries["superseded"]
    returns = _undo_subtraction(
        bars, rows[is_witness], entries["last_close"][is_witness], entries["last_return"][is_witness]
    )
    due = (rows >= 0) & (rows + entries["horizon"] < len(dates))
    first, last = rows[due], (rows + entries["horizon"])[due]
    moves = np.add.reduceat(np.append(returns, 0), np.column_stack([first, last]).ravel() + 1)[::2]
    # The stock traded on each day that has a forecast or an outcome, so a file without that day has lost a row.
    traded = np.append(entries["as_of"], entries["settled_on"][~entries["is_open"] & ~np.isnat(entries["settled_on"])])
    lost = np.setdiff1d(traded, dates) if bars.frequency == "daily" else dates[:0]
    is_whole = lost.searchsorted(dates[first]) == lost.searchsorted(dates[last])
    actual[due] = np.where(is_whole, entries["last_close"][due] * np.exp(moves), np.nan)
    return actual


def _is_correction(
    bars: Bars, entries: Entries, rows: np.ndarray, targets: np.ndarray, actual: np.ndarray
) -> np.ndarray:
    """Tell news of an outcome from the same history in other terms, which is no more exact than what stands."""
    dates, close = bars.frame.index.to_numpy("datetime64[s]"), bars.frame["close"].to_numpy()
    old, last_close = entries["actual"], entries["last_close"]
    start, end = close[rows], close[targets]
    is_requoted = ~_agree(start, last_close)
    # Subtracting a dividend inflates a return, and scaling for a split shrinks a change in money.
    by_money = np.where(start < last_close, last_close + end - start, actual)
    room = np.where(is_requoted, _ADJUSTED + 2 * _find_tick(close) / start, _SAME) * last_close
    is_consistent = (old > np.minimum(actual, by_money) - room) & (old < np.maximum(actual, by_money) + room)
    is_consistent |= is_requoted & (bars.adjustment == "additive")
    # The same two closes, in a file that no longer shows the ex-date between them.
    is_poorer = ~is_requoted & _agree(end, entries["settled_close"]) & _agree(actual, end) & (actual < old)
    # A session that was missing has come back. Weeks and months are dated in too many ways to tell.
    is_earlier = (dates[targets] < entries["settled_on"]) & (bars.frequency in ("daily", "intraday"))
    is_gone = (dates[targets] > entries["settled_on"]) & (bars.frequency == "intraday")
    is_news = (is_earlier | ~is_consistent) & ~is_gone & ~entries["is_typed"]
    return np.asarray((entries["is_open"] | is_news) & ~is_poorer)


def _agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=_SAME, atol=0)


def _find_tick(close: np.ndarray) -> float:
    """Return the step that the latest closes are rounded to, or zero."""
    return next((10.0**-places for places in (2, 3) if _agree(close[-20:], close[-20:].round(places)).all()), 0)


def _undo_subtraction(bars: Bars, rows: np.ndarray, last_close: np.ndarray, last_return: np.ndarray) -> np.ndarray:
    """Return the file's returns, made exact where the journal shows that a dividend has since been subtracted.

    Subtraction lowers a close and keeps its change in money. What it took off holds until the next entry.
    """
    returns, close = bars.frame["log_return"].to_numpy(copy=True), bars.frame["close"].to_numpy()
    change, offset = close[rows] - close[rows - 1], last_close - close[rows]
    is_lowered = (offset > 0) & (abs(change + last_close * np.expm1(-last_return)) < 1e-6 * last_close)
    # Adjustment by ratio keeps a small change too, to the nearest tick.
    is_sure = is_lowered & (abs(change) * offset / last_close > _find_tick(close) + 2e-6 * last_close)
    # The loader has restored a file with amounts, which also show the day of the dividend.
    if is_sure.any() and not (bars.adjustment == "subtractive" and bars.frame["amount"].notna().any()):
        offsets = np.full(len(close), np.nan)
        offsets[rows] = np.where(np.isin(offset.round(6), offset[is_sure].round(6)), offset, 0)
        offsets = pd.Series(offsets).ffill().to_numpy()
        lowered = np.flatnonzero((offsets > 0) & np.isfinite(returns))
        returns[lowered] = np.log((close[lowered] + offsets[lowered]) / (close[lowered - 1] + offsets[lowered]))
    returns[rows[is_lowered]] = last_return[is_lowered]
    return returns
