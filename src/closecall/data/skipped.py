"""What a watchlist goes on without."""

from dataclasses import dataclass
from pathlib import PurePath

from closecall.core.errors import DataError
from closecall.data.bars import Bars


@dataclass(frozen=True)
class Skipped:
    """A file, or one stock of it, that gives no forecast."""

    source: str  # the file's name, without its folders
    symbol: str  # empty if unknown, like the name
    name: str
    reason: str


def skip(source: str, reason: object, symbol: str = "", name: str = "") -> Skipped:
    """Without the folders on the way, because a report is shown to others, and without a file's control codes."""
    file = PurePath(source).name
    texts = (file, symbol, name, str(reason).replace(source, file))
    return Skipped(*("".join(letter if letter.isprintable() else " " for letter in text) for text in texts))


def skip_bars(bars: Bars, reason: object) -> Skipped:
    return skip(bars.source, reason, bars.symbol, bars.name)


def all_skipped(skipped: list[Skipped]) -> DataError:
    reasons = list(dict.fromkeys(each.reason for each in skipped))
    if len(reasons) == 1:
        return DataError(reasons[0])
    shown = " ".join(f"({number}) {reason}" for number, reason in enumerate(reasons[:3], 1))
    return DataError(f"None of the {len(skipped)} files or stocks can be used. {shown}")
