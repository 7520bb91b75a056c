"""From the network's few horizons to every day, with quantiles that agree with each other."""

from typing import NamedTuple

import numpy as np

from closecall.forecasters.pretrained.network import BROWNIAN, CLOSE, HIGH, KNOTS, LEVELS, LOW, SPANS, Outputs

_Q10, _MEDIAN, _Q90 = 1, 3, 5
# Nothing is known of the far tails, so nothing is ever called certain.
_LEAST_CHANCE = 0.005


class Path(NamedTuple):
    """Log returns from the close. Each array starts with the axes (rows, days)."""

    mean: np.ndarray
    p_up: np.ndarray
    quantiles: np.ndarray  # at `network.LEVELS`


def _make_coherent(quantiles: np.ndarray) -> None:
    """Order the levels, and keep the extremes outside the close and moving outward with the days."""
    for part in (CLOSE, LOW, HIGH):
        quantiles[..., part].sort(axis=-1)
    close = quantiles[..., CLOSE]
    quantiles[..., LOW] = np.minimum.accumulate(np.minimum(quantiles[..., LOW], close[..., : _MEDIAN + 1]), axis=1)
    quantiles[..., HIGH] = np.maximum.accumulate(np.maximum(quantiles[..., HIGH], close[..., _MEDIAN:]), axis=1)


def _interpolation(days: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return (days, knots) weights. Past the last knot, its value is repeated."""
    return np.column_stack([np.interp(days, knots, row) for row in np.eye(len(knots))])


def _extend(last: np.ndarray, long_run: np.ndarray, extra_days: np.ndarray) -> np.ndarray:
    """Widen the last knot's quantiles by a Brownian motion, with a volatility between theirs and the past year's."""
    implied = (last[:, _Q90] - last[:, _Q10]) / (2 * BROWNIAN[_Q90] * np.sqrt(KNOTS[-1]))
    variance = (implied * long_run)[:, None, None] * extra_days[:, None]
    median = last[:, None, _MEDIAN, None]
    return median + np.sign(BROWNIAN) * np.sqrt((last[:, None] - median) ** 2 + variance * BROWNIAN**2)


def expand_outputs(outputs: Outputs, volatility: np.ndarray, long_run: np.ndarray, horizon: int) -> Path:
    """Give each day up to `horizon` its values. No drift is claimed past the last knot."""
    days, unit = np.arange(1, horizon + 1), volatility[:, None]
    mean = (outputs.steps * unit * np.sqrt(SPANS)).cumsum(axis=1) @ _interpolation(days, KNOTS).T
    by_root = _interpolation(np.sqrt(days), np.sqrt(KNOTS))
    logits = outputs.logits @ by_root.T * np.sqrt(KNOTS[-1] / days.clip(min=KNOTS[-1]))
    at_knots = outputs.quantiles.reshape(len(unit), len(KNOTS), len(LEVELS)) * (unit * np.sqrt(KNOTS))[..., None]
    _make_coherent(at_knots)
    quantiles = by_root @ at_knots
    if horizon > KNOTS[-1]:
        quantiles[:, KNOTS[-1] :] = _extend(at_knots[:, -1], long_run, days[KNOTS[-1] :] - KNOTS[-1])
        _make_coherent(quantiles[:, KNOTS[-1] - 1 :])
    return Path(mean, (0.5 + np.tanh(logits / 2) / 2).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE), quantiles)
