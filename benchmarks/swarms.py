"""The swarms and random search on the study's test functions, with the optimum at the origin and away from it.

    python -m benchmarks.swarms [--seeds 51] [--dimensions 10] [--evaluations 3000]

It drives the swarms directly, since Optuna's bookkeeping would take a hundred times as long as these functions.
"""

import argparse

import numpy as np

from closecall.search.swarms import DMPSO, PSO, LiteralDMPSO, Swarm, spread, swarm_size


def griewank(x):
    return 1 + (x**2).sum(axis=1) / 4000 - np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))).prod(axis=1)


def rastrigin(x):
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def schaffer(x):
    """Schaffer's F6, on the distance from the optimum."""
    square = (x**2).sum(axis=1)
    return 0.5 + (np.sin(np.sqrt(square)) ** 2 - 0.5) / (1 + 0.001 * square) ** 2


class ConstrictedPSO(Swarm):
    """A stronger rival than the textbook swarm: inertia 0.729, and both factors 1.494."""

    def _next_points(self, progress):
        self._accelerate(0.729, self._pull(1.494, self.best) + self._pull(1.494, self._leaders(united=True)))
        return self._inside(self.position + self.velocity)


# Each with the half-width of its usual box.
FUNCTIONS = {"Griewank": (griewank, 600), "Rastrigin": (rastrigin, 5.12), "Schaffer": (schaffer, 100)}
METHODS = {
    "dmpso": DMPSO,
    "dmpso --literal": LiteralDMPSO,
    "pso": PSO,
    "constricted PSO": ConstrictedPSO,
    "random": None,
}


def lowest(kind, function, reach, seed, *, shifted, dimensions=10, evaluations=3000):
    """The lowest value that one run finds. All methods meet the same optimum for a seed."""
    rng, high = np.random.default_rng(seed), np.full(dimensions, float(reach))
    optimum = shifted * 0.8 * rng.uniform(-high, high)
    if kind is None:
        return function(rng.uniform(-high, high, (evaluations, dimensions)) - optimum).min()
    size = swarm_size(evaluations)
    start = np.column_stack([2 * spread(size, rng) - 1 for _ in high]) * high
    swarm = kind(start, -high, high, evaluations // size, rng)
    for _ in range(swarm.iterations):
        swarm.advance(function(swarm.points - optimum))
    return swarm.best_loss.min()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=51)
    parser.add_argument("--dimensions", type=int, default=10)
    parser.add_argument("--evaluations", type=int, default=3000)
    args = parser.parse_args()
    size = {"dimensions": args.dimensions, "evaluations": args.evaluations}
    for shifted in (True, False):
        print(f"\nOptimum {'shifted' if shifted else 'at the origin'}\n")
        print("| Function | Search | Median | Best | Mean | Variance |\n|---|---|--:|--:|--:|--:|")
        for name, (function, reach) in FUNCTIONS.items():
            for method, kind in METHODS.items():
                found = [lowest(kind, function, reach, seed, shifted=shifted, **size) for seed in range(args.seeds)]
                figures = " | ".join(f"{statistic(found):.3g}" for statistic in (np.median, np.min, np.mean, np.var))
                print(f"| {name} | {method} | {figures} |")


if __name__ == "__main__":
    main()
