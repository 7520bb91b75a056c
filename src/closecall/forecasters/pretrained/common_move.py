"""The part of each return that the whole market shared.

There are only a few thousand days, however many stocks. A network that is taught whole returns learns to recognise the
date and recall what the market did next, which is of no use in later years. So the mean is taught without that part,
and the distribution, half of the time, with its mirror image.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from closecall.core.rolling import lag, rolling_sums
from closecall.forecasters.pretrained.inputs import trailing_volatility

_LARGEST_RETURN = 0.2
_LARGEST_SHOCK = 8
# A stock's beta is fitted on this many bars to either side. It serves only targets, so it may look ahead.
_REACH = 60


def _sum_around(values: np.ndarray) -> np.ndarray:
    return rolling_sums(np.concatenate([values, np.zeros(_REACH)]), 2 * _REACH + 1)[0][_REACH:]


def _clip(returns: np.ndarray) -> np.ndarray:
    return np.nan_to_num(returns.astype(float)).clip(-_LARGEST_RETURN, _LARGEST_RETURN)


def mirror(returns: np.ndarray) -> np.ndarray:
    """Swap the best day with the worst and so on, in trailing volatilities, and reverse the drift.

    A change of sign would also lose the skew: markets rise more often than they fall, and fall further.
    """
    unit = np.nan_to_num(lag(trailing_volatility(returns)))
    shocks = np.divide(returns, unit, out=np.zeros(len(unit)), where=unit > 0).clip(-_LARGEST_SHOCK, _LARGEST_SHOCK)
    return unit * (np.sort(shocks)[rankdata(-shocks, method="ordinal").astype(int) - 1] - 2 * shocks.mean())


class CommonMove:
    """The mean return of one market's stocks, date by date."""

    def __init__(self, dates: Sequence[np.ndarray], returns: Sequence[np.ndarray]) -> None:
        self._dates = np.unique(np.concatenate(dates))
        self._total, self._count = np.zeros((2, len(self._dates)))
        for own_dates, own in zip(dates, returns, strict=True):
            days = np.searchsorted(self._dates, own_dates)
            self._total[days] += _clip(own)
            self._count[days] += np.isfinite(own)
        self._mirrored = mirror(self._total / np.maximum(self._count, 1))

    def split(self, dates: np.ndarray, returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a stock's beta times the other stocks' mean return, and times its mirror image."""
        days, own = np.searchsorted(self._dates, dates), _clip(returns)
        others = np.isfinite(returns) * (self._total[days] - own) / np.maximum(self._count[days] - 1, 1)
        beta = _sum_around(own * others) / np.maximum(_sum_around(others**2), 1e-12)
        return beta * others, beta * self._mirrored[days]
