"""Whether a difference in errors is more than luck.

statsmodels has both of these, and the tests hold them to it. Importing it would add a second to every run.
"""

import math

import numpy as np
from scipy.special import stdtr

LEVEL = 0.05
# Below this many non-overlapping forecasts, the test's approximation cannot be trusted.
FEWEST = 10


def count_lags(count: int, horizon: int) -> int:
    """The usual cube root, and room for Bartlett's weights to take in the overlap of longer forecasts."""
    return math.ceil(count ** (1 / 3)) + 2 * (horizon - 1)


def estimate_standard_error(values: np.ndarray, horizon: int = 1) -> float:
    """Of the mean of a series whose neighbours may be correlated, by Newey and West's method."""
    centred, lags = values - values.mean(), count_lags(len(values), horizon)
    echoes = sum((1 - lag / (lags + 1)) * centred[lag:] @ centred[:-lag] for lag in range(1, lags + 1))
    return float(np.sqrt(centred @ centred + 2 * echoes) / len(values))


def diebold_mariano(gain: np.ndarray, horizon: int) -> tuple[float, float]:
    """One-sided p-values that the mean of `gain` is above zero, and that it is below.

    It has the small-sample correction of Harvey, Leybourne and Newbold (1997).
    """
    count = len(gain)
    if count < FEWEST * horizon or np.ptp(gain) == 0:
        return 1.0, 1.0
    correction = np.sqrt((count + 1 - 2 * horizon + horizon * (horizon - 1) / count) / count)
    statistic = gain.mean() / estimate_standard_error(gain, horizon) * correction
    return float(stdtr(count - 1, -statistic)), float(stdtr(count - 1, statistic))


def adjust_holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values so that the chance of any false claim among them stays at the level of one."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1)).clip(max=1)
    return adjusted
