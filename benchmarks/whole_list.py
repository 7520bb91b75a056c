"""How often the whole list's test says `better` of a model that is exactly as good as the last close.

python -m benchmarks.whole_list [--lists 400]
"""

import argparse

import numpy as np
from scipy import stats

from benchmarks.running import print_table
from closecall.evaluation.list_metrics import LOOKS, count_needed_dates, score_list, sum_by_date
from closecall.evaluation.metrics import BETTER, compute_gain
from closecall.evaluation.significance import LEVEL, diebold_mariano
from tests.support.lists import forecasts


def one_look(table):
    own = table[table["model"] == "model"]
    p_values = [
        stats.ttest_1samp(compute_gain(part), 0, alternative="greater").pvalue for _, part in own.groupby("horizon")
    ]
    return (score_list(table)["verdict"] == BETTER).any(), min(p_values) * len(p_values) < LEVEL


def each_evening(table):
    gain = sum_by_date(table).loc["model", "gain"].to_numpy()
    lowest = min(diebold_mariano(gain[:count], 1)[0] for count in range(count_needed_dates(1), len(gain) + 1))
    return lowest * LOOKS < LEVEL, lowest < LEVEL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lists", type=int, default=400)
    seeds, rows = range(1000, 1000 + parser.parse_args().lists), []
    for name, judge, dates, horizons in (
        ("600 dates, horizon 1", one_look, 600, (1,)),
        ("250 dates, horizons 1 to 5", one_look, 250, (1, 2, 3, 4, 5)),
        ("60 dates, horizons 1 to 5", one_look, 60, (1, 2, 3, 4, 5)),
        ("Each evening for 250 dates, horizon 1", each_evening, 250, (1,)),
    ):
        rates = np.mean([judge(forecasts(seed, 50, dates, horizons)) for seed in seeds], axis=0)
        rows.append([name, *(f"{rate:.1%}" for rate in rates)])
    print_table(["Record", "False `better`", "Without the allowance"], rows)


if __name__ == "__main__":
    main()
