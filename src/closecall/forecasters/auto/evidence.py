"""How much weight a member has earned."""

import numpy as np

from closecall.forecasters.learner import pinball_loss

# Among many stocks, one with fewer training rows than this cannot show that it differs from the others.
FEWEST_OWN_ROWS = 250
_WEIGHTS = np.linspace(0, 1, 21)
# Before any evidence: most likely useless, otherwise fully right, otherwise anything between.
DOUBTED = np.concatenate([[0.7], np.full(19, 0.15 / 19), [0.15]])
# For what has a long record on thousands of stocks of the same kind.
TRUSTED = np.concatenate([[0.005], np.full(19, 0.005 / 19), [0.99]])
MOST_DOUBT = 0.3


def estimate_weight(
    change: np.ndarray, unexplained: np.ndarray, dates: np.ndarray, most_doubt: float, prior: np.ndarray = DOUBTED
) -> float:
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
    return _average_posterior(prior, -0.5 * (_WEIGHTS - slope) ** 2 / variance, most_doubt)


def estimate_range_weight(change: np.ndarray, errors: np.ndarray, dates: np.ndarray) -> float:
    """Do the same for a change to (rows, LEVELS) quantiles, with the pinball loss as a likelihood."""
    losses = np.array([pinball_loss(errors - weight * change).mean() for weight in _WEIGHTS])
    return _average_posterior(DOUBTED, -len(np.unique(dates)) * losses / losses.min(), MOST_DOUBT)


def _average_posterior(prior: np.ndarray, evidence: np.ndarray, most_doubt: float) -> float:
    posterior = prior * np.exp(evidence - evidence.max())
    posterior /= posterior.sum()
    return float(posterior @ _WEIGHTS) if posterior[0] <= most_doubt else 0.0
