"""From the network's few horizons to every day, with quantiles that agree with each other."""

import numpy as np

from closecall.forecasters.limits import align_extremes, clip_to_limits
from closecall.forecasters.pretrained.network import BROWNIAN, CLOSE, HIGH, KNOTS, LEVELS, LOW, SPANS
from closecall.forecasters.pretrained.readings import Readings

_BLOCK = 1024
_Q10, _MEDIAN, _Q90 = 1, 3, 5
# Nothing is known of the far tails, so nothing is ever called certain.
_LEAST_CHANCE = 0.005


def _make_coherent(quantiles: np.ndarray) -> None:
    """Order the levels, and keep the extremes outside the close and moving outward with the days."""
    for part in (CLOSE, LOW, HIGH):
        quantiles[..., part].sort(axis=-1)
    quantiles[..., LOW.start :] = align_extremes(quantiles[..., LOW.start :], quantiles[..., CLOSE])


def _interpolation(days: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return (days, knots) weights. Past the last knot, its value is repeated."""
    return np.column_stack([np.interp(days, knots, row) for row in np.eye(len(knots))])


def _extend(last: np.ndarray, long_run: np.ndarray, extra_days: np.ndarray) -> np.ndarray:
    """Widen the last knot's quantiles by a Brownian motion, with a volatility between theirs and the past year's."""
    implied = (last[:, _Q90] - last[:, _Q10]) / (2 * BROWNIAN[_Q90] * np.sqrt(KNOTS[-1]))
    variance = (implied * long_run)[:, None, None] * extra_days[:, None]
    median = last[:, None, _MEDIAN, None]
    return median + np.sign(BROWNIAN) * np.sqrt((last[:, None] - median) ** 2 + variance * BROWNIAN**2)


def expand_mean(readings: Readings, horizon: int) -> np.ndarray:
    """Return (rows, days) log returns from the close. No drift is claimed past the last knot."""
    at_knots = (readings.steps * readings.volatility[:, None] * np.sqrt(SPANS)).cumsum(axis=1)
    mean = np.einsum("rk,dk->rd", at_knots, _interpolation(np.arange(1, horizon + 1), KNOTS))
    return clip_to_limits(mean[..., None], readings.limit)[..., 0]


def expand_ranges(readings: Readings, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the chance of a rise, (rows, days), and the quantiles of log returns, (rows, days, LEVELS)."""
    days = np.arange(1, horizon + 1)
    by_root = _interpolation(np.sqrt(days), np.sqrt(KNOTS))
    logits = np.einsum("rk,dk->rd", readings.logits, by_root) * np.sqrt(KNOTS[-1] / days.clip(min=KNOTS[-1]))
    quantiles = np.empty((*logits.shape, len(LEVELS)))
    for start in range(0, len(logits), _BLOCK):
        block = readings.take(rows := slice(start, start + _BLOCK))
        at_knots = (
            block.quantiles.reshape(-1, len(KNOTS), len(LEVELS)) * np.outer(block.volatility, np.sqrt(KNOTS))[..., None]
        )
        _make_coherent(at_knots)
        path = by_root @ at_knots
        if horizon > KNOTS[-1]:
            path[:, KNOTS[-1] :] = _extend(at_knots[:, -1], block.long_run, days[KNOTS[-1] :] - KNOTS[-1])
            _make_coherent(path[:, KNOTS[-1] - 1 :])
        quantiles[rows] = clip_to_limits(path, block.limit)
    return (0.5 + np.tanh(logits / 2) / 2).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE), quantiles
