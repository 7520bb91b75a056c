import json
import sys

from benchmarks.running import measure, print_table
from benchmarks.speed.inputs import write_list, write_stock


def _row(name, command, data, options, result):
    measure(sys.executable, "-m", "benchmarks.speed.phases", command, data, json.dumps(options), result, "all")
    took = json.loads(result.read_text())
    parts = took["imports"], took["reading"], took["first"] - took["second"], took["second"] - took["reading"]
    return [name, *(f"{part:.2f}" for part in (*parts, took["writing"]))]


def breakdown(args, folder):
    """where the time goes, and how near training comes to the machine's rate of matrix products"""
    write_stock(bars := folder / "bars.csv")
    work = [(f"`compare --models {model}`", "compare", bars, {"models": model}) for model in ("lstm", "transformer")]
    work.append(("`forecast`", "forecast", bars, {}))
    work.append(("`forecast`, 50 stocks at horizon 5", "forecast", write_list(folder / "stocks", 50), {"horizon": 5}))
    rows = [_row(*each, folder / f"{index}.json") for index, each in enumerate(work)]
    print_table(["Seconds", "Imports", "Reading", "Compiling", "Training and scoring", "Writing"], rows)
    measure(sys.executable, "-m", "benchmarks.speed.rate", bars, result := folder / "rate.json", cores=1)
    rates = json.loads(result.read_text())
    rows = [[name, f"{rate / 1e9:.0f}", f"{rate / max(rates.values()):.0%}"] for name, rate in rates.items()]
    print_table(["On one core", "GFLOP/s", "Share"], rows)
