"""closecall beside NeuralForecast and Darts on 4,000 simulated `gated` bars: whole processes, taking turns.

python -m benchmarks.speed --peers .venv-peers/bin/python [--seeds 5]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.running import CLOSECALL, measure, print_table
from benchmarks.simulate import RULES, recovery, simulate

# Defaults were chosen on seeds below 100.
FIRST_SEED = 200
PEERS_SHAPE = ["--set", "layers=2", "--set", "units=64", "--set", "window=30", "--features", "minimal"]


def runs(peers, folder):
    """Each run's name, its cost, and the file of its predictions."""
    bars, out, cache = folder / "bars.csv", folder / "out", folder / "cache"
    for name in ("NeuralForecast", "Darts"):
        script, result = Path(__file__).with_name("peers.py"), folder / "peer.csv"
        yield f"{name} LSTM", measure(peers, script, name.lower(), bars, result), result
    lstm = (*CLOSECALL, "compare", bars, "--models", "lstm", "--folds", 1, "--out", out)
    auto = (*CLOSECALL, "forecast", bars, "--out", out)
    yield "`compare --models lstm`, cold", measure(*lstm, cache=cache), out / "predictions.csv"
    yield "The same, warm", measure(*lstm, cache=cache), out / "predictions.csv"
    yield "The same in the peers' shape, cold", measure(*lstm, *PEERS_SHAPE), out / "predictions.csv"
    yield "`forecast`, cold", measure(*auto, "--save", folder / "auto.zip"), out / "predictions.csv"
    yield "`forecast --load`, cold", measure(*auto, "--load", folder / "auto.zip"), None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    lines = []
    for seed in range(FIRST_SEED, FIRST_SEED + args.seeds):
        bars, truth = simulate(RULES["gated"], 4000, seed)
        with tempfile.TemporaryDirectory() as folder:
            bars.to_csv(Path(folder, "bars.csv"), float_format="%.8g")
            for name, cost, path in runs(args.peers, Path(folder)):
                table = pd.read_csv(path) if path else None
                found = recovery(table[table.get("model", table["target_date"]) != "naive"], truth) if path else np.nan
                lines.append((name, cost.seconds, cost.megabytes, found))
    runs_of = pd.DataFrame(lines, columns=["run", "seconds", "megabytes", "recovery"]).groupby("run", sort=False)
    peer = runs_of["seconds"].median().iloc[0]
    rows = [
        [
            name,
            f"{table['seconds'].median():.1f} ({table['seconds'].min():.1f} to {table['seconds'].max():.1f})",
            f"{peer / table['seconds'].median():.1f}×",
            f"{table['megabytes'].max():,.0f}",
            f"{table['recovery'].mean():.2f}".replace("nan", ""),
        ]
        for name, table in runs_of
    ]
    print_table(["Run", "Seconds, median", "Against NeuralForecast", "Peak MB", "Recovery, mean"], rows)


if __name__ == "__main__":
    main()
