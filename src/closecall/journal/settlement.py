"""Entering forecasts and settling them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.journal.table import KEY, cast_columns


def find_new_entries(table: pd.DataFrame, issued: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Return the issued forecasts that the journal does not have yet."""
    last_returns = issued["symbol"].map({bars.symbol: bars.frame["log_return"].iloc[-1] for bars in stocks})
    issued = cast_columns(issued.assign(frequency=stocks[0].frequency, last_return=last_returns))
    same_day = table[table["as_of"].isin(issued["as_of"].unique())]
    known = same_day.iloc[
        [entry for _, entries, rows in _match_entries(same_day, stocks) for entry in entries[rows >= 0]]
    ]
    return issued[~pd.MultiIndex.from_frame(issued[KEY]).isin(pd.MultiIndex.from_frame(known[KEY]))]


def settle(table: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Fill in outcomes by return, not by price: a later file may quote the same day's close in other terms."""
    as_of, horizon, last_close, last_return = (
        table[name].to_numpy() for name in ("as_of", "horizon", "last_close", "last_return")
    )
    actual, settled_on = (table[name].to_numpy(copy=True) for name in ("actual", "settled_on"))
    provisional = table["provisional"].array.copy()
    waiting = np.isnan(actual) | provisional.to_numpy(bool, na_value=False)
    for bars, entries, rows in _match_entries(table, stocks):
        dates = bars.frame.index.to_numpy("datetime64[s]")
        # The stock traded on each day that has a forecast, so a file without that day has lost a row.
        lost = np.sort(as_of[entries[rows < 0]]) if bars.frequency == "daily" else dates[:0]
        entries, rows = entries[rows >= 0], rows[rows >= 0]
        returns = _restore_returns(bars, rows, last_close[entries], last_return[entries])
        due = (waiting[entries] | np.isnat(settled_on[entries])) & (rows + horizon[entries] < len(dates))
        entries, rows, targets = entries[due], rows[due], (rows + horizon[entries])[due]
        moves = np.add.reduceat(np.append(returns, 0), np.column_stack([rows, targets]).ravel() + 1)[::2]
        known = np.isfinite(moves) & (lost.searchsorted(dates[rows]) == lost.searchsorted(dates[targets]))
        settled_on[entries[known]] = dates[targets[known]]
        known &= waiting[entries]
        actual[entries[known]] = (last_close[entries] * np.exp(moves))[known]
        # A file's last bar may have been exported before the close, so the next run looks again.
        provisional[entries[known]] = targets[known] == len(dates) - 1
    return table.assign(actual=actual, provisional=provisional, settled_on=settled_on)


def _match_entries(table: pd.DataFrame, stocks: list[Bars]) -> Iterator[tuple[Bars, np.ndarray, np.ndarray]]:
    """Yield each stock, the positions of its entries, and the row of each entry's `as_of` among its bars, or -1."""
    by_symbol = table.groupby("symbol", sort=False).indices
    as_of, last_return = table["as_of"].to_numpy(), table["last_return"].to_numpy()
    is_ours = (table["frequency"] == stocks[0].frequency).to_numpy()
    for bars in (bars for bars in stocks if bars.symbol in by_symbol):
        entries = by_symbol[bars.symbol][is_ours[by_symbol[bars.symbol]]]
        dates = bars.frame.index.to_numpy("datetime64[s]")
        rows = dates.searchsorted(as_of[entries]).clip(max=len(dates) - 1)
        rows[dates[rows] != as_of[entries]] = -1
        if not bars.instrument.exchange:
            # A name such as "prices" may stand for another stock each day. Their returns tell them apart.
            returns = bars.frame["log_return"].to_numpy()[rows]
            same = (rows >= 0) & np.isclose(last_return[entries], returns, rtol=0.1, atol=1e-4, equal_nan=True)
            entries, rows = entries[same], rows[same]
        yield bars, entries, rows


def _restore_returns(bars: Bars, rows: np.ndarray, last_close: np.ndarray, last_return: np.ndarray) -> np.ndarray:
    """The file's returns, but those of their own evenings where a dividend has since been subtracted from the closes.

    Subtraction inflates a return and keeps the change in money, which shows that the bar is otherwise the same.
    """
    returns, close = bars.frame["log_return"].to_numpy(copy=True), bars.frame["close"].to_numpy()
    change, issued_change = -close[rows] * np.expm1(-returns[rows]), -last_close * np.expm1(-last_return)
    subtracted = (close[rows] < last_close) & (abs(change - issued_change) < 1e-6 * last_close)
    returns[rows[subtracted]] = last_return[subtracted]
    return returns
