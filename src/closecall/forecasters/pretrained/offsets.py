"""A last correction of the quantiles, on the returns as they really were.

Mirroring the market keeps one day's skew, but not that of several: real falls come in runs, so real lows lie deeper.
"""

from collections.abc import Sequence

import numpy as np

from closecall.forecasters.pretrained.network import CLOSE, HIGH, KNOTS, LEVELS, LOW, Weights, forward_ensemble
from closecall.forecasters.pretrained.training_set import INPUT_STEP, TrainingSet

_MOST_ROWS, _FEWEST_ROWS = 200_000, 1000
_BLOCK = 4096


def _compute_errors(members: Sequence[Weights], data: TrainingSet, rows: np.ndarray) -> np.ndarray:
    """Return (rows, KNOTS, LEVELS): each outcome less its quantile, in the network's units."""
    returns, low, high = np.moveaxis(data.read_paths(rows)[..., :3].astype(np.float32), -1, 0)
    # The market's drift in these years is no more claimed here than in the mean.
    path = (returns - np.nanmean(returns[:, 0])).cumsum(axis=1)
    errors = np.empty((len(rows), len(KNOTS), len(LEVELS)), np.float32)
    errors[..., CLOSE] = path[:, KNOTS - 1, None]
    errors[..., LOW] = np.minimum.accumulate(path + low, axis=1)[:, KNOTS - 1, None]
    errors[..., HIGH] = np.maximum.accumulate(path + high, axis=1)[:, KNOTS - 1, None]
    errors /= (data.volatility[rows, None] * np.sqrt(KNOTS))[..., None]
    for start in range(0, len(rows), _BLOCK):
        inputs = data.inputs[rows[start : start + _BLOCK]] * np.float32(INPUT_STEP)
        errors[start : start + _BLOCK] -= forward_ensemble(members, inputs).quantiles.reshape(-1, *errors.shape[1:])
    return errors


def fit_offsets(members: Sequence[Weights], data: TrainingSet, rng: np.random.Generator) -> np.ndarray:
    """Return `Vintage.offsets`. All years count alike, since few of them hold a crash."""
    offsets = np.zeros((2, len(KNOTS), len(LEVELS)), np.float32)
    for is_a_share in (0, 1):
        rows = np.flatnonzero((data.importance > 0) & (data.is_a_share == is_a_share))
        if len(rows) < _FEWEST_ROWS:
            continue
        errors = _compute_errors(members, data, rng.choice(rows, min(len(rows), _MOST_ROWS), replace=False))
        for knot, level in np.ndindex(errors.shape[1:]):
            known = errors[np.isfinite(errors[:, knot, level]), knot, level]
            if len(known) >= _FEWEST_ROWS:
                offsets[is_a_share, knot, level] = np.quantile(known, LEVELS[level])
    return offsets.reshape(2, -1)
