"""Updating by the clock, once after each close."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from closecall.markets.exchanges import HOURS
from closecall.markets.instruments import parse_instruments
from closecall.workspace.catalogue import list_symbols
from closecall.workspace.folder import Workspace
from closecall.workspace.jobs import start_job

# The free sources have a day's bars about this long after its close.
DELAY = timedelta(hours=3)


def name_sessions(space: Workspace, now: datetime) -> str:
    """Return a text that changes whenever one of the list's markets has closed again on a weekday."""
    found = (parse_instruments(symbol) for symbol in list_symbols(space))
    days = set()
    for hours in (HOURS[exchange] for exchange in {each[0].exchange if each else "SH" for each in found} if exchange):
        day = (now.astimezone(ZoneInfo(hours.zone)).replace(tzinfo=None) - hours.close - DELAY).date()
        days.add(f"{hours.zone} {day - timedelta(days=max(day.weekday() - 4, 0))}")
    return ", ".join(sorted(days))


def update_if_due(space: Workspace, now: datetime | None = None) -> None:
    if not (preferences := space.read_preferences()).is_automatic:
        return
    if (sessions := name_sessions(space, now or datetime.now(UTC))) not in ("", preferences.updated_for):
        start_job(space, "update", preferences.language or "en", refresh=True)
        with space.edit_preferences() as preferences:
            preferences.updated_for = sessions
