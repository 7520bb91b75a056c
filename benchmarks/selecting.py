"""What the committee keeps when the truth is known, and the time of `select` against that of `forecast`.

python -m benchmarks.selecting planted|signals [--seeds 10] [--first-seed 100] [--days 3000]
python -m benchmarks.selecting speed [--repeats 3]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.core.parallel import use_workers
from closecall.core.splits import TEST_SHARE, find_split_date
from closecall.data.load import load_bars
from closecall.evaluation.predictions import tabulate_predictions
from closecall.features.catalogue import OWN, choose_inputs
from closecall.features.dataset import Dataset, build_dataset
from closecall.features.selection.committee import MAJORITY, vote
from closecall.forecasters.forecaster import fit_forecaster
from closecall.forecasters.registry import make_learner
from tests.support.planted import planted
from tests.support.simulate import RULES, recovery, simulate


def _dataset(bars: pd.DataFrame, features: str) -> Dataset:
    stocks = load_bars(bars)
    return build_dataset(stocks, choose_inputs(features, stocks[0].own_columns), 1)


def _choices(data: Dataset, seed: int) -> pd.DataFrame:
    table = vote(data, seed).query("reason != 'empty'")
    return pd.DataFrame({"evidence": table["kept"], "vote": table["votes"] >= MAJORITY, "all": True})


def planted_figures(seeds: range, days: int) -> pd.DataFrame:
    """The share of the runs in which each kind of column is kept."""
    frames = ((planted(days, seed), seed) for seed in seeds)
    runs = pd.concat(_choices(_dataset(bars, ",".join(bars.columns[5:])), seed) for bars, seed in frames)
    kinds = runs.groupby(lambda name: name.removeprefix(OWN).rstrip("0123456789"), sort=False)
    return kinds[["evidence", "vote"]].mean()


def _recoveries(signal: str, days: int, seed: int) -> dict[str, float]:
    bars, truth = simulate(RULES[signal], days, seed)
    data = _dataset(bars, "all")
    past = data.until(refit := find_split_date(data.dates, TEST_SHARE))
    rows, choices = data.labelled[data.dates[data.labelled] >= refit], _choices(past, seed)
    figures = {f"kept, {rule}": choices[rule].sum() for rule in ("evidence", "vote")}
    for rule, kept in choices.items() if signal != "none" else ():
        model = fit_forecaster("", make_learner("lightgbm", {}), past.select_inputs(choices.index[kept]), seed)
        figures[f"recovery, {rule}"] = recovery(tabulate_predictions(model, data, rows), truth)
    return figures


def signal_figures(seeds: range, days: int) -> pd.DataFrame:
    """How many of the set `all` are kept, and the share of the true mean that LightGBM then finds."""
    runs = {signal: pd.DataFrame(_recoveries(signal, days, seed) for seed in seeds).mean() for signal in RULES}
    return pd.concat(runs, axis=1).T


def speed(repeats: int) -> None:
    """Whole processes, taking turns. `forecast` has its default inputs, and first an empty cache, then a full one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, bars = Path(scratch), planted(5000, 0)
        bars.to_csv(folder / "bars.csv")
        forty = ["select", "--features", ",".join(bars.columns[5:])]
        commands = {"forecast, cold": ["forecast"], "forecast, warm": ["forecast"], "select, 40 features": forty}
        seconds = pd.DataFrame(np.nan, range(repeats), list(commands))
        for repeat in range(repeats):
            environment = os.environ | {"CLOSECALL_CACHE": str(folder / f"cache{repeat}")}
            for label, command in commands.items():
                start = time.perf_counter()
                program = [sys.executable, "-m", "closecall", *command, "bars.csv"]
                subprocess.run(program, cwd=folder, env=environment, check=True, capture_output=True)
                seconds.loc[repeat, label] = time.perf_counter() - start
    print("| Command | Median seconds | Share of a cold forecast |\n|---|---|---|")
    for label, median in (medians := seconds.median()).items():
        print(f"| {label} | {median:.1f} | {median / medians.iloc[0]:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["planted", "signals", "speed"])
    for option, default in (("--seeds", 10), ("--first-seed", 100), ("--days", 3000), ("--repeats", 3)):
        parser.add_argument(option, type=int, default=default)
    arguments = parser.parse_args()
    if arguments.part == "speed":
        speed(arguments.repeats)
        return
    figures = planted_figures if arguments.part == "planted" else signal_figures
    with use_workers(1):
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
        print(figures(seeds, arguments.days).round(2).to_string())


if __name__ == "__main__":
    main()
