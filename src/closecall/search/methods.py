"""The six searches. Each proposes a round from the earlier rounds' trials alone, and keeps nothing in between.

So neither the number of workers nor an interruption can change what is proposed.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler, GridSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial

from closecall.core.errors import SettingError
from closecall.search.samplers import Axis, SwarmSampler
from closecall.search.space import Distributions, Point
from closecall.search.swarms import DMPSO, PSO, LiteralDMPSO, choose_swarm_size
from closecall.search.trials import Outcome, Proposal

NAMES = ("dmpso", "pso", "random", "bayes", "hyperband", "grid")
SWARMS = ("dmpso", "pso")
# Searches that learn nothing from results can keep many workers busy. TPE learns less in long rounds.
_BLIND_ROUND, _BAYES_ROUND, _BAYES_START = 32, 4, 8
# Hyperband's brackets for a factor of 3 and three efforts: how many points are fitted at each.
_BRACKETS = (((9, 1 / 9), (3, 1 / 3), (1, 1.0)), ((5, 1 / 3), (1, 1.0)), ((3, 1.0),))
_LARGEST_GRID = 100_000


@dataclass(frozen=True)
class Method:
    name: str
    space: Distributions
    # The number of trials that swarms, brackets and grids are laid out for. A search may stop sooner or go on.
    paced_for: int
    seed: int
    particles: int | None = None
    literal: bool = False

    @property
    def swarm_size(self) -> int:
        return self.particles or choose_swarm_size(self.paced_for)

    @property
    def most_trials(self) -> int | None:
        """Only a grid comes to an end."""
        return _count_points(self._grid) if self.name == "grid" else None

    def propose_round(self, told: Sequence[FrozenTrial]) -> list[Proposal]:
        if self.name == "hyperband":
            return self._propose_rung(told)
        sampler, size = self._make_sampler(len(told))
        return [Proposal(point) for point in self._ask(sampler, told, size)]

    def _derive_seed(self, position: int) -> int:
        return int(np.random.SeedSequence([self.seed, position]).generate_state(1)[0])

    def _make_sampler(self, position: int) -> tuple[BaseSampler, int]:
        if self.name == "random":
            return RandomSampler(self._derive_seed(position)), _BLIND_ROUND
        if self.name == "bayes":
            size = _BAYES_ROUND if position else _BAYES_START
            return TPESampler(n_startup_trials=_BAYES_ROUND, seed=self._derive_seed(position)), size
        if self.name == "grid":
            return GridSampler(self._grid, self.seed), min(_BLIND_ROUND, _count_points(self._grid) - position)
        kind = PSO if self.name == "pso" else LiteralDMPSO if self.literal else DMPSO
        return SwarmSampler(self.paced_for, kind, particles=self.swarm_size, seed=self.seed), self.swarm_size

    def _ask(self, sampler: BaseSampler, told: Sequence[FrozenTrial], count: int) -> list[Point]:
        """Sample on a copy, so that the saved study only ever gains whole trials."""
        study = optuna.create_study(sampler=sampler)
        study.add_trials(told)
        return [study.ask(self.space).params for _ in range(count)]

    def _generate_brackets(self) -> Iterator[Sequence[tuple[int, float]]]:
        """Yield them in turn, passing over those that the budget could not see through to a full fit."""
        left = self.paced_for
        for bracket in itertools.cycle(_BRACKETS):
            fits = sum(count for count, _ in bracket)
            if fits <= left or left <= 0:
                left -= fits
                yield bracket
            elif len(bracket) == 1:
                yield ((left, 1.0),)
                left = 0

    def _propose_rung(self, told: Sequence[FrozenTrial]) -> list[Proposal]:
        position = 0
        for bracket in self._generate_brackets():
            below: Sequence[FrozenTrial] = []
            for count, effort in bracket:
                if position == len(told):
                    points = [trial.params for trial in sorted(below, key=_get_loss)[:count]]
                    points = points or self._ask(RandomSampler(self._derive_seed(position)), [], count)
                    return [Proposal(point, effort) for point in points]
                below, position = told[position : position + count], position + count
        raise AssertionError("the brackets never end")

    @cached_property
    def _grid(self) -> dict[str, list[Any]]:
        """Take every listed value, and of each range as many evenly spaced ones as the budget allows, two at least."""
        grid = {name: _list_levels(values, 2) for name, values in self.space.items()}
        if (size := _count_points(grid)) > _LARGEST_GRID:
            raise SettingError(
                f"This grid has {size:,} points, and the most is {_LARGEST_GRID:,}. "
                "List fewer values, or use --search random."
            )
        for count in range(3, min(self.paced_for, 100) + 1):
            finer = {name: _list_levels(values, count) for name, values in self.space.items()}
            if _count_points(finer) > min(self.paced_for, _LARGEST_GRID):
                break
            grid = finer
        return grid


def _count_points(grid: dict[str, list[Any]]) -> int:
    return math.prod(map(len, grid.values()))


def _list_levels(values: BaseDistribution, count: int) -> list[Any]:
    if isinstance(values, CategoricalDistribution):
        return list(values.choices)
    axis = Axis(values)
    low, high = values.low, values.high  # type: ignore[attr-defined]
    between = np.linspace(axis.to_position(low), axis.to_position(high), count)[1:-1]
    return list(dict.fromkeys([low, *map(axis.to_value, between), high]))


def _get_loss(trial: FrozenTrial) -> float:
    outcome = Outcome.read(trial)
    return math.inf if outcome is None or outcome.loss is None else outcome.loss
