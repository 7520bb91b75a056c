"""The columns of a factor table that date its rows."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from closecall.data.factors.header import TIME_OF_DAY, reject_undated
from closecall.data.factors.names import DATES, REVISED, find_role
from closecall.data.factors.periods import parse_labels
from closecall.data.grid import Grid, is_text, to_mask
from closecall.data.parsing.dates import parse_dates, read_stamps
from closecall.data.parsing.numbers import cast_numbers
from closecall.data.parsing.timestamps import DAY, Stamps, is_midnight
from closecall.markets.exchanges import HOURS

# The role of a date that may be the release or only another label, so that it can delay a value but not hasten it.
FLOOR = "floor"
_ZONE_WORDS = {
    r"(^|[^a-z])e[sd]?t\)?$": "America/New_York",
    r"(^|[^a-z])hkt\)?$|北京时间": "Asia/Shanghai",
    r"(^|[^a-z]|time|stamp)(utc|gmt)\)?$": "UTC",
}


@dataclass(frozen=True)
class DateColumn:
    at: int
    role: str
    stamps: Stamps  # a period's label stands for the first day of its last month
    # For each cell that is a label, its period's length in months.
    months: np.ndarray
    # The time zone that its header or its cells name.
    zone: str | None = None

    @property
    def dated(self) -> np.ndarray:
        return ~np.isnat(self.stamps.wall)

    def take(self, rows: np.ndarray) -> "DateColumn":
        return replace(self, stamps=self.stamps.take(rows), months=self.months[rows])


def find_date_columns(grid: Grid) -> tuple[list[DateColumn], DateColumn | None]:
    """Return the columns that say when a row was published, and the one that says which day or period it describes."""
    grid = _join_parts(grid)
    roles = [find_role(header) for header in grid.headers]
    clocks = [at for at, role in enumerate(roles) if role in ("time", "published", "moment") and _is_clock(grid, at)]

    def parse(*wanted: str, time: int | None = None) -> list[DateColumn]:
        places = [at for role in wanted for at in range(len(roles)) if roles[at] == role and at not in clocks]
        return [column for at in places if (column := _parse_column(grid, at, str(roles[at]), time)).dated.any()]

    time = next(iter(clocks + [at for at, role in enumerate(roles) if role == "time"]), None)
    days = (parse("date", time=time) or parse("time"))[:1]
    periods = parse("period", "month", "quarter", "year")[:1]
    # Beside a column of days, a plain time of day is theirs.
    published = parse("published", time=next((at for at in clocks if roles[at] == "published" or not days), None))
    # One date in every row is the day of the download.
    others = [column for column in parse("moment") if holds_dates(grid, column.at) and _count_distinct(column) > 2]
    if published:
        revised = [column for column in others if REVISED.fullmatch(grid.headers[column.at])]
        return published + revised, next(iter(periods + days), None)
    for at in (at for at, role in enumerate(roles) if role == "published" and at not in clocks):
        _refuse_unreadable(grid, at)
    if periods and days and _count_distinct(periods[0]) < 0.6 * _count_distinct(days[0]):
        periods = []  # A helper column, such as the year of each day.
    described = next(iter(periods + days), None) or _find_unnamed(grid, time if clocks else None)
    return [replace(column, role=FLOOR) for column in days + others if column.at != described.at], described


def holds_dates(grid: Grid, at: int) -> bool:
    """Under a header that does not say, a plain number is more likely a count or a value than a date."""
    numbers = cast_numbers(grid.columns[at])
    if numbers is not None and not (numbers > 1e7).any():
        return False
    return bool(_parse_column(grid, at, "date", None).dated.sum() > len(grid.columns[at].drop_null()) / 2)


def _find_unnamed(grid: Grid, time: int | None) -> DateColumn:
    roles = [find_role(header) for header in grid.headers]
    for at, role in enumerate(roles):
        labelled = at == 0 and role != "symbol" and parse_labels(grid.columns[at])[1].all()
        if labelled or ((at < 3 or role == "moment") and holds_dates(grid, at)):
            return _parse_column(grid, at, "date", time)
    for at in (at for at, role in enumerate(roles) if role in DATES):
        _refuse_unreadable(grid, at)
    raise reject_undated(grid.source, [grid.headers, [str(column[0]) for column in grid.columns]])


def _refuse_unreadable(grid: Grid, at: int) -> None:
    filled = to_mask(grid.columns[at].is_valid())
    grid.refuse(at, filled, "is not a date, nor is any cell below it. Write YYYY-MM-DD, YYYY-MM or 2024Q1.")


def _count_distinct(column: DateColumn) -> int:
    return len(np.unique(column.stamps.wall[column.dated]))


def _is_clock(grid: Grid, at: int) -> bool:
    column = grid.columns[at]
    return is_text(column) and to_mask(pc.match_substring_regex(column, TIME_OF_DAY)).mean() > 0.5


def _join_parts(grid: Grid) -> Grid:
    """With a year in one column and a month's or a quarter's number in another, the second gets the whole label."""
    roles, columns = [find_role(header) for header in grid.headers], list(grid.columns)
    if "year" not in roles:
        return grid
    whole = columns[roles.index("year")].cast(pa.string())
    parts = {"month": "-", "date": "-"} if "month" in roles else {"quarter": "q"}
    for role, mark in parts.items():
        if role in roles:
            part = columns[roles.index(role)].cast(pa.string())
            part = pc.replace_substring_regex(part, r"^[QqMm]?(\d\d?)(月份?|季度)?$", r"\1")
            if to_mask(pc.match_substring_regex(part, r"^(\d\d?|[A-Za-z]{3,9})$")).mean() > 0.5:
                whole = columns[roles.index(role)] = pc.binary_join_element_wise(whole, part, mark)
    return replace(grid, columns=columns)


def _parse_column(grid: Grid, at: int, role: str, time: int | None) -> DateColumn:
    last, months = parse_labels(grid.columns[at])
    if months.any():
        rest = [pc.if_else(pa.array(months > 0), None, grid.columns[at])]
        days = parse_dates(replace(grid.select([at]), columns=rest), 0).wall
        return DateColumn(at, role, Stamps(np.where(months > 0, last.astype("datetime64[M]"), days)), months)
    stamps = _strip_midnight(read_stamps(grid, at, time), role)
    places = [at] if time is None else [at, time]
    words = [str(text).strip().lower() for each in places for text in (grid.headers[each], *grid.columns[each][:20])]
    zone = next((zone for word in words for pattern, zone in _ZONE_WORDS.items() if re.search(pattern, word)), None)
    return DateColumn(at, role, stamps, months, zone)


def _strip_midnight(stamps: Stamps, role: str) -> Stamps:
    """Midnight shown on another zone's clock is still only a date, and must not pass for an early hour."""
    dated = ~np.isnat(stamps.wall)
    if stamps.offsets is None:
        shifted = role != "published" and (stamps.wall[dated].astype(np.int64) % DAY == 8 * 3600).all()
        return Stamps(stamps.wall.astype("datetime64[D]").astype("datetime64[s]")) if shifted else stamps
    for zone in (None, *dict.fromkeys(hours.zone for hours in HOURS.values())):
        wall = stamps.to_local(zone)
        if is_midnight(wall[dated]).all():
            return Stamps(wall)
    return stamps
