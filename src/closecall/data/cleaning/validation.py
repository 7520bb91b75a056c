"""The checks that every command makes on cleaned bars, alone and against the rest of their list."""

from collections import Counter, defaultdict
from pathlib import PurePath

import numpy as np
import pandas as pd

from closecall.core.splits import format_date
from closecall.data.bars import Bars
from closecall.data.skipped import Skipped, skip_bars

# A model that has learnt from other stocks can forecast a new listing once it has more bars than this.
NEW_LISTING = 10
# A week or a month may be dated by its end, and some clocks are a day ahead of UTC.
_DAYS_AHEAD = {"intraday": 1, "daily": 1, "weekly": 8, "monthly": 32}
_FAR = pd.Timedelta(days=60)

# Bars, and the time at which their file was saved.
Export = tuple[Bars, pd.Timestamp]


def validate(exports: list[Export]) -> tuple[list[Bars], list[Skipped]]:
    """Return the sound bars, sorted by symbol, and the reason against each of the others."""
    skipped: list[Skipped] = []
    for check in (_check_frequencies, _check_last_dates, _check_duplicates, _check_misprints):
        faults = check(exports) if exports else {}
        skipped += dict.fromkeys(faults.values())
        exports = [each for place, each in enumerate(exports) if place not in faults]
    return sorted((bars for bars, _ in exports), key=lambda bars: bars.symbol), skipped


def find_obstacle(bars: Bars) -> Skipped | None:
    """Say why no model could forecast from these sound bars, if none could."""
    if (count := len(bars.frame)) <= NEW_LISTING:
        needs = f"A forecast needs more than {NEW_LISTING} bars, and {bars.symbol} has {count}."
        return skip_bars(bars, "short", f"{needs} Give a longer history.")
    if not (abs(bars.read("log_return")[0]) > 0).any():
        return skip_bars(bars, "constant", describe_constant(bars))
    return None


def describe_constant(bars: Bars) -> str:
    return (
        f"The close of {bars.symbol} never changes in its {len(bars.frame):,} bars, so there is nothing "
        "to forecast. Check with `closecall inspect` that the right column was read as the close."
    )


def _check_frequencies(exports: list[Export]) -> dict[int, Skipped]:
    counts = Counter(frequency for frequency, _ in {(bars.frequency, bars.symbol) for bars, _ in exports})
    usual = max(counts, key=lambda frequency: (counts[frequency], frequency == "daily", frequency))
    remedy = f"and the list has {usual} ones. Export it with {usual} bars, or keep it in another folder."
    return {
        place: skip_bars(bars, "frequency", f"{bars.source} has {bars.frequency} bars of {bars.symbol}, {remedy}")
        for place, (bars, _) in enumerate(exports)
        if bars.frequency != usual
    }


def _check_last_dates(exports: list[Export]) -> dict[int, Skipped]:
    """A mistyped date would become the list's newest, and so move its test and make the other stocks stale."""
    ends, faults = pd.DatetimeIndex([bars.frame.index.to_numpy()[-1] for bars, _ in exports]), {}
    limit = pd.Timestamp.now("UTC").tz_localize(None) + pd.Timedelta(days=_DAYS_AHEAD[exports[0][0].frequency])
    for place, ((bars, _), end) in enumerate(zip(exports, ends, strict=True)):
        if end > limit and (ends > limit).mean() <= 0.5:
            problem = "is in the future"
        elif (np.diff(bars.frame.index.to_numpy()[-6:]) > _FAR.to_timedelta64()).any() and (
            ends > end - _FAR / 2
        ).mean() <= 0.5:
            problem = "is long after the rest of the list, and follows a jump in its dates"
        else:
            continue
        last = f"the last bar of {bars.symbol}, {format_date(end.to_datetime64())}"
        reason = f"{bars.source}: {last}, {problem}. Correct the date, or delete the row."
        faults[place] = skip_bars(bars, "misdated", reason)
    return faults


def _check_duplicates(exports: list[Export]) -> dict[int, Skipped]:
    """Of two exports of one stock, the one that reaches the later date stands."""
    places, faults = defaultdict(list), dict[int, Skipped]()
    merits = [(bars.frame.index[-1], len(bars.frame), saved) for bars, saved in exports]
    for place, (bars, _) in enumerate(exports):
        places[bars.symbol].append(place)
    for symbol, own in places.items():
        best, *others = sorted(own, key=merits.__getitem__, reverse=True)
        kept = exports[best][0]
        if any(exports[other][0].source == kept.source for other in others):
            reason = f"{kept.source} spells the symbol {symbol} in two ways. Use one spelling in every row."
            faults |= dict.fromkeys(own, skip_bars(kept, "unreadable", reason))
            continue
        for other in others:
            is_later, is_longer = (merits[best][part] > merits[other][part] for part in (0, 1))
            merit = "has later bars" if is_later else "has more bars" if is_longer else "is no older"
            both = f"{exports[other][0].source} and {PurePath(kept.source).name} both hold {symbol}"
            reason = f"{both}, and the second {merit}. Keep one of them, or name each after its own symbol."
            faults[other] = skip_bars(exports[other][0], "twice", reason)
    return faults


def _check_misprints(exports: list[Export]) -> dict[int, Skipped]:
    stocks = enumerate(bars for bars, _ in exports)
    return {place: skip_bars(bars, "misscaled", bars.misprint) for place, bars in stocks if bars.misprint}
