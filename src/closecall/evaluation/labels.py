"""How well predicted labels agree with given ones."""

import numpy as np


def compute_balanced_accuracy(labels: np.ndarray, predicted: np.ndarray) -> float:
    """Return the mean over the labels of the share of each that was found, so that a common one counts no more."""
    return float(np.mean([(predicted[labels == label] == label).mean() for label in np.unique(labels)]))
