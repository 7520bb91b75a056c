"""The swarms and random search on the study's test functions, with the optimum at the origin and away from it.

python -m benchmarks.swarms [--seeds 51] [--dimensions 10] [--evaluations 3000]
"""

import argparse

import numpy as np

from closecall.search.functions import FUNCTIONS, minimize
from closecall.search.swarms import DMPSO, PSO, LiteralDMPSO, Swarm


class ConstrictedPSO(Swarm):
    """A stronger rival than the textbook swarm: inertia 0.729, and both factors 1.494."""

    def _propose_points(self, progress):
        self._accelerate(0.729, self._pull(1.494, self.best) + self._pull(1.494, self._find_leaders(united=True)))
        return self._confine(self.position + self.velocity)


METHODS = {
    "dmpso": DMPSO,
    "dmpso --literal": LiteralDMPSO,
    "pso": PSO,
    "constricted PSO": ConstrictedPSO,
    "random": None,
}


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
                found = [minimize(kind, function, reach, seed, shifted=shifted, **size) for seed in range(args.seeds)]
                figures = " | ".join(f"{statistic(found):.3g}" for statistic in (np.median, np.min, np.mean, np.var))
                print(f"| {name} | {method} | {figures} |")


if __name__ == "__main__":
    main()
