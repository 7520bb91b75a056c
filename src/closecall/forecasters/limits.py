"""Keeping forecasts within their limits: the daily price limit, and each other."""

import numpy as np

from closecall.forecasters.learner import HIGHS, LOWS


def clip_to_limits(quantiles: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Clip (rows, horizon, levels) log returns. A row whose limit is NaN stays as it is."""
    limit, bars = limits[:, None, None], np.arange(1, quantiles.shape[1] + 1)[:, None]
    clipped = np.fmin(np.fmax(quantiles, bars * np.log1p(-limit)), bars * np.log1p(limit))
    return np.where(np.isnan(quantiles), np.nan, clipped)


def align_extremes(extremes: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Keep each low at or under the close of the same level, each high at or over it, and both moving outward."""
    lows = np.minimum.accumulate(np.minimum(extremes[..., : len(LOWS)], quantiles[..., : len(LOWS)]), axis=1)
    highs = np.maximum.accumulate(np.maximum(extremes[..., len(LOWS) :], quantiles[..., -len(HIGHS) :]), axis=1)
    return np.concatenate([lows, highs], axis=-1)
