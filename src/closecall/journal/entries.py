"""Entering forecasts, and finding each entry's bar in a later file."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.journal.table import KEY, cast_columns

_BAR = ["symbol", "frequency", "as_of"]
# Closes that differ by less than this share are one close, also after a spreadsheet has rounded them.
_SAME = 1e-7
# Restored returns put the close before within this share of its place.
_NEARLY = 1e-3


def match_entries(table: pd.DataFrame, stocks: list[Bars]) -> Iterator[tuple[Bars, np.ndarray, np.ndarray]]:
    """Yield each stock, the positions of its entries, and the row of each entry's `as_of` among its bars, or -1."""
    by_symbol = table.groupby("symbol", sort=False).indices
    as_of, last_close, last_return = (table[name].to_numpy() for name in ("as_of", "last_close", "last_return"))
    is_ours = (table["frequency"] == stocks[0].frequency).to_numpy()
    for bars in (bars for bars in stocks if bars.symbol in by_symbol):
        entries = by_symbol[bars.symbol][is_ours[by_symbol[bars.symbol]]]
        dates = bars.frame.index.to_numpy("datetime64[s]")
        rows = dates.searchsorted(as_of[entries]).clip(max=len(dates) - 1)
        rows[dates[rows] != as_of[entries]] = -1
        if not bars.instrument.exchange:
            # A name such as "prices" may stand for another stock each day. It is the same one if the return agrees,
            # or if one of its two closes does and the other has been corrected.
            close, returns = (bars.frame[name].to_numpy()[rows] for name in ("close", "log_return"))
            shift, gap = np.log(close / last_close[entries]), returns - last_return[entries]
            same = np.isclose(last_return[entries], returns, rtol=0.1, atol=1e-4, equal_nan=True)
            same = (rows >= 0) & (same | (abs(shift) < _SAME) | (abs(shift - gap) < _SAME))
            entries, rows = entries[same], rows[same]
        yield bars, entries, rows


def find_new_entries(table: pd.DataFrame, issued: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Return the issued forecasts that the journal lacks, or has only from an earlier state of their last bar."""
    last_returns = issued["symbol"].map({bars.symbol: bars.frame["log_return"].iloc[-1] for bars in stocks})
    issued = cast_columns(issued.assign(frequency=stocks[0].frequency, last_return=last_returns))
    same_day = table[table["as_of"].isin(issued["as_of"].unique())]
    known = same_day.iloc[[entry for _, own, rows in match_entries(same_day, stocks) for entry in own[rows >= 0]]]
    known = known.join(issued.groupby(_BAR)[["last_close", "last_return"]].first().add_suffix("_now"), on=_BAR)
    # An old file that is run again changes nothing, and neither does a forecast that already knows its outcome.
    is_closed = (abs(np.log(known["last_close_now"] / known["last_close"])) < _SAME) & known["superseded"]
    is_closed = (is_closed | known["actual"].notna()).groupby([known[key] for key in _BAR]).transform("any")
    is_revised = _is_revised(known)
    is_barred = is_closed & is_revised & ~known["superseded"]
    return issued[~_is_among(issued[KEY], known[~is_revised]) & ~_is_among(issued[_BAR], known[is_barred])]


def _is_among(keys: pd.DataFrame, entries: pd.DataFrame) -> np.ndarray:
    return np.asarray(pd.MultiIndex.from_frame(keys).isin(pd.MultiIndex.from_frame(entries[keys.columns])))


def mark_superseded(table: pd.DataFrame) -> pd.DataFrame:
    """Mark the entries whose last bar was unfinished or wrong, as a later entry from the same bar shows."""
    latest = table.groupby(_BAR, sort=False)[["last_close", "last_return"]].transform("last", skipna=False)
    return table.assign(superseded=table["superseded"] | _is_revised(table.join(latest.add_suffix("_now"))))


def _is_revised(pairs: pd.DataFrame) -> pd.Series:
    """A revised bar has another close after the same one. An adjustment would have moved both."""
    shift = np.log(pairs["last_close_now"] / pairs["last_close"])
    earlier = (shift - pairs["last_return_now"] + pairs["last_return"]).abs()
    is_masked = pairs["last_return"].isna() & pairs["last_return_now"].isna()
    return (shift.abs() > _SAME) & ((earlier < np.minimum(shift.abs() / 2, _NEARLY)) | is_masked)
