"""The files and stocks that a list goes on without."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from closecall.core.errors import DataError, UnservedError
from closecall.core.text import make_printable
from closecall.data.bars import Bars

Kind = Literal[
    "unreadable", "outside", "short", "constant", "misscaled", "frequency", "misdated", "twice", "inputs", "levels",
    "pretrained", "repeated",
]  # fmt: skip


@dataclass(frozen=True)
class Skipped:
    """A file, or one stock of it, that gives no forecast."""

    source: str  # the file's name, without its folders
    symbol: str  # empty if unknown, like the name
    name: str
    reason: str  # in English
    kind: Kind


def skip_source(source: str, kind: Kind, reason: object, symbol: str = "", name: str = "") -> Skipped:
    """Leave out the folders on the way, because a report is shown to others, and a file's control codes."""
    file = PurePath(source).name
    reason = str(reason).replace(source, file)
    return Skipped(make_printable(file), make_printable(symbol), make_printable(name), make_printable(reason), kind)


def skip_bars(bars: Bars, kind: Kind, reason: object) -> Skipped:
    return skip_source(bars.source, kind, reason, bars.symbol, bars.name)


def reject_all(skipped: list[Skipped]) -> DataError:
    reasons = list(dict.fromkeys(each.reason for each in skipped))
    kind = UnservedError if any(each.kind == "pretrained" for each in skipped) else DataError
    if len(reasons) == 1:
        return kind(reasons[0])
    shown = " ".join(f"({number}) {reason}" for number, reason in enumerate(reasons[:3], 1))
    return kind(f"None of the {len(skipped)} files or stocks can be used. {shown}")
