"""How often one stock's test says `better` of a model that is exactly as good as the last close.

python -m benchmarks.false_wins [--series 10000]
"""

import argparse

import numpy as np

from benchmarks.running import print_table
from closecall.evaluation.significance import FEWEST, LEVEL, diebold_mariano
from tests.support.null_gains import draw_gains

# The true mean's persistence, and its size.
FORECASTS = {
    "New each day": (0, 0.1),
    "Lasting": (0.8, 0.1),
    "Slow": (0.98, 0.1),
    "Constant": (1, 0.1),
    "Bold": (0.8, 0.3),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10_000)
    series, rows = parser.parse_args().series, []
    for horizon in (1, 2, 5, 20, 60, 250):
        lengths = {FEWEST * horizon, 15 * horizon, 25 * horizon, 250, 600}
        for count in sorted(count for count in lengths if FEWEST * horizon <= count <= 2500):
            rates = []
            for place, forecast in enumerate(FORECASTS.values()):
                gains = draw_gains([1000, horizon, count, place], count, horizon, *forecast, series)
                rates.append(np.mean([diebold_mariano(gain, horizon)[0] < LEVEL for gain in gains.T]))
            rows.append([horizon, count, *(f"{rate:.1%}" for rate in rates)])
    print_table(["Horizon", "Forecasts", *FORECASTS], rows)


if __name__ == "__main__":
    main()
