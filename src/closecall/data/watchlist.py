"""Reading many stocks so that one bad file, or one bad symbol of a table, never costs the others."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.core.splits import day
from closecall.data import symbols
from closecall.data.bars import Bars
from closecall.data.cleaning import clean
from closecall.data.grid import Grid, flags
from closecall.data.layout import by_ticker, find_layout
from closecall.data.load import Found, between, chosen, found_in, grids_of, label_of, no_bars, parts_of, spelled_twice
from closecall.data.quotes import Quotes
from closecall.data.rows import rows_by_symbol
from closecall.data.skipped import Skipped, all_skipped, skip, skip_bars
from closecall.data.timing import is_running
from closecall.markets.instruments import Instrument

# A week or a month may be dated by its end, and some clocks are a day ahead of UTC.
_DAYS_AHEAD = {"intraday": 1, "daily": 1, "weekly": 8, "monthly": 32}
_FAR = pd.Timedelta(days=60)


@dataclass(frozen=True)
class Watchlist:
    """At least one stock, sorted by symbol, all of one frequency."""

    stocks: list[Bars]
    skipped: list[Skipped] = field(default_factory=list)
    # By symbol, the date of a file's last row where that is a day without trading.
    idle_until: dict[str, pd.Timestamp] = field(default_factory=dict)

    def without(self, unfit: dict[str, Skipped]) -> "Watchlist":
        """The list with these symbols skipped."""
        skipped = [*self.skipped, *unfit.values()]
        if not (kept := [bars for bars in self.stocks if bars.symbol not in unfit]):
            raise all_skipped(skipped)
        return replace(self, stocks=kept, skipped=skipped)


@dataclass(frozen=True)
class _Read:
    bars: Bars
    saved: pd.Timestamp
    idle_until: pd.Timestamp | None

    @property
    def last(self) -> pd.Timestamp:
        return self.bars.frame.index[-1]


@dataclass
class _Failures:
    errors: list[Exception] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @contextmanager
    def caught(self, source: str, options: list[Instrument], name: str = "") -> Iterator[None]:
        try:
            yield
        # Even a fault in a reader must not cost the other files.
        except Exception as error:
            fault = f"{source} could not be read ({type(error).__name__}: {str(error)[:200]}). Export it again."
            symbol = options[0].symbol if len(options) == 1 else ""
            self.errors.append(error)
            reason = error if isinstance(error, DataError) else fault
            self.skipped.append(skip(source, "unreadable", reason, symbol, name))


def load_watchlist(
    source: str | Path | pd.DataFrame, *, symbol: str | None = None, start: date | None = None, end: date | None = None
) -> Watchlist:
    """As `load_bars`, but what cannot be used is listed, and only a source with nothing else is refused."""
    failures, read = _Failures(), []
    found = list(_find(source, symbol, failures))
    if symbol and found:
        # Other stocks' files do not matter, but one that failed may be the one that was asked for.
        wanted = {each.symbol for each in symbols.spelled(symbol)} | {symbol}
        own = [each for each in failures.skipped if each.symbol in wanted]
        if own and not any(symbols.picked(each.quotes, symbol) for each in found):
            raise all_skipped(own)
        found = chosen(found, label_of(source), symbol, may_name=not failures.skipped)
        failures = _Failures(skipped=own)
    for each in found:
        with failures.caught(each.quotes.source, each.options, symbols.name_of(each.quotes)):
            read.append(_cleaned(each, start, end))
    skipped = failures.skipped
    for sieve in (_of_one_frequency, _rightly_dated, _one_for_each_symbol):
        read = sieve(read, skipped) if read else []
    if not read:
        raise failures.errors[0] if len(failures.errors) == len(skipped) == 1 else all_skipped(skipped)
    idle_until = {each.bars.symbol: each.idle_until for each in read if each.idle_until}
    return Watchlist(sorted((each.bars for each in read), key=lambda bars: bars.symbol), skipped, idle_until)


def _find(source: str | Path | pd.DataFrame, symbol: str | None, failures: _Failures) -> Iterator[Found]:
    for part in parts_of(source):
        named = symbols.in_file_name(Path(part.name.removesuffix(".gz")).stem) if isinstance(part, Path) else []
        grids = []
        with failures.caught(label_of(part), named):
            grids = grids_of(part, symbol)
        for grid, saved in grids:
            with failures.caught(grid.source, symbols.in_file_name(grid.sheet) or named):
                yield from _found_by_symbol(grid, saved, failures)


def _found_by_symbol(grid: Grid, saved: pd.Timestamp, failures: _Failures) -> list[Found]:
    """A table that is refused whole is read again, one symbol at a time."""
    try:
        return found_in(grid, saved)
    except DataError:
        found, own = [], _Failures()
        for code, part in _by_symbol(grid):
            with own.caught(grid.source, symbols.spelled(code) or [Instrument(code)]):
                found += found_in(part, saved)
        if not found or not own.errors:
            raise
    failures.errors += own.errors
    failures.skipped += own.skipped
    return found


def _by_symbol(grid: Grid) -> list[tuple[str, Grid]]:
    if grid.tickers:
        return [(ticker, replace(part, tickers=[ticker] * len(part.headers))) for ticker, part in by_ticker(grid)]
    roles = find_layout(grid).roles
    if "symbol" not in roles:
        return []
    filled = [flags(grid.columns[roles[role]].is_valid()) for role in ("symbol", "close")]
    grid = grid.take(np.flatnonzero(np.any(filled, axis=0)))
    return [(code, grid.take(rows)) for code, rows in rows_by_symbol(grid, roles["symbol"]).items()]


def _cleaned(found: Found, start: date | None, end: date | None) -> _Read:
    quotes = between(found, start, end)
    if not len(quotes.rows):
        raise no_bars(quotes.source, [found], start, end)
    bars = clean(quotes, symbols.settle(quotes, found.options), found.saved)
    return _Read(bars, found.saved, _idle_until(quotes, bars, found.saved))


def _idle_until(quotes: Quotes, bars: Bars, saved: pd.Timestamp) -> pd.Timestamp | None:
    if bars.frequency != "daily":
        return None
    dates = quotes.stamps.wall[~np.isnan(quotes.values["close"])]
    # A row without trading says nothing until its day has closed.
    last = pd.Timestamp(dates[-2 if is_running(bars.instrument, "daily", dates, saved) else -1]).normalize()
    return last if last > bars.frame.index[-1] else None


def _of_one_frequency(read: list[_Read], skipped: list[Skipped]) -> list[_Read]:
    counts = Counter(frequency for frequency, _ in {(each.bars.frequency, each.bars.symbol) for each in read})
    usual = max(counts, key=lambda frequency: (counts[frequency], frequency == "daily", frequency))
    remedy = f"and the list has {usual} ones. Export it with {usual} bars, or keep it in another folder."
    skipped += [
        skip_bars(bars, "frequency", f"{bars.source} has {bars.frequency} bars of {bars.symbol}, {remedy}")
        for bars in (each.bars for each in read)
        if bars.frequency != usual
    ]
    return [each for each in read if each.bars.frequency == usual]


def _rightly_dated(read: list[_Read], skipped: list[Skipped]) -> list[_Read]:
    """A mistyped date would become the list's newest, and so move its test and make the other stocks stale."""
    ends = pd.DatetimeIndex([each.last for each in read])
    limit = pd.Timestamp.now("UTC").tz_localize(None) + pd.Timedelta(days=_DAYS_AHEAD[read[0].bars.frequency])
    kept = []
    for each in read:
        bars, jumps = each.bars, np.diff(each.bars.frame.index[-6:]) > _FAR
        if each.last > limit and (ends > limit).mean() <= 0.5:
            problem = "is in the future"
        elif jumps.any() and (ends > each.last - _FAR / 2).mean() <= 0.5:
            problem = "is long after the rest of the list, and follows a jump in its dates"
        else:
            kept.append(each)
            continue
        last = f"the last bar of {bars.symbol}, {day(each.last.to_datetime64())}"
        reason = f"{bars.source}: {last}, {problem}. Correct the date, or delete the row."
        skipped.append(skip_bars(bars, "misdated", reason))
    return kept


def _one_for_each_symbol(read: list[_Read], skipped: list[Skipped]) -> list[_Read]:
    """Of two exports of one stock, the one that reaches the later date."""
    by_symbol, kept = defaultdict(list), []
    for each in read:
        by_symbol[each.bars.symbol].append(each)
    for exports in by_symbol.values():
        best = max(exports, key=lambda each: (each.last, len(each.bars.frame), each.saved))
        others = [each for each in exports if each is not best]
        if any(each.bars.source == best.bars.source for each in others):
            skipped.append(skip_bars(best.bars, "unreadable", spelled_twice(best.bars)))
            continue
        kept.append(best)
        for each in others:
            longer = len(best.bars.frame) > len(each.bars.frame)
            merit = "has later bars" if best.last > each.last else "has more bars" if longer else "is no older"
            used = f"{PurePath(best.bars.source).name} also holds {best.bars.symbol} and {merit}, so it is used"
            skipped.append(skip_bars(each.bars, "twice", f"{used} in place of {each.bars.source}. Delete one of them."))
    return kept
