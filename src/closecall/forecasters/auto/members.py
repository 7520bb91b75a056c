"""A member of the blend: its forecasts of held-out rows, the weight that these earn, and its part in a forecast."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.forecasters.auto.evidence import MOST_DOUBT, estimate_weight
from closecall.forecasters.auto.sparse import Sparse, SparseSettings
from closecall.forecasters.learner import MANY_ROWS, Learner, State
from closecall.forecasters.registry import make_learner
from closecall.forecasters.scaling import find_varying
from closecall.forecasters.tabular.design import make_step_targets, to_steps
from closecall.forecasters.tabular.learner import TabularLearner

SPARSE, NETWORK = "sparse", "lstm"
# The quick members are refitted where these shares of the training dates remain, so that many rows are held out.
REFITS = (0.6, 0.4, 0.2)


def make_member_learner(name: str, settings: Mapping[str, Any], rows: int = 0) -> Learner[Any]:
    return Sparse(SparseSettings.parse(settings, name)) if name == SPARSE else make_learner(name, settings, rows)


@dataclass(frozen=True)
class Candidate:
    name: str
    learner: Learner[Any]
    # What it learns from and is judged on.
    data: Dataset
    # If it is likelier than this to be useless, it is left out, and need not be finished, saved or run.
    most_doubt: float = MOST_DOUBT
    # Too slow to run over all the past bars whose errors the ranges read.
    is_slow: bool = False
    # A step gets no weight unless that lowers its held-out squared error by this share.
    least_gain: float = -np.inf


@dataclass(frozen=True)
class Holdout:
    """A candidate's held-out forecasts of each step."""

    candidate: Candidate
    rows: np.ndarray
    steps: np.ndarray
    # Given the steps that are wanted, its fit on all the rows.
    finish: Callable[[np.ndarray | None], State]
    history: list[dict[str, float]] = field(default_factory=list)

    def estimate_weights(self, blend: np.ndarray) -> np.ndarray:
        candidate, outcome = self.candidate, make_step_targets(self.candidate.data, self.rows)
        pairs, dates = (
            zip((self.steps - blend).T, (outcome - blend).T, strict=True),
            candidate.data.number_periods(self.rows),
        )
        weights = np.array([estimate_weight(*pair, dates, candidate.most_doubt) for pair in pairs])
        moved = move_toward(blend, self.steps, weights)
        before, after = (((outcome - each) ** 2).sum(axis=0) for each in (blend, moved))
        return np.where(before - after < candidate.least_gain * (before + 1e-12), 0, weights)

    def to_member(self, weights: np.ndarray) -> State:
        return {
            "name": self.candidate.name,
            "settings": self.candidate.learner.settings.model_dump(),
            "is_slow": self.candidate.is_slow,
            "weights": weights,
            "state": self.finish(weights > 0 if weights.any() else None),
        }


def move_toward(steps: np.ndarray, toward: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return steps + weights * (toward - steps)


def run_holdout(seed: int, candidate: Candidate) -> Holdout:
    learner, data = candidate.learner, candidate.data
    if not isinstance(learner, TabularLearner):
        fit = learner.fit(data, seed)
        steps = to_steps(fit.held_prediction.mean, data, fit.held_rows)
        return Holdout(candidate, fit.held_rows, steps, lambda _: fit.state, fit.history)
    splits = [data.split(data.labelled, share) for share in (REFITS if len(data.labelled) < MANY_ROWS else REFITS[-1:])]
    # An input may begin too late for the earliest fits.
    splits = [split for split in splits[:-1] if find_varying(data.matrix[split[0]]).any()] + splits[-1:]
    trials = parallel_map(lambda split: learner.fit_rows(data, split[0], seed), splits)
    steps, rows = np.zeros(data.future.shape), splits[0][1]
    for trial, (_, later) in zip(trials, splits, strict=True):
        steps[later] = to_steps(learner.predict(trial, data, later).mean, data, later)
    return Holdout(candidate, rows, steps[rows], partial(learner.fit_rows, data, data.labelled, seed))


def earn_weights(holdouts: list[Holdout], blend: np.ndarray) -> list[tuple[Holdout, np.ndarray]]:
    """Move the `blend` of held-out steps toward each candidate in turn, and return the weights that they earn."""
    earned = []
    for holdout in holdouts:
        weights = holdout.estimate_weights(blend[holdout.rows])
        blend[holdout.rows] = move_toward(blend[holdout.rows], holdout.steps, weights)
        earned.append((holdout, weights))
    return earned


def predict_blend(members: list[State], data: Dataset, rows: np.ndarray, start: np.ndarray | float = 0) -> np.ndarray:
    """Return (rows, horizon): the steps, which move from the `start` toward each member in turn."""
    steps = np.zeros((len(rows), data.horizon)) + start
    for member in members:
        seen, own_rows, served = data, rows, np.ones(len(rows), bool)
        if "symbol" in member:
            served = (np.array(data.symbols) == member["symbol"])[data.stock[rows]]
            if not served.any():
                continue
            seen, own_rows = data.select_stock(member["symbol"]), (rows - data.first[rows])[served]
        if (learnt := len(member["weights"])) < data.horizon:
            seen = replace(seen, horizon=learnt)
        prediction = make_member_learner(member["name"], member["settings"]).predict(member["state"], seen, own_rows)
        toward = to_steps(prediction.mean, seen, own_rows)
        steps[served, :learnt] = move_toward(steps[served, :learnt], toward, member["weights"])
    return steps
