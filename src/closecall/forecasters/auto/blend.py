"""The blend. It starts as the last close, and moves toward each member in turn as far as held-out rows justify."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from closecall.core.parallel import parallel_map
from closecall.core.settings import Settings
from closecall.features.dataset import Dataset
from closecall.forecasters.auto.evidence import earned_weight
from closecall.forecasters.auto.ranges import error_quantiles, fit_ranges
from closecall.forecasters.auto.sparse import Sparse
from closecall.forecasters.learner import VALIDATION_SHARE, Fit, Guess, Learner, State
from closecall.forecasters.registry import AUTO, make_learner, register_learner
from closecall.forecasters.tabular.design import step_targets, to_returns, to_steps
from closecall.forecasters.tabular.learner import TabularLearner, TabularSettings

SPARSE, NETWORK = "sparse", "lstm"
# Simplest first: a later member gets weight only for what the earlier ones missed.
QUICK_MEMBERS = (SPARSE, "ridge", "lightgbm")
# Quick members are refitted where these shares of the training dates remain, to build a long held-out record.
_REFITS = (0.6, 0.4, 0.2)
# A member that is likelier than this to be useless is left out, and need not be saved or run.
# The sparse one always stays, since it shrinks itself to nothing on noise.
_MOST_DOUBT = 0.3


class AutoSettings(Settings):
    seeds: int = Field(3, ge=0, le=100, description="LSTMs averaged in the blend; 0 leaves the network out")
    units: int = Field(16, ge=1, le=2048, description="of the LSTM")


@dataclass(frozen=True)
class _Record:
    """A member's fit, and its held-out forecasts of each step."""

    state: State
    rows: np.ndarray
    steps: np.ndarray
    history: list[dict[str, float]]


@register_learner(AUTO, AutoSettings)
class Auto(Learner[AutoSettings]):
    """A blend of sparse effects, ridge, boosted trees and LSTMs, shrunk toward the last close as evidence is weak."""

    space = {"units": (8, 16, 32), "seeds": (0, 3, 6)}

    def _member(self, name: str) -> Learner[Any]:
        if name == SPARSE:
            return Sparse(TabularSettings(window=10))
        if name == NETWORK:
            return make_learner(name, {**self.settings.model_dump(), "validation": _REFITS[-1]})
        return make_learner(name, {})

    def _record(self, data: Dataset, seed: int, name: str) -> _Record:
        member = self._member(name)
        if not isinstance(member, TabularLearner):
            fit = member.fit(data, seed)
            return _Record(fit.state, fit.held_rows, to_steps(fit.held_guess.mean, data, fit.held_rows), fit.history)
        splits = [data.split(data.labelled, share) for share in _REFITS]
        training = [data.labelled, *(earlier for earlier, _ in splits)]
        final, *trials = parallel_map(lambda rows: member.fit_rows(data, rows, seed), training)
        steps = np.zeros(data.future.shape)
        for trial, (_, later) in zip(trials, splits, strict=True):
            steps[later] = to_steps(member.guess(trial, data, later).mean, data, later)
        return _Record(final, splits[0][1], steps[splits[0][1]], [])

    def fit(self, data: Dataset, seed: int) -> Fit:
        # The network takes longest, so it starts first.
        names = [NETWORK] * bool(self.settings.seeds) + list(QUICK_MEMBERS)
        records = dict(zip(names, parallel_map(partial(self._record, data, seed), names), strict=True))
        blend, members = np.zeros(data.future.shape), {}
        for name in sorted(names, key=NETWORK.__eq__):
            rows = records[name].rows
            change, unexplained = records[name].steps - blend[rows], step_targets(data, rows) - blend[rows]
            doubt, pairs = 1 if name == SPARSE else _MOST_DOUBT, zip(change.T, unexplained.T, strict=True)
            weights = np.array([earned_weight(*pair, data.dates[rows], doubt) for pair in pairs])
            blend[rows] += weights * change
            if weights.any():
                members[name] = {"weights": weights, "state": records[name].state}

        errors = _errors(data, self._quick_steps(members, data))
        earlier, held = data.split(data.labelled, VALIDATION_SHARE)
        trial, final = parallel_map(lambda rows: fit_ranges(data, rows, errors), [earlier, data.labelled])
        history = records[NETWORK].history if NETWORK in records else []
        return Fit(
            {"members": members, "ranges": final}, held, _ranged(trial, data, errors, held, blend[held]), history
        )

    def guess(self, state: State, data: Dataset, rows: np.ndarray) -> Guess:
        quick = self._quick_steps(state["members"], data)
        steps = self._moved(quick[rows], NETWORK, state["members"], data, rows)
        return _ranged(state["ranges"], data, _errors(data, quick), rows, steps)

    def _moved(self, steps: np.ndarray, name: str, members: State, data: Dataset, rows: np.ndarray) -> np.ndarray:
        if name not in members:
            return steps
        guess = self._member(name).guess(members[name]["state"], data, rows)
        return steps + members[name]["weights"] * (to_steps(guess.mean, data, rows) - steps)

    def _quick_steps(self, members: State, data: Dataset) -> np.ndarray:
        """The blend without the network, for every row. The ranges learn from its errors."""
        steps = np.zeros(data.future.shape)
        for name in QUICK_MEMBERS:
            steps[data.origins] = self._moved(steps[data.origins], name, members, data, data.origins)
        return steps


def _errors(data: Dataset, steps: np.ndarray) -> np.ndarray:
    errors, rows = np.full(steps.shape, np.nan), data.origins
    errors[rows] = (data.future[rows] - to_returns(steps[rows], data, rows)) / data.unit[rows]
    return errors


def _ranged(ranges: State, data: Dataset, errors: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> Guess:
    mean = to_returns(steps, data, rows)
    return Guess(mean, mean[..., None] + error_quantiles(ranges, data, errors, rows) * data.unit[rows, :, None])
