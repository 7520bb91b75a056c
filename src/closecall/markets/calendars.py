"""An exchange's sessions, and the dates of the bars to come."""

from functools import lru_cache
from importlib import import_module

import numpy as np
import pandas as pd

from closecall.markets.exchanges import HOURS, Exchange, Hours
from closecall.markets.instruments import Instrument

_DAY = pd.Timedelta(days=1)
_DAYS_A_BAR = {"intraday": 2, "daily": 2, "weekly": 9, "monthly": 32}
# Longer than any holiday, and than the rest of a month.
_SPARE_DAYS = 45
_RECENT = pd.Timedelta(days=120)
_RECENT_PERIODS = 12


def find_next_dates(
    instrument: Instrument, history: pd.DatetimeIndex, frequency: str, count: int
) -> tuple[pd.DatetimeIndex, np.ndarray]:
    """Return the dates of the next `count` bars, and for each whether it is an estimate that may fall on a holiday."""
    # Most stocks of a list have the same recent dates, and so share one answer.
    first = min(history.searchsorted(history[-1] - _RECENT), max(len(history) - _RECENT_PERIODS, 0))
    return _find_next_dates(instrument.exchange, history[first:].to_numpy().tobytes(), history.dtype, frequency, count)


@lru_cache(maxsize=64)
def _find_next_dates(
    exchange: Exchange | None, stamps: bytes, dtype: np.dtype, frequency: str, count: int
) -> tuple[pd.DatetimeIndex, np.ndarray]:
    history = pd.DatetimeIndex(np.frombuffer(stamps, dtype))
    recent = history[history > history[-1] - _RECENT]
    days = _list_trading_days(exchange, recent, _DAYS_A_BAR[frequency] * count + _SPARE_DAYS, frequency)
    if frequency == "intraday":
        estimated = _list_intraday_times(exchange, recent, days, count)
    elif frequency == "daily":
        estimated = days["estimated"]
    else:
        estimated = _list_periods(history[-_RECENT_PERIODS:], days["estimated"], frequency)
    estimated = estimated[estimated.index > history[-1]].iloc[:count]
    return pd.DatetimeIndex(estimated.index, freq=None, name="date").as_unit(history.unit), estimated.to_numpy(bool)


def _list_trading_days(exchange: Exchange | None, recent: pd.DatetimeIndex, span: int, frequency: str) -> pd.DataFrame:
    """Return trading days from the last bar's on: whether each is `estimated`, and its `close` where that is known."""
    traded = recent.normalize().unique() if frequency in ("daily", "intraday") else recent[:0]
    every_day = pd.date_range(recent[-1].normalize(), periods=span)
    weekends = exchange in (None, "US") and (traded.day_of_week >= 5).sum() > len(traded) / 10
    guess = pd.DataFrame(
        {"estimated": True, "close": _DAY}, index=every_day if weekends else every_day[every_day.day_of_week < 5]
    )
    if exchange is None:
        return guess

    first = every_day[0] - _RECENT
    closes, start, end = list_sessions(HOURS[exchange], first.year, every_day[-1].year)
    if not start < every_day[0] <= end:
        return guess
    # Any short word in capitals passes for a US ticker. Bars on New York's holidays show that this one is not.
    if exchange == "US" and not traded.isin(closes.index).all():
        return guess
    known = pd.DataFrame({"estimated": False, "close": closes})
    return pd.concat([known.loc[every_day[0] : every_day[-1]], guess[guess.index > end]])


@lru_cache(maxsize=256)
def list_sessions(hours: Hours, first_year: int, last_year: int) -> tuple[pd.Series, pd.Timestamp, pd.Timestamp]:
    """Return each session's closing time, and the first and last known day of these years."""
    # The class knows its bounds before any calendar is built. It is imported late because that takes a while.
    module = import_module(f"exchange_calendars.exchange_calendar_{hours.calendar.lower()}")
    calendar_type = getattr(module, f"{hours.calendar}ExchangeCalendar")
    first, last = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    start, end = max(first, calendar_type.bound_min() or first), min(last, calendar_type.bound_max() or last)
    if start >= end:
        return pd.Series(), start, end
    closes = calendar_type(start=start, end=end).closes
    return closes.dt.tz_convert(hours.zone).dt.tz_localize(None) - closes.index, start, end


def _list_periods(recent: pd.DatetimeIndex, estimated: pd.Series, frequency: str) -> pd.Series:
    code = "W-SAT" if frequency == "weekly" else "M"
    past = recent.to_period(code)
    estimated = estimated[estimated.index.to_period(code) > past[-1]]
    periods = estimated.index.to_period(code)
    offsets = (recent.normalize() - past.start_time).days.to_numpy()
    usual = int(np.median(offsets))
    if frequency == "weekly" and usual != 5:  # Not Fridays: the vendor dates each week by a fixed day.
        dates = periods.unique().start_time + usual * _DAY
    elif frequency == "monthly" and usual == 0 and offsets[:-1].max(initial=0) == 0:
        dates = periods.unique().start_time
    elif frequency == "monthly" and recent.is_month_end.all() and (recent.day_of_week >= 5).any():
        dates = periods.unique().end_time.normalize()
    else:
        dates = estimated.index[~periods.duplicated(keep="first" if frequency == "monthly" and usual < 15 else "last")]
    return pd.Series(estimated.groupby(periods).any().to_numpy(), index=dates)


def _list_intraday_times(
    exchange: Exchange | None, recent: pd.DatetimeIndex, days: pd.DataFrame, count: int
) -> pd.Series:
    """Repeat the times of day that the history uses, which carry its lunch break and its way of stamping bars."""
    days_seen = recent.normalize().nunique()
    seen = (recent - recent.normalize()).value_counts().sort_index()
    usual = seen.index[seen > days_seen / 10] if (seen > days_seen / 10).any() else seen.index
    days = days.iloc[: count // len(usual) + 5]
    close = HOURS[exchange].close if exchange else _DAY
    stamps, estimated = [], []
    for day, guessed, closes in days[["estimated", "close"]].itertuples():
        times = usual
        if closes < close:  # A half day. Bars stamped with their start never carry the closing time.
            times = usual[usual <= closes] if close in usual else usual[usual < closes]
        stamps.append((day + times).to_numpy())
        # One session may be unfinished, and so may not show every time of day.
        estimated += [guessed or days_seen < 2] * len(times)
    return pd.Series(estimated, index=pd.DatetimeIndex(np.concatenate(stamps)))
