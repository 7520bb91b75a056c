"""Trailing measures of how much a stock moves."""

import numpy as np
import pandas as pd


def trailing_volatility(returns: pd.Series) -> pd.Series:
    """The unit that targets and inputs are measured in. The slow part keeps it from collapsing in a quiet spell."""
    squares = returns**2
    variance = 0.75 * squares.ewm(halflife=10).mean() + 0.25 * squares.ewm(halflife=120).mean()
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
