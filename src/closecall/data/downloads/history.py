"""One instrument's downloaded bars: checked, joined to those already held, and written as CSV.

A history holds traded prices and each day's ex-rights previous close. No later ex-date changes either, so new rows
can follow old ones, even from another source.
"""

import io
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from closecall.core.spreadsheet import escape_formula
from closecall.data.adjustment.vwap import compute_vwap
from closecall.data.bars import PRICES
from closecall.data.downloads.errors import DownloadError
from closecall.markets.instruments import Instrument

_NUMBERS = [*PRICES, "pre_close", "volume", "amount", "turnover_rate", "is_st"]
_DECIMALS = {"pre_close": 6, "volume": 0, "amount": 2, "turnover_rate": 6}
# Yahoo's factor wavers in its last digits. The smallest real dividends move it by five times this.
_FACTOR_NOISE = 1e-5
# Vendors round differently, and index levels differ a little among them.
_SAME_CLOSE = 0.003
_MOST_DROPPED = 2


def check_reply(reply: pd.DataFrame, instrument: Instrument, start: date, end: date) -> tuple[pd.DataFrame, date]:
    """Return the days that traded, and the last day that the reply speaks of, which is later during a suspension."""
    table = _index_by_date(reply)
    table = table[table["close"] > 0]
    idle = (table["volume"].fillna(0) == 0) & (table["high"] == table["low"])
    traded = table[~idle]
    before = traded["close"].shift()
    if instrument.kind == "index":
        traded["pre_close"] = before
    elif "factor" in reply:
        step = traded["factor"].shift() / traded["factor"]
        traded["pre_close"] = before * step.mask(abs(step - 1) < _FACTOR_NOISE, 1)
    traded = traded.loc[str(start) : str(end), _NUMBERS]
    if traded.empty:
        raise DownloadError(f"no bars from {start} to {end}")
    paid = (compute_vwap(traded) / traded["close"]).dropna()
    if instrument.kind != "index" and len(paid) and not 0.5 < paid.median() < 2:
        raise DownloadError(f"its units are wrong: amount ÷ volume is {paid.median():.3g} times the price")
    return traded, table.loc[: str(end)].index[-1].date()


def _index_by_date(reply: pd.DataFrame) -> pd.DataFrame:
    if reply.empty:
        raise DownloadError("the reply was empty")
    table = reply.reindex(columns=[*_NUMBERS, "factor"]).apply(pd.to_numeric, errors="coerce").astype(float)
    table = table.where(np.isfinite(table) & (table >= 0))
    positive = [*PRICES, "pre_close", "factor"]
    table[positive] = table[positive].replace(0, np.nan)
    table["date"] = pd.to_datetime(reply["date"].astype(str), format="ISO8601", errors="coerce").dt.as_unit("us")
    table = table.drop_duplicates().set_index("date").sort_index()
    if table.index.hasnans or table.index.has_duplicates:
        raise DownloadError("the reply has an unreadable date, or two bars for one day")
    return table


def _bridge_days(held: pd.DataFrame, fresh: pd.DataFrame, lost: pd.DatetimeIndex) -> pd.DataFrame:
    """The row after a dropped day may have its previous close from the day before that one."""
    fresh, before = fresh.copy(), fresh["close"].shift()
    for day in fresh.index[fresh.index.searchsorted(lost)].unique():
        close = held["close"][held.index < day].iloc[-1]
        if day in held.index:
            fresh.at[day, "pre_close"] = held.at[day, "pre_close"]
        elif not np.isclose(fresh.at[day, "pre_close"], close):
            fresh.at[day, "pre_close"] *= close / before[day]
    return fresh


def join(held: pd.DataFrame, fresh: pd.DataFrame, start: date, trusted: Sequence[str]) -> pd.DataFrame:
    """Add one source's rows, asked for from `start`. `trusted` names the better sources, and last of all this one.

    They replace this source's and worse sources' rows, which mends late corrections. No row is ever removed.
    """
    expected = held[held["source"].isin(trusted)].loc[str(start) :].index
    common = held.index.intersection(fresh.index)
    lost = expected.difference(fresh.index)
    # Yahoo drops a day now and then, and never brings it back.
    if common.empty or len(lost) > _MOST_DROPPED or (len(lost) and lost[-1] > fresh.index[-1]):
        day = lost[0] if len(lost) else held.index[-1]
        raise DownloadError(f"the reply was cut: it lacks {day:%Y-%m-%d}, which the file has")
    fresh = _bridge_days(held, fresh, lost)
    differs = ~np.isclose(held.loc[common, "close"], fresh.loc[common, "close"], rtol=_SAME_CLOSE)
    if differs.mean() > 0.5:
        day = common[differs][-1]
        raise DownloadError(
            f"its closes are not the file's ({fresh.at[day, 'close']:g} against {held.at[day, 'close']:g} on "
            f"{day:%Y-%m-%d}); if the file's are wrong, delete it"
        )
    better = held[held["source"].isin(trusted[:-1])]
    return better.combine_first(fresh).combine_first(held)


def to_csv(history: pd.DataFrame, instrument: Instrument, name: str = "") -> bytes:
    table = history[_NUMBERS].round(_DECIMALS)  # First, so that the factor is the same when the file is read back.
    steps = table["close"].shift() / table["pre_close"]
    steps.iloc[0] = 1
    table = table.assign(
        adj_factor=steps.cumprod().round(10), source=history["source"], name=escape_formula(name) or None
    )
    table.insert(0, "symbol", instrument.symbol)
    table = table.dropna(axis="columns", how="all")
    return table.to_csv(index_label="date", float_format="%.15g", lineterminator="\n").encode()


def read_name(content: bytes) -> str:
    return str(pd.read_csv(io.BytesIO(content), nrows=1, dtype=str).iloc[0].get("name", ""))


def parse_csv(content: bytes) -> pd.DataFrame:
    table = pd.read_csv(io.BytesIO(content), index_col="date", parse_dates=["date"])
    return table.reindex(columns=_NUMBERS).astype(float).assign(source=table["source"])
