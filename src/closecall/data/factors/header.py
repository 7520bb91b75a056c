"""Finding a factor table's header, which may have any names, rows of notes under it, or not be there at all."""

import re

from closecall.core.errors import DataError
from closecall.data.factors.names import DATES, find_role, holds_prices
from closecall.data.factors.periods import parse_label
from closecall.data.grid import Grid
from closecall.data.parsing.headers import Header, HeaderRule, find_header

_DAY = re.compile(
    r"(?i)((19|20)\d{6}|\d{1,4}[-/.年 ]+(\d\d?|[a-z]{3,9})[-/.月 ]+\d{1,4}日?|[a-z]{3,9}\.? \d\d?,? \d{4})"
    r"([ t]\d[\w:.+ -]*)?"
)
TIME_OF_DAY = r"(?i)^(上午|下午)? ?\d?\d:\d\d"
# Rows under a header that can pass for one, as 频率,月 does.
_NOTES = ("频率", "单位", "frequency")
_FIGURE = re.compile(r"[-−+($¥]*\d[\d.,]*([eE][-+]?\d+)?[ %)万亿KMB]*")
# pandas numbers its columns, and a stock's code may head one.
_NUMERIC_NAME = re.compile(r"\d|\d{5,6}")


def _is_date(cell: str) -> bool:
    return bool(_DAY.fullmatch(cell) or parse_label(cell)[1])


def _is_data(row: list[str]) -> bool:
    dates = [at for at, cell in enumerate(row) if _is_date(cell)]
    return bool(dates) and any(_FIGURE.fullmatch(cell) for at, cell in enumerate(row) if at != dates[0])


def has_figures(grid: Grid) -> bool:
    rows = zip(*(column[:1000].to_pylist() for column in grid.columns), strict=True)
    return any(_is_data([str(cell or "").strip() for cell in row]) for row in rows)


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _has_value(row: list[str]) -> bool:
    """A row of data whose date is damaged can name a period, as 月份,51.13 does."""
    return any(_FIGURE.fullmatch(cell) and not _NUMERIC_NAME.fullmatch(cell) for cell in row)


def _find_header(rows: list[list[str]]) -> Header | None:
    prices = find_header(rows)
    if prices and holds_prices(prices.names):
        return prices
    rows = [[cell.strip() for cell in row] for row in rows]
    named = [
        at
        for at, row in enumerate(rows)
        if _count_filled(row) > 1
        and any(find_role(cell) in DATES for cell in row)
        and not any(map(_DAY.fullmatch, row))
        if next(filter(None, row)).lower() not in _NOTES
    ]
    first = next((at for at in range(named[0] + 1 if named else 0, len(rows)) if _is_data(rows[at])), len(rows))
    if named:
        above = [at for at in named if at < first]
        at = max(above, key=lambda at: (_count_filled(rows[at]), not _has_value(rows[at]), at))
        return Header(rows[at], at + 1, "")
    if first == len(rows):
        return None
    for at in reversed(range(first)):
        if len(rows[at]) == len(rows[first]) and any(rows[at][1:]) and not any(map(_is_date, rows[at])):
            return Header(rows[at], at + 1, "")
    return Header(["time" if re.match(TIME_OF_DAY, cell) else "" for cell in rows[first]], first, "")


def reject_undated(source: str, rows: list[list[str]]) -> DataError:
    first = next((", ".join(row) for row in rows if "".join(row).strip()), "")
    return DataError(
        f"{source} has no column of dates beside a column of numbers; it begins {first[:80]!r}. A factor needs "
        "one named ann_date (when each value was published), date or period, with the dates running down the rows."
    )


FACTOR_HEADER = HeaderRule(_find_header, reject_undated)
