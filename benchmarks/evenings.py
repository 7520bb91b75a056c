"""Twenty evenings of a watchlist, replayed with --end. The journal is checked against returns from plain pandas.

python -m benchmarks.evenings PANEL [--model auto] [--first 2020-05-22]

PANEL holds Baostock's ratio-adjusted daily files. Each stock is given a dividend on one of the evenings, and its file
is quoted as one of three kinds of vendor would quote it, so that past closes really change. One file is cut short for
two evenings. The suspensions are the panel's own. The exit status is 1 if the journal is wrong.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.running import print_table
from tests.support.evenings import PRICES, check, with_dividends


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("panel", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--first", default="2020-05-22")
    arguments = parser.parse_args()
    frames = {
        path.name.partition(".csv")[0]: pd.read_csv(path, index_col="date", parse_dates=True)[
            [*PRICES, "volume"]
        ].fillna({"volume": 0})
        for path in sorted(arguments.panel.glob("*.csv*"))[:50]
    }
    evenings = next(iter(frames.values()))[arguments.first :].index[:20]
    damaged = {next(iter(frames)): evenings[8:10]}
    with tempfile.TemporaryDirectory() as folder:
        found, faults = check(with_dividends(frames, evenings), evenings, damaged, Path(folder), arguments.model)
    print(f"{len(frames)} stocks, {evenings[0]:%Y-%m-%d} to {evenings[-1]:%Y-%m-%d}, with {arguments.model}")
    print_table(["", "Count"], [*found.items(), *faults.items()])
    sys.exit(int(any(faults.values())))


if __name__ == "__main__":
    main()
