"""Rebuilds the weights that ship in the package, and their records, from ../shared/data/market.

python -m benchmarks.market_weights [--shared FOLDER] [--out FOLDER] [--work FOLDER]

With --work, finished vintages and checkpoints stay in that folder, and a run that was stopped goes on from them.
"""

import argparse
import resource
import tempfile
import time
from datetime import date
from itertools import chain
from pathlib import Path

from benchmarks.market_data import SHARED, read_market
from benchmarks.running import print_table
from closecall.forecasters.pretrained.pretraining import pretrain
from closecall.forecasters.pretrained.records import measure_records
from closecall.forecasters.pretrained.vintages import SHIPPED, Record, load_vintage, save_vintage

YEARS = (2012, 2016, 2020, 2023)


def read_markets(shared):
    return chain(read_market("cn", shared), read_market("us", shared))


def build_vintage(year, shared, work):
    path = work / f"{year}.safetensors"
    if not path.exists():
        started, checkpoint = time.process_time(), work / f"{year}.checkpoint"
        save_vintage(pretrain(read_markets(shared), end=date(year, 12, 31), seed=year, checkpoint=checkpoint), path)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(f"{year}: {time.process_time() - started:.0f} CPU seconds, peak so far {peak:,} MB", flush=True)
    return load_vintage(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    parser.add_argument("--work", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        vintages = [build_vintage(year, args.shared, args.work or Path(temporary)) for year in YEARS]
    rows = []
    for year, vintage in zip(YEARS, measure_records(vintages, read_markets(args.shared)), strict=True):
        save_vintage(vintage, args.out / f"{year}.safetensors")
        for record in vintage.metadata.records:
            rows.append([year, *(f"{value:.4f}" if isinstance(value, float) else value for _, value in record)])
    print_table(["Vintage", *Record.model_fields], rows)


if __name__ == "__main__":
    main()
