"""Which rows make up each training sequence. Windows are gathered per batch, never all built."""

from typing import Any

import numpy as np

from closecall.features.dataset import Dataset

# Every padded table ends in a blank row, which stands for the bars before a stock's first.
BLANK = -1


def round_up_length(size: int) -> int:
    """Few distinct shapes mean few compilations, and cache hits from one stock to the next."""
    step = max(8192, 1 << max(size.bit_length() - 3, 0))
    return (size // step + 1) * step


def pad(values: np.ndarray, length: int, fill: int = 0) -> np.ndarray:
    longer = np.full((length, *values.shape[1:]), fill, values.dtype)
    longer[: len(values)] = values
    return longer


def find_sequence_rows(ends: Any, firsts: Any, steps: int) -> Any:
    """Return (sequences, steps): the rows that lead up to each end, for NumPy or JAX arrays."""
    rows = ends[:, None] - np.arange(steps - 1, -1, -1)
    return (rows - BLANK) * (rows >= firsts[:, None]) + BLANK


def find_ends(data: Dataset, rows: np.ndarray, shared: int, phase: int = 0) -> np.ndarray:
    """Return for each row the end of the sequence that has it among its last `shared` steps."""
    return np.minimum(rows + (phase - rows) % shared, data.last[rows])
