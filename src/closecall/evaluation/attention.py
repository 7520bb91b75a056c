"""What the networks with attention or a fusion gate weighed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from closecall.data.bars import Bars
from closecall.features.dataset import build_dataset
from closecall.forecasters.forecaster import Forecaster

LATEST_BARS = 250


@dataclass(frozen=True)
class Weights:
    """One model's last fit, run from each stock's latest closes and averaged over its seeds."""

    model: str
    stock: np.ndarray  # index into the run's stocks
    dates: np.ndarray
    attention: np.ndarray | None = None  # (closes, window), the oldest bar first
    lstm_share: np.ndarray | None = None  # (closes,)

    @property
    def attention_spread(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each bar's weight: its 10th percentile, its mean and its 90th."""
        assert self.attention is not None
        low, high = np.quantile(self.attention, [0.1, 0.9], axis=0)
        return low, self.attention.mean(axis=0), high


def measure_weights(fits: list[Forecaster], stocks: list[Bars], horizon: int) -> list[Weights]:
    found = []
    for fit in fits:
        learner: Any = fit.learner
        # Asking by name spares a run without networks the import of JAX.
        if not getattr(learner, "shows_weights", False):
            continue
        data = build_dataset(stocks, fit.state["scaler"]["names"], horizon)
        # A new listing has no origin yet, but is forecast from its last close.
        rows = np.union1d(data.origins, data.latest)
        rows = rows[data.last[rows] - rows < LATEST_BARS]
        weights = learner.inner_weights(fit.state, data, rows)
        found.append(Weights(fit.name, data.stock[rows], data.dates[rows], **weights))
    return found
