"""The committee's five scorers. Each scores every column of standardised inputs; more is better."""

from collections.abc import Callable

import lightgbm
import numpy as np
from sklearn.linear_model import enet_path

from closecall.features.mic import mic

# The usual n^0.6 cells would bury a weak relation under what fine grids find in noise, and take far longer.
_MIC_CELLS, _MIC_CLUMPS = 12, 5
_TREES, _ROWS_A_TREE = 50, 5_000


def _score_pearson(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    return np.abs(x.T @ y) / len(y)


def _score_mic(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    return np.array([mic(column, y, _MIC_CELLS, _MIC_CLUMPS, "equicharacteristic") for column in x.T])


def _score_lasso(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Find the penalty below which a column enters. Weights at any one penalty would tie most columns at zero."""
    # Some indicators are exact sums of others. A touch of ridge keeps the path unique.
    penalties, weights, _ = enet_path(x, y, l1_ratio=0.99, alphas=200, precompute=True, max_iter=100_000)
    return ((weights != 0) * penalties).max(axis=1)


def _score_rfe(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Count the rounds that a column lasts, as a ridge regression drops its smallest weight again and again."""
    gram, moments = x.T @ x + 0.1 * len(y) * np.eye(x.shape[1]), x.T @ y
    left, rounds = list(range(len(gram))), np.ones(len(gram))
    while left:
        left.pop(np.abs(np.linalg.solve(gram[np.ix_(left, left)], moments[left])).argmin())
        rounds[left] += 1
    return rounds


def _score_forest(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Sum each column's gain. LightGBM grows a forest on binned values several times as fast as scikit-learn."""
    options = {
        "boosting": "rf",
        "bagging_fraction": min(0.63, _ROWS_A_TREE / len(y)),
        "bagging_freq": 1,
        "feature_fraction_bynode": 1 / 3,
        # Deep trees split on noise, and would then reward a column for merely having many values.
        "max_depth": 5,
        "min_data_in_leaf": max(min(len(y) // 100, 40), 5),
        "max_bin": 31,
        "feature_pre_filter": False,
        "num_threads": 1,
        "seed": seed,
        "force_col_wise": True,
        "verbosity": -1,
    }
    return lightgbm.train(options, lightgbm.Dataset(x, y), _TREES).feature_importance("gain")


SCORERS: dict[str, Callable[[np.ndarray, np.ndarray, int], np.ndarray]] = {
    "pearson": _score_pearson,
    "mic": _score_mic,
    "lasso": _score_lasso,
    "rfe": _score_rfe,
    "forest": _score_forest,
}
