"""The date that a list has reached, and the stocks that are behind it or ahead of it.

The list is its own clock: files that all end in 2020 are current as of 2020.
"""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from closecall.core.splits import format_date
from closecall.data.bars import Bars
from closecall.data.cleaning.rows import PERIODS
from closecall.data.cleaning.validation import find_obstacle
from closecall.markets.calendars import find_next_dates
from closecall.markets.exchanges import HOURS

# Hong Kong closes an hour after Shanghai, and one evening's export has both.
_SAME_EVENING = pd.Timedelta(hours=2)
# An unknown market's day has surely closed by the end of it, and not before it begins.
_WHOLE_DAY = pd.Timedelta(days=1)
# A bar is early if this many stocks lack it for each that has it: fewer against a single one.
_AGAINST_ONE, _AGAINST_EACH = 3, 10


class _Clock:
    """Which stocks have missed a session, given that one of them has a bar at some date."""

    def __init__(self, stocks: list[Bars]) -> None:
        self.markets = np.array([_get_calendar(bars) for bars in stocks])
        self.ends = np.array([_floor_to_period(bars, bars.frame.index[-1]) for bars in stocks])
        # Within one market, dates say it all.
        self.due = np.array([_find_due_time(bars) for bars in stocks]) if len(set(self.markets)) > 1 else None

    def find_behind(self, bars: Bars, position: int) -> np.ndarray:
        date = bars.frame.index[position]
        earlier = self.ends < _floor_to_period(bars, date)
        if self.due is None:
            return earlier
        closed = (_find_close_time(bars, date) + _SAME_EVENING).to_datetime64()
        return np.where(self.markets == _get_calendar(bars), earlier, self.due <= closed)


def hold_back_early_bars(stocks: list[Bars]) -> tuple[list[Bars], dict[str, pd.Timestamp]]:
    """Return the stocks without a last bar that the rest of the list lacks, and by symbol the date of each such bar.

    Such a bar is most often an export in mid-session. Kept, it would make all the others stale.
    """
    clock, kept, early = _Clock(stocks), [], {}
    thin = np.array([bars.thin_last_bar for bars in stocks])
    for bars in stocks:
        crowd = (clock.find_behind(bars, -1) & ~clock.find_behind(bars, -2)).sum()
        ahead = clock.ends >= _floor_to_period(bars, bars.frame.index[-1])
        enough = ahead.sum() if thin[ahead].all() else _AGAINST_ONE if ahead.sum() == 1 else _AGAINST_EACH * ahead.sum()
        if crowd >= enough and not find_obstacle(shorter := replace(bars, frame=bars.frame[:-1], thin_last_bar=False)):
            early[bars.symbol] = bars.frame.index[-1]
            bars = shorter
        kept.append(bars)
    return kept, early


def find_stale_stocks(stocks: list[Bars]) -> dict[str, str]:
    """Return a note for each stock that has missed a session: it is suspended, or its file is old."""
    clock, notes = _Clock(stocks), {}
    leaders = {_get_calendar(bars): bars for bars in sorted(stocks, key=lambda bars: bars.frame.index[-1])}
    for leader in sorted(leaders.values(), key=lambda bars: bars.frame.index[-1]):
        for bars in compress(stocks, clock.find_behind(leader, -1)):
            reached = f"Its last bar is of {_format_end(bars)}, and the list has reached {_format_end(leader)}"
            notes[bars.symbol] = f"{reached}: it is suspended, or its file is old."
    for bars in stocks:
        # Some vendors fill in holidays too.
        if bars.idle_until and _find_next_session(bars) <= bars.idle_until:
            notes[bars.symbol] = f"It is suspended: its rows after {_format_end(bars)} show no trading."
    return notes


def _format_end(bars: Bars) -> str:
    return format_date(bars.frame.index[-1].to_datetime64())


def _get_calendar(bars: Bars) -> str:
    return HOURS[bars.instrument.exchange].calendar if bars.instrument.exchange else ""


def _floor_to_period(bars: Bars, date: pd.Timestamp) -> np.datetime64:
    """Vendors date a week or a month by different days of it."""
    code = PERIODS.get(bars.frequency)
    return np.datetime64(date.to_period(code).start_time if code else date, "s")


def _find_close_time(bars: Bars, date: pd.Timestamp) -> pd.Timestamp:
    if not bars.instrument.exchange:
        return date.normalize()
    hours = HOURS[bars.instrument.exchange]
    return (date.normalize() + hours.close).tz_localize(hours.zone).tz_convert(None)


def _find_next_session(bars: Bars) -> pd.Timestamp:
    if bars.frequency == "intraday":
        return find_next_dates(bars.instrument, bars.frame.index.normalize().unique(), "daily", 1)[0][0]
    return find_next_dates(bars.instrument, bars.frame.index, bars.frequency, 1)[0][0]


def _find_due_time(bars: Bars) -> np.datetime64:
    close = _find_close_time(bars, _find_next_session(bars))
    return np.datetime64(close if bars.instrument.exchange else close + _WHOLE_DAY, "s")
