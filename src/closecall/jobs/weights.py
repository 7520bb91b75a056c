"""What the networks with attention or a fusion gate weighed. Found only when a report is written."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from closecall.features.dataset import build_dataset
from closecall.jobs.result import Run

LATEST_BARS = 250


@dataclass(frozen=True)
class Weights:
    """One model's last fit, run from each stock's latest closes and averaged over its seeds."""

    model: str
    stock: np.ndarray  # index into the run's stocks
    dates: np.ndarray
    attention: np.ndarray | None = None  # (closes, window), the oldest bar first
    lstm_share: np.ndarray | None = None  # (closes,)


def network_weights(run: Run) -> list[Weights]:
    fits, horizon, found = run.fits, run.spec.horizon or 1, []
    if run.outlook:
        fits, horizon = run.outlook.model.forecasters, run.outlook.model.horizon
    for fit in fits:
        learner: Any = fit.learner
        # Asking by name spares a run without networks the import of JAX.
        if not getattr(learner, "shows_weights", False):
            continue
        data = build_dataset(run.stocks, fit.state["scaler"]["names"], horizon)
        # A new listing has no origin yet, but is forecast from its last close.
        rows = np.union1d(data.origins, data.latest)
        rows = rows[data.last[rows] - rows < LATEST_BARS]
        weights = learner.inner_weights(fit.state, data, rows)
        found.append(Weights(fit.name, data.stock[rows], data.dates[rows], **weights))
    return found
