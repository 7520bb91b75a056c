"""The gains of a model that is exactly as good as the last close, for measuring how often a test says better."""

import numpy as np
from scipy.signal import lfilter


def draw_gains(seed, count, horizon, persistence, size, series):
    """Return (count, series) gains, on GARCH returns with heavy tails whose forecasts overlap.

    The true mean has this `persistence`, and this `size` in volatilities. The model forecasts twice the true mean.
    """
    rng, length = np.random.default_rng(seed), count + horizon + 100
    shocks, variance = rng.standard_t(5, (length, series)) * 0.6**0.5, np.ones((length, series))
    for day in range(1, length):
        variance[day] = 0.03 + (0.08 * shocks[day - 1] ** 2 + 0.89) * variance[day - 1]
    path, mean = np.cumsum(shocks * variance**0.5, axis=0), np.ones((count, series))
    if persistence < 1:
        draws = rng.normal(size=(count + 300, series))
        mean = lfilter([(1 - persistence**2) ** 0.5], [1, -persistence], draws, axis=0)[-count:]
    mean = mean * size * horizon**0.5
    outcome = mean + (path[horizon:] - path[:-horizon])[-count:]
    return outcome**2 - (outcome - 2 * mean) ** 2
