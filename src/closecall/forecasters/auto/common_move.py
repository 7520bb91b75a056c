"""Taking the day's common move out of what a pooled model learns from.

Stocks move together, so fifty of them say hardly more about the market than one does, though a learner counts each row.
What is left of their moves is nearly independent, and its patterns last longer.
"""

from dataclasses import replace

import numpy as np

from closecall.features.dataset import Dataset
from closecall.forecasters.tabular.design import TARGET_CLIP

# Stocks that share less of their variance than this are taken as independent.
_LEAST_SHARE = 0.02
# A short history's exposure is pulled toward none, as if by this many bars.
_PULL = 10


def remove_market(data: Dataset) -> Dataset | None:
    """Take from each return its stock's exposure to the others' that day. Return None if that is slight."""
    volatility = np.nan_to_num(np.roll(data.volatility, 1)) * (np.arange(len(data)) > data.first)
    known = np.isfinite(data.returns) & (volatility > 0)
    moves = np.divide(data.returns, volatility, out=np.zeros(len(data)), where=known).clip(-TARGET_CLIP, TARGET_CLIP)
    day = np.unique(data.dates, return_inverse=True)[1]
    others = known * (np.bincount(day, moves)[day] - moves) / np.maximum(np.bincount(day, known)[day] - 1, 1)
    if not others.any():
        return None
    energy = np.bincount(data.stock, others**2) + _PULL * np.mean(others**2)
    common = (np.bincount(data.stock, moves * others) / energy)[data.stock] * others
    if common @ common < _LEAST_SHARE * moves @ moves:
        return None
    return replace(data, returns=data.returns - common * volatility)
