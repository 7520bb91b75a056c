"""What a search asks for and what it gets back."""

import json
from dataclasses import dataclass

from optuna.trial import FrozenTrial

from closecall.search.space import Point


@dataclass(frozen=True)
class Proposal:
    point: Point
    # The share of a full fit to spend on it.
    effort: float = 1.0

    @classmethod
    def read(cls, trial: FrozenTrial) -> "Proposal":
        return cls(trial.params, trial.user_attrs["effort"])

    @property
    def key(self) -> str:
        return json.dumps([self.point, self.effort], sort_keys=True)


@dataclass(frozen=True)
class Outcome:
    """A loss, or the reason that there is none."""

    loss: float | None
    seconds: float
    error: str = ""
    # The earlier trial whose fit this one shares.
    repeats: int | None = None

    @classmethod
    def read(cls, trial: FrozenTrial) -> "Outcome | None":
        return cls(**trial.user_attrs["outcome"]) if "outcome" in trial.user_attrs else None
