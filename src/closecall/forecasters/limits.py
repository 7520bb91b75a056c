"""Keeping forecasts within the daily price limit."""

import numpy as np


def clip_to_limits(quantiles: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Clip (rows, horizon, levels) log returns. A row whose limit is NaN stays as it is."""
    limit, bars = limits[:, None, None], np.arange(1, quantiles.shape[1] + 1)[:, None]
    clipped = np.fmin(np.fmax(quantiles, bars * np.log1p(-limit)), bars * np.log1p(limit))
    return np.where(np.isnan(quantiles), np.nan, clipped)
