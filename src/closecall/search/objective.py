"""A model's validation loss at one point of a space."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from closecall.core.errors import TrainingError
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import VALIDATION_SHARE, Span
from closecall.forecasters.registry import Model
from closecall.search.trials import Proposal

# A short fit on fewer dates than this, plus ten a step of the horizon, says nothing of a full one.
_FEWEST_DATES = 100


@dataclass(frozen=True)
class ValidationLoss:
    """The squared error of log returns on the last training rows, which are the same for every point."""

    model: Model
    # The settings that are not searched.
    fixed: Mapping[str, Any]
    # Ends before the test begins, so no trial can see a test bar.
    data: Dataset
    seed: int
    # The settings that are drawn from ranges.
    ranges: Mapping[str, Span] = field(default_factory=dict)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.data.split(self.data.labelled, self.fixed.get("validation", VALIDATION_SHARE))[1]

    def loss(self, forecast: np.ndarray | float) -> float:
        """Each horizon's error is divided by its length, so that the far ones do not outweigh the next bar."""
        return float(np.mean((self.data.future[self.rows] - forecast) ** 2 / np.arange(1, self.data.horizon + 1)))

    def __call__(self, proposal: Proposal) -> float:
        settings = {**self.fixed, **proposal.point}
        if "epochs" in settings:
            settings["epochs"] = math.ceil(round(settings["epochs"] * proposal.effort, 6))
        learner = self.model.build(self.model.settings.parse(settings, f"{self.model.name} setting"))
        learner = learner.join_search(self.ranges)
        learner.check(self.data)
        if proposal.effort < 1 and "epochs" not in settings:
            state = learner.fit(self._take_first_bars(proposal.effort), self.seed).state
            return self.loss(learner.predict(state, self.data, self.rows).mean)
        fit = learner.fit(self.data, self.seed)
        if not np.isin(self.rows, fit.held_rows).all():
            raise TrainingError(f"{self.model.name} trained on some of the validation rows, so it cannot be scored.")
        return self.loss(fit.held_prediction.mean[np.isin(fit.held_rows, self.rows)])

    def _take_first_bars(self, share: float) -> Dataset:
        """A model without epochs saves its effort by learning from only part of the bars before the validation."""
        dates = np.unique(self.data.dates[self.data.labelled])
        dates = dates[dates <= self.data.dates[self.rows].min()]
        count = max(round(share * len(dates)), _FEWEST_DATES + 10 * self.data.horizon)
        return self.data.until(dates[:count][-1])
