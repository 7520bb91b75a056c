"""The exchanges that closecall knows."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

Exchange = Literal["SH", "SZ", "BJ", "HK", "US"]
MAINLAND: tuple[Exchange, ...] = ("SH", "SZ", "BJ")


@dataclass(frozen=True)
class Hours:
    calendar: str
    zone: str
    close: timedelta


# exchange_calendars has no calendar for Shenzhen or Beijing, which keep Shanghai's days.
_SHANGHAI = Hours("XSHG", "Asia/Shanghai", timedelta(hours=15))

HOURS: dict[Exchange, Hours] = {
    **dict.fromkeys(MAINLAND, _SHANGHAI),
    "HK": Hours("XHKG", "Asia/Hong_Kong", timedelta(hours=16)),
    "US": Hours("XNYS", "America/New_York", timedelta(hours=16)),
}
