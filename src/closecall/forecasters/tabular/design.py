"""The recent past of a bar as one row of numbers."""

import numpy as np

from closecall.features.dataset import Dataset

# A target is held within this many volatilities, so that one crash does not decide a fit.
TARGET_CLIP = 4.0
RETURN = "return"


def make_step_targets(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return (rows, horizon): each coming bar's own return, in volatilities. Unlike sums, these never overlap."""
    return (data.steps[rows] / data.volatility[rows, None]).clip(-TARGET_CLIP, TARGET_CLIP)


def to_returns(steps: np.ndarray, data: Dataset, rows: np.ndarray) -> np.ndarray:
    return steps.cumsum(axis=1) * data.volatility[rows, None]


def to_steps(returns: np.ndarray, data: Dataset, rows: np.ndarray) -> np.ndarray:
    return np.diff(returns, axis=1, prepend=0) / data.volatility[rows, None]


def make_chunks(rows: int) -> list[slice]:
    return [slice(start, start + 2048) for start in range(0, rows, 2048)]


def take_lags(values: np.ndarray, data: Dataset, rows: np.ndarray, count: int) -> np.ndarray:
    """Return (rows, count): a column's values 1 to `count` bars earlier, zero before a stock's first bar."""
    earlier = rows[:, None] - np.arange(1, count + 1)
    return values[earlier.clip(0)] * (earlier >= data.first[rows, None])


def sum_trailing(values: np.ndarray, data: Dataset, rows: np.ndarray, spans: tuple[int, ...]) -> np.ndarray:
    """Return (rows, spans): a column's trailing sums, each divided by the root of its span."""
    total = np.concatenate([[0], values.cumsum(dtype=np.float64)])
    starts = np.maximum(rows[:, None] + 1 - np.array(spans, int), data.first[rows, None])
    return ((total[rows + 1, None] - total[starts]) / np.sqrt(spans)).astype(np.float32)
