"""Particle swarms that minimise over a box. They deal in plain arrays: `samplers` puts them behind Optuna."""

from abc import ABC, abstractmethod

import numpy as np

FEWEST_ITERATIONS, MOST_PARTICLES = 10, 24
_GROUP_SIZE, _REGROUP_EVERY = 3, 5
# Of the box's width, in one iteration.
_TOP_SPEED = 0.2


def choose_swarm_size(evaluations: int) -> int:
    """Return the most particles that leave ten iterations. It takes two to make a swarm."""
    return min(max(evaluations // FEWEST_ITERATIONS, 2), MOST_PARTICLES)


def sample_strata(size: int, rng: np.random.Generator) -> np.ndarray:
    """Return one coordinate of the first positions, from 0 to 1: a particle in each of `size` equal slices."""
    return (rng.permutation(size) + rng.random(size)) / size


class Swarm(ABC):
    """Evaluate `points`, hand their losses to `advance`, and repeat."""

    def __init__(
        self, points: np.ndarray, low: np.ndarray, high: np.ndarray, iterations: int, rng: np.random.Generator
    ) -> None:
        self.points, self.low, self.high, self.iterations, self.rng = points, low, high, iterations, rng
        self.iteration, self.size = 0, len(points)
        # A leader that began at rest would be pulled nowhere, and spend its trials on one point.
        self.position, self.velocity = points.copy(), _TOP_SPEED * (high - low) * rng.uniform(-1, 1, points.shape)
        self.best, self.best_loss = points.copy(), np.full(self.size, np.inf)
        self._groups = np.zeros(self.size, int)
        # Particles whose point is a look elsewhere. They move there only if it proves their best.
        self._scouting = np.zeros(self.size, bool)

    def advance(self, losses: np.ndarray) -> None:
        """A loss that is infinite or NaN marks a failure, which attracts no particle."""
        improved = losses < self.best_loss
        self.best[improved], self.best_loss[improved] = self.points[improved], losses[improved]
        moved = improved | ~self._scouting
        self.position[moved] = self.points[moved]
        self.iteration += 1
        self.points = self._propose_points(min(self.iteration / max(self.iterations - 1, 1), 1))
        # With nothing found yet there is nowhere to fly to, so these start again.
        lost = np.isinf(self.best_loss)
        self.points[lost] = self.rng.uniform(self.low, self.high, self.points[lost].shape)

    @abstractmethod
    def _propose_points(self, progress: float) -> np.ndarray:
        """`progress` runs from 0 to 1 over the planned iterations, and stays at 1 beyond them."""

    def _find_leaders(self, united: bool) -> np.ndarray:
        if united:
            return self.best[np.full(self.size, self.best_loss.argmin())]
        if (self.iteration - 1) % _REGROUP_EVERY == 0:
            self._groups = self.rng.permutation(self.size) % max(self.size // _GROUP_SIZE, 1)
        return self.best[np.where(self._groups[:, None] == self._groups, self.best_loss, np.inf).argmin(axis=1)]

    def _pull(self, factor: float, toward: np.ndarray) -> np.ndarray:
        return factor * self.rng.random(toward.shape) * (toward - self.position)

    def _accelerate(self, inertia: float, pull: np.ndarray) -> None:
        """Scouts keep the velocity that they had."""
        top = _TOP_SPEED * (self.high - self.low)
        velocity = (inertia * self.velocity + pull).clip(-top, top)
        self.velocity = np.where(self._scouting[:, None], self.velocity, velocity)

    def _confine(self, points: np.ndarray) -> np.ndarray:
        """A coordinate that would leave the box stops halfway to the wall, so that none sticks to it."""
        walled = points.clip(self.low, self.high)
        outside = walled != points
        self.velocity[outside & ~self._scouting[:, None]] = 0
        return np.where(outside, (walled + self.position) / 2, points)

    def _schedule_factors(self, progress: float) -> tuple[float, float, float]:
        """Return the study's inertia, and its personal and group factors: one falls as the other rises."""
        angle = np.pi * progress / 2
        return 0.4 + 0.5 * np.cos(angle) + 0.1 * self.rng.beta(1, 3), 2 - 2 * np.sin(angle), 2 * np.sin(angle)


class PSO(Swarm):
    """The textbook swarm: one leader, both learning factors 2, and inertia that falls from 0.9 to 0.4."""

    def _propose_points(self, progress: float) -> np.ndarray:
        pull = self._pull(2, self.best) + self._pull(2, self._find_leaders(united=True))
        self._accelerate(0.9 - 0.5 * progress, pull)
        return self._confine(self.position + self.velocity)


class LiteralDMPSO(Swarm):
    """The study's update, as far as its text can be reconstructed. It rests only at the origin, and drifts there."""

    def _propose_points(self, progress: float) -> np.ndarray:
        inertia, own, social = self._schedule_factors(progress)
        leaders = self._find_leaders(united=progress >= 0.9)
        pull = self._pull(own, (self.best + leaders) / 2) + self._pull(social, (self.best - leaders) / 2)
        return (inertia * self.position + pull).clip(self.low, self.high)


class DMPSO(Swarm):
    """The study's schedules and regrouped sub-swarms, with moves that depend only on differences between points."""

    def _propose_points(self, progress: float) -> np.ndarray:
        inertia, own, social = self._schedule_factors(progress)
        leaders, role = self._find_leaders(united=progress >= 0.5), self.rng.random(self.size)
        elite = self.best[np.argsort(self.best_loss, kind="stable")[: self.size // 3]]
        # Early scouts survey the region that the best third covers, which averages ripples away. Two cover none.
        surveys = role < (0.8 * (1 - progress) if len(elite) > 2 else 0)
        # Late ones jump from the leader along one axis, which frees a coordinate that is stuck in a side valley.
        jumps = role > 1 - 0.2 * progress
        self._scouting = surveys | jumps
        # The floor under the factors keeps a swarm of few iterations from idling through its first ones.
        pull = self._pull(own + 0.5, (self.best + leaders) / 2) + self._pull(social + 0.5, leaders)
        self._accelerate(0.8 * inertia, pull)
        points = np.where(jumps[:, None], leaders + self._draw_jumps(), self.position + self.velocity)
        if surveys.any():
            points[surveys] = self.rng.normal(elite.mean(axis=0), 1.3 * elite.std(axis=0), points[surveys].shape)
        return self._confine(points)

    def _draw_jumps(self) -> np.ndarray:
        along = self.rng.integers(len(self.low), size=(self.size, 1)) == np.arange(len(self.low))
        lengths = self.rng.normal(size=(self.size, 1)) * 10 ** self.rng.uniform(-1.8, -0.5, (self.size, 1))
        return along * lengths * (self.high - self.low)
