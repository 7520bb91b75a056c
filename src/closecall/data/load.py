"""The way in: a file, a folder or a DataFrame becomes checked bars."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data import symbols
from closecall.data.bars import Bars
from closecall.data.cleaning import clean
from closecall.data.clock import Stamps
from closecall.data.frames import read_frame
from closecall.data.grid import Grid
from closecall.data.quotes import Quotes, read_quotes
from closecall.data.sources import price_files, read_file
from closecall.markets.exchanges import HOURS
from closecall.markets.instruments import Instrument


@dataclass(frozen=True)
class Found:
    """One instrument's rows, what they may be, and when their source was written."""

    quotes: Quotes
    options: list[Instrument]
    saved: pd.Timestamp


def load_bars(
    source: str | Path | pd.DataFrame, *, symbol: str | None = None, start: date | None = None, end: date | None = None
) -> list[Bars]:
    """Read and clean every instrument in a source, sorted by symbol. One bad file refuses them all.

    `symbol` names a source that holds one instrument, or picks one from many. Rows outside `start` and `end`, both
    inclusive, are left out before cleaning, and so is an instrument that has no others.
    """
    found: Iterable[Found] = (
        each for part in parts_of(source) for grid, saved in grids_of(part, symbol) for each in found_in(grid, saved)
    )
    loaded: dict[str, Bars] = {}
    outside: list[Found] = []
    for each in chosen(list(found), label_of(source), symbol) if symbol else found:
        quotes = between(each, start, end)
        if not len(quotes.rows):
            outside.append(each)
            continue
        bars = clean(quotes, symbols.settle(quotes, each.options), each.saved)
        _check_fits(bars, loaded)
        loaded[bars.symbol] = bars
    if not loaded:
        raise no_bars(label_of(source), outside, start, end)
    return [loaded[key] for key in sorted(loaded)]


def label_of(source: str | Path | pd.DataFrame) -> str:
    return "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def parts_of(source: str | Path | pd.DataFrame) -> Sequence[Path | pd.DataFrame]:
    """A folder's files, or else the source itself."""
    if isinstance(source, pd.DataFrame):
        return [source]
    if not isinstance(source, str | Path) or not str(source).strip():
        raise DataError(
            f"Cannot read prices from {type(source).__name__} {str(source)[:40]!r}. Give a path or a DataFrame."
        )
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser fails on Excel's ~$ names)
    return price_files(path) if os.path.isdir(path) else [path]  # noqa: PTH112 (Path.is_dir can raise)


def grids_of(part: Path | pd.DataFrame, symbol: str | None) -> list[tuple[Grid, pd.Timestamp]]:
    """Each table, with the time at which it was written."""
    if isinstance(part, pd.DataFrame):
        return [(read_frame(part, label_of(part)), pd.Timestamp.now("UTC"))]
    return [(grid, pd.Timestamp(part.stat().st_mtime, unit="s", tz="UTC")) for grid in read_file(part, symbol)]


def found_in(grid: Grid, saved: pd.Timestamp) -> list[Found]:
    return [Found(quotes, symbols.candidates(quotes), saved) for quotes in read_quotes(grid)]


def no_bars(label: str, outside: list[Found], start: date | None, end: date | None) -> DataError:
    stamps = np.concatenate([each.quotes.stamps.wall for each in outside])
    first, last = (np.datetime_as_string(stamp, "D") for stamp in (stamps.min(), stamps.max()))
    return DataError(
        f"{label} has no bars from {start or 'its start'} to {end or 'its end'}: it runs from {first} to {last}. "
        "Change --start or --end."
    )


def chosen(found: list[Found], label: str, symbol: str, *, may_name: bool = True) -> list[Found]:
    if len(found) == 1 and may_name:
        return [replace(found[0], options=symbols.named(found[0].quotes, symbol))]
    picked = [replace(each, options=options) for each in found if (options := symbols.picked(each.quotes, symbol))]
    if not picked:
        held = sorted({each.options[-1].symbol for each in found})
        more = f" and {len(held) - 10} more" if len(held) > 10 else ""
        raise DataError(f"{label} does not hold {symbol}. Choose --symbol from: {', '.join(held[:10])}{more}.")
    meant = sorted({symbols.settle(each.quotes, each.options).symbol for each in picked})
    if len(meant) > 1:
        raise DataError(
            f"{label} holds both {' and '.join(meant)}. Pass one of those as --symbol, in place of {symbol}."
        )
    return picked


def between(found: Found, start: date | None, end: date | None) -> Quotes:
    """The rows within the dates, oldest first, on the exchange's clock."""
    quotes, instrument = found.quotes, found.options[0]
    wall = quotes.stamps.local(HOURS[instrument.exchange].zone if instrument.exchange else None)
    if quotes.stamps.offsets is not None and instrument.exchange is None:
        weekdays = pd.DatetimeIndex(wall).day_of_week
        if (weekdays == 6).sum() > 1 and (weekdays == 0).any() and not (weekdays == 4).any():
            raise DataError(
                f"{quotes.source} has bars on Sundays and none on Fridays, so its times are not the exchange's. "
                "Pass --symbol to say which exchange it is, or save the dates without a time zone."
            )
    quotes = replace(quotes, stamps=Stamps(wall))
    if (np.diff(wall.view(np.int64)) < 0).any():
        quotes = quotes.take(np.argsort(wall, kind="stable"))
    first = np.searchsorted(quotes.stamps.wall, np.datetime64(start, "D")) if start else None
    last = np.searchsorted(quotes.stamps.wall, np.datetime64(end, "D") + 1) if end else None
    return quotes.take(slice(first, last))


def spelled_twice(bars: Bars) -> DataError:
    return DataError(f"{bars.source} spells the symbol {bars.symbol} in two ways. Use one spelling in every row.")


def _check_fits(bars: Bars, loaded: dict[str, Bars]) -> None:
    if bars.symbol in loaded:
        other = loaded[bars.symbol].source
        if other == bars.source:
            raise spelled_twice(bars)
        raise DataError(
            f"{other} and {bars.source} both hold {bars.symbol}. Keep one of them, or name each after its own symbol."
        )
    first = next(iter(loaded.values()), bars)
    if first.frequency != bars.frequency:
        raise DataError(
            f"{first.symbol} in {first.source} has {first.frequency} bars, but {bars.symbol} in {bars.source} has "
            f"{bars.frequency} ones. Keep one frequency in each folder or table."
        )
