"""Statistics of a trailing window that ends at each bar. They skip NaN, and use a shorter window at the start."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def lag(values: np.ndarray, bars: int = 1, fill: float = np.nan) -> np.ndarray:
    lagged = np.empty(len(values))
    lagged[:bars], lagged[bars:] = fill, values[: max(len(values) - bars, 0)]
    return lagged


def _sum_windows(values: np.ndarray, windows: tuple[int, ...]) -> list[np.ndarray]:
    longest, length = max(windows), values.shape[-1]
    totals = np.zeros((*values.shape[:-1], longest + length))
    values.cumsum(axis=-1, out=totals[..., longest:])
    return [totals[..., longest:] - totals[..., longest - window : -window] for window in windows]


def rolling_sums(values: np.ndarray, *windows: int) -> list[np.ndarray]:
    return _sum_windows(np.where(np.isfinite(values), values, 0.0), windows)


@np.errstate(invalid="ignore")
def rolling_means(values: np.ndarray, *windows: int) -> list[np.ndarray]:
    is_known = np.isfinite(values)
    # Both at once, since on a few hundred bars the calls cost more than the sums.
    both = _sum_windows(np.array([np.where(is_known, values, 0.0), is_known]), windows)
    return [total / count for total, count in both]


def rolling_max(values: np.ndarray, window: int) -> np.ndarray:
    covered = 1
    while covered < window:
        step = min(covered, window - covered)
        values = np.concatenate([values[:step], np.fmax(values[step:], values[:-step])])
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
