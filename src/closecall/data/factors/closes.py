"""The moment at which each bar closed."""

import numpy as np

from closecall.data.bars import Bars
from closecall.data.parsing.timestamps import to_month_end, to_timedelta
from closecall.markets.calendars import list_sessions
from closecall.markets.exchanges import HOURS

_CALENDAR_YEARS = (1961, 2048)


def compute_earliest_closes(bars: Bars) -> tuple[np.ndarray, str]:
    """Return when each bar closed at the earliest, on its exchange's clock, and that clock's zone.

    A bar may be stamped with its start, so the stamp is as far as one can safely go. An unknown market is given the
    mainland's hours, which end first.
    """
    dates = bars.frame.index.to_numpy("datetime64[s]")
    hours, short_days = HOURS[bars.instrument.exchange or "SH"], None
    if hours != HOURS["SH"]:
        # From the start of a decade, so that stocks share a calendar.
        years = np.clip([bars.frame.index[0].year // 10 * 10, bars.frame.index[-1].year], *_CALENDAR_YEARS)
        closing_times, _, _ = list_sessions(hours, *years.tolist())
        short_days = closing_times.reindex(dates.astype("datetime64[D]")).to_numpy("timedelta64[s]")
        # Any short word in capitals passes for a US ticker. Bars on New York's holidays show that this one is not.
        if bars.instrument.exchange == "US" and bars.frequency == "daily" and np.isnat(short_days).mean() > 0.01:
            hours, short_days = HOURS["SH"], None
    if bars.frequency == "intraday":
        return dates, hours.zone
    usual = np.timedelta64(hours.close).astype("timedelta64[s]")
    return dates + (usual if short_days is None else np.fmin(short_days, usual)), hours.zone


def compute_latest_closes(bars: Bars) -> np.ndarray:
    """Return when each bar closed at the latest, on its exchange's clock: the end of its day, if that is unknown."""
    stamps = bars.frame.index.to_numpy("datetime64[s]")
    dates, exchange = stamps.astype("datetime64[D]"), bars.instrument.exchange
    close = np.timedelta64(HOURS[exchange].close).astype("timedelta64[s]") if exchange else to_timedelta(1)
    if bars.frequency == "weekly":
        dates = np.busday_offset(dates - 1, 0, "forward", weekmask="Fri")
    elif bars.frequency == "monthly":
        dates = to_month_end(dates)
    elif bars.frequency == "intraday" and len(stamps) > 1:
        # Only bars that are stamped with their end carry the closing time.
        if (stamps == dates + close).sum() > len(np.unique(dates)) / 2:
            return stamps
        return np.maximum(stamps, np.minimum(stamps + np.median(np.diff(stamps)), dates + close))
    return dates + close
