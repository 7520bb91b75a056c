"""The part of the factor by which traded prices and volumes jump."""

import numpy as np

from closecall.data.adjustment.vwap import sum_trailing

_WEEK, _MOST_STEPS, _LEAST_STEP = 5, 2, 1e-3


def compute_share_factor(factor: np.ndarray) -> np.ndarray:
    """Keep the steps of ex-dates. In restored bars the factor also moves daily, with the offset's share."""
    steps = np.diff(np.log(factor), prepend=np.log(factor[:1]))
    is_daily = sum_trailing(abs(steps) > _LEAST_STEP, _WEEK) > _MOST_STEPS
    return factor / np.exp(np.where(is_daily, steps, 0).cumsum())
