import numpy as np

from closecall.core.settings import Settings
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import Fit, Guess, Learner, State
from closecall.forecasters.registry import NAIVE, register_learner


@register_learner(NAIVE)
class Naive(Learner[Settings]):
    """The next close equals the last."""

    reads_inputs = False

    def fit(self, data: Dataset, seed: int) -> Fit:
        # It learns nothing, so every row is held out.
        return Fit({}, data.labelled, self.guess({}, data, data.labelled))

    def guess(self, state: State, data: Dataset, rows: np.ndarray) -> Guess:
        return Guess(np.zeros((len(rows), data.horizon)))
