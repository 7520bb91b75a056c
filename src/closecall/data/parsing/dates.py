"""Dates as vendors and spreadsheets write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from closecall.data.grid import Grid, factorize_texts, is_text, to_mask
from closecall.data.parsing.columns import find_home
from closecall.data.parsing.numbers import cast_numbers
from closecall.data.parsing.timestamps import ROC_START, YEARS, Stamps, compose_dates, decode_numbers, parse_times

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = r"\(?((星期|周|週)[一二三四五六日天]|[一二三四五六]|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?)\)?|,日"
_PARTS = r"^(?P<a>\d{1,4})[-/.年 ]+(?P<b>\d{1,2})[-/.月 ]+(?P<c>\d{1,4})(?:[日.]?[ ,t/-]+|[日.]|$)(?P<time>.*)$"
# Other forms are first rewritten with the year in front.
_REWRITES = (
    (r"^民[國国] ?", ""),
    (r"^(\d{4})(\d\d)(\d\d)($|[ t])", r"\1-\2-\3 "),
    (r"^(\d{4})[-/年](\d{1,2})月?$", r"\1-\2-1"),
    (r"^(\d{1,2})(?:st|nd|rd|th)?[-/. ]*<(\d+)>[-/., ]*(\d{4}|\d\d)\b", r"y\3-\2-\1"),
    (r"^<(\d+)>[-/. ]*(\d{1,2})(?:st|nd|rd|th)?[-/., ]+(\d{4}|\d\d)\b", r"y\3-\1-\2"),
    (r"^(\d{4})[-/. ]*<(\d+)>", r"\1-\2"),
    (r"^y([7-9]\d)-", r"19\1-"),
    (r"^y(\d\d)-", r"20\1-"),
    (r"^y", ""),
)
_REMEDY = "Save the dates as YYYY-MM-DD."


def parse_dates(grid: Grid, at: int) -> Stamps:
    """Return a column's dates and times; NaT where a cell is not a date."""
    column = grid.columns[at]
    if pa.types.is_temporal(column.type):
        return _keep_plausible(column)
    if (numbers := cast_numbers(column)) is not None:
        return decode_numbers(numbers)
    if not is_text(column):
        return decode_numbers(np.full(len(column), np.nan))
    for text in (column, pc.replace_substring(column, "/", "-")) if "/" in str(column[0]) else (column,):
        try:
            text.slice(0, 8).cast(pa.timestamp("s"))
            return _keep_plausible(text.cast(pa.timestamp("s")))
        except pa.ArrowInvalid:
            continue
    spellings, positions = factorize_texts(column)
    return _parse_text(spellings, grid, at, positions).take(positions)


def read_stamps(grid: Grid, date_at: int, time_at: int | None) -> Stamps:
    stamps = parse_dates(grid, date_at)
    if time_at is None:
        return stamps
    seconds, offsets = parse_times(grid.columns[time_at])
    dated = ~np.isnat(stamps.wall)
    if np.isnat(seconds[dated]).any():
        whole = parse_dates(grid, time_at)  # Baostock's time repeats the date.
        grid.refuse(time_at, np.isnat(seconds) & np.isnat(whole.wall) & dated, "is not a time. Write it as HH:MM.")
        # A stamp that falls on other days is not the bar's own: it may say when the row was downloaded.
        same_day = abs(whole.wall - stamps.wall) <= np.timedelta64(1, "D")
        return whole if same_day[dated].all() else stamps
    return Stamps(stamps.wall.astype("datetime64[D]") + seconds, offsets)


def _keep_plausible(column: pa.Array) -> Stamps:
    wall = column.to_numpy(zero_copy_only=False).astype("datetime64[s]")
    first, last = (np.datetime64(str(year), "s") for year in YEARS)
    wall[(wall < first) | (wall >= last)] = np.datetime64("NaT", "s")
    return Stamps(wall)


def _parse_text(text: pa.Array, grid: Grid, at: int, positions: np.ndarray) -> Stamps:
    parts = pc.extract_regex(text, _PARTS)
    odd = to_mask(parts.is_null()) | to_mask(pc.match_substring_regex(text, r"[^-\d/.:+ 年月]."))
    if odd.any():
        text = pc.replace_with_mask(text, pa.array(odd), _tidy(text.filter(odd)))
        parts = pc.extract_regex(text, _PARTS)
    first, second, third, time = parts.flatten()
    a, b, c = (part.cast(pa.int64()).fill_null(0).to_numpy() for part in (first, second, third))
    year_last = to_mask(pc.less(pc.binary_length(first), 3))
    # Taiwan counts from 1912. A lone year of three digits is a slip, and its years of two need its headers to show.
    is_early = (a >= 80) & (a < 160)
    if is_early.mean() > 0.5 and ((a[is_early] >= 100).any() or find_home(grid.headers) == "TW"):
        a, year_last = a + ROC_START * is_early, year_last & ~is_early
    days = compose_dates(a, b, c)
    if year_last.any():
        if len(c[~np.isnat(days)]) > 2 and 1 < c[~np.isnat(days)].max() <= 12:
            raise grid.cell_error(
                at,
                year_last[positions].argmax(),
                "is text among dates whose day is never above 12, so a spreadsheet has probably swapped their "
                "days and months. Use the file as the vendor saved it.",
            )
        days = np.where(year_last, _resolve_order(a, b, c, year_last, grid, at, positions), days)
    seconds, offsets = parse_times(time)
    stamps = Stamps(days.astype("datetime64[s]") + seconds, offsets)
    numeric = pc.match_substring_regex(text, r"^\d+([.,]\d+)?$")
    if not to_mask(numeric).any():
        return stamps
    numbers = pc.replace_substring(pc.if_else(numeric, text, None), ",", ".").cast(pa.float64())
    # The other dates count as zeros, so that one long number among them is no majority for Unix time.
    others = decode_numbers(np.where(np.isnat(days), numbers.to_numpy(zero_copy_only=False), 0))
    return Stamps(np.where(to_mask(numeric), others.wall, stamps.wall), others.offsets if offsets is None else offsets)


def _tidy(text: pa.Array) -> pa.Array:
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    text = pc.utf8_trim(pc.replace_substring_regex(text, _WEEKDAY, ""), " \t,'\"=\u200b\u200e\ufeff")
    text = pc.replace_substring_regex(text, r"\p{Pd}", "-")
    if pc.any(pc.match_substring_regex(text, "|".join(MONTHS))).as_py():
        for number, month in enumerate(MONTHS, 1):
            text = pc.replace_substring_regex(text, rf"{month}[a-z]*", f"<{number}>")
    for pattern, replacement in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _resolve_order(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, wanted: np.ndarray, grid: Grid, at: int, positions: np.ndarray
) -> np.ndarray:
    """Read dates such as 03/04/2024, in the one order of day and month under which all of them exist."""
    orders = [compose_dates(_expand_year(c), b, a), compose_dates(_expand_year(c), a, b)]
    day_first, month_first = (wanted & ~np.isnat(days) for days in orders)
    if c[wanted].max() < 100:
        # With two-digit years, the year is the end that changes more slowly.
        year_first = compose_dates(_expand_year(a), b, c)
        if not np.isnat(year_first[wanted]).any() and len(set(a[wanted])) < len(set(c[wanted])):
            return year_first
    only_day, only_month = (day_first & ~month_first)[positions], (month_first & ~day_first)[positions]
    if only_day.any() and only_month.any():
        rare, common = sorted((only_day, only_month), key=np.sum)
        raise grid.cell_error(
            at,
            rare.argmax(),
            f"has its day and month in another order than row {grid.rows[common.argmax()]}. {_REMEDY}",
        )
    if not only_day.any() and not only_month.any():
        differing = (day_first & month_first & (a != b))[positions]
        grid.refuse(at, differing, f"could be day-first or month-first, and no other row settles it. {_REMEDY}")
    return orders[0] if only_day.any() else orders[1]


def _expand_year(years: np.ndarray) -> np.ndarray:
    return np.where(years >= 100, years, years + np.where(years >= 70, 1900, 2000))
