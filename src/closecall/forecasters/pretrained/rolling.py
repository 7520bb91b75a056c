"""Statistics of a trailing window that ends at each bar. They skip NaN, and use a shorter window at the start."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def lag(values: np.ndarray, bars: int = 1, fill: float = np.nan) -> np.ndarray:
    return np.concatenate([np.full(bars, fill), values])[: len(values)]


def rolling_sums(values: np.ndarray, *windows: int) -> list[np.ndarray]:
    total = np.where(np.isfinite(values), values, 0.0).cumsum()
    return [total - lag(total, window, 0) for window in windows]


def rolling_means(values: np.ndarray, *windows: int) -> list[np.ndarray]:
    pairs = zip(rolling_sums(values, *windows), rolling_sums(np.isfinite(values), *windows), strict=True)
    return [total / np.where(count > 0, count, np.nan) for total, count in pairs]


def rolling_max(values: np.ndarray, window: int) -> np.ndarray:
    covered = 1
    while covered < window:
        step = min(covered, window - covered)
        values = np.fmax(values, lag(values, step))
        covered += step
    return values


def rolling_median(values: np.ndarray, window: int) -> np.ndarray:
    ordered = np.sort(sliding_window_view(np.concatenate([np.full(window - 1, np.nan), values]), window))
    counts = rolling_sums(np.isfinite(values), window)[0].astype(int)
    return ordered[np.arange(len(values)), counts // 2]


def bars_since(happened: np.ndarray) -> np.ndarray:
    """Count the bars since the latest one where it happened, or else all the bars so far."""
    positions = np.arange(len(happened))
    return positions - np.maximum.accumulate(np.where(happened, positions, -1))
