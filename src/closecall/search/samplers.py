"""The swarms as Optuna samplers, for any objective with one value."""

import math
import threading
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.search_space import intersection_search_space
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from closecall.search.swarms import DMPSO, Swarm, choose_swarm_size, sample_strata


class Axis:
    """A distribution as a stretch of the real line. Whole numbers and choices each get a slice of it."""

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        if isinstance(distribution, CategoricalDistribution):
            distribution = IntDistribution(0, len(distribution.choices) - 1)
        assert isinstance(distribution, IntDistribution | FloatDistribution)
        self._numbers = distribution
        margin = (distribution.step or 0) / 2
        self.low, self.high = self._warp(distribution.low - margin), self._warp(distribution.high + margin)

    def _warp(self, number: float) -> float:
        return math.log(number) if self._numbers.log else number

    def to_position(self, value: Any) -> float:
        return self._warp(self.distribution.to_internal_repr(value))

    def to_value(self, position: float) -> Any:
        numbers, number = self._numbers, math.exp(position) if self._numbers.log else float(position)
        if numbers.step:
            number = numbers.low + round((number - numbers.low) / numbers.step) * numbers.step
        return self.distribution.to_external_repr(min(max(number, numbers.low), numbers.high))


class SwarmSampler(BaseSampler):
    """A particle swarm laid out for `trials` evaluations. `kind` is `DMPSO`, `PSO` or `LiteralDMPSO`.

    Trial n is particle n % particles in iteration n // particles. The swarm is rebuilt from the study's trials, so
    a new sampler with the same arguments goes on where another stopped. A trial that is unfinished when the next
    iteration begins counts as failed. Parameters that only some trials have are drawn at random.
    """

    def __init__(self, trials: int, kind: type[Swarm] = DMPSO, *, particles: int | None = None, seed: int = 0) -> None:
        self.particles = choose_swarm_size(trials) if particles is None else particles
        if trials < 1 or self.particles < 2:
            raise ValueError(f"A swarm needs 1 trial and 2 particles at least, not {trials} and {self.particles}.")
        self._iterations, self._kind, self._seed = -(-trials // self.particles), kind, seed
        self._lock = threading.Lock()
        self._study: Study | None = None
        self._axes: dict[str, Axis] = {}
        self._swarm: Swarm | None = None
        self._caught_up = 0

    def __getstate__(self) -> dict[str, Any]:
        # Optuna's users pickle samplers. What is left out is rebuilt from the study.
        return vars(self) | {"_lock": None, "_study": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        if len(study.directions) > 1:
            raise ValueError("A swarm follows one objective, and this study has several.")
        with self._lock:
            if study is not self._study:
                self._study, self._swarm, self._axes, self._caught_up = study, None, {}, 0
            self._catch_up(study, trial.number // self.particles)
            return {name: axis.distribution for name, axis in self._axes.items()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if self._swarm is None or not search_space:
            return {}
        point = self._swarm.points[trial.number % self.particles]
        return {name: axis.to_value(position) for (name, axis), position in zip(self._axes.items(), point, strict=True)}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        iteration, particle = divmod(trial.number, self.particles)
        rng = np.random.default_rng([self._seed, iteration, zlib.crc32(param_name.encode())])
        axis, share = Axis(param_distribution), sample_strata(self.particles, rng)[particle]
        return axis.to_value(axis.low + share * (axis.high - axis.low))

    def _catch_up(self, study: Study, iteration: int) -> None:
        if self._caught_up >= iteration:
            return
        trials, sign = study.get_trials(deepcopy=False), -1 if study.direction == StudyDirection.MAXIMIZE else 1
        for past in range(self._caught_up, iteration):
            batch = trials[past * self.particles : (past + 1) * self.particles]
            self._swarm = self._swarm or self._start_swarm(batch, past)
            if self._swarm:
                self._adopt(self._swarm.points, batch)
                losses = [sign * one.values[0] if one.state == TrialState.COMPLETE else np.inf for one in batch]
                self._swarm.advance(np.array(losses))
        self._caught_up = iteration

    def _start_swarm(self, batch: Sequence[FrozenTrial], iteration: int) -> Swarm | None:
        shared = intersection_search_space(list(batch))
        self._axes = {name: Axis(distribution) for name, distribution in shared.items() if not distribution.single()}
        if not self._axes:
            return None
        low, high = np.array([(axis.low, axis.high) for axis in self._axes.values()], float).T
        rng = np.random.default_rng(self._seed)
        points = rng.uniform(low, high, (self.particles, len(low)))
        return self._kind(points, low, high, self._iterations - iteration, rng)

    def _adopt(self, points: np.ndarray, batch: Sequence[FrozenTrial]) -> None:
        """Move particles to what was really tried, which differs in the first iteration and for enqueued trials."""
        for point, trial in zip(points, batch, strict=True):
            for index, (name, axis) in enumerate(self._axes.items()):
                is_on_axis = trial.distributions.get(name) == axis.distribution
                if is_on_axis and trial.params[name] != axis.to_value(point[index]):
                    point[index] = axis.to_position(trial.params[name])
