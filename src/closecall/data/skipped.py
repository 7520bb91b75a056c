"""What a watchlist goes on without."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Skipped:
    """A file, or one stock of it, that gives no forecast."""

    source: str  # the file's name, without its folders
    symbol: str  # empty if unknown, like the name
    name: str
    reason: str
