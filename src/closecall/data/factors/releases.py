"""When each value of a table became known. Wherever the table leaves room for doubt, the later moment is taken."""

import re
from dataclasses import dataclass

import numpy as np

from closecall.data.factors.factor import Dating, FactorSettings
from closecall.data.factors.stamps import FLOOR, DateColumn
from closecall.data.factors.table import FactorTable
from closecall.data.parsing.columns import parse_header
from closecall.data.parsing.timestamps import is_midnight, to_month_end, to_timedelta, to_utc

# Days after a period's end. Slow monthly statistics take two months, and annual reports until 30 April.
# A week may be dated by its first day.
LAGS: dict[Dating, float] = {"week": 14, "month": 62, "quarter": 121, "year": 305}
# Figures that are out by the end of the next month.
_PROMPT_LAG = 31
_PROMPT: dict[Dating | None, str] = {
    "month": r"(?<![a-z])(cpi|ppi|pmi|lpr)(?![a-z])|居民消费价格|^(全国|城市|农村)-(当月|同比增长|环比增长|累计)$",
    "quarter": r"^中国.?gdp|^(国内生产总值|第.产业)-",
}
# Of the exchanges' days, New York's ends last.
_LAST_ZONE = "America/New_York"


@dataclass(frozen=True)
class Release:
    dating: Dating
    lag: float
    utc: bool
    known: np.ndarray
    period: np.ndarray
    by_month: bool


def date_releases(table: FactorTable, name: str, settings: FactorSettings, *, posts: bool) -> Release:
    """`table` holds the rows in which this factor has a value."""
    stated = [column for column in table.published if column.role != FLOOR]
    zone = settings.zone or next((column.zone for column in table.dates if column.zone), None)
    utc = bool(zone) or any(column.stamps.offsets is not None for column in table.dates)
    known: np.ndarray = np.full(len(table.stock), np.datetime64("NaT", "s"))
    for column in table.published:
        known = np.fmax(known, _find_moment_after(column, zone, utc))
    if table.described is None:
        lag = settings.lag or 0
        return Release(
            _infer_precision(stated[0]), lag, utc, known + to_timedelta(lag), stated[0].stamps.wall, by_month=False
        )

    dating, period = (None, table.described.stamps.wall) if posts else _infer_periods(table, table.described)
    prompt = dating in _PROMPT and re.search(_PROMPT[dating], name.lower()) and not table.symbols
    usual = _PROMPT_LAG if prompt else LAGS[dating] if dating else 0
    ends = _to_day_end(period, zone, utc) if dating else _find_moment_after(table.described, zone, utc)
    if stated:
        lag = settings.lag or 0
        known = np.where(np.isnat(known), ends + to_timedelta(usual), known) + to_timedelta(lag)
    else:
        lag = usual if settings.lag is None else settings.lag
        known = np.fmax(known, ends + to_timedelta(lag))
    # A row that names no period describes the day when it came out.
    period = np.where(np.isnat(period), known, period)
    shown = _infer_precision(stated[0]) if stated else dating or _infer_precision(table.described)
    return Release(shown, lag, utc, known, period, by_month=dating not in (None, "week"))


def _has_time(column: DateColumn) -> np.ndarray:
    return column.dated & ~is_midnight(column.stamps.wall)


def _infer_precision(column: DateColumn) -> Dating:
    return "time" if _has_time(column).mean() > 0.5 else "day"


def _to_day_end(dates: np.ndarray, zone: str | None, utc: bool) -> np.ndarray:
    ends = dates.astype("datetime64[D]") + to_timedelta(1)
    return to_utc(ends, zone or _LAST_ZONE) if utc else ends


def _find_moment_after(column: DateColumn, zone: str | None, utc: bool) -> np.ndarray:
    """Return the first moment after each stamp, so that what comes out as the bell rings misses that close."""
    wall, offsets = column.stamps.wall, column.stamps.offsets
    timed = _has_time(column)
    ends = np.where(column.months > 0, to_month_end(wall), wall).astype("datetime64[D]") + to_timedelta(1)
    wall = np.where(timed, wall + np.timedelta64(1, "s"), ends)
    if not utc:
        return wall
    zoneless = to_utc(wall, zone or _LAST_ZONE)
    if offsets is None:
        return zoneless
    return np.where(np.isnan(offsets), zoneless, wall - np.nan_to_num(offsets).astype("timedelta64[s]"))


def _infer_periods(table: FactorTable, column: DateColumn) -> tuple[Dating | None, np.ndarray]:
    """Return the kind of period that the dates stand for, if they do, and each one's last day."""
    wall = column.stamps.wall
    order = np.lexsort((wall, table.stock))
    order = order[column.dated[order]]
    dates, same = wall[order].astype("datetime64[D]"), np.diff(table.stock[order]) == 0
    months = dates.astype("datetime64[M]")
    day = (dates - months).astype(int) + 1
    gaps, steps = np.diff(dates).astype(int)[same], np.diff(months).astype(int)[same]
    gaps, steps = gaps[gaps > 0], steps[steps > 0]
    gap = np.median(gaps) if len(gaps) else 0
    traded = parse_header(table.grid.headers[column.at]).name.startswith(("trad", "交易"))
    # Releases fall in mid-month, on days that move with the weekends. Labels keep to a month's ends, or to one day.
    labels = gap >= 26 and (((day <= 5) | (day >= 24)).mean() >= 0.75 or (len(set(day)) == 1 and not traded))
    named = column.role not in ("date", "time") and not 0 < gap < 26
    if not (column.months.any() or labels or named):
        weekly = len(gaps) > 2 and ((gaps >= 6) & (gaps <= 8)).mean() >= 0.75 and not traded
        return "week" if weekly else None, wall
    spacing = np.median(steps) if len(steps) else 1 if column.months.any() else 3
    step = next(length for length in (12, 6, 3, 1) if max(spacing, column.months.min()) >= length)
    month = wall.astype("datetime64[M]").astype(np.int64)
    last = month // step * step + step - 1
    # A date early in a month that ends no calendar period is the start of a fiscal one.
    starts = (wall - wall.astype("datetime64[M]") < to_timedelta(23)) & (month != last) & (column.months <= 1)
    last = np.where(starts, month + step - 1, last)
    dating: Dating = "month" if step == 1 else "year" if step == 12 else "quarter"
    return dating, np.where(column.dated, to_month_end(last), wall)
