"""Whether a difference in errors is more than luck."""

import numpy as np
from scipy.special import stdtr

LEVEL = 0.05
# Below this many non-overlapping forecasts, no test is made.
FEWEST = 10
# A smaller skill than this prints as 0.00%, and is no difference however sure it is.
NEGLIGIBLE = 0.00005


def count_cosines(count: int, horizon: int) -> int:
    """Return the test's degrees of freedom. Each cosine must be slow beside the overlap of the forecasts."""
    return max(2, int(min(0.6 * count ** (2 / 3), count / (3 * horizon))))


def estimate_standard_error(values: np.ndarray, horizon: int = 1) -> float:
    """Estimate it for the mean of a series whose neighbours may be correlated, from the series' slowest cosines.

    This is the equal-weighted cosine estimator of Lazarus, Lewis, Stock and Watson (2018). Unlike Newey and West's,
    its t-ratio keeps to Student's distribution on short records and long horizons.
    """
    count = len(values)
    waves = np.arange(1, min(count_cosines(count, horizon), count) + 1)
    terms = (np.fft.rfft(values, 2 * count)[waves] * np.exp(-0.5j * np.pi * waves / count)).real
    return float(np.sqrt(2 * np.mean(terms**2)) / count) if count > 1 else np.nan


def compute_p_values(mean: float, error: float, freedom: float, margin: float) -> tuple[float, float]:
    """Return the one-sided p-values that a mean is above `margin`, and that it is below minus that."""
    with np.errstate(divide="ignore"):
        above, below = np.array([margin - mean, margin + mean]) / error
    return float(stdtr(freedom, above)), float(stdtr(freedom, below))


def diebold_mariano(gain: np.ndarray, horizon: int, loss: float = 0) -> tuple[float, float]:
    """Return the one-sided p-values that the mean of `gain` is above zero, and that it is below.

    With the rival's mean `loss`, the gain must be more than a negligible share of that.
    """
    if len(gain) < FEWEST * horizon or not gain.any():
        return 1.0, 1.0
    error, freedom = estimate_standard_error(gain, horizon), count_cosines(len(gain), horizon)
    return compute_p_values(gain.mean(), error, freedom, NEGLIGIBLE * loss)


def adjust_holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values so that the chance of any false claim among them stays at the level of one."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1)).clip(max=1)
    return adjusted
