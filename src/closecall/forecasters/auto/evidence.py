"""How much weight a member has earned."""

import numpy as np

# Among many stocks, one with fewer training rows than this cannot show that it differs from the others.
FEWEST_OWN_ROWS = 250
_WEIGHTS = np.linspace(0, 1, 21)
# Before any evidence: most likely useless, otherwise fully right, otherwise anything between.
_PRIOR = np.concatenate([[0.7], np.full(19, 0.15 / 19), [0.15]])


def estimate_weight(change: np.ndarray, unexplained: np.ndarray, dates: np.ndarray, most_doubt: float) -> float:
    """Return the posterior mean share of a proposed `change` to the forecasts that their held-out errors bear out.

    It is zero if the chance that the change is useless exceeds `most_doubt`.
    """
    energy = change @ change
    if energy < 1e-12:
        return 0.0
    slope = change @ unexplained / energy
    # Stocks move together, so each date is one piece of evidence.
    by_date = np.bincount(np.unique(dates, return_inverse=True)[1], change * (unexplained - slope * change))
    variance = max(by_date @ by_date / energy**2, np.mean((unexplained - slope * change) ** 2) / energy, 1e-12)
    evidence = -0.5 * (_WEIGHTS - slope) ** 2 / variance
    posterior = _PRIOR * np.exp(evidence - evidence.max())
    posterior /= posterior.sum()
    return float(posterior @ _WEIGHTS) if posterior[0] <= most_doubt else 0.0
