"""The only loader: a file, a folder or a DataFrame becomes a panel of validated bars."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.core.blocks import map_stocks
from closecall.core.errors import CloseCallError, DataError
from closecall.data.bars import Bars
from closecall.data.cleaning.repair import clean
from closecall.data.cleaning.validation import Export, validate
from closecall.data.discovery import (
    Found,
    Source,
    find_instruments,
    format_source,
    list_parts,
    pick_symbol,
    read_grids,
    select_dates,
    split_by_symbol,
)
from closecall.data.grid import Grid
from closecall.data.parsing import symbols
from closecall.data.parsing.naming import Naming
from closecall.data.skipped import Kind, Skipped, reject_all, skip_source
from closecall.markets.instruments import Instrument


@dataclass(frozen=True)
class Panel:
    """At least one stock, sorted by symbol, all of one frequency."""

    stocks: list[Bars]
    skipped: list[Skipped] = field(default_factory=list)

    def drop(self, unfit: dict[str, Skipped]) -> "Panel":
        """Return the panel with these symbols skipped."""
        skipped = [*self.skipped, *unfit.values()]
        if not (kept := [bars for bars in self.stocks if bars.symbol not in unfit]):
            raise reject_all(skipped)
        return replace(self, stocks=kept, skipped=skipped)


@dataclass
class _Failures:
    is_fatal: bool
    caught: list[tuple[Exception, Skipped]] = field(default_factory=list)

    def add(self, error: Exception, source: str, options: list[Instrument], name: str, kind: Kind) -> None:
        fault = f"{source} could not be read ({type(error).__name__}: {str(error)[:200]}). Export it again."
        symbol = options[0].symbol if len(options) == 1 else ""
        reason = error if isinstance(error, DataError) else fault
        # Any other error might not survive the way back from another process.
        self.caught.append(
            (
                error if isinstance(error, CloseCallError) else DataError(fault),
                skip_source(source, kind, reason, symbol, name),
            )
        )

    @contextmanager
    def catch(self, source: str, options: list[Instrument], name: str = "") -> Iterator[None]:
        try:
            yield
        # Even a fault in a reader must not cost the other files.
        except Exception as error:
            if self.is_fatal:
                raise
            self.add(error, source, options, name, "unreadable")


@dataclass(frozen=True)
class _Loaded:
    """What one file gave."""

    cleaned: list[Export]
    # The dates of the instruments that have no bars in the chosen span.
    spans: list[np.ndarray]
    unread: list[tuple[Exception, Skipped]]
    uncleaned: list[tuple[Exception, Skipped]]


def load_panel(
    source: Source,
    *,
    symbol: str | None = None,
    start: date | None = None,
    end: date | None = None,
    skip: bool = False,
    columns: Mapping[str, str] | None = None,
) -> Panel:
    """Read, clean and validate every instrument in a source.

    `symbol` names a source that holds one instrument, or picks one from many. Rows outside `start` and `end`, both
    inclusive, are left out before cleaning, and so is an instrument that has no others. A bad file is refused, or
    with `skip` it is listed, as long as another can be used. `columns` gives headers by role.
    """
    sources = list_parts(source)
    naming = Naming(columns or {}, len(sources) > 1)
    if symbol:
        unread = _Failures(is_fatal=False)
        found = _pick(list(_find(sources, symbol, naming, unread)), format_source(source), symbol, unread)
        if unread.caught and not skip:
            raise unread.caught[0][0]
        parts = [_clean(found, unread, start, end, skip)]
    else:
        parts = list(map_stocks(partial(_load_part, start, end, skip, naming), sources, "files", is_local=True))
    cleaned, spans = [each for part in parts for each in part.cleaned], [each for part in parts for each in part.spans]
    caught = [each for part in parts for each in part.unread] + [each for part in parts for each in part.uncleaned]
    stocks, invalid = validate(cleaned)
    if invalid and not skip:
        raise DataError(invalid[0].reason)
    skipped = [*(each for _, each in caught), *invalid]
    if stocks:
        return Panel(stocks, skipped)
    if len(spans) == len(skipped) > 1:
        raise _reject_dates(format_source(source), np.concatenate(spans), start, end)
    raise caught[0][0] if len(caught) == len(skipped) == 1 else reject_all(skipped)


def load_bars(
    source: Source, *, symbol: str | None = None, start: date | None = None, end: date | None = None
) -> list[Bars]:
    """Return the stocks of `load_panel`, for a caller that stops at a bad file."""
    return load_panel(source, symbol=symbol, start=start, end=end).stocks


def _load_part(start: date | None, end: date | None, skip: bool, naming: Naming, part: Path | pd.DataFrame) -> _Loaded:
    unread = _Failures(is_fatal=not skip)
    return _clean(_find([part], None, naming, unread), unread, start, end, skip)


def _clean(found: Iterable[Found], unread: _Failures, start: date | None, end: date | None, skip: bool) -> _Loaded:
    cleaned, spans, uncleaned = [], [], _Failures(is_fatal=not skip)
    for each in found:
        origin = each.quotes.source, each.options, symbols.read_name(each.quotes)
        with uncleaned.catch(*origin):
            if len((quotes := select_dates(each, start, end)).rows):
                cleaned.append((clean(quotes, symbols.choose_instrument(quotes, each.options), each.saved), each.saved))
            else:
                spans.append(each.quotes.stamps.wall)
                uncleaned.add(_reject_dates(quotes.source, spans[-1], start, end), *origin, "outside")
    return _Loaded(cleaned, spans, unread.caught, uncleaned.caught)


def _find(
    parts: Iterable[Path | pd.DataFrame], symbol: str | None, naming: Naming, failures: _Failures
) -> Iterator[Found]:
    for part in parts:
        named = symbols.parse_file_name(Path(part.name.removesuffix(".gz")).stem) if isinstance(part, Path) else []
        grids = []
        with failures.catch(format_source(part), named):
            grids = read_grids(part, symbol, naming)
        for grid, saved in grids:
            with failures.catch(grid.source, symbols.parse_file_name(grid.sheet) or named):
                yield from _find_in_grid(grid, saved, failures)


def _find_in_grid(grid: Grid, saved: pd.Timestamp, failures: _Failures) -> list[Found]:
    """A table that is refused whole is read again, one symbol at a time."""
    try:
        return find_instruments(grid, saved)
    except DataError:
        found, own = [], _Failures(is_fatal=False)
        for code, part in [] if failures.is_fatal else split_by_symbol(grid):
            with own.catch(grid.source, symbols.parse_symbol(code) or [Instrument(code)]):
                found += find_instruments(part, saved)
        if not found or not own.caught:
            raise
    failures.caught += own.caught
    return found


def _pick(found: list[Found], label: str, symbol: str, failures: _Failures) -> list[Found]:
    """Other stocks' files do not matter, but one that failed may be the one that was asked for."""
    if not found:
        return []
    wanted, may_name = {each.symbol for each in symbols.parse_symbol(symbol)} | {symbol}, not failures.caught
    failures.caught = [(error, each) for error, each in failures.caught if each.symbol in wanted]
    if failures.caught and not any(symbols.match_symbol(each.quotes, symbol) for each in found):
        return []
    return pick_symbol(found, label, symbol, may_name=may_name)


def _reject_dates(label: str, stamps: np.ndarray, start: date | None, end: date | None) -> DataError:
    first, last = (np.datetime_as_string(stamp, "D") for stamp in (stamps.min(), stamps.max()))
    return DataError(
        f"{label} has no bars from {start or 'its start'} to {end or 'its end'}: it runs from {first} to {last}. "
        "Change --start or --end."
    )
