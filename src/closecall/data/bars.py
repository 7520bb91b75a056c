"""Checked bars: what every reader produces and everything downstream consumes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from closecall.data.factors.factor import Factor
from closecall.markets.instruments import Instrument

Frequency = Literal["intraday", "daily", "weekly", "monthly"]
Adjustment = Literal[
    "previous close", "adjusted close", "factor", "ratio", "subtractive", "additive", "unadjusted", "unknown"
]

PRICES = ("open", "high", "low", "close")
STANDARD_COLUMNS = (*PRICES, "volume", "amount", "turnover", "is_st", "factor", "log_return")
# Marks a column that was joined from an outside factor.
FACTOR = "factor:"


@dataclass(frozen=True)
class Bars:
    """One instrument's bars, oldest first.

    `frame` has a unique, timezone-free DatetimeIndex named `date`, the STANDARD_COLUMNS, and then the user's own
    numeric columns. All are float64, and NaN where the file has no value.

    - Prices are positive, and as the file quotes them. Where dividends were subtracted or added, only the close is, and
      the others are at their true distance from it. After quotes below zero, it is at least half the restored price.
    - `volume` is in the file's unit, `amount` in currency, `turnover` in percent, `is_st` 0 or 1.
    - `price * factor` is continuous across splits and dividends. The factor starts at 1, so no later bar changes it.
    - `log_return` is the true return into each bar. It is NaN on the first bar and where it is not known (an ex-date
      without adjustment data); there `close * factor` repeats the bar before.
    """

    instrument: Instrument
    frame: pd.DataFrame
    frequency: Frequency = "daily"
    name: str = ""
    source: str = ""
    adjustment: Adjustment = "unknown"
    # Which of the file's headers gave each standard column.
    headers: Mapping[str, str] = field(default_factory=dict)
    # How many rows each drop or repair touched. The keys are those of `closecall.data.changes.CHANGES`.
    changes: Mapping[str, int] = field(default_factory=dict)
    # The last bar traded so little that it may have been exported in mid-session. It is kept.
    thin_last_bar: bool = False
    # The user's own column that looks like the volume, where no header names one.
    maybe_volume: str | None = None
    # The date of a last bar that was dropped because it was still trading when the file was saved.
    unfinished: pd.Timestamp | None = None
    # The date of the file's last row, where that is a day without trading.
    idle_until: pd.Timestamp | None = None
    # The power of ten in amount over volume, if the bars that show it have been cut off.
    volume_unit: float | None = None
    # Why validation must refuse these bars, with the row: a misprint that cannot be left out.
    misprint: str = ""
    # Outside factors, whose forms `features.factors.join_factors` has added to the frame as float32 columns.
    factors: tuple[Factor, ...] = ()

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    def read(self, *names: str) -> list[np.ndarray]:
        """Return standard columns. With thousands of stocks, a Series for each costs more than the work on it."""
        values = self.frame.to_numpy()
        return [values[:, STANDARD_COLUMNS.index(name)] for name in names]

    def keep_since(self, date: np.datetime64, before: int) -> "Bars":
        """Return the bars from a date on, with at most so many `before` it."""
        start = self.frame.index.to_numpy().searchsorted(date) - before
        return replace(self, frame=self.frame.iloc[start:]) if start > 0 else self

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self.frame.columns if name not in STANDARD_COLUMNS and not name.startswith(FACTOR)]


def list_dates(stocks: Sequence[Bars]) -> np.ndarray:
    """Return, in order, the dates on which any of the stocks has a bar."""
    return np.sort(pd.unique(np.concatenate([bars.frame.index.to_numpy() for bars in stocks]))).astype("datetime64[s]")


def find_last_date(stocks: Sequence[Bars]) -> np.datetime64:
    return np.datetime64(max(bars.frame.index.to_numpy()[-1] for bars in stocks), "s")
