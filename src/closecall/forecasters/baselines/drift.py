import numpy as np

from closecall.core.settings import Settings
from closecall.forecasters.learner import Prediction
from closecall.forecasters.registry import register_learner
from closecall.forecasters.series import SeriesLearner


@register_learner("drift")
class Drift(SeriesLearner[Settings]):
    """The last close, moved by the average return of the training bars."""

    def estimate(self, returns: np.ndarray) -> np.ndarray:
        return returns.mean(keepdims=True)

    def project(self, parameters: np.ndarray, returns: np.ndarray, origins: np.ndarray, horizon: int) -> Prediction:
        return Prediction(np.tile(parameters * np.arange(1, horizon + 1), (len(origins), 1)))
