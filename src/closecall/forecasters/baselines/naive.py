import numpy as np

from closecall.core.settings import Settings
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import Fit, Learner, Prediction, State
from closecall.forecasters.registry import NAIVE, register_learner


@register_learner(NAIVE)
class Naive(Learner[Settings]):
    """The next close equals the last."""

    reads_inputs = False

    def fit(self, data: Dataset, seed: int) -> Fit:
        # It learns nothing, so every row is held out.
        return Fit({}, data.labelled, self.predict({}, data, data.labelled))

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        return Prediction(np.zeros((len(rows), data.horizon)))
