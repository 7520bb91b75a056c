import numpy as np

from closecall.core.settings import Settings
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import Fit, Learner, Prediction, State, thin_rows
from closecall.forecasters.registry import NAIVE, register_learner


@register_learner(NAIVE)
class Naive(Learner[Settings]):
    """The next close equals the last."""

    reads_inputs = False

    def fit(self, data: Dataset, seed: int) -> Fit:
        # It learns nothing, so every row is held out.
        rows = thin_rows(data.labelled, data.horizon)
        return Fit({}, rows, self.predict({}, data, rows))

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        return Prediction(np.zeros((len(rows), data.horizon)))
