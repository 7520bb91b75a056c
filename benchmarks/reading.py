"""Reading and cleaning against pandas.read_csv with parsed dates.

python benchmarks/reading.py [PANEL_FOLDER] [--cpu]
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.data.load import load_bars

Clock = Callable[[], float]


def write_bars(path: Path, dates: pd.DatetimeIndex, volatility: float, seed: int = 0) -> Path:
    rng = np.random.default_rng(seed)
    close = 50 * np.exp(rng.normal(0, volatility, len(dates)).cumsum())
    opens = np.r_[50, close[:-1]]
    bars = {
        "open": opens,
        "high": np.maximum(opens, close) * (1 + volatility / 2),
        "low": np.minimum(opens, close) * (1 - volatility / 2),
        "close": close,
        "volume": rng.integers(10_000, 5_000_000, len(dates)),
    }
    pd.DataFrame(bars, dates.rename("date")).round(2).to_csv(path)
    return path


def minutes(count: int) -> pd.DatetimeIndex:
    days = pd.bdate_range(end="2024-12-31", periods=count // 240 + 1).to_numpy()
    times = np.r_[571:691, 781:901].astype("timedelta64[m]")
    return pd.DatetimeIndex((days[:, None] + times).ravel()[:count])


def race(source: Path, repeats: int, clock: Clock) -> tuple[float, float]:
    """The best seconds of closecall and of pandas, taking turns so that both meet the same load."""
    files = sorted(source.glob("*.csv*")) if source.is_dir() else [source]
    runners = (lambda: load_bars(source), lambda: [pd.read_csv(file, parse_dates=["date"]) for file in files])
    seconds = np.empty((repeats, 2))
    for repeat, runner in np.ndindex(seconds.shape):
        start = clock()
        runners[runner]()
        seconds[repeat, runner] = clock() - start
    ours, theirs = seconds.min(axis=0)
    return ours, theirs


def peak_megabytes() -> float:
    """Linux's high-water mark, which unlike getrusage is not inherited from the parent process."""
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return int(line.split()[1]) / 1024


def added_megabytes(source: Path) -> float:
    before = peak_megabytes()
    load_bars(source)
    return peak_megabytes() - before


def memory(source: Path) -> str:
    """How far one read raises the peak memory of a fresh process."""
    if sys.platform != "linux":
        return "not measured"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return f"{pool.submit(added_megabytes, source).result():,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("panel", nargs="?", type=Path, help="a folder of CSVs with a date column; simulated if absent")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    days = pd.bdate_range(end="2024-12-31", periods=5000)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        panel = arguments.panel or folder / "panel"
        if not arguments.panel:
            panel.mkdir()
            for seed in range(130):
                write_bars(panel / f"{600000 + seed}.SH.csv.gz", days, 0.015, seed)
        cases = [
            ("5,000 daily bars", write_bars(folder / "600000.SH.csv", days, 0.015), 30),
            (f"{len(list(panel.glob('*.csv*')))} {'given' if arguments.panel else 'simulated'} files", panel, 3),
            *(
                (f"{count:,} minute bars", write_bars(folder / f"600000.SH_{count}m.csv", minutes(count), 0.0005), 3)
                for count in (250_000, 500_000, 1_000_000)
            ),
        ]
        print("| Input | closecall | pandas.read_csv | Ratio | Added peak memory |\n|---|---|---|---|---|")
        for label, source, repeats in cases:
            ours, theirs = race(source, repeats, clock)
            print(f"| {label} | {ours:.4f} s | {theirs:.4f} s | {ours / theirs:.2f} | {memory(source)} |")


if __name__ == "__main__":
    main()
