"""Ex-rights previous closes, from traded prices and the same prices adjusted by subtraction.

Between two ex-dates, adjusted = slope × traded + offset. An ex-date starts a new line, chosen so that it takes the
ex-rights previous close to the adjusted close of the day before. So on that day:

    previous close = close − (the change of the adjusted close) / slope
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from closecall.data.downloads.errors import DownloadError

# The most that the steepest possible line may exceed the flattest, for the slope to count as known.
_WIDEST_SLOPES = 1.25


@dataclass(frozen=True)
class _Line:
    """The lines through a stretch's first close that pass within rounding of all its prices."""

    first: int
    traded: float
    adjusted: float
    least: float = 0.0
    most: float = math.inf

    def through(self, traded: list[float], adjusted: list[float], slack: float) -> "_Line | None":
        least, most = self.least, self.most
        for x, y in zip(traded, adjusted, strict=True):
            run, rise = x - self.traded, y - self.adjusted
            if not x > 0 or math.isnan(rise):
                continue
            if run:
                low, high = sorted(((rise - slack) / run, (rise + slack) / run))
                least, most = max(least, low), min(most, high)
            elif abs(rise) > slack:
                return None
        return replace(self, least=least, most=most) if least <= most else None

    def slope(self, earlier: float) -> float:
        """A cash dividend leaves the slope as it was, so a stretch too short to tell keeps it, if that fits."""
        if self.most < _WIDEST_SLOPES * self.least:
            return (self.least + self.most) / 2
        return earlier if self.least <= earlier <= self.most < math.inf else math.nan


def previous_closes(traded: pd.DataFrame, adjusted: pd.DataFrame) -> np.ndarray:
    """Both tables hold the same days' prices, oldest first, with the close last. NaN means not known."""
    prices, shifted = traded.to_numpy(float), adjusted.to_numpy(float)
    lines = _lines(prices.tolist(), shifted.tolist(), slack=1.001 * 10.0 ** -_decimals(shifted))
    if len(lines) > 3 + len(prices) / 10:
        raise DownloadError("its adjusted prices do not follow from its traded ones")
    previous = np.concatenate([[np.nan], prices[:-1, -1]])
    slope = lines[0].slope(math.nan)
    for line in lines[1:]:
        slope = line.slope(slope)
        previous[line.first] = line.traded - (line.adjusted - shifted[line.first - 1, -1]) / slope
    return previous.round(_decimals(prices))


def _lines(traded: list[list[float]], adjusted: list[list[float]], slack: float) -> list[_Line]:
    lines: list[_Line] = []
    for at, day in enumerate(zip(traded, adjusted, strict=True)):
        if lines and (longer := lines[-1].through(*day, slack)):
            lines[-1] = longer
        else:
            line = _Line(at, day[0][-1], day[1][-1])
            lines.append(line.through(*day, slack) or line)
    return lines


def _decimals(prices: np.ndarray) -> int:
    return 3 if (abs(prices - prices.round(2)) > 1e-6).any() else 2
