"""The six searches at an equal number of trials, on simulated bars that have a signal to find.

    python -m benchmarks.searches [--model lightgbm] [--trials 30] [--seeds 4]

Each case is one rule of the simulator with one seed. A search's shortfall in a case is how far its winner's
validation skill lies below the best that any search found there.
"""

import argparse
import itertools

import pandas as pd

import closecall
from closecall.search.methods import NAMES
from tests.support.simulate import RULES, simulate

SIGNALS = ("linear", "gated", "threshold")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="lightgbm")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--days", type=int, default=2000)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    lines = []
    for case, (signal, seed) in enumerate(itertools.product(SIGNALS, range(args.seeds))):
        bars = simulate(RULES[signal], args.days, seed)[0]
        for search in NAMES:
            result = closecall.tune(bars, args.model, search=search, trials=args.trials, seed=case, jobs=args.jobs)
            trials, tested = result.trials, result.metrics.set_index("model")["skill"]
            lines.append(
                {"case": case, "search": search, "full fits": trials.loc[trials["repeats"].isna(), "effort"].sum()}
                | {"validation": trials.loc[trials["state"] == "complete", "skill"].max(), "test": tested[args.model]}
                | {"gain": tested[args.model] - tested[f"{args.model}-untuned"]}
            )
    table = pd.DataFrame(lines)
    table["shortfall"] = table.groupby("case")["validation"].transform("max") - table["validation"]
    print(f"{table['case'].nunique()} cases; means, with standard errors\n")
    print("| Search | Work, in full fits | Validation skill | Shortfall | Test skill | Test gain over untuned |")
    print("|---|--:|--:|--:|--:|--:|")
    for search, own in table.groupby("search", sort=False):
        shortfall, gain = (f"{own[name].mean():.2%} ± {own[name].sem():.2%}" for name in ("shortfall", "gain"))
        work, validation, test = own[["full fits", "validation", "test"]].mean()
        print(f"| {search} | {work:.1f} | {validation:.2%} | {shortfall} | {test:.2%} | {gain} |")


if __name__ == "__main__":
    main()
