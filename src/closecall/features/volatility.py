"""Trailing measures of how much a stock moves."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd

# Half-lives, in values.
FAST, SLOW = 10, 120
V = TypeVar("V", np.ndarray, pd.Series)


def usual_square(mean_square: Callable[[float], V]) -> V:
    """From trailing means of squares, by half-life. The slow part keeps it from collapsing in a quiet spell."""
    return 0.75 * mean_square(FAST) + 0.25 * mean_square(SLOW)


def trailing_volatility(returns: pd.Series) -> pd.Series:
    """The unit that targets and inputs are measured in."""
    squares = returns**2
    variance = usual_square(lambda halflife: squares.ewm(halflife=halflife).mean())
    return np.sqrt(variance.where(variance > 0))


def log_size(size: pd.Series) -> pd.Series:
    """The logarithm of a volume or an amount; unknown where that is not above zero."""
    return np.log(size.where(size > 0))


def surprise(size: pd.Series) -> pd.Series:
    """How unusual a volume or an amount is, in deviations of its logarithm from the recent past."""
    logs = log_size(size)
    past = logs.ewm(halflife=60, min_periods=5)
    deviation = past.std()
    return (logs - past.mean()) / deviation.where(deviation > 1e-6)
