"""The test functions of the DMPSO study, and one run of a swarm on one of them.

The swarms are driven directly, since Optuna's bookkeeping would take a hundred times as long as these functions.
"""

from collections.abc import Callable

import numpy as np

from closecall.search.swarms import Swarm, choose_swarm_size, sample_strata

# From points, one a row, to their values.
Function = Callable[[np.ndarray], np.ndarray]


def griewank(x: np.ndarray) -> np.ndarray:
    return 1 + (x**2).sum(axis=1) / 4000 - np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))).prod(axis=1)


def rastrigin(x: np.ndarray) -> np.ndarray:
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def schaffer(x: np.ndarray) -> np.ndarray:
    """Compute Schaffer's F6 on the distance from the optimum."""
    square = (x**2).sum(axis=1)
    return 0.5 + (np.sin(np.sqrt(square)) ** 2 - 0.5) / (1 + 0.001 * square) ** 2


# Each with the half-width of its usual box.
FUNCTIONS: dict[str, tuple[Function, float]] = {
    "Griewank": (griewank, 600),
    "Rastrigin": (rastrigin, 5.12),
    "Schaffer": (schaffer, 100),
}


def minimize(
    kind: type[Swarm] | None,
    function: Function,
    reach: float,
    seed: int,
    *,
    shifted: bool,
    dimensions: int = 10,
    evaluations: int = 3000,
) -> float:
    """Return the lowest value of one run; without a `kind`, of random search. A seed fixes the optimum's place."""
    rng, high = np.random.default_rng(seed), np.full(dimensions, float(reach))
    shift = 0.8 * rng.uniform(-high, high)  # Drawn either way, so that the later draws are the same.
    optimum = shift if shifted else 0
    if kind is None:
        return float(function(rng.uniform(-high, high, (evaluations, dimensions)) - optimum).min())
    size = choose_swarm_size(evaluations)
    start = np.column_stack([2 * sample_strata(size, rng) - 1 for _ in high]) * high
    swarm = kind(start, -high, high, evaluations // size, rng)
    for _ in range(swarm.iterations):
        swarm.advance(function(swarm.points - optimum))
    return float(swarm.best_loss.min())
