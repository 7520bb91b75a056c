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
class _Segment:
    """The lines through a stretch's first close that pass within rounding of all its prices."""

    first: int
    traded: float
    adjusted: float
    least: float = 0.0
    most: float = math.inf

    def extend(self, traded: list[float], adjusted: list[float], slack: float) -> "_Segment | None":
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

    def estimate_slope(self, earlier: float) -> float:
        """A cash dividend leaves the slope as it was, so a stretch too short to tell keeps it, if that fits."""
        if self.most < _WIDEST_SLOPES * self.least:
            return (self.least + self.most) / 2
        return earlier if self.least <= earlier <= self.most < math.inf else math.nan


def derive_previous_closes(traded: pd.DataFrame, adjusted: pd.DataFrame) -> np.ndarray:
    """Both tables hold the same days' prices, oldest first, with the close last. NaN means not known."""
    prices, shifted = traded.to_numpy(float), adjusted.to_numpy(float)
    segments = _fit_segments(prices.tolist(), shifted.tolist(), slack=1.001 * 10.0 ** -_count_decimals(shifted))
    if len(segments) > 3 + len(prices) / 10:
        raise DownloadError("its adjusted prices do not follow from its traded ones")
    previous = np.concatenate([[np.nan], prices[:-1, -1]])
    slope = segments[0].estimate_slope(math.nan)
    for segment in segments[1:]:
        slope = segment.estimate_slope(slope)
        previous[segment.first] = segment.traded - (segment.adjusted - shifted[segment.first - 1, -1]) / slope
    return previous.round(_count_decimals(prices))


def _fit_segments(traded: list[list[float]], adjusted: list[list[float]], slack: float) -> list[_Segment]:
    segments: list[_Segment] = []
    for at, day in enumerate(zip(traded, adjusted, strict=True)):
        if segments and (longer := segments[-1].extend(*day, slack)):
            segments[-1] = longer
        else:
            segment = _Segment(at, day[0][-1], day[1][-1])
            segments.append(segment.extend(*day, slack) or segment)
    return segments


def _count_decimals(prices: np.ndarray) -> int:
    return 3 if (abs(prices - prices.round(2)) > 1e-6).any() else 2
