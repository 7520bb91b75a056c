"""What a symbol says about where and how it trades."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Instrument:
    symbol: str
