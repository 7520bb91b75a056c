import json
import sys

import numpy as np
import pandas as pd

from benchmarks.running import CLOSECALL, measure, print_table
from benchmarks.speed.inputs import write_list, write_stock


def _bars(path, days):
    write_stock(path := path.with_suffix(".csv"), days=days)
    return path, {}


def _stocks(path, stocks):
    return write_list(path, stocks, days=2500), {}


def _features(path, count):
    write_stock(path := path.with_suffix(".csv"), useless=count - 2)
    return path, {"features": ",".join(["minimal", *(f"noise{index}" for index in range(count - 2))])}


def _posts(path, count):
    rng, words = np.random.default_rng(0), np.array([*"涨停跌破买入卖出看好垃圾主力明天大盘利空反弹"])
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**8, size=count), "s")
    titles = ["".join(each) for each in rng.choice(words, (count, 20))]
    pd.DataFrame({"time": times, "title": titles}).to_csv(path := path.with_suffix(".csv"), index=False)
    return path, {}


def _holdings(path, count):
    lines = [f"{each.stem},100" for each in write_list(path, count, days=2500).iterdir()]
    (holdings := path.with_suffix(".csv")).write_text("\n".join(["symbol,shares", *lines]))
    return path, {"holdings": str(holdings)}


def _trials(path, trials):
    return _bars(path, 4000)[0], {"trials": trials}


# A command, its options, what grows, and the smaller size.
WORK = (
    ("forecast", {}, _bars, 4000),
    ("compare", {"models": "lstm"}, _bars, 4000),
    ("forecast", {}, _stocks, 10),
    ("rank", {}, _stocks, 10),
    ("forecast", {}, _features, 6),
    ("select", {}, _features, 6),
    ("forecast", {"model": "market"}, _holdings, 10),
    ("sentiment", {}, _posts, 100_000),
    ("tune", {"search": "random"}, _trials, 5),
)


def _costs(command, data, options, out):
    """The whole process on the command line, and the seconds of a first call in Python once imports are done."""
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    whole = measure(*CLOSECALL, command, data, *flags, "--out", out)
    measure(sys.executable, "-m", "benchmarks.speed.phases", command, data, json.dumps(options), out / "phases.json")
    return whole.seconds, json.loads((out / "phases.json").read_text())["first"], whole.megabytes


def growth(args, folder):
    """time and memory at ten times the bars, stocks, features, holdings, posts or trials"""
    rows = []
    for index, (command, options, make, size) in enumerate(WORK):
        costs = []
        for count in (size, 10 * size):
            data, more = make(folder / f"data{index}-{count}", count)
            costs.append(_costs(command, data, options | more, folder / f"out{index}-{count}"))
        grown = [
            f"{small:,.{digits}f} to {large:,.{digits}f} ({large / small:.1f}×)"
            for small, large, digits in zip(*costs, (1, 1, 0), strict=True)
        ]
        name = " ".join([command, *options.values()])
        rows.append([f"`{name}`", f"{size:,} to {10 * size:,} {make.__name__[1:]}", *grown])
    print_table(["Command", "Size", "Command line, seconds", "Python, seconds", "Peak MB"], rows)
