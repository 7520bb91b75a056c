"""Trailing measures of how much a stock moves."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd

# Half-lives, in values.
FAST, SLOW = 10, 120
V = TypeVar("V", np.ndarray, pd.Series)


def blend_variances(mean_square: Callable[[float], V]) -> V:
    """Blend a fast and a slow mean of squares. The slow one keeps the result from collapsing in a quiet spell."""
    return 0.75 * mean_square(FAST) + 0.25 * mean_square(SLOW)


def compute_volatility(returns: pd.Series) -> pd.Series:
    squares = returns**2
    variance = blend_variances(lambda halflife: squares.ewm(halflife=halflife).mean())
    return np.sqrt(variance.where(variance > 0))


def to_log_size(size: pd.Series) -> pd.Series:
    return np.log(size.where(size > 0))


def compute_surprise(size: pd.Series) -> pd.Series:
    """Return how unusual a volume or an amount is, in deviations of its logarithm from the recent past."""
    logs = to_log_size(size)
    past = logs.ewm(halflife=60, min_periods=5)
    deviation = past.std()
    return (logs - past.mean()) / deviation.where(deviation > 1e-6)
