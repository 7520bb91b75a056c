"""The rows that are no bars of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data.adjustment.vwap import Values, shift
from closecall.data.bars import PRICES, Frequency
from closecall.data.parsing.quotes import Quotes
from closecall.data.parsing.timestamps import Stamps

PERIODS = {"weekly": "W-SAT", "monthly": "M"}
_ODD_LOT = 0.02
_MERGES = {"high": np.fmax, "low": np.fmin, "volume": np.add, "amount": np.add, "turnover": np.add}


def merge_live_row(quotes: Quotes, frequency: Frequency) -> Quotes:
    """Yahoo follows its weeks or months with a row for the latest day alone, which belongs to the bar above it."""
    wall = quotes.stamps.wall
    if frequency not in PERIODS or len(wall) < 3 or wall[-1] == wall[-2] or np.isnan(quotes.values["close"][-2:]).any():
        return quotes
    periods = pd.DatetimeIndex(wall[-14:]).to_period(PERIODS[frequency])
    if periods[-1] != periods[-2] or periods[:-1].has_duplicates:
        return quotes
    merged = quotes.take(np.r_[: len(wall) - 2, -1])
    for role, column in merged.values.items():
        bar, day = quotes.values[role][-2:]
        if role in ("open", "previous_close") or np.isnan(day):
            column[-1] = bar
        elif role in _MERGES:
            column[-1] = _MERGES[role](bar, day)
    return replace(merged, stamps=Stamps(wall[:-1]))


def find_lesser_rows(quotes: Quotes, dates: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Mark a date's second row that is only an odd lot, and an earlier copy of the last bar, which has less volume."""
    lesser, same_date = np.zeros(len(dates), bool), np.flatnonzero(np.diff(dates[among].view(np.int64)) == 0)
    # Where most dates have two rows, they are two stocks'.
    if "volume" not in quotes.values or not 0 < len(same_date) <= max(len(among) / 4, 1):
        return lesser
    pairs, volume = among[[same_date, same_date + 1]], quotes.values["volume"]
    small, large = np.take_along_axis(pairs, volume[pairs].argsort(axis=0), axis=0)
    opens = quotes.values.get("open", quotes.values["close"])
    is_copy = (dates[small] == dates[among[-1]]) & (opens[small] == opens[large]) & (volume[small] < volume[large])
    lesser[small[is_copy | (volume[small] < _ODD_LOT * volume[large])]] = True
    return lesser


def find_repeats(quotes: Quotes, dates: np.ndarray, among: np.ndarray) -> np.ndarray:
    same_date = np.flatnonzero(np.diff(dates[among].view(np.int64)) == 0)
    earlier, later = among[same_date], among[same_date + 1]
    compared = {role: quotes.values[role] for role in (*reversed(PRICES), "volume") if role in quotes.values}
    for name, column in (compared | quotes.own).items() if len(later) else ():
        differs = ~np.isclose(column[earlier], column[later], rtol=1e-7, atol=0, equal_nan=True)
        if differs.any():
            first, second = earlier[differs.argmax()], later[differs.argmax()]
            date = str(pd.Timestamp(dates[first])).removesuffix(" 00:00:00")
            raise DataError(
                f"{quotes.source}, rows {quotes.rows[first]} and {quotes.rows[second]}: two different bars for {date} "
                f"({name} {column[first]:.10g} and {column[second]:.10g}). Delete the wrong one. If they are of "
                "different stocks or times of day, add a symbol or a time column."
            )
    repeats = np.zeros(len(dates), bool)
    repeats[later] = True
    return repeats


def find_fillers(values: Values) -> np.ndarray:
    close = values["close"]
    volume = values.get("volume", np.full(len(close), np.nan))
    # An empty volume means none only in a file that has been giving volumes.
    no_volume = (volume == 0) | (np.isnan(volume) & np.maximum.accumulate(volume > 0))
    no_volume |= np.isnan(volume) & (values.get("trading", 1) == 0)
    if "high" not in values or "low" not in values:
        return no_volume & ((close == shift(close)) | (close == 0))
    no_range = np.isnan(values["high"]) & np.isnan(values["low"]) & (close == shift(close))
    return no_volume & ((values["high"] == values["low"]) | no_range)


def find_followers(dropped: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Mark the kept rows that come next after a dropped one."""
    follows = np.zeros(len(kept) + 1, bool)
    follows[np.searchsorted(kept, np.flatnonzero(dropped))] = True
    return follows[:-1]
