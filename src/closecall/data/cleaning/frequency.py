"""How far apart the bars are, and whether the last one had finished."""

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data.bars import Frequency
from closecall.data.parsing.quotes import Quotes
from closecall.data.parsing.timestamps import DAY
from closecall.markets.calendars import list_sessions
from closecall.markets.exchanges import HOURS
from closecall.markets.instruments import Instrument

_LONGEST_DAYS: dict[Frequency, float] = {"intraday": 0.55, "daily": 4.5, "weekly": 20, "monthly": 45}
_FAR_AHEAD = np.timedelta64(60, "D")


def infer_frequency(dates: np.ndarray, source: str) -> Frequency:
    """Judge by the shorter gaps between the ascending dates, because nights and holidays make long ones."""
    gaps = np.diff(dates.astype(np.int64)) / DAY
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return "daily"
    gap = np.partition(gaps, len(gaps) // 4)[len(gaps) // 4]
    if len(gaps) < 3 and gap > _LONGEST_DAYS["intraday"]:
        return "daily"
    for frequency, longest in _LONGEST_DAYS.items():
        if gap <= longest:
            return frequency
    raise DataError(f"{source} has bars about {gap:.0f} days apart. Export monthly bars or shorter ones.")


def check_last_date(quotes: Quotes, saved: pd.Timestamp) -> None:
    """A mistyped year would become the newest bar, and so the start of every forecast."""
    dates = quotes.stamps.wall
    if len(dates) > 1 and dates[-1] > max(dates[-2], saved.tz_localize(None).to_datetime64()) + _FAR_AHEAD:
        raise DataError(
            f"{quotes.source}, row {quotes.rows[-1]}: {np.datetime_as_string(dates[-1], 'D')} is in the future, and "
            "long after every other bar. Correct the date, or delete the row."
        )


def is_running(instrument: Instrument, frequency: Frequency, dates: np.ndarray, saved: pd.Timestamp) -> bool:
    """Return whether the source was saved while its last bar was still trading."""
    if instrument.exchange is None:
        return False
    hours, last = HOURS[instrument.exchange], pd.Timestamp(dates[-1])
    now = saved.tz_convert(hours.zone).tz_localize(None)
    day = last.normalize()
    if now < day:
        return False
    first = day
    if frequency == "weekly":
        day += pd.Timedelta(days=4 - last.day_of_week if last.day_of_week < 6 else 5)
    elif frequency == "monthly":
        day = pd.offsets.BMonthEnd().rollforward(day.replace(day=1))
    # An intraday stamp may be the bar's start.
    if now >= day + hours.close or (frequency == "intraday" and now >= last + np.diff(dates[-20:]).min()):
        return False
    # A holiday or a half day may have ended the bar sooner. The calendar is asked last, as it is slow to build.
    closes, _, known_until = list_sessions(hours, first.year, day.year)
    sessions = closes.loc[first:day] if day <= known_until else closes[:0]
    return not len(sessions) or bool(now < sessions.index[-1] + sessions.iloc[-1])


def is_thin(volume: np.ndarray) -> bool:
    """Return whether the last bar traded far less than any of the 20 before it, as one exported in mid-session does."""
    earlier = volume[-21:-1]
    return bool(len(earlier) == 20 and volume[-1] < earlier.min() and volume[-1] < 0.4 * np.median(earlier))
