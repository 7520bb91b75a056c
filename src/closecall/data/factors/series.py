"""One column as a factor: a series of figures, a stream of scored posts, or an instrument's returns."""

from dataclasses import replace

import numpy as np

from closecall.core.errors import DataError
from closecall.data.bars import Bars
from closecall.data.factors.closes import compute_latest_closes
from closecall.data.factors.factor import Dating, Factor, FactorSettings
from closecall.data.factors.forward_filled import undo_forward_fill
from closecall.data.factors.names import ATTENTION, NAMELESS, SCORE, find_role
from closecall.data.factors.releases import LAGS, date_releases
from closecall.data.factors.table import FactorTable
from closecall.data.parsing.timestamps import to_timedelta, to_utc
from closecall.markets.exchanges import HOURS


def holds_posts(table: FactorTable) -> bool:
    """Return whether each row is one of a day's many items, and not the next value of a series."""
    if table.is_posts:
        return True
    if table.described and (table.described.role not in ("date", "time") or table.described.months.any()):
        return False
    headers = table.grid.headers
    wall = table.dates[0].stamps.wall
    order = np.lexsort((wall, table.stock))
    wall, same = wall[order], np.diff(table.stock[order]) == 0
    within_days = np.diff(wall)[same & (np.diff(wall.astype("datetime64[D]")) == np.timedelta64(0))]
    scored = any(SCORE.search(headers[at]) for at in table.columns)
    worded = any(find_role(header) == "text" for at, header in enumerate(headers) if at not in table.columns)
    if worded and scored:
        return True
    if len(within_days) < max(len(wall) / 5, 1) or (table.published and table.described and not scored):
        return False
    spacings, counts = np.unique(within_days, return_counts=True)
    if spacings[counts.argmax()] > np.timedelta64(0) and counts.max() > len(within_days) / 2:
        return False  # Readings at a fixed interval.
    return scored or worded or len(spacings) > 5


def choose_columns(table: FactorTable) -> list[int]:
    """Of posts, only the scores become factors: their views and likes go on growing after their time."""
    scores = [at for at in table.columns if SCORE.search(table.grid.headers[at])]
    if not holds_posts(table):
        return list(table.columns)
    if chosen := scores or [at for at in table.columns if not ATTENTION.search(table.grid.headers[at])]:
        return chosen
    raise DataError(
        f"{table.grid.source} has posts with views or replies, but no text and no score. "
        "Export their titles too, under a header such as 标题 or text."
    )


def make_table_factor(table: FactorTable, at: int, name: str, settings: FactorSettings) -> Factor:
    posts = settings.kind == "posts" if settings.kind else holds_posts(table)
    header, lone = table.grid.headers[at], len(table.columns) == 1
    table = replace(table, columns={at: table.columns[at]}).take(np.flatnonzero(np.isfinite(table.columns[at])))
    table = table if posts else undo_forward_fill(table, at)
    values = table.columns[at]
    # A file's name speaks only for a column that has none of its own, and only if it is the one column.
    when = date_releases(table, name if lone and NAMELESS.fullmatch(header) else header, settings, posts=posts)
    factor = Factor(
        name,
        table.grid.source,
        kind="posts" if posts else "series",
        dating=when.dating,
        lag=when.lag,
        settings=settings,
        utc=when.utc,
        symbols=table.symbols,
        stock=table.stock,
        known=when.known,
        period=when.period,
        values=values,
        by_month=when.by_month,
    )
    return sort_factor(factor) if posts else _drop_repeats(factor, table)


def make_bars_factor(bars: Bars, column: str, name: str, settings: FactorSettings) -> Factor:
    exchange, returns = bars.instrument.exchange, column == "log_return"
    zone = HOURS[exchange].zone if exchange else settings.zone
    dating: Dating = "close" if exchange and returns else "day"
    if bars.frequency == "monthly" and not exchange:
        dating = "month"  # Such "bars" may be a statistic that a charting tool exported.
    lag = LAGS.get(dating, 0) if settings.lag is None else settings.lag
    known = compute_latest_closes(bars)
    if not returns:  # Such figures are worked out after the close.
        known = np.maximum(known, (known - 1).astype("datetime64[D]") + to_timedelta(1))
    values = bars.frame[column].to_numpy()
    rows = np.isfinite(values)
    return Factor(
        name,
        bars.source,
        kind="bars" if returns else "series",
        dating=dating,
        lag=lag,
        settings=settings,
        utc=bool(zone),
        symbols=(),
        stock=np.zeros(rows.sum(), int),
        known=(to_utc(known, zone) if zone else known)[rows] + to_timedelta(lag),
        period=bars.frame.index.to_numpy("datetime64[s]")[rows],
        values=values[rows],
    )


def _take(factor: Factor, rows: np.ndarray) -> Factor:
    return replace(factor, **{key: getattr(factor, key)[rows] for key in ("stock", "known", "period", "values")})


def sort_factor(factor: Factor) -> Factor:
    # Values settle ties, so that sums do not depend on the order of the file's rows.
    return _take(factor, np.lexsort((factor.values, factor.period, factor.known, factor.stock)))


def _drop_repeats(factor: Factor, table: FactorTable) -> Factor:
    """Keep one value for each period and moment. A correction under the date of the original is dropped."""
    order = np.lexsort((table.corrected, factor.period, factor.known, factor.stock))
    factor, corrected, rows = _take(factor, order), table.corrected[order], table.grid.rows[order]
    repeats = np.all([key[1:] == key[:-1] for key in (factor.stock, factor.known, factor.period)], axis=0)
    clashes = repeats & (corrected[1:] == corrected[:-1]) & (np.diff(factor.values) != 0)
    if clashes.any():
        at = clashes.argmax()
        raise DataError(
            f"{factor.source}, rows {rows[at]} and {rows[at + 1]}: two values of {factor.name} for "
            f"{np.datetime_as_string(factor.period[at], 'D')} ({factor.values[at]:.10g} and "
            f"{factor.values[at + 1]:.10g}). Delete one, or tell them apart with an ann_date, an end_date or a symbol "
            f"column. If they are scored posts, pass --set factors.{factor.name}.kind=posts."
        )
    return _take(factor, np.flatnonzero(np.r_[True, ~repeats]))
