"""A fitted model, complete in itself."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from closecall.core.errors import TrainingError
from closecall.features.dataset import Dataset
from closecall.forecasters import calibration
from closecall.forecasters.learner import Learner, State
from closecall.forecasters.limits import align_extremes, clip_to_limits

# A log return beyond this would overflow as a price, or in a score.
_LARGEST_RETURN = 100


@dataclass(frozen=True)
class CalibratedPrediction:
    """Log returns from some rows' closes."""

    mean: np.ndarray  # (rows, horizon)
    quantiles: np.ndarray  # (rows, horizon, LEVELS), ordered
    p_up: np.ndarray  # (rows, horizon)
    extremes: np.ndarray | None  # (rows, horizon, LOWS + HIGHS)


@dataclass(frozen=True)
class Forecaster:
    name: str
    learner: Learner[Any]
    state: State
    calibration: State
    seen_until: np.datetime64
    history: list[dict[str, float]] = field(default_factory=list)

    def score(self, data: Dataset, rows: np.ndarray) -> np.ndarray:
        """Return what a ranking sorts by."""
        scores = self.learner.predict(self.state, data, rows).mean[:, 0]
        self._check_size(scores)
        return scores

    def _check_size(self, *returns: np.ndarray) -> None:
        if not all((abs(each) < _LARGEST_RETURN).all() for each in returns):
            raise TrainingError(
                f"{self.name} gave a forecast that is not a number. Its inputs may have left the range that it "
                "learnt from: use scale-free features, or train it again."
            )

    def predict(self, data: Dataset, rows: np.ndarray) -> CalibratedPrediction:
        prediction = self.learner.predict(self.state, data, rows)
        quantiles = calibration.calibrate_quantiles(self.calibration, prediction, data.unit[rows])
        self._check_size(prediction.mean, quantiles)
        p_up = calibration.estimate_p_up(quantiles) * (1 - calibration.estimate_p_unchanged(data, rows))
        if prediction.p_up is not None:
            p_up = np.where(np.isnan(prediction.p_up), p_up, prediction.p_up)
        limit = data.limit[rows] if prediction.limit is None else np.fmin(data.limit[rows], prediction.limit)
        quantiles, extremes = clip_to_limits(quantiles, limit), prediction.extremes
        if extremes is not None:
            extremes = clip_to_limits(align_extremes(extremes, quantiles), limit)
        return CalibratedPrediction(prediction.mean, quantiles, p_up, extremes)


def fit_forecaster(name: str, learner: Learner[Any], data: Dataset, seed: int) -> Forecaster:
    """Fit on all of `data`. Cut it with `Dataset.until` first to keep later bars out."""
    try:
        fit = learner.fit(data, seed)
    except TrainingError as error:
        raise TrainingError(f"{name} could not be trained: {error}") from error
    return Forecaster(name, learner, fit.state, calibration.fit_calibration(data, fit), data.dates.max(), fit.history)
