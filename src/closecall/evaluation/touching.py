"""The chance that a price is touched on the way to a target, and how far the price really went."""

import numpy as np

from closecall.data.bars import Bars

# From the median extreme to the most distant quantile.
_CHANCES = (0.5, 0.25, 0.1, 0.025)
# Measured on A-shares to 2020: the chance at shares of the median's distance, and at multiples of the last quantile's.
_NEAR = {0.25: 0.84, 0.5: 0.715, 0.75: 0.595}
_FAR = {1.5: 0.0075, 2: 0.002, 4: 1e-5}
# The price may open beyond the last close and never come back to it.
_GAP_CHANCE = 0.12


def list_touch_points(distances: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """Return log distances from the last close, and the chance of reaching each.

    `distances` are those of the four quantiles of the low or of the high, from the median outward.
    """
    distances = np.maximum.accumulate(np.maximum(distances, 1e-6))
    near, far = distances[0] * np.array([0, *_NEAR]), distances[-1] * np.array([*_FAR])
    chances = [1 - _GAP_CHANCE / np.sqrt(horizon), *_NEAR.values(), *_CHANCES, *_FAR.values()]
    return np.concatenate([near, distances, far]), np.array(chances)


def estimate_touch_chance(distance: float, distances: np.ndarray, horizon: int, reach: float) -> float:
    """A `distance` of zero or less is reached already, and one beyond the `reach` of the price limits never is."""
    if np.isnan(distance) or np.isnan(distances).any():
        return np.nan
    if distance <= 0 or distance > reach:
        return float(distance <= 0)
    points, chances = list_touch_points(distances, horizon)
    return float(np.exp(np.interp(distance, points, np.log(chances))))


def find_extremes(bars: Bars, rows: np.ndarray, horizons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest low and the highest high in the bars after each row, over its close. NaN is not yet known."""
    low, high, close, factor, returns = bars.read("low", "high", "close", "factor", "log_return")
    is_due = (rows >= 0) & (rows + horizons < len(close))
    edges, found = np.column_stack([rows + 1, rows + horizons + 1])[is_due].ravel(), np.full((2, len(rows)), np.nan)
    for own, prices, extreme in zip(found, (low, high), (np.minimum, np.maximum), strict=True):
        # A bar whose return is unknown leaves the outcome unknown.
        values = np.append(prices * factor + 0 * returns, np.nan)
        own[is_due] = extreme.reduceat(values, edges)[::2] / (close * factor)[rows[is_due]]
    return found[0], found[1]
