"""What useless factors cost `auto`, and how long joining takes.

python -m benchmarks.factors recovery [--signals A,B] [--seeds 3] [--first-seed 100]
python -m benchmarks.factors joining [PANEL_FOLDER] [--cpu]
"""

import argparse
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.reading import Clock, write_bars
from closecall.commands.common.plan import prepare
from closecall.commands.common.spec import RunSpec
from closecall.core.parallel import use_workers
from closecall.data.bars import FACTOR
from closecall.data.load import load_bars
from closecall.evaluation.walk_forward import walk_forward
from closecall.features.factors import join_factors, read_factors
from tests.support.simulate import RULES, recovery, simulate

# How much of each day's value carries over to the next.
PERSISTENCE = {"white noise": 0.0, "slow": 0.995}


def noise(dates: pd.DatetimeIndex, count: int, persistence: float = 0.0, seed: int = 0) -> pd.DataFrame:
    shocks = np.random.default_rng([seed, 1]).normal(size=(len(dates), count))
    return pd.DataFrame(lfilter([1], [1, -persistence], shocks, axis=0), dates.rename("date")).add_prefix("noise")


def recoveries(signal: str, seed: int) -> dict[str, float]:
    bars, truth = simulate(RULES[signal], 4000, seed)
    cases = {"none": []} | {name: [noise(bars.index, 10, carry, seed)] for name, carry in PERSISTENCE.items()}
    # forecast would refit at the last bar, and compare would also fit the model without factors.
    return {
        name: recovery(_predictions(bars, factors).query("model == 'auto'"), truth) for name, factors in cases.items()
    }


def _predictions(bars: pd.DataFrame, factors: list[pd.DataFrame]) -> pd.DataFrame:
    planned = prepare(RunSpec(), join_factors(load_bars(bars), read_factors(factors, {})))
    assert sum(name.startswith(FACTOR) for name in planned.data.filled_names()) == 20 * len(factors)
    with use_workers(1, None):
        return walk_forward(planned.learners, planned.data, planned.refits, 0).predictions


def report_recovery(signals: list[str], seeds: range) -> None:
    print("| Signal | No factors | " + " | ".join(f"Ten, {name}" for name in PERSISTENCE) + " |\n|---|---|---|---|")
    for signal in signals:
        means = pd.DataFrame([recoveries(signal, seed) for seed in seeds]).mean()
        cells = [f"{means[name]:.3f} ({means[name] / means['none'] - 1:+.0%})" for name in PERSISTENCE]
        print(f"| {signal} | {means['none']:.3f} | {' | '.join(cells)} |", flush=True)


def report_joining(panel: Path, folder: Path, clock: Clock) -> None:
    def best(work: partial) -> float:
        return min(timeit.repeat(work, timer=clock, repeat=3, number=1))

    stocks = load_bars(panel)
    first, last = min(bars.frame.index[0] for bars in stocks), max(bars.frame.index[-1] for bars in stocks)
    quarters = pd.date_range(first, last, freq="QE")
    accounts = [
        noise(quarters, 20, seed=seed).assign(symbol=bars.symbol, ann_date=quarters + pd.Timedelta(days=20 + seed % 9))
        for seed, bars in enumerate(stocks)
    ]
    tables = {"daily series": noise(pd.bdate_range(first, last), 20), "quarterly figures a stock": pd.concat(accounts)}
    print(f"Reading {len(stocks)} stocks: {best(partial(load_bars, panel)):.3f} s\n")
    print("| 20 factors | Reading them | Joining them |\n|---|---|---|")
    for label, table in tables.items():
        table.to_csv(path := folder / "factors.csv", float_format="%.5f")
        reading = partial(read_factors, [path], {})
        print(f"| {label} | {best(reading):.3f} s | {best(partial(join_factors, stocks, reading())):.3f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["recovery", "joining"])
    parser.add_argument("panel", nargs="?", type=Path, help="a folder of price files; simulated if absent")
    parser.add_argument("--signals", default="linear,gated,threshold,slow-reversal,volume-lead,regime")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    arguments = parser.parse_args()
    if arguments.what == "recovery":
        report_recovery(
            arguments.signals.split(","), range(arguments.first_seed, arguments.first_seed + arguments.seeds)
        )
        return
    with tempfile.TemporaryDirectory() as scratch:
        panel = arguments.panel or Path(scratch) / "panel"
        if not arguments.panel:
            panel.mkdir()
            for seed in range(130):
                write_bars(panel / f"{600000 + seed}.SH.csv.gz", pd.bdate_range(end="2024", periods=5000), 0.015, seed)
        report_joining(panel, Path(scratch), time.process_time if arguments.cpu else time.perf_counter)


if __name__ == "__main__":
    main()
