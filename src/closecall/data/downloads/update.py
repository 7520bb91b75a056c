"""Bringing one instrument's file up to date, from the first source that can."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import PureWindowsPath

import pandas as pd

from closecall.data.downloads import history
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.sources import rank_sources
from closecall.data.downloads.store import Saved, Store
from closecall.data.downloads.vendor import MAINLAND_OPENED, Vendor
from closecall.markets.calendars import find_next_dates
from closecall.markets.exchanges import HOURS, MAINLAND, Exchange
from closecall.markets.instruments import Instrument

# Bars asked for again: they show that the reply fits the file, and bring late corrections.
OVERLAP = 20
# After the bell come closing auctions, and the vendors' delay.
_SETTLING = timedelta(minutes=30)
_EARLIEST = date(1970, 1, 2)


@dataclass(frozen=True)
class Update:
    """A file after a run: its rows, how many are new, and who sent them."""

    file: str
    rows: int
    added: int
    first: str
    last: str
    sources: tuple[str, ...] = ()
    # No source had the latest session: a suspension, a delisting, or vendors that are late.
    behind: bool = False
    # Why each source that was passed over gave nothing.
    problems: tuple[str, ...] = ()


def read_clock() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def name_file(instrument: Instrument) -> str:
    name = f"{instrument.symbol}.csv"
    return f"{instrument.symbol}_US.csv" if PureWindowsPath(name).stem in ("AUX", "CON", "NUL", "PRN") else name


def update_bars(
    instrument: Instrument,
    sources: Sequence[Vendor],
    store: Store,
    start: date | None,
    end: date | None,
    title: str = "",
) -> Update:
    """`title` is the company's name, if it is known. A file keeps the one that it has."""
    assert instrument.exchange
    exchange, name = instrument.exchange, name_file(instrument)
    saved = store.read(name)
    held = history.parse_csv(saved.content) if saved else None
    covered = saved.start if saved else None
    title = title or (history.read_name(saved.content) if saved else "")
    usual = MAINLAND_OPENED if exchange in MAINLAND else _EARLIEST
    start = min(filter(None, (start, covered)), default=usual)
    end = min(end or date.max, _find_last_closed_day(exchange))
    if start > end and held is None:
        raise DownloadError(f"No session has closed from {start} to {end}. Change --start or --end.")

    rows = 0 if held is None else len(held)
    reached = None if held is None else held.index[-1].date()
    used, problems = [], []
    for source in sources:
        if reached and covered == start and not _is_due(exchange, reached, end):
            break
        trusted = rank_sources(instrument, down_to=source.name)
        first = start if held is None or covered != start else _find_resume_date(held, trusted, start)
        last = max(end, reached or end)
        try:
            fresh, said = _download(source, instrument, first, last)
            held = fresh if held is None else history.join(held, fresh, first, trusted)
        except DownloadError as error:
            problems.append(f"{source.name}: {error}")
            continue
        store.write(name, Saved(history.to_csv(held, instrument, title), start))
        covered, reached = start, max(said, reached or said)
        used.append(source.name)
    if problems and not used:
        raise DownloadError(f"{'; '.join(problems)}. Check the symbol and the dates, try later, or change --source.")
    assert held is not None and reached
    oldest, newest = held.index[[0, -1]].strftime("%Y-%m-%d")
    behind = _is_due(exchange, reached, end)
    return Update(name, len(held), len(held) - rows, oldest, newest, tuple(used), behind, tuple(problems))


def _download(source: Vendor, instrument: Instrument, start: date, end: date) -> tuple[pd.DataFrame, date]:
    try:
        fresh, reached = history.check_reply(source.fetch_bars(instrument, start, end), instrument, start, end)
    except (LookupError, ValueError, TypeError, AttributeError) as error:  # Vendors and clients change their tables.
        raise DownloadError(f"the reply has an unknown layout ({type(error).__name__})") from error
    return fresh.assign(source=source.name), reached


def _find_resume_date(held: pd.DataFrame, trusted: Sequence[str], start: date) -> date:
    """Rows that a worse source stood in for are asked for again."""
    days = held.index[held["source"].isin(trusted)]
    return days[-OVERLAP:][0].date() if len(days) else start


def _find_last_closed_day(exchange: Exchange) -> date:
    hours = HOURS[exchange]
    return (read_clock().tz_convert(hours.zone).tz_localize(None) - hours.close - _SETTLING).date()


@cache
def _is_due(exchange: Exchange, last: date, end: date) -> bool:
    if last >= end:
        return False
    days, _ = find_next_dates(Instrument("", exchange), pd.DatetimeIndex([last]), "daily", 1)
    return bool(days[0].date() <= end)
