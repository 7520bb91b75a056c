"""Finding the instruments that a file, a folder or a DataFrame holds. Nothing is cleaned yet."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from closecall.core.errors import DataError, HeaderError
from closecall.data.grid import Grid, to_mask
from closecall.data.parsing import symbols
from closecall.data.parsing.headers import PRICE_HEADER
from closecall.data.parsing.layout import find_layout, split_by_ticker
from closecall.data.parsing.naming import ANY_HEADER, Naming, spread_wide
from closecall.data.parsing.quotes import Quotes, read_quotes
from closecall.data.parsing.rows import group_by_symbol
from closecall.data.parsing.timestamps import DAY, Stamps
from closecall.data.readers.files import list_price_files, read_file
from closecall.data.readers.frames import read_frame
from closecall.markets.exchanges import HOURS
from closecall.markets.instruments import Instrument, is_name, parse_instruments

Source: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Found:
    """One instrument's rows, what they may be, and when their source was written."""

    quotes: Quotes
    options: list[Instrument]
    saved: pd.Timestamp


def format_source(source: Source) -> str:
    return "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def list_parts(source: Source) -> Sequence[Path | pd.DataFrame]:
    """Return a folder's files, or else the source itself."""
    if isinstance(source, pd.DataFrame):
        return [source]
    if not isinstance(source, str | Path) or not str(source).strip():
        raise DataError(
            f"Cannot read prices from {type(source).__name__} {str(source)[:40]!r}. Give a path or a DataFrame."
        )
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser fails on Excel's ~$ names)
    if not os.path.lexists(path) and (parse_instruments(str(source)) or is_name(str(source))):
        raise DataError(f"{source} does not exist. To download that stock's bars, run: closecall fetch {source}")
    return list_price_files(path) if os.path.isdir(path) else [path]  # noqa: PTH112 (Path.is_dir can raise)


def _read_tables(path: Path, symbol: str | None, naming: Naming) -> list[Grid]:
    """A header of unknown names is looked for only in a file that has no other, since a sheet of notes may have one."""
    try:
        return read_file(
            path, symbol, replace(PRICE_HEADER, find=naming.find_header) if naming.columns else PRICE_HEADER
        )
    except HeaderError:
        return read_file(path, symbol, ANY_HEADER)


def read_grids(part: Path | pd.DataFrame, symbol: str | None, naming: Naming) -> list[tuple[Grid, pd.Timestamp]]:
    """Return each table, with the time at which it was written."""
    if isinstance(part, pd.DataFrame):
        grids, saved = [read_frame(part, format_source(part))], pd.Timestamp.now("UTC")
    else:
        grids, saved = _read_tables(part, symbol, naming), pd.Timestamp(part.stat().st_mtime, unit="s", tz="UTC")
    return [(naming.rename(grid) if naming.columns else spread_wide(grid), saved) for grid in grids]


def find_instruments(grid: Grid, saved: pd.Timestamp) -> list[Found]:
    return [Found(quotes, symbols.list_candidates(quotes), saved) for quotes in read_quotes(grid)]


def split_by_symbol(grid: Grid) -> list[tuple[str, Grid]]:
    if grid.tickers:
        return [(ticker, replace(part, tickers=[ticker] * len(part.headers))) for ticker, part in split_by_ticker(grid)]
    roles = find_layout(grid).roles
    if "symbol" not in roles:
        return []
    filled = [to_mask(grid.columns[roles[role]].is_valid()) for role in ("symbol", "close")]
    grid = grid.take(np.flatnonzero(np.any(filled, axis=0)))
    return [(code, grid.take(rows)) for code, rows in group_by_symbol(grid, roles["symbol"]).items()]


def pick_symbol(found: list[Found], label: str, symbol: str, *, may_name: bool) -> list[Found]:
    """Keep what `symbol` means. If it `may_name`, a lone instrument takes it as its name."""
    if len(found) == 1 and may_name:
        return [replace(found[0], options=symbols.assign_symbol(found[0].quotes, symbol))]
    matches = [replace(each, options=symbols.match_symbol(each.quotes, symbol)) for each in found]
    picked = [each for each in matches if each.options]
    if not picked:
        held = sorted({each.options[-1].symbol for each in found})
        more = f" and {len(held) - 10} more" if len(held) > 10 else ""
        raise DataError(f"{label} does not hold {symbol}. Choose --symbol from: {', '.join(held[:10])}{more}.")
    meant = sorted({symbols.choose_instrument(each.quotes, each.options).symbol for each in picked})
    if len(meant) > 1:
        raise DataError(
            f"{label} holds both {' and '.join(meant)}. Pass one of those as --symbol, in place of {symbol}."
        )
    return picked


def select_dates(found: Found, start: date | None, end: date | None) -> Quotes:
    """Return the rows within the dates, oldest first, on the exchange's clock."""
    quotes, instrument = found.quotes, found.options[0]
    wall = quotes.stamps.to_local(HOURS[instrument.exchange].zone if instrument.exchange else None)
    if quotes.stamps.offsets is not None and instrument.exchange is None:
        weekdays = pd.DatetimeIndex(wall).day_of_week
        if (weekdays == 6).sum() > 1 and (weekdays == 0).any() and not (weekdays == 4).any():
            raise DataError(
                f"{quotes.source} has bars on Sundays and none on Fridays, so its times are not the exchange's. "
                "Pass --symbol to say which exchange it is, or save the dates without a time zone."
            )
    quotes = replace(quotes, stamps=Stamps(wall))
    if (np.diff(wall.view(np.int64)) < 0).any():
        _check_nights(quotes)
        quotes = quotes.take(np.argsort(wall, kind="stable"))
    first = np.searchsorted(quotes.stamps.wall, np.datetime64(start, "D")) if start else None
    last = np.searchsorted(quotes.stamps.wall, np.datetime64(end, "D") + 1) if end else None
    return quotes.take(slice(first, last))


def _check_nights(quotes: Quotes) -> None:
    """Futures' night bars may bear the next trading day's date, and sorting would then put them a day late."""
    stamps, rows = quotes.stamps.wall.view(np.int64), quotes.rows
    if (np.diff(stamps) < 0).mean() > 0.5:
        stamps, rows = stamps[::-1], rows[::-1]
    day, hour = stamps // DAY, stamps % DAY // 3600
    is_back = np.diff(stamps) < 0
    from_night = is_back & (np.diff(day) == 0) & (hour[:-1] >= 18) & (hour[1:] < 12)
    # In a shuffled table, most steps back are of other kinds.
    if from_night.sum() > is_back.sum() / 2:
        at = from_night.argmax()
        night, morning = (pd.Timestamp(stamp, unit="s") for stamp in stamps[at : at + 2])
        raise DataError(
            f"{quotes.source}, row {rows[at]}: {night:%Y-%m-%d %H:%M} comes before {morning:%H:%M} of the same date, "
            "so night bars bear the next trading day's date. Date each bar by the clock, or export daily bars."
        )
