"""The blend. It starts as the last close, and moves toward each member in turn as far as held-out rows justify."""

from collections.abc import Mapping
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
from closecall.forecasters.learner import MANY_ROWS, VALIDATION_SHARE, Fit, Guess, Learner, State
from closecall.forecasters.registry import AUTO, make_learner, register_learner
from closecall.forecasters.scaling import varying
from closecall.forecasters.tabular.design import step_targets, to_returns, to_steps
from closecall.forecasters.tabular.learner import TabularLearner, TabularSettings

SPARSE, NETWORK = "sparse", "lstm"
# The quick members are refitted where these shares of the training dates remain, for a long held-out record.
_REFITS = (0.6, 0.4, 0.2)
# A member that is likelier than this to be useless is left out, and need not be saved or run.
# The first always stays, since it shrinks itself to nothing on noise. So do all in a ranking, where a useless
# member costs little and an average of unlike ones gains most.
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


def _member(name: str, settings: Mapping[str, Any], rows: int = 0) -> Learner[Any]:
    return Sparse(TabularSettings.parse(settings, name)) if name == SPARSE else make_learner(name, settings, rows)


def _record(data: Dataset, seed: int, member: Learner[Any]) -> _Record:
    if not isinstance(member, TabularLearner):
        fit = member.fit(data, seed)
        return _Record(fit.state, fit.held_rows, to_steps(fit.held_guess.mean, data, fit.held_rows), fit.history)
    shares = _REFITS if len(data.labelled) < MANY_ROWS else _REFITS[-1:]
    splits = [data.split(data.labelled, share) for share in shares]
    # An input may begin too late for the earliest fits.
    splits = [split for split in splits[:-1] if varying(data.matrix[split[0]]).any()] + splits[-1:]
    training = [data.labelled, *(earlier for earlier, _ in splits)]
    final, *trials = parallel_map(lambda rows: member.fit_rows(data, rows, seed), training)
    steps = np.zeros(data.future.shape)
    for trial, (_, later) in zip(trials, splits, strict=True):
        steps[later] = to_steps(member.guess(trial, data, later).mean, data, later)
    return _Record(final, splits[0][1], steps[splits[0][1]], [])


@register_learner(AUTO, AutoSettings)
class Auto(Learner[AutoSettings]):
    """A blend of sparse effects, ridge, boosted trees and LSTMs, shrunk toward the last close as evidence is weak."""

    space = {"units": (8, 16, 32), "seeds": (0, 3, 6)}

    def _members(self, data: Dataset) -> dict[str, Learner[Any]]:
        settings: dict[str, dict[str, Any]] = {
            # Ranking has many weak effects rather than a few strong ones, and the rows to estimate them all.
            **({} if data.ranking else {SPARSE: {"window": 10}}),
            "ridge": {},
            "lightgbm": {},
        }
        if self.settings.seeds:
            settings[NETWORK] = {**self.settings.model_dump(), "validation": _REFITS[-1], "quantile_weight": 0}
        return {name: _member(name, values, len(data.labelled)) for name, values in settings.items()}

    def fit(self, data: Dataset, seed: int) -> Fit:
        learners = self._members(data)
        # The network takes longest, so it starts first.
        records = parallel_map(partial(_record, data, seed), reversed(learners.values()))[::-1]
        blend, members = np.zeros(data.future.shape), list[State]()
        # Simplest first: a later member gets weight only for what the earlier ones missed.
        for (name, learner), record in zip(learners.items(), records, strict=True):
            rows, doubt = record.rows, _MOST_DOUBT if members and not data.ranking else 1
            change, unexplained = record.steps - blend[rows], step_targets(data, rows) - blend[rows]
            pairs = zip(change.T, unexplained.T, strict=True)
            weights = np.array([earned_weight(*pair, data.dates[rows], doubt) for pair in pairs])
            blend[rows] += weights * change
            if weights.any() or not members:
                settings = learner.settings.model_dump()
                members.append({"name": name, "settings": settings, "weights": weights, "state": record.state})

        earlier, held = data.split(data.labelled, VALIDATION_SHARE)
        if data.ranking:
            return Fit({"members": members}, held, Guess(blend[held]), records[-1].history)
        errors = _errors(data, _quick_steps(members, data))
        trial, final = parallel_map(lambda rows: fit_ranges(data, rows, errors), [earlier, data.labelled])
        guess = _ranged(trial, data, errors, held, blend[held])
        return Fit({"members": members, "ranges": final}, held, guess, records[-1].history)

    def guess(self, state: State, data: Dataset, rows: np.ndarray) -> Guess:
        if data.ranking:
            return Guess(_moved(np.zeros((len(rows), 1)), state["members"], data, rows))
        quick = _quick_steps(state["members"], data)
        steps = _moved(quick[rows], [member for member in state["members"] if member["name"] == NETWORK], data, rows)
        return _ranged(state["ranges"], data, _errors(data, quick), rows, steps)


def _moved(steps: np.ndarray, members: list[State], data: Dataset, rows: np.ndarray) -> np.ndarray:
    for member in members:
        guess = _member(member["name"], member["settings"]).guess(member["state"], data, rows)
        steps = steps + member["weights"] * (to_steps(guess.mean, data, rows) - steps)
    return steps


def _quick_steps(members: list[State], data: Dataset) -> np.ndarray:
    """The blend without the network, for every row. The ranges learn from its errors."""
    steps, quick = np.zeros(data.future.shape), [member for member in members if member["name"] != NETWORK]
    steps[data.origins] = _moved(steps[data.origins], quick, data, data.origins)
    return steps


def _errors(data: Dataset, steps: np.ndarray) -> np.ndarray:
    errors, rows = np.full(steps.shape, np.nan), data.origins
    errors[rows] = (data.future[rows] - to_returns(steps[rows], data, rows)) / data.unit[rows]
    return errors


def _ranged(ranges: State, data: Dataset, errors: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> Guess:
    mean = to_returns(steps, data, rows)
    return Guess(mean, mean[..., None] + error_quantiles(ranges, data, errors, rows) * data.unit[rows, :, None])
